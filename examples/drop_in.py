"""Whole jobs in unchanged libraries, before and after one call of install().

    python examples/drop_in.py [JOB ...] [--small]

Each job runs on the vendor's kernels and then on Kx, and the results are compared.
The optimizers are those of the package pytorch_optimizer, and the spin chain is that
of tensornetwork-ng. Without a GPU, the CPU is routed instead, which shows the results
but gains no speed.
"""

import argparse
import functools
import itertools
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import kx

# It does the whole job from the start, and returns an array.
Run = Callable[[], Any]


def torch_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def optimize(name: str, width: int, steps: int, **options: Any) -> Run:
    """Steps on a regression, for the weights of a transformer's two layers."""
    import pytorch_optimizer
    import torch

    torch.manual_seed(0)
    shapes = [(3 * width, width), (width, width), (4 * width, width)] * 2
    goals = [torch.randn(shape, device=torch_device()) for shape in shapes]

    def run() -> Any:
        torch.manual_seed(1)
        weights = [torch.zeros_like(each, requires_grad=True) for each in goals]
        optimizer = getattr(pytorch_optimizer, name)(weights, **options)
        for _ in range(steps):
            optimizer.zero_grad()
            errors = (w - goal for w, goal in zip(weights, goals, strict=True))
            loss = torch.stack([each.square().mean() for each in errors])
            loss.sum().backward()
            optimizer.step()
        # SOAP's bases are not unique, and neither are the weights that they give.
        return loss if name == "SOAP" else weights[1]

    return run


def soap(small: bool) -> Run:
    return optimize("SOAP", 4 if small else 512, 20, precondition_frequency=2)


def psgd(small: bool) -> Run:
    every_step = {"pre_conditioner_update_probability": 1.0}
    return optimize("Kron", 4 if small else 512, 20, **every_step)


def shampoo(small: bool) -> Run:
    """Each step takes the inverse roots of two matrices for each weight, by SVDs."""
    return optimize("Shampoo", 4 if small else 256, 3, matrix_eps=1e-3)


def tebd(small: bool) -> Run:
    """A time step of a Heisenberg chain, with a truncated SVD for each bond."""
    import tensornetwork
    import torch

    torch.manual_seed(0)
    sites, rank = (8, 4) if small else (32, 256)
    options = {"dtype": torch.complex128, "device": torch_device()}
    bonds = [min(2**i, 2 ** (sites - i), rank) for i in range(sites + 1)]
    start = [torch.randn(x, 2, y, **options) for x, y in itertools.pairwise(bonds)]
    swap = torch.eye(4, **options)[[0, 2, 1, 3]]
    gate = torch.linalg.matrix_exp(-0.1j * swap).reshape(2, 2, 2, 2)

    def run() -> Any:
        tensors = [each.clone() for each in start]
        chain = tensornetwork.FiniteMPS(tensors, 0, backend="pytorch")
        # Unlike the tensors, the singular values that are cut off are unique.
        lost = [
            chain.apply_two_site_gate(gate, i, i + 1, rank, center_position=i + 1)
            for i in range(sites - 1)
        ]
        return torch.cat(lost).real

    return run


def pca(small: bool) -> Run:
    import torch

    torch.manual_seed(0)
    rows, columns, rank = (60, 12, 4) if small else (200_000, 1024, 64)
    decay = 0.95 ** torch.arange(columns, device=torch_device())
    data = torch.randn(rows, columns, device=decay.device) * decay

    def run() -> Any:
        torch.manual_seed(1)
        return torch.pca_lowrank(data, rank, niter=4)[1]

    return run


def orthogonal(small: bool) -> Run:
    """The gradient through a layer whose weight is a product of reflectors."""
    import torch

    torch.manual_seed(0)
    inputs, outputs = (3, 8) if small else (256, 4096)
    layer = torch.nn.Linear(inputs, outputs, device=torch_device())
    x = torch.randn(16, inputs, device=torch_device())
    torch.nn.utils.parametrizations.orthogonal(layer, use_trivialization=False)
    reflectors = layer.parametrizations.weight.original
    return lambda: torch.autograd.grad(layer(x).sin().sum(), reflectors)[0]


