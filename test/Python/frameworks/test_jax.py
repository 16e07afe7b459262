"""JAX's arrays, under its transformations."""

import re

import numpy as np
import pytest

import kx
from samples import (
    F32,
    SHAPES,
    SINGULAR_KINDS,
    assert_all_close,
    assert_close,
    conditioned,
    normal,
    singular,
)

jax = pytest.importorskip("jax")
jnp, Spec = jax.numpy, jax.sharding.PartitionSpec
check_grads = pytest.importorskip("jax.test_util").check_grads
shapes = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    with jax.default_device(jax.devices(request.param)[0]):
        yield jax.devices(request.param)[0]


def array(*shape, seed=0):
    return jnp.asarray(conditioned(*shape, seed=seed))


@shapes
@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
def test_qr_copies_jax(device, shape, mode):
    a = array(2, *shape)
    expected = jnp.linalg.qr(a, mode)
    for qr in kx.jax.qr, jax.jit(kx.jax.qr, static_argnums=1):
        result = qr(a, mode)
        assert jax.tree.structure(result) == jax.tree.structure(expected)
        assert_all_close(*map(jax.tree.leaves, (result, expected)))
        assert jax.tree.leaves(result)[0].devices() == {device}


def test_large_and_narrow_and_listed(device):
    a = array(3, 600, 300)
    assert_all_close(kx.qr(a.astype("float32")), np.linalg.qr(a), F32)
    small = a[0, :8, :4]
    results = kx.qr(small.astype("bfloat16"))
    assert results.Q.dtype == "bfloat16"
    assert_all_close(results, np.linalg.qr(small), 2.0**-7, 2)
    listed = jax.jit(kx.qr)([small, small.T, 2 * small])
    assert_all_close(listed[2], np.linalg.qr(2 * small))
    assert kx.qr(a[:0]).R.shape == (0, 300, 300)


def test_scalars_are_not_confused(device):
    a = array(4, 4)
    for alpha in 1, 2, 3:
        assert_close(kx.matmul(a, a, alpha=alpha), alpha * a @ a)
        slope = jax.grad(lambda x, alpha=alpha: kx.matmul(x, a, alpha=alpha).sum())(a)
        assert_close(slope, alpha * jnp.ones((4, 4)) @ a.T)


def test_vmap(device):
    a, b = array(2, 3, 6, 4), array(3, 6, 2, seed=1)
    assert_all_close(jax.vmap(kx.qr, 1)(a), np.linalg.qr(a.swapaxes(0, 1)))
    x, info = jax.vmap(kx.lstsq, (None, 0))(a[:, 0], b)
    assert_close(x, np.linalg.pinv(a[:, 0]) @ b[:, None])
    assert info.tolist() == [[0, 0]] * 3
    assert_close(jax.vmap(kx.matmul, (0, None))(b.mT, a[:, 0]), b.mT[:, None] @ a[:, 0])


@shapes
def test_derivatives(device, shape):
    m, n = shape
    a, b = array(2, m, n), array(m, 2, seed=1)
    h, tau = kx.geqrf(a)
    for function, inputs in [
        (kx.qr, [a]),
        (lambda a: kx.jax.qr(a, "r"), [a]),
        (kx.orgqr, [h, tau]),
        (kx.ormqr, [h, tau, b]),
        (kx.solve_triangular, [array(m, m), a]),
        (lambda a, b: kx.lstsq(a, b).solution, [a, b]),
        (lambda a, b: kx.matmul(a.mT, b, bias=b[0], activation="gelu"), [a, b]),
    ]:
        check_grads(jax.jit(function), inputs, order=1, modes=["fwd", "rev"], eps=1e-6)


def test_hessian(device):
    a = array(5, 3)

    def hessian(qr):
        def loss(a):
            return jnp.sin(qr(a).Q).sum() + jnp.cos(qr(a, "r")).sum()

        return jax.jit(jax.hessian(loss))(a)

    assert_close(hessian(kx.jax.qr), hessian(jnp.linalg.qr))


@pytest.mark.parametrize("kind", SINGULAR_KINDS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_singular_r_has_a_tangent_that_is_right_for_its_gram(device, kind, dtype):
    for a in singular(kind), singular(kind).T:
        a, da = jnp.asarray(a, dtype), jnp.asarray(normal(*a.shape, seed=1), dtype)
        r, dr = map(np.float64, jax.jvp(lambda a: kx.jax.qr(a, "r"), [a], [da]))
        half, expected = dr.T @ r, np.float64(da).T @ np.float64(a)
        assert_close(half + half.T, expected + expected.T, float(jnp.finfo(dtype).eps))


@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_a_sharded_batch_stays_sharded(axis_type):
    types = (getattr(jax.sharding.AxisType, axis_type),)
    mesh = jax.make_mesh((2,), ("x",), types, devices=jax.devices("cpu"))
    sharding = jax.NamedSharding(mesh, Spec("x"))
    whole, weights = conditioned(4, 6, 3), normal(3, 2)
    a = jax.device_put(whole, sharding)

    def model(a):
        q, r = kx.qr(a)
        return q, r, kx.matmul(q, weights), kx.lstsq(a, q).solution

    q, r = np.linalg.qr(whole)
    by_hand = jax.shard_map(model, mesh=mesh, in_specs=Spec("x"), out_specs=Spec("x"))
    for function in model, jax.vmap(model), by_hand:
        compiled = jax.jit(function).lower(a).compile()
        assert not re.search("all-|collective", compiled.as_text())
        results = compiled(a)
        assert all(x.sharding.is_equivalent_to(sharding, 3) for x in results)
        assert_all_close(results, (q, r, q @ weights, np.linalg.inv(r)))

    def slope(qr, a):
        return jax.jit(jax.grad(lambda a: jnp.sin(qr(a).Q).sum()))(a)

    expected = slope(jnp.linalg.qr, whole)
    with jax.set_mesh(mesh):
        assert_close(slope(kx.qr, a), expected)
        rows = jax.device_put(whole, jax.NamedSharding(mesh, Spec(None, "x")))
        assert_all_close(kx.qr(rows), (q, r))


def test_errors():
    a = array(4, 3)
    with pytest.raises(ValueError, match="rank 1"):
        jax.jit(kx.qr)(a[0])
    with pytest.raises(TypeError, match="complex128"):
        kx.qr(a * 1j)
    with pytest.raises(ValueError, match="cannot be written"):
        kx.matmul(a, a.T, out=array(4, 4))
    with pytest.raises(NotImplementedError, match="'complete'"):
        jax.grad(lambda a: kx.qr(a, "complete").Q.sum())(a)
