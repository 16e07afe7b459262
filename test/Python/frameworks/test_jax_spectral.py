"""eigh and svd in JAX: derivatives, and install()."""

import re

import numpy as np
import pytest
from jax_samples import array, devices, jax, jnp, quick_jit

import kx
from samples import assert_all_close, complex_normal

INPUTS = {"tall": lambda: array(2, 5, 3), "wide": lambda: complex_normal(3, 4) / 2}
inputs = pytest.mark.parametrize("shape", INPUTS)


def find_invariants(linalg, a):
    """What does not depend on the vectors' phases."""
    gram = a @ a.conj().mT + jnp.diag(jnp.arange(a.shape[-2]))
    w, v = linalg.eigh(gram, UPLO="U")
    u, s, vh = linalg.svd(a, full_matrices=False)
    root = v * jnp.sqrt(w)[..., None, :] @ v.conj().mT
    return root, u @ vh, s, linalg.eigvalsh(gram), linalg.svdvals(a)


def differentiate(linalg):
    def loss(a):
        return sum(jnp.sin(x).real.sum() for x in find_invariants(linalg, a))

    def derivatives(a):
        gradient, curvature = jax.jvp(jax.grad(loss), [a], [a * a])
        slope = jax.jvp(loss, [a], [a * a])[1]
        return *find_invariants(linalg, a), gradient, curvature, slope

    return derivatives


@devices
@inputs
def test_values_and_derivatives_are_jaxs(device, shape):
    a = INPUTS[shape]()
    with jax.default_device(jax.devices(device)[0]):
        results, expected = (quick_jit(differentiate(x))(a) for x in (kx, jnp.linalg))
    assert_all_close(results, expected, units=4096)


def test_the_vectors_that_complete_u_have_no_derivative():
    def find_gradient(columns):
        return jax.grad(lambda a: kx.svd(a).U[:, :columns].sum())(array(4, 2))

    assert np.isfinite(find_gradient(2)).all()
    assert np.isnan(find_gradient(3)).all()


@inputs
def test_installed(shape):
    def function(a):
        whole = jnp.linalg.svd(a)[0]
        others = jnp.linalg.pinv(a), whole @ whole.conj().mT
        return *jax.vmap(differentiate(jnp.linalg))(a[None]), *others

    def run():
        lowered = quick_jit(function).lower(a)
        return lowered.as_text(), lowered.compile()(a)

    with jax.default_device(jax.devices("cpu")[0]):
        a = INPUTS[shape]()
        _, expected = run()
        kx.jax.install(cpu=True)
        try:
            text, results = run()
        finally:
            kx.jax.uninstall()
    assert not re.findall(r"lapack_\w+", text)
    assert [x.dtype for x in results] == [x.dtype for x in expected]
    assert_all_close(results, expected, units=4096)
