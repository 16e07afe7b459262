"""Every function under every pair of JAX's transforms, with `jit` in and around."""

import functools

import numpy as np
import pytest
import transform_samples as plain
from jax_samples import devices, jax, jnp, quick_jit, use_mesh
from transform_samples import DIRECTION, ERROR, POINT, SHIFTS

from samples import assert_close

Spec = jax.sharding.PartitionSpec
# It is traced and differentiated once, for all the tests.
FUNCTION = jax.jit(plain.with_kx(jnp, np.asarray, jax.lax.stop_gradient))


def vmap(f):
    return lambda x: jax.vmap(f)(x + SHIFTS)


def jvp(f):
    return lambda x: jax.jvp(f, (x,), (jnp.zeros_like(x) + DIRECTION,))[1]


def grad(f):
    def loss(x):
        y = f(x)
        return (y * plain.weights(y)).sum()

    return jax.grad(loss)


def scan(f):
    return lambda x: jax.lax.scan(lambda x, shift: (x, f(x + shift)), x, SHIFTS)[1]


def cond(f):
    def choose(x):
        shape = jax.eval_shape(f, x).shape
        return jax.lax.cond(x[0] > 0, f, lambda x: jnp.zeros(shape) + x[0], x)

    return choose


def shard_map(axis, f):
    def call(x):
        mesh = jax.sharding.get_abstract_mesh()
        each = jax.shard_map(
            lambda x: jnp.stack([f(part) for part in x]),
            mesh=mesh,
            in_specs=Spec(axis),
            out_specs=Spec(axis),
            axis_names={axis},
        )
        return each(x + SHIFTS)

    return call


TRANSFORMS = {
    "vmap": (vmap, plain.mapped),
    "jvp": (jvp, plain.pushed_forward),
    "grad": (grad, plain.pulled_back),
    "scan": (scan, plain.mapped),
    "cond": (cond, plain.unchanged),
    "checkpoint": (jax.checkpoint, plain.unchanged),
    "shard_map": (shard_map, plain.mapped),
}


def apply(name, axis, function, reference):
    transform, meaning = TRANSFORMS[name]
    if transform is shard_map:
        transform = functools.partial(shard_map, axis)
    return transform(function), meaning(reference)


def run(function, device):
    chosen = jax.devices(device)[:2]
    types = (jax.sharding.AxisType.Auto,) * 2
    mesh = jax.make_mesh((len(chosen), 1), ("x", "y"), axis_types=types, devices=chosen)
    with use_mesh(mesh):
        return quick_jit(function)(POINT)


@devices
@pytest.mark.parametrize("inner", TRANSFORMS)
@pytest.mark.parametrize("outer", TRANSFORMS)
def test_pair(device, outer, inner):
    is_old = not jax.config.jax_use_shardy_partitioner
    if is_old and (outer, inner) == ("shard_map", "grad"):
        pytest.skip("XLA's older partitioner aborts here, on JAX's own functions too")
    inside = apply(inner, "y" if inner == outer else "x", FUNCTION, plain.with_numpy)
    function, reference = apply(outer, "x", *inside)
    assert_close(run(function, device), reference(POINT), ERROR, 1)


def fori_loop(f):
    def add(x):
        start = jnp.zeros(jax.eval_shape(f, x).shape)
        shifts = jnp.asarray(SHIFTS)
        return jax.lax.fori_loop(0, 2, lambda at, y: y + f(x + shifts[at]), start)

    return add


@devices
@pytest.mark.parametrize("loop", [scan, fori_loop])
def test_the_hessian_of_a_loop(device, loop):
    hessian = run(jax.hessian(lambda x: loop(FUNCTION)(x).sum()), device)
    total = plain.mapped(lambda x: plain.with_numpy(x).sum())
    expected = plain.jacobian(plain.jacobian(total))(POINT).sum(0)
    assert_close(hessian, expected, ERROR, 1)
