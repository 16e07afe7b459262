"""After kx.jax.install(), JAX's functions differ only in who runs them."""

import contextlib
import functools
import itertools
import re

import numpy as np
import pytest
from jax_samples import array, devices, jax, jnp, quick_jit

import kx
from samples import assert_all_close, complex_normal

scipy_linalg = pytest.importorskip("jax.scipy.linalg")
lax = jax.lax.linalg
Spec = jax.sharding.PartitionSpec
VENDORS = r"lapack_\w+|cusolver_\w+|hybrid_\w+|stablehlo.triangular_solve"


@contextlib.contextmanager
def installed(device):
    kx.jax.install(cpu=device == "cpu")
    try:
        yield
    finally:
        kx.jax.uninstall()


def assert_same_on_kx(device, function, *inputs, **tolerance):
    def run():
        lowered = quick_jit(function).lower(*inputs)
        return lowered.as_text(), jax.tree.leaves(lowered.compile()(*inputs))

    with jax.default_device(jax.devices(device)[0]):
        with installed(device):
            text, results = run()
        original, expected = run()
    assert "kx_call" in text
    assert not re.findall(VENDORS, text)
    assert "kx_call" not in original
    assert [x.dtype for x in results] == [x.dtype for x in expected]
    assert_all_close(results, expected, units=1024, **tolerance)


def use_every_primitive(a, b):
    m, n = a.shape[-2:]
    raw, tau = jnp.linalg.qr(a, "raw")
    h, square = raw.mT, a[..., : min(m, n), : min(m, n)]
    results = [jnp.linalg.qr(a, mode) for mode in ("reduced", "complete", "r")]
    results.append(lax.qr(a, pivoting=True, full_matrices=False))
    results.append(lax.householder_product(h[..., :m], tau[..., :-1]))
    for first, second in itertools.product([False, True], repeat=2):
        sides = b[..., : min(m, n), :]
        solve = functools.partial(
            lax.triangular_solve, square, transpose_a=first, conjugate_a=second
        )
        results.append(solve(sides, left_side=True, lower=second))
        results.append(solve(sides.mT, unit_diagonal=first))
        if hasattr(lax, "ormqr"):
            c = b if first else b.mT
            results.append(lax.ormqr(h, tau, c, left=first, transpose=second))
    return results


@devices
@pytest.mark.parametrize("shape", [(2, 6, 3), (3, 5)], ids=str)
def test_every_primitive(device, shape):
    sides = (*shape[:-1], 2)
    make = array if len(shape) == 3 else complex_normal
    assert_same_on_kx(device, use_every_primitive, make(*shape), make(*sides, seed=1))


def model(a):
    q, r = jnp.linalg.qr(a)
    return jnp.sin(scipy_linalg.solve_triangular(r, q.T, trans="T")).sum()


def iterate(a):
    last, _ = jax.lax.scan(lambda x, _: (x + model(x) / 9, None), a, length=2)
    return last.sum()


TRANSFORMS = {
    "vmap": lambda a: jax.vmap(model)(jnp.stack([a, a * a])),
    "jvp": lambda a: jax.jvp(model, [a], [a * a]),
    "hessian": jax.hessian(model),
    "scan": jax.grad(iterate),
    "checkpoint": jax.grad(jax.checkpoint(model)),
    "cond": lambda a: jax.lax.cond(a[0, 0] > 0, model, lambda x: model(-x), a),
}


@devices
@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform(device, name):
    assert_same_on_kx(device, TRANSFORMS[name], array(4, 3))


@pytest.mark.parametrize("kind", ["explicit", "shard_map", "pmap"])
def test_other_ways_to_divide_a_batch(kind):
    axes = jax.sharding.AxisType
    mesh = jax.sharding.Mesh(
        jax.devices("cpu"),
        ["x"],
        axis_types=(axes.Explicit if kind == "explicit" else axes.Auto,),
    )
    a = jax.device_put(array(2, 4, 3), jax.sharding.NamedSharding(mesh, Spec("x")))
    function = {
        "explicit": jax.vmap(model),
        "shard_map": jax.shard_map(
            jax.vmap(model), mesh=mesh, in_specs=Spec("x"), out_specs=Spec("x")
        ),
        "pmap": jax.pmap(model, backend="cpu"),
    }[kind]
    expected = [model(each) for each in np.asarray(a)]
    with installed("cpu"):
        assert_all_close(np.asarray(function(a)), expected, units=1024)


def test_what_stays_with_jax():
    with installed("cuda"):
        on_cpu = jax.device_put(array(4, 3), jax.devices("cpu")[0])
        assert "kx_call" not in jax.jit(model).lower(on_cpu).as_text()
    with installed("cpu"):
        assert jnp.linalg.qr(on_cpu[:0]).R.shape == (0, 3)
        r = jax.jit(lambda a: jnp.linalg.qr(a, "r")).lower(on_cpu).compile()
        assert r.as_text().count('custom_call_target="kx_call"') == 1


@pytest.mark.parametrize(("dtype", "most"), [("float32", 8192), ("complex64", 4096)])
@pytest.mark.gpu
def test_the_largest_eigh_stays_with_the_vendor(dtype, most):
    def takes(order):
        a = jax.ShapeDtypeStruct((order, order), dtype)
        return "kx_call" in jax.jit(jnp.linalg.eigh).lower(a).as_text()

    with installed("cuda"):
        assert takes(most)
        assert not takes(most + 1)


def find_gathered(compiled):
    """The entries of each array that moves between devices."""
    moves = r"\[([\d,]+)\]\S* (?:all-\w+|collective-permute)(?:-start)?\("
    return [
        functools.reduce(lambda x, y: x * int(y), each.split(","), 1)
        for each in re.findall(moves, compiled.as_text())
    ]


@pytest.mark.parametrize("factor", [jnp.linalg.qr, kx.qr], ids=["jax", "kx"])
@pytest.mark.parametrize("shape", [(2, 8, 3), (200, 3)], ids=["batch", "rows"])
def test_shards_stay_where_they_are(factor, shape):
    mesh = jax.sharding.Mesh(jax.devices("cpu"), ["x"])
    sharding = jax.sharding.NamedSharding(mesh, Spec("x"))
    whole = jax.device_put(array(*shape), jax.devices("cpu")[0])

    def run(factor, a):
        loss = jax.grad(lambda a: jnp.sin(factor(a)[0]).sum())
        return *factor(a), loss(a)

    a, expected = jax.device_put(whole, sharding), run(jnp.linalg.qr, whole)
    with installed("cpu"):
        compiled = quick_jit(functools.partial(run, factor)).lower(a).compile()
    results = compiled(a)
    assert_all_close(results, expected, units=1024)
    assert results[0].sharding.is_equivalent_to(sharding, len(shape))
    # Each of the two devices adds 2 n rows to TSQR's stack.
    assert max(find_gathered(compiled), default=0) == (len(shape) == 2) * 2 * 6 * 3
