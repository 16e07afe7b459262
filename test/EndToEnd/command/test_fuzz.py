"""Mutants of files and programs are refused with a message, or else work.

Each test tries a fixed few. With KX_FUZZ_SECONDS it goes on for that long, from the
seed KX_FUZZ_SEED.
"""

import itertools
import os
import random
import re
import subprocess
import time

import pytest

from files import load, save
from kxtest import native
from kxtest.accuracy import MatmulReference
from kxtest.qr_text import factors_text, qr_text
from kxtest.text import matmul_text
from mutations import mutate_program, mutate_schedule
from qr_checks import assert_passes, matrices
from random_programs import RandomProgram
from schedules import SCHEDULES, TILES
from test_files import BROKEN, SAME_AS_CLEAN
from test_tables import REFUSED, SAVED

SECONDS = int(os.environ.get("KX_FUZZ_SECONDS", "0"))
SEED = int(os.environ.get("KX_FUZZ_SEED", "1"))
BIN, TESTS = native.PREFIX / "bin", native.ROOT / "test"
DATABASE = TESTS / "Transforms" / "Inputs" / "version-1.db"
PIPELINES = ["cpu", "cuda", "cuda=chip=sm_86", "cuda=gemm=generated emulate=true"]
GEMMS = [
    "#kx.gemm<tile = 64 x 64 x 32, warps = 2 x 2, stages = 3, blocks = 4>",
    "#kx.warpgroup_gemm<tile = 128 x 128, groups = 2, stages = 4, cluster = 2, "
    "alternate = true, blocks = 4>",
]

pytestmark = pytest.mark.skipif(not (BIN / "kx-opt").exists(), reason="not a build")


def attempts(count):
    """A generator of random numbers for each."""
    end = time.monotonic() + SECONDS
    for number in itertools.count():
        if time.monotonic() > end if SECONDS else number == count:
            print(f"{number} mutants")
            return
        yield random.Random(f"{SEED} {number}")


class Judge:
    """Collects the mutants that crash, hang, or fail without a diagnostic."""

    def __init__(self, folder):
        self.folder, self.faults, self.accepted = folder, [], 0

    def accepts(self, name, text, *command):
        (self.folder / name).write_text(text)
        # The verdict of ptxas is a diagnostic in any case, and takes the longest.
        environment = os.environ | {"PATH": "", "CUDA_HOME": "", "KX_CACHE_MIB": "0"}
        try:
            done = subprocess.run(
                command,
                cwd=self.folder,
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=120,
            )
        except subprocess.TimeoutExpired:
            return self.blame(text, command, "it hangs")
        is_refused = done.returncode == 1 and "error: " in done.stderr
        if done.returncode and (not is_refused or "LLVM ERROR" in done.stderr):
            return self.blame(text, command, done.stderr[:1500])
        self.errors = done.stderr
        self.accepted += not done.returncode
        return not done.returncode

    def lowers(self, text, pipeline):
        flags = "--allow-unregistered-dialect", f"--kx-lower-to-{pipeline}"
        command = BIN / "kx-opt", "p.mlir", *flags, "-o", "/dev/null"
        return self.accepts("p.mlir", text, *command)

    def blame(self, text, command, cause):
        self.errors = ""
        self.faults.append(f"{text}\n{command}\n{cause}")
        (self.folder / f"fault{len(self.faults)}.txt").write_text(self.faults[-1])
        return False


@pytest.fixture
def judge(tmp_path):
    return Judge(tmp_path)


def conclude(judge):
    print(f"{judge.accepted} accepted")
    assert not judge.faults, "\n\n".join(judge.faults[:5])
    assert judge.accepted > 0


