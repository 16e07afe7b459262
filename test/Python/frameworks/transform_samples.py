"""One function of two numbers that calls all of Kx, and what transforms make of it.

A transform takes a function of those two numbers to another, so any two compose. The
reference is NumPy's linear algebra under loops and finite differences.
"""

import numpy as np

import kx
from samples import conditioned, normal

POINT = np.array([0.1, 0.3])
DIRECTION = np.array([0.7, -0.4])
SHIFTS = np.array([[0.0, 0.0], [0.1, -0.1]])
# That of two nested differences, relative to the largest entry.
ERROR = 1e-8

_SHAPES = (3, 2), (3, 2), (2,)
# With these, pivoting takes the second column first.
_SCALES = np.array([0.2, 1.0])
_LINES = [
    np.stack([conditioned(1, *shape).reshape(shape), *normal(2, *shape, seed=at)])
    for at, shape in enumerate(_SHAPES)
]


def _operands(lines, x):
    return [line[0] + x[0] * line[1] + x[1] * line[2] for line in lines]


def with_kx(xp, convert, detach):
    lines, scales = [convert(each) for each in _LINES], convert(_SCALES)

    def function(x):
        a, b, tau = _operands(lines, x)
        results = [
            *kx.qr(a),
            kx.qr(b, "r").R,
            # An input that is constant near each point.
            kx.geqrf(lines[0][0] + xp.round(10 * detach(x)[0])).tau,
            kx.orgqr(a, tau),
            kx.ormqr(a, tau, b),
            kx.solve_triangular(a[:2], b[1:]),
            kx.lstsq(a, b[:, :1] ** 2).solution,
            *kx.lstsq(a[:, :1] * tau, b).flatten()[::3],
            *kx.qr(b * scales, pivoting=True)[:2],
            kx.matmul(a, b.mT, bias=b[:, 0], activation="silu"),
        ]
        return xp.stack([xp.sin(each).sum() for each in results])

    return function


def with_numpy(x):
    a, b, tau = _operands(_LINES, x)
    q, v = np.eye(3), np.tril(a, -1) + np.eye(3, 2)
    for column, factor in zip(v.T, tau, strict=True):
        q = q - factor * np.outer(q @ column, column)
    sums = a @ b.T + b[:, 0]
    results = [
        *np.linalg.qr(a),
        np.linalg.qr(b, "r"),
        np.linalg.qr(_LINES[0][0] + np.round(10 * x[0]), "raw")[1],
        q[:, :2],
        q @ b,
        np.linalg.solve(np.triu(a[:2]), b[1:]),
        np.linalg.lstsq(a, b[:, :1] ** 2)[0],
        np.linalg.pinv(a[:, :1] * tau, 1e-9) @ b,
        np.linalg.lstsq(a[:, :1], b)[1],
        *np.linalg.qr((b * _SCALES)[:, ::-1]),
        sums / (1 + np.exp(-sums)),
    ]
    return np.array([np.sin(each).sum() for each in results])


def weights(y):
    """The cotangent of a result, which tells its entries apart."""
    return np.linspace(1, 2, np.prod(tuple(y.shape))).reshape(tuple(y.shape))


def unchanged(f):
    return f


def mapped(f):
    return lambda x: np.stack([f(x + shift) for shift in SHIFTS])


def _slope(f, x, direction, step=1e-3):
    near, far = (f(x + h * direction) - f(x - h * direction) for h in (step, 2 * step))
    return (8 * near - far) / (12 * step)


def pushed_forward(f):
    return lambda x: _slope(f, x, DIRECTION)


def jacobian(f):
    return lambda x: np.stack([_slope(f, x, each) for each in np.eye(2)], -1)


def pulled_back(f):
    def gradient(x):
        slopes = jacobian(f)(x)
        return np.tensordot(weights(slopes[..., 0]), slopes, slopes.ndim - 1)

    return gradient
