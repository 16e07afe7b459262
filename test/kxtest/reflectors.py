"""Forms Q from Householder reflectors, with batched matrix products only."""

import numpy as np

from kxtest.arrays import Array, adjoint, beside, identity, library_of

BLOCK = 128


def t_factor(gram: Array, tau: Array) -> Array:
    """T with Q = I - V T V^H, from V^H V. Each step merges pairs of blocks."""
    count = tau.shape[-1]
    t = identity(gram, count, count) * tau[:, None, :]
    index = beside(gram, np.arange(count))
    width = 1
    while width < count:
        block = index // width
        between = (block[:, None] % 2 == 0) & (block[:, None] + 1 == block)
        t = t - t @ (gram * between) @ t
        width *= 2
    return t


def form_q(h: Array, tau: Array) -> Array:
    """The reduced Q of each matrix of a batch in LAPACK's geqrf form."""
    xp = library_of(h)
    rows, count = h.shape[1], tau.shape[1]
    q = xp.zeros_like(h[:, :, :count]) + identity(h, rows, count)
    for first in reversed(range(0, count, BLOCK)):
        last = min(first + BLOCK, count)
        v = xp.tril(h[:, first:, first:last], -1)
        v += identity(h, rows - first, last - first)
        t = t_factor(adjoint(v) @ v, tau[:, first:last])
        q[:, first:, first:] -= v @ (t @ (adjoint(v) @ q[:, first:, first:]))
    return q
