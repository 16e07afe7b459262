"""A GPU under the load of a long job: threads, graphs, and ever new shapes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from torch_samples import tensor, torch

import kx
from samples import F32, assert_all_close

pytestmark = pytest.mark.gpu


def on_gpu(*shape, seed=0, dtype=torch.float32):
    return tensor(*shape, seed=seed, device="cuda", dtype=dtype)


def list_jobs():
    """One kernel, blocks, look-ahead, cuBLASLt's updates, a solve and products."""
    shapes = (50, 16, 16), (4, 300, 200), (1, 1500, 1500), (2, 100, 260)
    matrices = [on_gpu(*shape) for shape in shapes]
    matrices.append(on_gpu(2, 300, 300, dtype=torch.float64))
    half = on_gpu(512, 512, dtype=torch.float16)
    return [
        *(lambda a=a: kx.qr(a) for a in matrices),
        lambda: [each.R for each in kx.qr(matrices[:3])],
        lambda: kx.lstsq(matrices[1], matrices[1][..., :3]),
        lambda: [kx.matmul(half, half, bias=half[0], activation="gelu_tanh")],
        lambda: [kx.matmul(matrices[2], matrices[2].mT)],
    ]


def assert_same(first, second):
    assert all(torch.equal(x, y) for x, y in zip(first, second, strict=True))


def test_16_threads_on_16_streams_give_the_bits_of_one():
    jobs, start = list_jobs(), threading.Barrier(16)
    expected = [job() for job in jobs]
    torch.cuda.synchronize()

    def work(number):
        with torch.cuda.stream(torch.cuda.Stream()):
            start.wait()
            order = [(number + turn) % len(jobs) for turn in range(3 * len(jobs))]
            for at, results in [(at, jobs[at]()) for at in order]:
                assert_same(results, expected[at])

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))


def test_the_first_call_may_be_captured_and_outlives_its_plans(python):
    folders = [str(each) for each in Path(__file__).parents[:2]]
    script = f"""
    import ctypes, sys, torch
    sys.path[:0] = {folders!r}
    from test_load import assert_same, list_jobs

    jobs, graph = list_jobs(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = [job() for job in jobs]
    expected = [job() for job in jobs]
    ctypes.CDLL("libKxRuntime.so").kxSetPlanCapacity(ctypes.c_int64(0))
    kx.torch.TORCH._plans.clear()
    torch.cuda.empty_cache()
    for _ in range(3):
        for results in captured:
            for each in results:
                each.fill_(-7)
        graph.replay()
        for pair in zip(captured, expected):
            assert_same(*pair)
    print("same")
    """
    assert python(script) == "same"


def test_compiled_graphs():
    torch.compiler.reset()
    compiled = torch.compile(
        lambda a: kx.qr(2 * a), mode="reduce-overhead", fullgraph=True
    )
    for seed in range(5):
        a = on_gpu(4, 300, 200, seed=seed)
        assert_all_close(compiled(a), torch.linalg.qr(2 * a.double()), F32)


def test_exit_with_work_in_flight(python):
    script = """
    import torch
    a = torch.randn(4, 3000, 3000, device="cuda")
    for _ in range(30):
        kx.qr(a)
    print("enqueued")
    """
    assert python(script) == "enqueued"


def test_devices_must_agree():
    a = on_gpu(4, 4)
    with pytest.raises(
        RuntimeError, match="b is on the device cpu, but a is on cuda:0"
    ):
        kx.lstsq(a, a.cpu())


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_a_tensor_on_another_gpu():
    a = on_gpu(3, 300, 200)
    results = kx.qr(a.to("cuda:1"))
    assert torch.cuda.current_device() == 0
    assert_same([each.to("cuda:0") for each in results], kx.qr(a))


@pytest.mark.parametrize(
    "shape",
    [(4, 300, 200), (200, 512, 512), (2, 3000, 3000), (1, 200_000, 40), (3, 200, 900)],
    ids=str,
)
def test_a_replayed_call_has_the_same_bits_on_new_data(shape):
    """Later calls are graphs: at the same addresses, and then at ever new ones."""
    sources = [torch.randn(shape, device="cuda") for _ in range(2)]
    sources[1][..., 1] = 1
    sources[1][..., 2] = 1
    expected = [[each.clone() for each in kx.qr(source)] for source in sources]
    a = torch.empty_like(sources[0])
    for turn in range(20):
        results = kx.qr(a.copy_(sources[turn % 2]))
        assert_same(results, expected[turn % 2])
        for each in results:
            each.fill_(-7)
    inputs = [sources[turn % 2].clone() for turn in range(8)]
    for turn, results in enumerate([kx.qr(each) for each in inputs]):
        assert_same(results, expected[turn % 2])
