"""The host's time in a call of `import kx`: when warm, and the first in a process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import torch

import kx

# The first three are one launch.
CALLS_IN_A_ROUND = {
    (20, 32, 32): 200,
    (10000, 16, 16): 200,
    (40, 176, 176): 200,
    (40, 352, 352): 20,
    (640, 512, 512): 10,
    (1, 1024, 1024): 10,
}
ROUNDS = 31

FIRST_CALL = """
import time, torch
a = torch.randn({}, device="cuda")
torch.cuda.synchronize()
start = time.perf_counter()
import kx
kx.qr(a)
torch.cuda.synchronize()
print(time.perf_counter() - start)
"""


def warm_microseconds(call: Callable[[], object], count: int = 200) -> float:
    """`count` calls must not fill the card's queue, which would make the host wait."""
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(count):
            call()
        times.append(time.perf_counter() - start)
        torch.cuda.synchronize()
    return 1e6 * statistics.median(times) / count


def first_seconds(shape: tuple[int, ...], cache: str) -> float:
    """From before the import until the result is there, in a new process."""
    command = [sys.executable, "-c", FIRST_CALL.format(shape)]
    environment = os.environ | {"KX_CACHE_DIR": cache}
    return float(subprocess.check_output(command, env=environment))


def time_a_list() -> None:
    """Of matrices of 2n x n, whose n is from 8 to 128."""
    orders = torch.randint(8, 129, (2000,), generator=torch.manual_seed(0)).tolist()
    matrices = [torch.randn(2 * n, n, device="cuda") for n in orders]

    def call() -> None:
        kx.qr(matrices)
        torch.cuda.synchronize()

    milliseconds = warm_microseconds(call, 1) / 1e3
    print(f"qr of a list of {len(matrices)}, until it is done: {milliseconds:.1f} ms")


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for shape, count in CALLS_IN_A_ROUND.items():
        a = torch.randn(shape, device="cuda")
        geqrf, qr = (warm_microseconds(partial(f, a), count) for f in (kx.geqrf, kx.qr))
        with tempfile.TemporaryDirectory() as cache:
            new, stored = first_seconds(shape, cache), first_seconds(shape, cache)
        print(
            f"{shape}: warm geqrf {geqrf:.1f} us, warm qr {qr:.1f} us, "
            f"first qr {new:.2f} s, or {stored:.2f} s from the disk cache"
        )
    a = torch.randn(256, 256, device="cuda", dtype=torch.float16)
    ours, theirs = (warm_microseconds(partial(f, a, a)) for f in (kx.matmul, torch.mm))
    print(f"warm matmul {ours:.1f} us, torch.mm {theirs:.1f} us")
    time_a_list()


if __name__ == "__main__":
    main()
