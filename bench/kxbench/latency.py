"""The host's time in a call of `import kx`: when warm, and the first in a process."""

import math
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

MANY_SHAPES = """
import random, time, torch
draw = random.Random(0)
shapes = [[round(2048 ** draw.random()) for _ in range(2)] for _ in range(100)]
matrices = [torch.randn(shape, device="cuda") for shape in shapes]
torch.cuda.synchronize()
times = [time.perf_counter()]
import kx
for a in matrices:
    kx.qr(a)
    torch.cuda.synchronize()
    times.append(time.perf_counter())
longest = max(y - x for x, y in zip(times, times[1:]))
print(f"{times[-1] - times[0]:.2f} s, at most {longest:.2f} s, {kx.cache_info()}")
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


def microseconds_at_new_addresses(shape: tuple[int, ...], count: int) -> float:
    """Of `kx.geqrf` on matrices that start ever later in one buffer."""
    size = math.prod(shape)
    starts = range(0, 64 * ROUNDS * count, 64)
    buffer = torch.randn(size + starts.stop, device="cuda")
    views = iter([buffer[start : start + size].view(shape) for start in starts])
    return warm_microseconds(lambda: kx.geqrf(next(views)), count)


def run_anew(script: str, cache: str) -> str:
    """In a new process, which times itself from before the import."""
    environment = os.environ | {"KX_CACHE_DIR": cache}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=environment, text=True).strip()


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
        moved = microseconds_at_new_addresses(shape, count)
        with tempfile.TemporaryDirectory() as cache:
            script = FIRST_CALL.format(shape)
            new, stored = (float(run_anew(script, cache)) for _ in range(2))
        print(
            f"{shape}: warm geqrf {geqrf:.1f} us, warm qr {qr:.1f} us, "
            f"geqrf at new addresses {moved:.1f} us, "
            f"first qr {new:.2f} s, or {stored:.2f} s from the disk cache"
        )
    a = torch.randn(256, 256, device="cuda", dtype=torch.float16)
    ours, theirs = (warm_microseconds(partial(f, a, a)) for f in (kx.matmul, torch.mm))
    print(f"warm matmul {ours:.1f} us, torch.mm {theirs:.1f} us")
    time_a_list()
    with tempfile.TemporaryDirectory() as cache:
        print(f"the first qr of 100 shapes: {run_anew(MANY_SHAPES, cache)}")


if __name__ == "__main__":
    main()
