"""Puts Kx in the place of PyTorch's kernels, below autograd and the transforms."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from kx._frameworks.log import log_call
from kx._frameworks.recent import Recent
from kx._frameworks.torch.autograd import record
from kx._frameworks.torch.framework import TORCH, is_plain
from kx._frameworks.torch.ops import as_returned
from kx._frameworks.torch.routes import ROUTES, Direct, Route, Runner
from kx._programs.operation import FLOATS
from kx._programs.solvers import Qr

_NARROW = torch.float16, torch.bfloat16
# Since PyTorch 2.9. Before, a kernel that is overridden can no longer be called.
_get_kernel = getattr(torch.library, "get_kernel", None)


def _result_type(name: str, operand: torch.dtype) -> torch.dtype:
    if name == "rank":
        return torch.int64
    is_real = name in ("residuals", "singular_values", "eigenvalues", "S")
    return operand.to_real() if is_real else operand


def _store(result: Tensor, out: Tensor) -> Tensor:
    """An empty `out` takes the result's layout."""
    if out.shape != result.shape:
        strides = torch.empty_like(result, device="meta").stride()
        out.resize_(result.numel()).as_strided_(result.shape, strides)
    return out.copy_(result)


class _Kernels:
    """Those of one op on one kind of device, which is a dispatch `key`."""

    def __init__(self, route: Route, key: str) -> None:
        self._route = route
        self._runners = Recent[Runner | None]()
        self._original = getattr(getattr(torch.ops.aten, route.name), route.overload)
        if _get_kernel:
            kernel = _get_kernel(self._original, key)
            keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
            self._original = lambda *x, **y: kernel.call_boxed(keys, *x, **y)

    def _log(self, tensors: Sequence[Tensor], who: str) -> None:
        name = f"torch.{self._route.public}"
        log_call(name, TORCH.types(tensors), tensors[0].device, who)

    def _choose(self, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        tensors = arguments[: self._route.tensors]
        first = tensors[0]
        choice: Runner | str
        if any((x.dtype, x.device) != (first.dtype, first.device) for x in tensors):
            choice = "its tensors differ in dtype or device"
        elif TORCH.element_name(first.dtype) not in FLOATS:
            choice = "Kx lacks the dtype"
        elif first.is_cuda and torch.version.hip:
            choice = "the GPU is not NVIDIA's"
        elif not all(each.numel() for each in tensors):
            choice = "a tensor is empty"
        else:
            choice = self._route.choose(*arguments, **options)
        if isinstance(choice, str):
            return self._log(tensors, f"PyTorch runs it, as {choice}")
        self._log(tensors, "Kx takes it, as install() asks")
        return choice

    def find_runner(
        self, tensors: Sequence[Tensor], others: Sequence[Any], options: dict[str, Any]
    ) -> Runner | None:
        key = TORCH.describe(tensors), *others, *options.items()
        try:
            return self._runners[key]
        except KeyError:
            return self._runners.add(key, self._choose([*tensors, *others], options))

    def _try(self, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        """Kx's results, or None."""
        count = self._route.tensors
        tensors = [
            x.resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x
            for x in arguments[:count]
        ]
        runner = self.find_runner(tensors, arguments[count:], options)
        if runner is None:
            return None
        results = runner(*tensors)
        if results is None:
            self._log(tensors, "PyTorch runs it, as a matrix is singular or not finite")
        return results

    def _is_narrow(self, arguments: Sequence[Any]) -> bool:
        dtype = arguments[0].dtype
        tensors = arguments[: self._route.tensors]
        return dtype in _NARROW and all(each.dtype == dtype for each in tensors)

    def _call_widened(self, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        count, dtype = self._route.tensors, arguments[0].dtype
        widened = [each.float() for each in arguments[:count]]
        results = self._call([*widened, *arguments[count:]], options)
        return [x.to(dtype) if x.is_floating_point() else x for x in results]

    def _call(self, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        if self._is_narrow(arguments):
            return self._call_widened(arguments, options)
        if results := self._try(arguments, options):
            return results
        first = arguments[0]
        outs = {
            name: first.new_empty(0, dtype=_result_type(name, first.dtype))
            for name in self._route.outs
        }
        self._original(*arguments, **options, **outs)
        return list(outs.values())

    def functional(self, *arguments: Any, **options: Any) -> Any:
        return as_returned(self._call(arguments, options))

    def into(self, *arguments: Any, **options: Any) -> Any:
        """PyTorch has the words for an `out` of another type, device or shape."""
        first = arguments[0]
        outs = {name: options.pop(name) for name in self._route.outs}
        results = None
        if all(
            out.dtype == _result_type(name, first.dtype) and out.device == first.device
            for name, out in outs.items()
        ):
            call = self._call_widened if self._is_narrow(arguments) else self._try
            results = call(arguments, options)
        pairs = list(zip(results or (), outs.values(), strict=False))
        if not pairs or any(out.numel() and out.shape != x.shape for x, out in pairs):
            return self._original(*arguments, **options, **outs)
        return as_returned([_store(*each) for each in pairs])


def _differentiate(route: Route, key: str, kernels: _Kernels) -> Callable[..., Any]:
    """The kernel for autograd, which gives plain tensors Kx's own gradient."""
    assert _get_kernel
    original = _get_kernel(getattr(torch.ops.aten, route.name).default, key)

    def differentiate(keys: Any, *arguments: Any) -> Any:
        tensors, options = arguments[: route.tensors], arguments[route.tensors :]
        if not is_plain(tensors) or tensors[0].dtype in _NARROW:
            return original.call_boxed(keys, *arguments)
        if not (torch.is_grad_enabled() and any(x.requires_grad for x in tensors)):
            return kernels.functional(*arguments)
        runner = kernels.find_runner(tensors, options, {})
        if not isinstance(runner, Direct) or runner.op == Qr("complete"):
            return original.call_boxed(keys, *arguments)
        results = record(TORCH, runner.op, lambda given: runner(*given), tensors)
        return as_returned(results)

    return differentiate


def override(keys: Sequence[str]) -> torch.library.Library:
    """The kernels last as long as the library."""
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered")
        for key in keys:
            for route in ROUTES:
                kernels = _Kernels(route, key)
                library.impl(route.name, kernels.functional, key)
                if not _get_kernel:
                    continue
                library.impl(f"{route.name}.{route.overload}", kernels.into, key)
                if route.name in ("linalg_qr", "linalg_householder_product", "ormqr"):
                    above = f"Autograd{key}"
                    kernel = _differentiate(route, above, kernels)
                    library.impl(route.name, kernel, above, with_keyset=True)
    return library
