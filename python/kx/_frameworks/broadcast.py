"""Calls an operation on batches that broadcast, and factors a shared matrix once.

The right-hand sides that share a matrix are folded into the columns of one:

    a (5, 1, m, n), b (5, 300, m, r)  ->  a (5, 1, m, n), b (5, 1, m, 300 r)
"""

import math
from collections.abc import Callable, Sequence

from kx._frameworks.base import Array, Framework
from kx._programs.operation import Operation, Shape, Size
from kx._programs.solvers import Columnwise

Call = Callable[[Operation, Sequence[Array]], Sequence[Array]]


def report_infinite(framework: Framework, info: Array, x: Array) -> Array:
    """The `info` of least squares, with -1 for exactly the full ranks whose x fails."""
    xp = framework.xp
    is_finite = framework.cast(xp.all(xp.isfinite(x), (-2, -1)), "int32")
    return xp.where(info > 0, info, is_finite - 1)


class _Folding:
    """Each dimension of the batch is split into one that is kept and one that is
    folded. A shared one keeps 1, or a part for each device that may hold some of it."""

    def __init__(
        self, framework: Framework, left: bool, kept: Shape, folded: Shape
    ) -> None:
        self.framework, self.left = framework, left
        self.kept, self.folded = kept, folded
        self.split = [size for pair in zip(kept, folded, strict=True) for size in pair]
        rank = len(self.split)
        evens, odds = list(range(0, rank, 2)), list(range(1, rank, 2))
        self.order = [*evens, *([rank, *odds] if left else [*odds, rank]), rank + 1]

    def fold(self, b: Array) -> Array:
        (m, r), count = b.shape[-2:], math.prod(self.folded)
        b = self.framework.permute(b.reshape(*self.split, m, r), self.order)
        return b.reshape(*self.kept, *((m, count * r) if self.left else (count * m, r)))

    def unfold(self, x: Array, core: Shape) -> Array:
        """Into matrices of the shape `core`, with the batch still split."""
        sizes = [*self.split, *core]
        back = [self.order.index(at) for at in range(len(sizes))]
        return self.framework.permute(x.reshape([sizes[at] for at in self.order]), back)

    def unfold_reports(self, x: Array, reports: Sequence[Array]) -> list[Array]:
        """A matrix's rank holds for all that share it, but each has its own x."""
        info, rank, residuals = reports
        shape = [size for each in self.kept for size in (each, 1)]
        return [
            report_infinite(self.framework, info.reshape(shape), x),
            self.framework.permute(
                self.framework.xp.broadcast_to(rank.reshape(shape), self.split),
                list(range(len(shape))),
            ),
            self.unfold(residuals, (1, x.shape[-1])),
        ]


def _drop_repeats(framework: Framework, array: Array, rank: int) -> Array:
    """Undoes a caller's own broadcasting of the first `rank` dimensions."""
    for at in framework.repeated_dimensions(array):
        if at < rank:
            array = array[(*[slice(None)] * at, slice(1))]
    return array


def _size_at(batch: Shape, at: int) -> Size:
    """`at` counts from the end, as broadcasting does."""
    return batch[at] if -at <= len(batch) else 1


def call_broadcast(
    framework: Framework, op: Operation, arrays: Sequence[Array], call: Call
) -> Sequence[Array]:
    """`call` gets operands whose batches agree."""
    if framework.is_distributed(arrays):
        return call(op, arrays)
    if not isinstance(op, Columnwise):
        return call(op, framework.align(op, arrays))

    batches, cores = op.split([each.shape for each in arrays])
    maps = [
        _drop_repeats(framework, array, len(batch))
        for array, batch in zip(arrays[:-1], batches[:-1], strict=True)
    ]
    b = arrays[-1]
    own, _ = op.split([each.shape for each in (*maps, b)])
    if all(batch == own[0] for batch in (*own, *batches)):
        return call(op, arrays)

    common = framework.common_batch(op, arrays)
    kept, folded = [], []
    for at in range(-len(common), 0):
        size = common[at]
        is_shared = size > 1 and all(_size_at(each, at) == 1 for each in own[:-1])
        kept.append(framework.count_shards(b, size) if is_shared else size)
        folded.append(size // kept[-1] if is_shared else 1)
    if math.prod(folded) == 1:
        return call(op, framework.align(op, arrays))

    xp, folding = framework.xp, _Folding(framework, op.left, kept, folded)
    operands = [
        xp.broadcast_to(array, (*kept, *core))
        for array, core in zip(maps, cores[:-1], strict=True)
    ]
    operands.append(folding.fold(xp.broadcast_to(b, (*common, *cores[-1]))))
    x, *reports = call(op, operands)
    shapes = op.result_shapes(cores)
    x = folding.unfold(x, shapes[0])
    results = [x, *(folding.unfold_reports(x, reports) if reports else ())]
    return [
        each.reshape((*common, *core))
        for each, core in zip(results, shapes, strict=True)
    ]
