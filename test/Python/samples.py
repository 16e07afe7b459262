"""Inputs, and the comparison of results."""

import math

import numpy as np

import kx

SHAPES = {"tall": (7, 4), "square": (5, 5), "wide": (4, 7)}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def complex_normal(*shape, seed=0):
    return normal(*shape, seed=seed) + 1j * normal(*shape, seed=seed + 100)


def conditioned(*shape, seed=0):
    """The leading square block has a condition number under about 10."""
    m, n = shape[-2:]
    signs = np.sign(normal(*shape[:-2], 1, n, seed=seed + 1))
    return normal(*shape, seed=seed) / math.sqrt(max(m, n)) + 2.5 * np.eye(m, n) * signs


def singular(kind):
    """6 x 4 matrices whose R has zeros on its diagonal."""
    a = normal(6, 4)
    if kind == "zero-column":
        a[:, 1] = 0
    elif kind == "dependent":
        a[:, 2] = a[:, 0] - 3 * a[:, 1]
    elif kind == "rank-one":
        a = a[:, :1] * a[:1]
    else:
        a[:] = 0
    return a


SINGULAR_KINDS = ("zero-column", "dependent", "rank-one", "zero")

COLUMN_SCALES = np.array([[1, 1, 2e7], [2e7, 1, 1], [1, 1e-12, 1], [1e-15, 1, 1e15]])


def with_unsound_matrices():
    """Two sound matrices of 3 x 3, then two singular ones, and two not finite."""
    a = conditioned(6, 3, 3)
    a[2, :, 1], a[3], a[4, 0, 1], a[5, 1, 1] = 0, 0, np.nan, np.inf
    return a


# Functions that have no derivative at some of those, of them and of a 3 x 2 matrix.
LEFT_OUT = {
    "qr": lambda a, b: kx.qr(a).Q,
    "geqrf": lambda a, b: kx.geqrf(a).H,
    "complete": lambda a, b: kx.qr(a[..., :2], "complete").Q,
    "r": lambda a, b: kx.qr(a, "r").R,
    "solve": kx.solve_triangular,
    "lstsq": lambda a, b: kx.lstsq(a[..., :2], b).solution,
    "lstsq-wide": lambda a, b: kx.lstsq(a.mT[..., :2, :], b[:2, :1]).solution,
    "lstsq-shared": lambda a, b: kx.lstsq(b, a).solution,
}


def to_numpy(x):
    """In float64 or complex128."""
    if hasattr(x, "detach"):
        x = (x if x.is_complex() else x.double()).numpy(force=True)
    x = np.asarray(x.get() if hasattr(x, "get") else x)
    return x.astype(np.complex128 if np.iscomplexobj(x) else np.float64)


def assert_close(actual, expected, eps=2.0**-52, units=64):
    """Within `units` of eps, relative to the largest entry."""
    actual, expected = to_numpy(actual), to_numpy(expected)
    bound = units * eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(
        actual, expected, rtol=0, atol=bound, equal_nan=False, strict=True
    )


def assert_all_close(actual, expected, *arguments, **tolerance):
    for x, y in zip(actual, expected, strict=True):
        assert_close(x, y, *arguments, **tolerance)


F32 = 2.0**-23
