"""The public matmul, which brings its many operands to the operation's form."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from kx._errors import ArgumentError, ArrayTypeError, ShapeError
from kx._frameworks.base import Array, Framework
from kx._functions.dispatch import framework_of
from kx._functions.linalg import Precision
from kx._programs.matmul import Matmul
from kx._programs.operation import BYTES, COMPLEX, COMPUTED, show


def _to_matrix(term: Array, has_rows: bool, has_columns: bool) -> Array:
    """Adds the dimensions that the product of a vector, or `term` itself, lacks."""
    if not has_columns or term.ndim == 0:
        term = term[..., None]
    return term if has_rows and term.ndim > 1 else term[..., None, :]


def _list_scales(scales: Any) -> Sequence[Any]:
    if not isinstance(scales, (list, tuple)):
        return () if scales is None else (scales,)
    if len(scales) > 2:
        raise ArgumentError(f"kx.matmul: there are {len(scales)} scales, of at most 2")
    return scales


def _split(number: Any) -> tuple[float, float]:
    """The real and the imaginary part."""
    if isinstance(number, (complex, np.complexfloating)):
        return float(number.real), float(number.imag)
    return float(number), 0.0


def _check_out(
    framework: Framework, op: Matmul, operands: Sequence[Array], out: Array
) -> None:
    (wanted,), (given,) = op.results(framework.types(operands)), framework.types([out])
    if given.element != wanted.element:
        raise ArrayTypeError(
            f"kx.matmul: out has the dtype {given.element}, but the product has "
            f"{wanted.element}"
        )
    if tuple(given.shape) != tuple(wanted.shape):
        raise ShapeError(
            f"kx.matmul: out has the shape {show(given.shape)}, but the product has "
            f"{show(wanted.shape)}"
        )


def matmul(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: complex = 1,
    beta: complex = 0,
    bias: Array | None = None,
    activation: Literal["relu", "gelu", "gelu_tanh", "silu"] | None = None,
    scales: Array | Sequence[Array | complex] | None = None,
    out: Array | None = None,
    out_dtype: Any = None,
    precision: Precision = "full",
    gemm: Literal["auto", "cublaslt", "generated"] = "auto",
    autotune: bool = False,
) -> Array:
    """Computes activation(alpha * scales * (a @ b) + beta * c + bias), rounded once.

    Vectors and batches are treated as by `numpy.matmul`. Sums are in float32, or in
    the operands' type if that is float64 or complex.

    Args:
        a, b: Floats of one type, or any two types of 8 bits. Under `torch.autocast`
            they are cast as for `torch.matmul`. A product of integers is refused.
        c, bias: Broadcast to the result. `c` is not read if `beta` is 0.
        alpha, beta: Numbers. New values compile nothing.
        scales: One or two factors, such as those of quantized operands. Each is a
            number, or an array that broadcasts to the result.
        out: Receives the result, and may be `c`. Not for JAX or for autograd.
        out_dtype: By default that of `out`, else that of `a`, or float32 for 8 bits.
        precision: "fast" multiplies float32 as TF32.
        gemm: Who runs it on a GPU: cuBLASLt, a generated kernel, or the faster.
        autotune: Whether the first call of a shape times cuBLASLt's candidates.
    """
    framework = framework_of(a)
    options = "matmul", alpha, activation, out_dtype, precision, gemm, autotune
    given = a, b
    autocasts = out is None and framework.is_autocasting()
    is_plain = (
        c is bias is scales is out is None
        and type(alpha) in (int, float)
        and not autocasts
    )
    if is_plain and (results := framework.repeat(options, given)):
        return results[0]

    a, b = framework.accept(a, "a"), framework.accept(b, "b")
    if framework.is_integer(a) and framework.is_integer(b):
        names = [framework.element_name(each.dtype) for each in (a, b)]
        raise ArrayTypeError(
            f"kx.matmul: a has the dtype {names[0]} and b has {names[1]}, but Kx "
            "multiplies floats, which would round a product of integers. Convert one "
            "to a float if that will do."
        )
    if autocasts:
        a, b = framework.autocast(a), framework.autocast(b)
    if framework.element_name(a.dtype) not in BYTES:
        a, b = framework.promote(a, b)
    if out is not None:
        framework.accept(out, "out")
        out_dtype = out.dtype if out_dtype is None else out_dtype
    element = framework.element_name(a.dtype if out_dtype is None else out_dtype)
    if out_dtype is None and element in BYTES:
        element = "float32"
    has_rows, has_columns = a.ndim != 1, b.ndim != 1
    a, b = a if has_rows else a[None, :], b if has_columns else b[:, None]
    if a.ndim == 0 or b.ndim == 0:
        Matmul().split([a.shape, b.shape])

    sums = COMPUTED.get(framework.element_name(a.dtype), "float32")

    def accept_term(term: Array, name: str) -> Array:
        term = _to_matrix(framework.accept(term, name), has_rows, has_columns)
        own = framework.element_name(term.dtype)
        is_cast = own != sums and (own == "float64" or sums in COMPLEX)
        if framework.is_integer(term) or is_cast:
            return framework.cast(term, sums)
        return term

    (re, im), of_c = _split(alpha), _split(beta)
    factors = []
    for scale in _list_scales(scales):
        if isinstance(scale, complex):
            re, im = _split(complex(re, im) * scale)
        elif isinstance(scale, (int, float)):
            re, im = re * scale, im and im * scale
        else:
            factors.append(accept_term(scale, "a scale"))
    own_c, addends = [], []
    if c is not None and of_c != (0, 0):
        c = accept_term(c, "c")
        # The operation scales its C too, and does not convert or repeat it.
        if (
            not factors
            and framework.element_name(c.dtype) == element
            and tuple(c.shape[-2:]) == (a.shape[-2], b.shape[-1])
        ):
            own_c.append(c)
        else:
            beta = complex(*of_c) if of_c[1] else of_c[0]
            addends.append(c if beta == 1 else beta * framework.cast(c, sums))
    if bias is not None:
        addends.append(accept_term(bias, "bias"))

    op = Matmul(
        element,
        bool(own_c),
        len(factors),
        len(addends),
        activation,
        precision,
        gemm,
        bool(autotune),
        re,
        of_c[0],
        im,
        of_c[1],
    )
    operands = framework.align(op, [a, b, *own_c, *factors, *addends])
    if out is not None:
        target = _to_matrix(out, has_rows, has_columns)
        _check_out(framework, op, operands, target)
        framework.call_into(op, operands, target)
        return out
    (d,) = framework.call(op, operands)
    if is_plain and operands[0] is given[0] and operands[1] is given[1]:
        framework.remember(options, given, op)
    d = d if has_rows else d[..., 0, :]
    return d if has_columns else d[..., 0]