def kalman(small: bool) -> Run:
    """The gradient of the likelihood that a batch of square-root filters finds."""
    import jax
    import jax.numpy as jnp
    from jax.scipy.linalg import solve_triangular

    tracks, steps, n, p = (2, 3, 4, 2) if small else (256, 50, 16, 8)
    random = np.random.default_rng(0)
    readings = jnp.float32(random.standard_normal((tracks, steps, p)))
    sensors = jnp.float32(random.standard_normal((tracks, p, n)))
    start = jnp.float32(0.8 * np.eye(n) + 0.02 * random.standard_normal((n, n)))

    def likelihood(motion: Any, sensor: Any, seen: Any) -> Any:
        def step(state: Any, reading: Any) -> Any:
            mean, root = state
            mean = motion @ mean
            root = jnp.linalg.qr(jnp.vstack([root @ motion.T, jnp.eye(n) / 4]), "r")
            joint = [[jnp.eye(p), jnp.zeros((p, n))], [root @ sensor.T, root]]
            r = jnp.linalg.qr(jnp.block(joint), "r")
            surprise = solve_triangular(r[:p, :p], reading - sensor @ mean, trans="T")
            cost = surprise @ surprise / 2 + jnp.log(abs(r[:p, :p].diagonal())).sum()
            return (mean + r[:p, p:].T @ surprise, r[p:, p:]), cost

        return jax.lax.scan(step, (jnp.zeros(n), jnp.eye(n)), seen)[1].sum()

    each = jax.vmap(likelihood, (None, 0, 0))
    gradient = jax.jit(jax.grad(lambda motion: each(motion, sensors, readings).mean()))
    return lambda: gradient(start)


def least_squares(small: bool) -> Run:
    import jax
    import lineax

    batch, m, n = (2, 9, 3) if small else (64, 2048, 128)
    keys = jax.random.split(jax.random.key(0))
    a, b = map(jax.random.normal, keys, [(batch, m, n), (batch, m)])

    @jax.jit
    @jax.vmap
    def solve(a: Any, b: Any) -> Any:
        return lineax.linear_solve(lineax.MatrixLinearOperator(a), b, lineax.QR()).value

    return lambda: solve(a, b)


JOBS = {
    "soap": ("torch", soap),
    "psgd": ("torch", psgd),
    "shampoo": ("torch", shampoo),
    "tebd": ("torch", tebd),
    "pca": ("torch", pca),
    "orthogonal": ("torch", orthogonal),
    "kalman": ("jax", kalman),
    "lineax": ("jax", least_squares),
}


def measure(run: Run, repeats: int) -> tuple[float, np.ndarray]:
    """The best time after a run that compiles. Reading the result waits for it."""
    seconds = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        result = run()
        result = np.asarray(result.detach().cpu() if hasattr(result, "cpu") else result)
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:]), result


def main() -> None:
    parser = argparse.ArgumentParser(description="Times whole jobs under install().")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--small", action="store_true", help="sizes for a CPU")
    options = parser.parse_args()
    # Both frameworks share the card, and multiply at the precision of float32.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")
    time_of = functools.partial(measure, repeats=1 if options.small else 3)
    for name in options.jobs or JOBS:
        if name not in JOBS:
            parser.error(f"there is no job {name!r}")
        framework, prepare = JOBS[name]
        run, part = prepare(options.small), getattr(kx, framework)
        before, expected = time_of(run)
        part.install(cpu=torch_device() == "cpu")
        after, result = time_of(run)
        part.uninstall()
        difference = abs(result - expected).max() / abs(expected).max()
        print(
            f"{name}: {1000 * before:.1f} ms, with Kx {1000 * after:.1f} ms, "
            f"{before / after:.1f} times as fast, difference {difference:.1e}",
            flush=True,
        )


if __name__ == "__main__":
    main()
