"""PyTorch's own functions before and after `install()`, and the gradient of QR.

A time is that of a warm call in a loop, until the card is done: the host's or the
card's, whichever is longer.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import torch

import kx

Call = Callable[[], object]

# The batch, the rows and columns of A, and the right-hand sides.
SIZES = [(1, 8, 8, 1), (1, 100, 50, 3), (64, 32, 32, 32), (1, 512, 512, 2048)]
SIZES += [(1, 2048, 2048, 1), (1, 2048, 2048, 64), (8, 256, 256, 256)]
DTYPES = torch.float32, torch.float64, torch.complex64, torch.complex128
GRADIENTS = [(64, 512, 512), (4096, 32, 16), (1, 4096, 1024)]


def microseconds(call: Call, budget: float = 0.02) -> float:
    """The best of three rounds, of which each fills about `budget` seconds."""
    call()
    times, count = [], 1
    for _ in range(4):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            call()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / count)
        count = max(1, round(budget / times[-1]))
    return 1e6 * min(times[1:])


def list_calls(size: tuple[int, ...], dtype: torch.dtype) -> Iterator[tuple[str, Call]]:
    batch, m, n, sides = size
    a, b = (torch.randn(batch, m, x, dtype=dtype, device="cuda") for x in (n, sides))
    h, tau = torch.geqrf(a)
    yield "qr", partial(torch.linalg.qr, a)
    yield "geqrf", partial(torch.geqrf, a)
    yield "product", partial(torch.linalg.householder_product, h, tau)
    yield "ormqr", partial(torch.ormqr, h, tau, b)
    solve = partial(torch.linalg.solve_triangular, h[:, :n].triu(), upper=True)
    yield "solve", partial(solve, b[:, :n].contiguous())
    yield "right", partial(solve, b[:, :n].mT.contiguous(), left=False)
    yield "lstsq", partial(torch.linalg.lstsq, a, b)


def compare(size: tuple[int, ...], dtype: torch.dtype) -> None:
    calls = dict(list_calls(size, dtype))
    before = {name: microseconds(call) for name, call in calls.items()}
    kx.torch.install()
    cells = [f"{x} {before[x]:.0f} > {microseconds(calls[x]):.0f}" for x in calls]
    kx.torch.uninstall()
    print(f"{size} {dtype}: {', '.join(cells)}")


def time_gradient(name: str, factor: Callable[..., tuple[torch.Tensor, ...]]) -> None:
    for shape in GRADIENTS:
        a = torch.randn(shape, device="cuda", requires_grad=True)
        plain = a.detach()
        weights = [torch.randn_like(each) for each in factor(plain)]
        forward = microseconds(partial(factor, plain))
        both = microseconds(lambda: torch.autograd.grad(factor(a), a, weights))  # noqa: B023
        print(f"{name} {shape}: {forward:.0f} us, with its gradient {both:.0f} us")


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    time_gradient("kx.qr", kx.qr)
    kx.torch.install()
    time_gradient("torch.linalg.qr after install()", torch.linalg.qr)
    kx.torch.uninstall()
    print("us before > after install()")
    for dtype in DTYPES:
        for size in SIZES:
            compare(size, dtype)


if __name__ == "__main__":
    main()
