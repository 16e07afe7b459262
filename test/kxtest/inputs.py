"""Seeded matrices of every kind that docs/accuracy.md lists."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kxtest.arrays import EPSILON, Array, beside, cast, identity, library_of
from kxtest.ir import COMPLEX, PARTS
from kxtest.reflectors import form_q

# Draws standard normal entries in f64, given a shape.
Normal = Callable[[tuple[int, ...]], Array]


def numpy_normal(seed: int) -> Normal:
    return np.random.default_rng(seed).standard_normal


def torch_normal(seed: int, device: str = "cuda") -> Normal:
    import torch

    generator = torch.Generator(device).manual_seed(seed)
    return lambda shape: torch.randn(
        shape, generator=generator, dtype=torch.float64, device=device
    )


def draw_like(element: str, normal: Normal) -> Normal:
    """With an imaginary part too, if `element` has one."""
    if element not in COMPLEX:
        return normal
    return lambda shape: normal(shape) + 1j * normal(shape)


def row_weights(pattern: str, rows: int, ratio: float) -> np.ndarray:
    """Weights that fall from 1 to 1 / `ratio`, in a step or along a ramp."""
    if pattern == "ramp":
        return np.geomspace(1, 1 / ratio, rows)
    heavy = {"one": 1, "few": 8, "third": rows // 3, "most": rows - 3}[pattern]
    return np.where(np.arange(rows) < heavy, 1, 1 / ratio)


@dataclass
class _Maker:
    """Each public method turns a batch of standard normal matrices into a kind."""

    normal: Normal
    element: str
    grading: float

    @property
    def _eps(self) -> float:
        return EPSILON[self.element]

    def _add_to_diagonal(self, a: Array, last: float) -> Array:
        _, m, n = a.shape
        ramp = np.zeros(n)
        ramp[: min(m, n)] = np.linspace(1, last, min(m, n))
        return a + identity(a, m, n) * beside(a, ramp)

    def _orthonormal(self, batch: int, rows: int, columns: int) -> Array:
        """The product of reflectors of normal vectors is uniformly distributed."""
        x = self.normal((batch, rows, columns))
        xp = library_of(x)
        alpha = (x * identity(x, rows, columns)).sum(1)
        beta = -xp.copysign(xp.sqrt((abs(xp.tril(x)) ** 2).sum(1)), alpha.real)
        return form_q(x / (alpha - beta)[:, None, :], (beta - alpha) / beta)

    def _with_spectrum(self, a: Array, sigma: np.ndarray) -> Array:
        batch, m, n = a.shape
        u = self._orthonormal(batch, m, len(sigma))
        return (u * beside(a, sigma)) @ self._orthonormal(batch, n, len(sigma)).mT

    def _with_condition(self, a: Array, condition: float) -> Array:
        return self._with_spectrum(a, np.geomspace(1, 1 / condition, min(a.shape[1:])))

    def dense(self, a: Array) -> Array:
        return a * beside(a, np.logspace(0, -self.grading, a.shape[2]))

    def rankdef(self, a: Array) -> Array:
        a[:, :, max(1, 3 * a.shape[2] // 4) :] = 0
        return self.dense(a)

    def nearrank(self, a: Array) -> Array:
        rank = max(1, 3 * a.shape[2] // 4)
        a[:, :, rank:] = a[:, :, : a.shape[2] - rank] + 1e-5 * a[:, :, rank:]
        return self.dense(a)

    def clustered(self, a: Array) -> Array:
        middle = a.shape[2] // 2
        scales = np.ones(a.shape[2])
        scales[middle:] = 4 * self._eps
        scales[max(0, middle - 2) : middle + 2] = math.sqrt(self._eps)
        return a * beside(a, scales)

    def band(self, a: Array) -> Array:
        xp = library_of(a)
        width = max(2, min(32, a.shape[2] // 32))
        banded = xp.triu(xp.tril(a, width), -width)
        return self.dense(self._add_to_diagonal(banded, 0.5))

    def rowscale(self, a: Array) -> Array:
        return a * beside(a, np.logspace(0, -4, a.shape[1]))[:, None]

    def weighted(self, a: Array) -> Array:
        return a * beside(a, row_weights("third", a.shape[1], 1e8))[:, None]

    def nearcollinear(self, a: Array) -> Array:
        return self.dense(self.normal((*a.shape[:2], 1)) + 1e-4 * a)

    def upper(self, a: Array) -> Array:
        return self._add_to_diagonal(library_of(a).triu(a), 0.25)

    def diagonal(self, a: Array) -> Array:
        return self.dense(a / abs(a) * identity(a, *a.shape[1:]))

    def mixed(self, a: Array) -> Array:
        hard = [self.rankdef, self.nearrank, self.clustered]
        hard += [self.band, self.rowscale, self.nearcollinear]
        choices = hard + [self.dense] * len(hard)
        # The largest of several normal numbers is equally likely to be any.
        draws = self.normal((len(a), len(choices))).real.argmax(1)
        for index, choice in enumerate(choices):
            a[draws == index] = choice(a[draws == index])
        return a

    def wellconditioned(self, a: Array) -> Array:
        return self._with_condition(a, 2)

    def illconditioned(self, a: Array) -> Array:
        return self._with_condition(a, math.sqrt(0.1 / self._eps))

    def nearsingular(self, a: Array) -> Array:
        return self._with_condition(a, 0.1 / self._eps)

    def huge(self, a: Array) -> Array:
        return self.wellconditioned(a) * 2.0 ** (105 if self.element == "f32" else 972)

    def tiny(self, a: Array) -> Array:
        return self.wellconditioned(a) / 2.0 ** (105 if self.element == "f32" else 972)

    def statistic(self, a: Array) -> Array:
        rank = max(1, min(a.shape[1:]) // 2)
        return self._with_spectrum(a, 1 / np.arange(1.0, rank + 1) ** 2)

    def ones(self, a: Array) -> Array:
        return library_of(a).ones_like(a)

    def zeros(self, a: Array) -> Array:
        return library_of(a).zeros_like(a)

    def twin(self, a: Array) -> Array:
        middle = a.shape[2] // 2
        a[:, :, middle] = a[:, :, max(0, middle - 1)]
        return a


KINDS = tuple(name for name in vars(_Maker) if not name.startswith("_"))
# Their rounding errors all point one way, which widens the column error's gate.
CONSTANT_KINDS = ("ones", "zeros", "twin")


def make_matrices(
    kind: str,
    shape: tuple[int, int, int],
    element: str,
    normal: Normal,
    grading: float = 2,
) -> Array:
    """A batch of one kind. Graded columns fall from 1 to 10^-grading."""
    if kind not in KINDS:
        raise ValueError(f"no input kind '{kind}'; the kinds are {', '.join(KINDS)}")
    draw = draw_like(element, normal)
    maker = _Maker(draw, PARTS[element], grading)
    return cast(getattr(maker, kind)(draw(shape)), element)