@pytest.mark.parametrize("reader", ["mtx", "npy", "csv", "db"])
def test_a_reader_under_libfuzzer(tmp_path, reader):
    if not (BIN / "kx-fuzz-files").exists():
        pytest.skip("the compiler has no libFuzzer")
    samples = [*SAME_AS_CLEAN.values(), *BROKEN.values()]
    if reader == "csv":
        samples = [*SAVED.values(), *REFUSED.values()]
    samples = [x.encode() if isinstance(x, str) else x for x in samples]
    samples = [x for x in samples if x.startswith(b"\x93") == (reader == "npy")]
    for at, sample in enumerate([DATABASE.read_bytes()] if reader == "db" else samples):
        (tmp_path / str(at)).write_bytes(sample)
    length = f"-max_total_time={SECONDS}" if SECONDS else "-runs=20000"
    done = subprocess.run(
        [
            BIN / "kx-fuzz-files",
            ".",
            length,
            f"-seed={SEED}",
            "-max_len=1200",
            "-timeout=30",
        ],
        cwd=tmp_path,
        # To the readers, this is a machine of 32 MiB.
        env={"ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=32"},
        capture_output=True,
    )
    report = done.stderr.decode(errors="replace")
    print(report.splitlines()[-1])
    assert done.returncode == 0, report[-4000:]


def test_the_choices_of_a_database(judge):
    lines = DATABASE.read_text().splitlines(keepends=True)
    program = matmul_text((4096, 4096), (4096, 4096), "f16").replace(
        "@main", "@product"
    )
    (judge.folder / "p.mlir").write_text(program + qr_text((9, 9), "f32"))
    for rng in attempts(40):
        at = rng.choice([1, 2, 4])
        fields = lines[at].split("\t")
        fields[3] = mutate_schedule(rng, fields[3])
        text = "".join([*lines[:at], "\t".join(fields), *lines[at + 1 :]])
        flag = f"--kx-lower-to-cuda=tuning-db=db platform={fields[1]}"
        judge.accepts("db", text, BIN / "kx-opt", "p.mlir", flag, "-o", "/dev/null")
    conclude(judge)


def test_ir_compiles_or_gets_a_diagnostic(judge):
    paths = sorted([*TESTS.rglob("*.mlir"), *native.ROOT.glob("examples/*.mlir")])
    programs = [
        re.sub(r"(?m)^\s*//.*\n", "", part)
        for path in paths
        for part in path.read_text().split("// -----")
        if "kx." in part and "expected-error" not in part
    ]
    for rng in attempts(40):
        judge.lowers(mutate_program(rng, rng.choice(programs)), rng.choice(PIPELINES))
    conclude(judge)


def test_loops_and_branches_compile_or_get_a_diagnostic(judge):
    for rng in attempts(30):
        program = RandomProgram(rng.random(), reads_data=rng.random() < 0.3)
        pipeline = "cpu" if rng.random() < 0.8 else rng.choice(PIPELINES)
        judge.lowers(mutate_program(rng, program.text), pipeline)
    conclude(judge)


def test_a_schedule_is_refused_or_right(judge):
    factorizations = [*SCHEDULES.values(), *TILES.values()]
    for rng in attempts(20):
        if rng.random() < 0.3:
            element, schedule = rng.choice(["f16", "f32"]), rng.choice(GEMMS)
            a, b = (
                matrices((2, 150, 72), element),
                matrices((2, 72, 136), element, seed=1),
            )
            inputs, outputs = {"a": a, "b": b}, ["d"]
            text = matmul_text(
                a.shape, b.shape, element, schedule=mutate_schedule(rng, schedule)
            )
        else:
            schedule, m, n, element = rng.choice(factorizations)
            a, b = matrices((2, min(m, 200), min(n, 100)), element), None
            inputs, outputs = {"a": a}, ["first", "second"]
            write = rng.choice([qr_text, factors_text])
            text = write(a.shape, element, schedules=mutate_schedule(rng, schedule))
        save(judge.folder, **inputs)
        command = [BIN / "kx", "run", "p.mlir", *(f"{name}.npy" for name in inputs)]
        command += [word for name in outputs for word in ("-o", f"{name}.npy")]
        if not judge.accepts(
            "p.mlir", text, *command, "--device=emulate", "--gemm=generated"
        ):
            # The emulator's complaints are about code that the compiler let through.
            if not re.search(
                "does not compile|kx\\.(fused_)?(qr|matmul)|^$", judge.errors
            ):
                judge.blame(text, command, judge.errors)
            continue
        results = load(judge.folder, *outputs)
        try:
            if b is None:
                assert_passes(a, *results)
            else:
                assert MatmulReference(a, b).judge(*results).failures == []
        except AssertionError as error:
            judge.blame(text, command, error)
    conclude(judge)
