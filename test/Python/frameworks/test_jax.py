"""JAX's arrays, under its transformations."""

import functools
import re

import numpy as np
import pytest
from jax_samples import array, jax, jnp, quick_jit, use_mesh

import kx
from samples import (
    COLUMN_SCALES,
    F32,
    LEFT_OUT,
    SHAPES,
    SINGULAR_KINDS,
    assert_all_close,
    assert_close,
    complex_normal,
    conditioned,
    normal,
    singular,
    with_unsound_matrices,
)

Spec = jax.sharding.PartitionSpec
check_grads = pytest.importorskip("jax.test_util").check_grads
shapes = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    with jax.default_device(jax.devices(request.param)[0]):
        yield jax.devices(request.param)[0]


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
    x, info = result = jax.vmap(kx.lstsq, (None, 0))(a[:, 0], b)
    assert (result.rank == min(a.shape[-2:])).all()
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
        (lambda a: (*kx.geqrf(a), *kx.qr(a, "complete", True)), [a]),
        (lambda a: kx.jax.qr(a, "r"), [a]),
        (kx.orgqr, [h, tau]),
        (kx.ormqr, [h, tau, b]),
        (kx.solve_triangular, [array(m, m), a]),
        (lambda a, b: kx.lstsq(a, b).solution, [a, b]),
        (lambda a, b: kx.matmul(a.mT, b, bias=b[0], activation="gelu"), [a, b]),
    ]:
        check_grads(jax.jit(function), inputs, order=1, modes=["fwd", "rev"], eps=1e-6)


@pytest.mark.parametrize("shape", [(4, 3), (3, 4)], ids=str)
def test_complex_derivatives(device, shape):
    a, b = (jnp.asarray(complex_normal(*x)) for x in (shape, (shape[0], 2)))
    assert_all_close(kx.qr(a), jnp.linalg.qr(a))
    for function, inputs in [
        (kx.qr, [a]),
        (lambda a: kx.qr(a, "r", pivoting=True).R, [a]),
        (lambda *given: kx.ormqr(*given, transpose=True), [*kx.geqrf(a), b]),
        (lambda a, b: kx.lstsq(a, b).flatten()[::3], [a, b]),
        (lambda a, b: kx.matmul(a.conj().mT, b, alpha=2j, bias=b[0]), [a, b]),
    ]:
        check_grads(jax.jit(function), inputs, order=1, modes=["fwd", "rev"], eps=1e-6)


def test_the_gradient_of_q_and_r_is_one_program(device):
    a = array(2, 5, 3)
    gradient = jax.vmap(jax.grad(lambda a: jnp.sin(kx.qr(a).Q).sum()))
    text = jax.jit(gradient).lower(a).as_text()
    assert "kx.qr_gradient" in text
    assert "dot_general" not in text
    _, pull = jax.vjp(kx.qr, a)
    (pushed,) = jax.linear_transpose(pull, kx.qr(a))((a * a,))
    assert_all_close(pushed, jax.jvp(kx.qr, [a], [a * a])[1])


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


def two_devices(axis_type="Auto"):
    types = (getattr(jax.sharding.AxisType, axis_type),)
    return jax.make_mesh((2,), ("x",), axis_types=types, devices=jax.devices("cpu"))


@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_a_sharded_batch_stays_sharded(axis_type):
    mesh = two_devices(axis_type)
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
    with use_mesh(mesh):
        assert_close(slope(kx.qr, a), expected)
        rows = jax.device_put(whole, jax.NamedSharding(mesh, Spec(None, "x")))
        assert_all_close(kx.qr(rows), (q, r))


def use_one_matrix(a, b):
    return (
        kx.lstsq(a, b).solution
        + kx.solve_triangular(a[:3], b[..., :3, :])
        + kx.ormqr(a, a[0], b)[..., :3, :]
        + kx.matmul(a.mT, b)
    )


def slope_of_one_matrix(function):
    return quick_jit(jax.value_and_grad(lambda a, b: jnp.sin(function(a, b)).sum()))


@functools.cache
def solve_on_one_device():
    operands = array(6, 3), array(6, 6, 2, seed=1)
    return use_one_matrix(*operands), slope_of_one_matrix(use_one_matrix)(*operands)


def test_shard_map_with_a_replicated_and_a_sharded_operand():
    a, b, mesh = array(6, 3), array(6, 6, 2, seed=1), two_devices()

    def spread(function, *axes):
        specs = Spec(), Spec("x")
        return jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=Spec(*axes))

    def in_a_loop(a, b):
        def step(carry, _):
            return carry.at[:, :3].set(use_one_matrix(a, carry)), use_one_matrix(a, b)

        return jax.lax.scan(step, b, length=2)[1][1]

    expected = solve_on_one_device()[1]
    assert_all_close(slope_of_one_matrix(spread(in_a_loop, "x"))(a, b), expected)
    for function in kx.matmul, jnp.matmul:
        with pytest.raises(ValueError, match="replicat"):
            spread(lambda a, b, f=function: f(a.mT, b))(a, b)


