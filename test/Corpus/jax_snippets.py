"""Functions as users of JAX write them."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import solve_triangular

from snippets import Snippet

exact_gelu = partial(jax.nn.gelu, approximate=False)


def mlp(activation):
    def block(x, w1, b1, w2, b2):
        return x + activation(x @ w1 + b1) @ w2 + b2

    return block


def mlp_arguments(element, rows="24"):
    return " ".join(
        f"{each}x{element}" for each in (f"{rows}x16", "16x32", 32, "32x16", 16)
    )


def qr_gradient(a, weights):
    def loss(a):
        q, r = jnp.linalg.qr(a)
        return jnp.sum(q * weights) + jnp.sum(jnp.tanh(r))

    return jax.value_and_grad(loss)(a)


def least_squares(a, b):
    q, r = jnp.linalg.qr(a)
    return solve_triangular(r, q.mT @ b)


def least_squares_by_reflectors(a, b):
    h, tau = jnp.linalg.qr(a, mode="raw")
    c = lax.linalg.ormqr(h.mT, tau, b, transpose=True)
    n = a.shape[-1]
    return solve_triangular(h.mT[..., :n, :], c[..., :n, :])


def solves(a, b):
    a = a / 8 + 2 * jnp.eye(a.shape[-1], dtype=a.dtype)
    solve = partial(lax.linalg.triangular_solve, a)
    return (
        solve(b, left_side=True, lower=True, unit_diagonal=True),
        solve(b, left_side=True, transpose_a=True),
        solve(b.mT, lower=True, transpose_a=True),
    )


def whiten(x):
    w, v = jnp.linalg.eigh(x.mT @ x + jnp.eye(x.shape[-1], dtype=x.dtype))
    return x @ (v / jnp.sqrt(w)[..., None, :]) @ v.mT


def polar(a):
    u, _, vh = jnp.linalg.svd(a, full_matrices=False)
    return u @ vh, jnp.linalg.svdvals(a)


def subspace_iteration(a, q, steps=3):
    return lax.fori_loop(0, steps, lambda _, q: jnp.linalg.qr(a @ q).Q, q)


def kalman(f, h, measurements):
    """A square-root filter. The covariance of its state is S^T S."""
    k, n = h.shape
    f = jnp.eye(n) + f / 16

    def step(state, y):
        x, s = state
        s = jnp.linalg.qr(jnp.concatenate([s @ f.T, jnp.eye(n) / 2]), mode="r")
        before = jnp.block([[jnp.eye(k), jnp.zeros((k, n))], [s @ h.T, s]])
        r = jnp.linalg.qr(before, mode="r")
        x = f @ x
        x += r[:k, k:].T @ solve_triangular(r[:k, :k], y - h @ x, trans="T")
        return (x, r[k:, k:]), x

    (_, s), states = lax.scan(step, (jnp.zeros(n), jnp.eye(n)), measurements)
    return states, s.T @ s


def attention(q, k, v):
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / q.shape[-1] ** 0.5
    causal = jnp.tril(jnp.ones(scores.shape[-2:], bool))
    weights = jax.nn.softmax(jnp.where(causal, scores, -jnp.inf))
    return jnp.einsum("bhqk,bkhd->bqhd", weights, v)


def transformer_layer(x, qkv, out, up, down):
    y = jax.nn.standardize(x)
    q, k, v = jnp.einsum("bsm,tmhd->tbshd", y, qkv / 4)
    x += jnp.einsum("bshd,hdm->bsm", attention(q, k, v), out / 4)
    return x + jax.nn.gelu(jax.nn.standardize(x) @ up / 4) @ down / 4


def cross_entropy(logits, labels):
    picked = jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], axis=1)
    return -picked.mean(), logits.argmax(axis=1) == labels


def nested_loops(a):
    def outer(i, x):
        return lax.fori_loop(0, i, lambda j, x: jnp.tanh(x @ a / 4 + j), x)

    return lax.fori_loop(1, 4, outer, a)


def branches(a, which):
    x = lax.cond(a.sum() > 0, lambda: jnp.linalg.qr(a).Q, lambda: -a)
    return lax.switch(which - 5, [jnp.sin, jnp.cos, jnp.abs], x)


def moving_window(a, row, start):
    return lax.dynamic_slice_in_dim(a, start, 4), lax.dynamic_update_index_in_dim(
        a, row, start, 0
    )


def edits(x, i):
    """An index beyond the end changes nothing."""
    x = x.at[1].set(0).at[:, 2].add(1).at[1:3, 4:].multiply(x[:2, :5])
    return x.at[i + 10].set(7).at[i % 4, 1].max(3)


def recurrence(w, xs):
    def loss(w):
        step = jax.checkpoint(lambda h, x: (jnp.tanh(h @ w / 4 + x), h.sum()))
        return lax.scan(step, xs[0], xs)[1].sum()

    return jax.grad(loss)(w)


def widened(x, w):
    return x.astype(jnp.float32) @ w.astype(jnp.float32)


SNIPPETS = {
    "qr": Snippet(jnp.linalg.qr, "24x8xf32"),
    "qr_complete": Snippet(partial(jnp.linalg.qr, mode="complete"), "2x12x5xf64"),
    "qr_wide": Snippet(jnp.linalg.qr, "6x20xf32"),
    "qr_symbolic": Snippet(jnp.linalg.qr, "Bx24x8xf32"),
    "qr_gradient": Snippet(qr_gradient, "24x6xf32 24x6xf32"),
    "qr_gradient_symbolic": Snippet(qr_gradient, "Bx24x6xf64 Bx24x6xf64"),
    "least_squares": Snippet(least_squares, "40x6xf32 40x2xf32"),
    "least_squares_symbolic": Snippet(least_squares, "Bx40x6xf32 Bx40x2xf32"),
    "ormqr": Snippet(least_squares_by_reflectors, "2x40x6xf64 2x40x2xf64"),
    "solves": Snippet(solves, "2x8x8xf32 2x8x3xf32"),
    "subspace_iteration": Snippet(subspace_iteration, "32x32xf32 32x4xf32"),
    "kalman": Snippet(kalman, "4x4xf32 2x4xf32 6x2xf32"),
    "mlp_f32": Snippet(mlp(jax.nn.gelu), mlp_arguments("f32"), 2),
    "mlp_f16": Snippet(mlp(jax.nn.gelu), mlp_arguments("f16"), 2),
    "mlp_bf16": Snippet(mlp(jax.nn.silu), mlp_arguments("bf16"), 2),
    "mlp_exact_gelu": Snippet(mlp(exact_gelu), mlp_arguments("f16"), 2),
    "mlp_relu": Snippet(mlp(jax.nn.relu), mlp_arguments("f32", "2x12"), 2),
    "mlp_symbolic": Snippet(mlp(jax.nn.gelu), mlp_arguments("f16", "M"), 2),
    "widened": Snippet(widened, "24x16xbf16 16x8xbf16", 1),
    "heads": Snippet(
        partial(jnp.einsum, "bqhd,bkhd->bhqk"), "2x6x3x8xf32 2x5x3x8xf32", 1
    ),
    "tensordot": Snippet(
        partial(jnp.tensordot, axes=[(0, 2), (3, 1)]), "3x4x5x2xf64 6x5x2x3xf64", 1
    ),
    "attention": Snippet(attention, "2x6x2x8xf32 2x6x2x8xf32 2x6x2x8xf32"),
    "attention_symbolic": Snippet(attention, "Bx6x2x8xf16 Bx6x2x8xf16 Bx6x2x8xf16"),
    "transformer_layer": Snippet(
        transformer_layer, "2x6x16xf32 3x16x2x8xf32 2x8x16xf32 16x32xf32 32x16xf32"
    ),
    "embedding": Snippet(lambda table, ids: table[ids].sum(1), "10x8xf32 Bx4xi32"),
    "cross_entropy": Snippet(cross_entropy, "12x10xf32 12xi32"),
    "masks": Snippet(
        lambda x, m: (jnp.where(m, x, 0).sum(0), m.any(1), (x > 0).sum()),
        "6x40xf32 6x40xi1",
    ),
    "flatten_symbolic": Snippet(
        lambda x, w: (x.reshape(-1, 8)[1:] @ w).reshape(-1), "Bx4x8xf32 8x3xf32"
    ),
    "grouped_attention": Snippet(
        partial(jax.nn.dot_product_attention, is_causal=True),
        "2x6x4x8xbf16 2x6x2x8xbf16 2x6x2x8xbf16",
    ),
    "whiten": Snippet(whiten, "Bx20x4xf32"),
    "polar": Snippet(polar, "2x4x12xf64"),
    "edits": Snippet(edits, "4x9xf32 i32"),
    "padding": Snippet(lambda x: jnp.pad(x, 2, constant_values=x[0, 0]), "4x9xf32"),
    "recurrence": Snippet(recurrence, "8x8xf32 Bx3x8xf32"),
    "nested_loops": Snippet(nested_loops, "8x8xf32"),
    "branches": Snippet(branches, "8x4xf32 i32"),
    "moving_window": Snippet(moving_window, "10x6xf32 6xf32 i32"),
}
