"""kx tune, the database that it writes, and pinned algorithms."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from kxtest.qr_text import lstsq_text, qr_text
from kxtest.text import matmul_text
from targets import CUDA, CUDA_CUBLASLT, Target, on

EMULATED = Target("emulate", "sm_90a")
AMPERE = ["--device", "emulate", "--chip", "sm_80"]
HEADER = "kx-tuning-db 1\n"
KEY = "matmul 1x16x16x16 f16,f16->f16 nn full"
SMALL = ["random:16x16xf16"] * 2
CHOICE = "{schedules = [#kx.gemm<tile = 16 x 32 x 16, warps = 1 x 2, stages = 5>]}"


def entry(platform="emulator", chip="sm_80", key=KEY, choice=CHOICE):
    return f"{chip}\t{platform}\t{key}\t{choice}\t1.0\n"


def write_matmul(folder, m=16, **options):
    (folder / f"{m}.mlir").write_text(matmul_text((m, 16), (16, 16), "f16", **options))
    return f"{m}.mlir"


def read_entries(path):
    header, *lines, end = path.read_text().splitlines()
    assert (header + "\n", end) == (HEADER, "end")
    return [line.split("\t") for line in lines]


@on(EMULATED, CUDA)
@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        (qr_text((2, 20, 12), "f32"), ["2x20x12xf32"]),
        (
            matmul_text((72, 40), (40, 64), "f16", epilogue=["bias", "gelu_tanh"]),
            ["72x40xf16", "40x64xf16", "64xf16"],
        ),
        (lstsq_text((2, 20, 12), (2, 20, 1), "f32"), ["2x20x12xf32", "2x20x1xf32"]),
        (qr_text((2, 20, 12), "c64"), ["2x20x12xc64"]),
        (matmul_text((20, 9), (9, 24), "c128", alpha=2j), ["20x9xc128", "9x24xc128"]),
    ],
    ids=["qr", "matmul", "lstsq", "complex-qr", "complex-matmul"],
)
def test_the_winner_is_stored_and_used(kx, tmp_path, target, text, inputs):
    (tmp_path / "p.mlir").write_text(text)
    progress = kx("tune", "p.mlir", *target.flags)
    ranking = re.findall(r"([\d.]+) us  (.*)", progress)
    assert len(ranking) >= 2
    assert not re.search("wrong|does not", progress)
    *_, (_, _, _, choice, time) = read_entries(tmp_path / "kx-tuning.db")
    assert time == ranking[0][0]
    assert ranking[0][1] in choice or "cuBLASLt" in ranking[0][1]

    flags = [*target.flags, "--explain", "--tuning-db", "kx-tuning.db"]
    output = kx("run", "p.mlir", *(f"random:{each}" for each in inputs), *flags)
    assert "as tuned" in output
    assert ranking[0][1] in output or "pinned" in output


@on(CUDA)
def test_blocked_qr_schedules_pass_the_check(kx, tmp_path, target):
    (tmp_path / "p.mlir").write_text(qr_text((3, 400, 300), "f32"))
    progress = kx("tune", "p.mlir", *target.flags)
    assert progress.count("fused_update") >= 3
    assert not re.search("wrong|does not", progress)


@on(CUDA)
def test_one_value_may_be_two_operands(kx, tmp_path, target):
    text = matmul_text((64, 64), (64, 64), "f32", epilogue=["residual"])
    (tmp_path / "p.mlir").write_text(text.replace("extras(%input2", "extras(%input0"))
    progress = kx("tune", "p.mlir", *target.flags)
    assert "cuBLASLt" in progress
    assert not re.search("wrong|does not", progress)


@pytest.mark.parametrize(
    ("line", "flags", "is_used"),
    [
        (entry(), [], True),
        (entry(), ["--gemm", "cublaslt"], False),
        (entry(platform="NVIDIA A100, 108 SMs, cuBLASLt 120000"), [], False),
        (entry(chip="sm_86"), [], False),
        (entry(key=KEY.replace("nn", "nt")), [], False),
    ],
)
def test_an_entry_counts_only_where_it_was_found(kx, tmp_path, line, flags, is_used):
    (tmp_path / "db").write_text(HEADER + line + "end\n")
    output = kx(
        "matmul", *SMALL, *AMPERE, *flags, "--tuning-db", "db", "--explain", "--check"
    )
    assert ("stages = 5" in output) == is_used


def test_writers_keep_each_others_entries_and_foreign_ones(kx, tmp_path):
    foreign = entry(platform="another card")
    (tmp_path / "db").write_text(HEADER + foreign + entry() + "end\n")
    programs = [write_matmul(tmp_path, m) for m in range(13, 17)]
    with ThreadPoolExecutor(len(programs)) as pool:
        list(
            pool.map(
                lambda path: kx("tune", path, *AMPERE, "--tuning-db", "db"), programs
            )
        )
    entries = read_entries(tmp_path / "db")
    assert len(entries) == 5
    assert [each[1] for each in entries if each[3] == CHOICE] == ["another card"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "db:1: not a tuning database"),
        ("kx-tuning-db 2\nend\n", "db:1: the tuning database has version 2"),
        (HEADER + entry(), "db:2: damaged tuning database: its last line"),
        (HEADER + entry()[:20], "db:2: damaged tuning database: an entry has 5"),
        (HEADER + "end\n" + entry(), "db:3: damaged tuning database: a line follows"),
        (HEADER + entry(choice="{schedules = [3]}") + "end\n", "db:2: damaged"),
        (HEADER + entry(key="cublaslt 1", choice="12") + "end\n", "db:2: damaged"),
    ],
)
def test_a_damaged_database_is_reported_and_kept(kx, tmp_path, content, message):
    (tmp_path / "db").write_text(content)
    for command in (["matmul", *SMALL], ["tune", write_matmul(tmp_path)]):
        assert message in kx(*command, *AMPERE, "--tuning-db", "db", status=1)
        assert (tmp_path / "db").read_text() == content


def test_what_cannot_be_tuned_is_named(kx, tmp_path):
    (tmp_path / "p.mlir").write_text(qr_text((None, 8, 8), "f32"))
    assert "of static shape" in kx("tune", "p.mlir", *AMPERE, status=1)
    assert "a GPU or the emulator" in kx("tune", "p.mlir", "--device", "cpu", status=1)
    assert "db: No such file" in kx("matmul", *SMALL, "--tuning-db", "db", status=1)
    assert not (tmp_path / "kx-tuning.db").exists()


@on(CUDA_CUBLASLT)
def test_a_pin_runs_where_it_is_valid_and_warns_elsewhere(kx, tmp_path, target):
    kx("tune", write_matmul(tmp_path), *target.flags)
    choice = read_entries(tmp_path / "kx-tuning.db")[-1][3]
    pin = choice.removeprefix("{algorithm = ").removesuffix("}")
    results = []
    for algorithm in (pin, pin.replace("cuBLASLt ", "cuBLASLt 9")):
        program = write_matmul(tmp_path, algorithm=algorithm)
        results.append(
            kx("run", program, *SMALL, *target.flags, warns=algorithm != pin)
        )
    assert results[0] == results[1]
