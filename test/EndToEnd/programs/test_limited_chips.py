"""QR's plans suit a chip with small clusters, few multiprocessors or slow f64."""

import re

import pytest

from kxtest.qr_text import factors_text, lstsq_text, qr_text
from passes import optimize
from qr_checks import assert_passes, matrices
from targets import Target, case

ORDERS = (200, 500, 1000, 1100, 2048, 3000, 4096, 5000, 8192, 40000)
SHAPES = [
    (None, None, None),
    *((batch, m, n) for batch in (1, None) for m in ORDERS for n in (8, 32, 300)),
]


def plan(limits, element="f32"):
    texts = [qr_text(shape, element) for shape in SHAPES]
    planned = optimize(texts, f"--kx-plan=chip=sm_90a:{limits}")
    return dict(zip(SHAPES, planned, strict=True))


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("cluster", [1, 2, 4, 8, 10, 16])
def test_the_fused_update_goes_as_far_as_the_cluster_allows(cluster, element):
    planned = 8 if cluster == 10 else cluster
    for shape, text in plan(f"cluster={cluster}", element).items():
        held = re.sub(r"#kx.(streamed|wide_gram)<.*?>", "", text)
        assert max(map(int, re.findall(r"blocks = (\d+)", held)), default=1) <= planned
        if element == "f32" and shape[2] == 300:
            assert ("fused_update" in text) == (shape[1] <= 512 * planned), shape


def test_slow_f64_takes_no_gram_matrix_but_keeps_the_tensor_cores():
    plans = plan("cluster=16:f64=slow")
    assert not any("gram" in text for text in plans.values())
    assert "fused_update<instruction = wgmma" in plans[1, 4096, 300]


@pytest.mark.parametrize(("sms", "batch"), [(132, 66), (32, 16), (8, 4)])
def test_a_small_batch_is_one_that_leaves_multiprocessors_idle(sms, batch):
    assert f"max_batch = {batch}," in plan(f"sms={sms}")[None, 200, 300]


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("chip", ["sm_80", "sm_86", "sm_90", "sm_100"])
def test_planned_kernels_fit_the_chips_shared_memory(chip, element):
    texts = [
        factors_text((None, 500, 300), element),
        lstsq_text((1, 20000, 600), (1, 20000, 1), element),
    ]
    passes = "combine bufferize normalize-operands decompose plan tile-qr tile-solve"
    passes += " expand-stages plan tile-matmul tile-crews fuse-stages pack-workspace"
    flags = [f"--kx-{x}" + f"=chip={chip}" * (x == "plan") for x in passes.split()]
    lowered = optimize(texts, *flags, f"--convert-kx-to-nvvm=chip={chip}")
    assert all("kx.launch" in text for text in lowered)


LIMITED = [
    ("sms=8:cluster=2", 1, 1100, 40),
    ("sms=16:cluster=8", 1, 1100, 70),
    ("sms=78:f64=slow", 1, 600, 70),
    ("cluster=1:shared=101376", 1, 300, 200),
    ("sms=4:cluster=1:shared=101376", 1, 2100, 33),
]


@pytest.mark.parametrize(
    ("target", "shape"),
    [
        case(Target(device, f"sm_90a:{limits}", "generated"), tuple(shape))
        for device in ("emulate", "cuda")
        for limits, *shape in LIMITED
    ]
    + [
        case(Target("cuda", "sm_90a:cluster=8"), (2, order, 600))
        for order in (2048, 4096, 5000)
    ],
)
def test_the_factors_are_right(target, shape):
    a = matrices(shape)
    text = factors_text if target.device == "cuda" else qr_text
    assert_passes(a, *target.compile(text(shape, "f32"))(a))
