"""What the type of a JAX array tells of the devices that hold it."""

import importlib
import math
from collections.abc import Sequence
from typing import Any

import jax
from jax.sharding import PartitionSpec

from kx._frameworks.base import Array
from kx._programs.operation import Operation


def batch_spec(sharding: Any, rank: int) -> tuple[Any, ...]:
    """The mesh axes of the first `rank` dimensions."""
    return (*getattr(sharding, "spec", ()), *[None] * rank)[:rank]


def is_automatic(type: Any) -> bool:
    """Whether the type's mesh has no explicit axis, so that XLA chooses the shards."""
    return jax.sharding.AxisType.Explicit not in type.sharding.mesh.axis_types


def count_shards(context: Any) -> int:
    """Of the devices among which XLA, and not a shard_map, divides the work."""
    if hasattr(context, "mesh"):
        sizes = context.mesh.shape.items()
        return math.prod(n for axis, n in sizes if axis not in context.manual_axes)
    return int(getattr(context, "num_devices", 1))


def count_automatic_devices(array: Array) -> int:
    """Of the devices among which XLA, and not a shard_map, may divide the array."""
    mesh = jax.typeof(array).sharding.mesh
    mesh = jax.sharding.get_abstract_mesh() if mesh.empty else mesh
    sizes = mesh.shape.items()
    return math.prod(size for axis, size in sizes if axis not in mesh.manual_axes)


def _reshard(array: Array, sharding: Any) -> Array:
    if hasattr(jax.sharding, "reshard"):
        return jax.sharding.reshard(array, sharding)
    return importlib.import_module("jax.experimental.shard").reshard(array, sharding)


def shard_alike(op: Operation, arrays: Sequence[Array]) -> Sequence[Array]:
    """On a mesh with explicit axes, shards every batch like the first that is sharded.

    Otherwise a matrix that was broadcast would have the other operands gathered.
    """
    ranks = [len(batch) for batch in op.split([each.shape for each in arrays])[0]]
    shardings = [jax.typeof(each).sharding for each in arrays]
    specs = list(map(batch_spec, shardings, ranks))
    for sharding, spec in zip(shardings, specs, strict=True):
        if any(spec):
            wanted = sharding.update(spec=PartitionSpec(*spec))
            return [
                _reshard(array, wanted) if own and own != spec else array
                for array, own in zip(arrays, specs, strict=True)
            ]
    return arrays


def _varying_axes(array: Array) -> frozenset[Any]:
    type = jax.typeof(array)
    is_recent = hasattr(type, "manual_axis_type")
    return frozenset(type.manual_axis_type.varying if is_recent else type.vma)


def _vary(array: Array, axes: tuple[Any, ...]) -> Array:
    if hasattr(jax.lax, "pcast"):
        return jax.lax.pcast(array, axes, to="varying")
    return jax.lax.pvary(array, axes)


def vary_alike(arrays: Sequence[Array]) -> list[Array]:
    """Under shard_map, marks each array as varying along every axis that any does.

    The results then vary too, and the gradient of a replicated operand is summed.
    """
    own = [_varying_axes(each) for each in arrays]
    every = frozenset().union(*own)
    return [
        array if axes == every else _vary(array, tuple(sorted(every - axes, key=str)))
        for array, axes in zip(arrays, own, strict=True)
    ]
