"""The identity, as a primitive whose transpose writes out a symbolic zero.

An older JAX cannot transpose a `custom_linear_solve` that the loss leaves out.
"""

from typing import Any

from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from kx._frameworks.base import Array

_PRIMITIVE = Primitive("kx_dense_cotangent")


def with_dense_cotangent(array: Array) -> Array:
    return _PRIMITIVE.bind(array)


def _densify(change: Any) -> Array:
    return with_dense_cotangent(ad.instantiate_zeros(change))


_PRIMITIVE.def_impl(lambda x: x)
_PRIMITIVE.def_abstract_eval(lambda x: x)
mlir.register_lowering(_PRIMITIVE, lambda _, x: [x])
ad.primitive_jvps[_PRIMITIVE] = lambda x, dx: (_PRIMITIVE.bind(*x), _densify(*dx))
ad.primitive_transposes[_PRIMITIVE] = lambda cotangent, _: [_densify(cotangent)]
batching.primitive_batchers[_PRIMITIVE] = lambda x, axes: (_PRIMITIVE.bind(*x), *axes)