@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_sharded_sides_of_one_matrix_stay_sharded(axis_type):
    a, whole, mesh = array(6, 3), array(6, 6, 2, seed=1), two_devices(axis_type)
    expected = solve_on_one_device()
    b = jax.device_put(whole, jax.NamedSharding(mesh, Spec("x")))
    a = jax.device_put(a, jax.NamedSharding(mesh, Spec()))
    with use_mesh(mesh):
        for function in use_one_matrix, jax.vmap(use_one_matrix, (None, 0)):
            compiled = quick_jit(function).lower(a, b).compile()
            assert not re.search("all-|collective", compiled.as_text())
            assert compiled(a, b).sharding.is_equivalent_to(b.sharding, 3)
            assert_close(compiled(a, b), expected[0])
        assert_all_close(slope_of_one_matrix(use_one_matrix)(a, b), expected[1])


def test_a_shared_matrix_is_factored_once(device):
    a, b = array(6, 3), array(5, 6, 2, seed=1)
    for solve in kx.lstsq, jax.vmap(kx.lstsq, (None, 0)):
        assert_close(solve(a, b).solution, np.linalg.pinv(a) @ b)
        slope = jax.grad(lambda a, solve=solve: solve(a, b).solution.sum())
        assert "[5,6,3]" not in str(jax.make_jaxpr(slope)(a))


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_matrix_that_the_loss_leaves_out(device, name):
    function, b = LEFT_OUT[name], array(3, 2, seed=1)

    def loss(shared, a, count):
        results = function(a + shared[0], b + shared[1])
        is_kept = jnp.arange(len(a))[:, None, None] < count
        return jnp.sin(jnp.where(is_kept, results, 0)).sum()

    slope = quick_jit(jax.grad(loss))
    shared, a = np.zeros(2), with_unsound_matrices()
    assert_close(slope(shared, a, 2), slope(shared, np.tile(a[:2], (3, 1, 1)), 2))
    assert np.isnan(slope(shared, a, len(a))[0])


def test_the_scale_of_a_column_plays_no_part_in_the_derivative_of_r(device):
    def loss(a):
        return jnp.log(jnp.abs(jnp.diagonal(kx.jax.qr(a, "r")))).sum()

    a, slope = normal(20, 3), quick_jit(jax.grad(loss))
    for scales in COLUMN_SCALES:
        assert_close(slope(np.float32(a * scales)) * scales, np.linalg.pinv(a).T, F32)


def test_integers():
    odd, one = jnp.full((1, 1), 2**24 + 1, "int32"), jnp.ones((1, 1))
    assert kx.matmul(odd, one, bias=odd).item() == 2 * odd.item()
    assert kx.lstsq(one, odd).solution.item() == odd.item()
    assert kx.qr(odd).R.dtype == jnp.linalg.qr(odd).R.dtype
    with pytest.raises(TypeError, match="product of integers"):
        kx.matmul(jnp.array([[4097]]), jnp.array([[4097]]))


def test_qr_may_take_the_place_of_jaxs_own(python):
    """In a new process, where it has never run, and which has no 64-bit types."""
    script = """
    import jax.numpy as jnp
    jnp.linalg.qr = lambda *given: kx.jax.qr(*given)
    print(jnp.linalg.qr(np.array([[2**40]])).R.item() == 2**40)
    """
    assert python(script, JAX_ENABLE_X64=0, JAX_PLATFORMS="cpu") == "True"


def test_errors():
    a = array(4, 3)
    with pytest.raises(ValueError, match="rank 1"):
        jax.jit(kx.qr)(a[0])
    with pytest.raises(TypeError, match="float8_e5m2"):
        kx.qr(a.astype(jnp.float8_e5m2))
    for call in kx.jax.qr, lambda masked: kx.lstsq(a, masked):
        with pytest.raises(TypeError, match="masked array"):
            call(np.ma.masked_array(a))
    with pytest.raises(ValueError, match="cannot be written"):
        kx.matmul(a, a.T, out=array(4, 4))


def test_a_call_that_follows_a_product_ends_a_program():
    a = array(3, 3)
    for function in kx.geqrf, lambda x: [kx.solve_triangular(a, x)]:
        assert_all_close(jax.jit(lambda x, f=function: f(x @ x))(a), function(a @ a))
