"""Calls an operation on a list of problems, as a few batches.

Problems of one shape are stacked. Small ones of nearly one shape are *gathered*: each
takes the top left corner of a matrix of their largest sizes, and has its own sizes
beside it. Their results are views of such corners.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kx._frameworks.base import Array, Framework
from kx._programs.operation import ArrayType, Operation, Shape
from kx._programs.solvers import Lstsq, Mask, MaskedLstsq

Arrays = Sequence[Array]
# Takes and gives the results of a batch.
Finish = Callable[[Arrays], Arrays]

# A larger matrix takes longer than its launches, and padding would add to that.
_MAX_GATHERED = 512
# The rows, and the columns, that share a class of sizes.
_STEPS = 64, 32


class _Group(NamedTuple):
    """The problems whose operands are alike, and their places in the list."""

    places: list[int]
    problems: list[Arrays]
    types: tuple[ArrayType, ...]
    devices: tuple[Any, ...]
    # Those of the types. PyTorch 2.6 cannot trace a property here.
    shapes: list[Shape]


def _find_groups(
    framework: Framework, problems: Sequence[Arrays], has_layouts: bool
) -> list[_Group]:
    """Layouts are much quicker to compare than shapes, so they sort the list first."""
    layouts = framework.describe_each(problems) if has_layouts else range(len(problems))
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for at, layout in enumerate(layouts):
        alike[layout].append(at)
    places: dict[tuple[Any, Any], list[int]] = defaultdict(list)
    for each in alike.values():
        arrays = problems[each[0]]
        key = tuple(framework.types(arrays)), tuple(map(framework.device, arrays))
        places[key] += each
    for each in places.values():
        each.sort()
    return [
        _Group(each, [problems[at] for at in each], *key, [own.shape for own in key[0]])
        for key, each in places.items()
    ]


@functools.lru_cache(maxsize=4096)
def _describe(op: Operation, *types: ArrayType) -> tuple[Hashable, list[ArrayType]]:
    """The class of sizes, or None if it is too large for one, and the results."""
    results = op.results(types)
    sizes = [size for each in types for size in each.shape]
    if len(types[0].shape) > 2 or not 0 < min(sizes) <= max(sizes) <= _MAX_GATHERED:
        return None, results
    steps = [(size - 1) // step for size, step in zip(sizes, _STEPS, strict=False)]
    # Least squares treats wide matrices in another way.
    is_wide = isinstance(op, Lstsq) and sizes[0] < sizes[1]
    sides = [(each.shape[1] - 1).bit_length() for each in types[1:]]
    return (*steps, is_wide, *sides, *[each.element for each in types]), results


def _find_classes(
    framework: Framework, op: Operation, problems: Sequence[Arrays]
) -> list[list[_Group]]:
    """Each class becomes one batch."""
    gathers = framework.can_gather([each for arrays in problems for each in arrays])
    groups = _find_groups(framework, problems, gathers)
    if not (gathers and op.takes_padding):
        for group in groups:
            op.split(group.shapes)
        return [[group] for group in groups]
    classes: dict[Hashable, list[_Group]] = {}
    for at, group in enumerate(groups):
        key, _ = _describe(op, *group.types)
        classes.setdefault((key, group.devices) if key else at, []).append(group)
    return list(classes.values())


def _stack(framework: Framework, group: _Group) -> Arrays:
    if len(group.places) == 1:
        return group.problems[0]
    return [framework.xp.stack(each) for each in zip(*group.problems, strict=True)]


def _gather(
    framework: Framework, arrays: Arrays, sizes: np.ndarray
) -> tuple[Array, Array, Array]:
    """The batch, and the rows and columns of each matrix. What lies beyond these is
    other entries of the list."""
    height, width = map(int, sizes.max(0))
    counts = sizes.prod(1)
    index = np.int32 if counts.sum() < 2**31 else np.int64
    # One transfer, as each takes the host longer than the rest.
    parts = [counts.cumsum() - counts, *sizes.T, np.arange(height)]
    table = framework.upload(np.concatenate(parts, dtype=index), arrays[0])
    starts, rows, columns = table[: 3 * len(sizes)].reshape(3, -1, 1)
    # The window of the last row reaches beyond its end.
    beyond = framework.xp.broadcast_to(arrays[0][0, :1], (width,))
    flat = framework.flatten_all([*arrays, beyond])
    firsts = starts + table[3 * len(sizes) :] % rows * columns
    batch = framework.slide(flat, width)[firsts]
    rows, columns = (framework.cast(x[:, 0], "int32") for x in (rows, columns))
    return batch, rows, columns


def _pad(framework: Framework, op: Operation, groups: Sequence[_Group]) -> Arrays:
    """The operands of `op`, or for least squares those of its masked form."""
    problems = itertools.chain.from_iterable(group.problems for group in groups)
    counts = [len(group.places) for group in groups]
    sizes = np.repeat([group.shapes for group in groups], counts, 0)
    first, *others = (
        _gather(framework, arrays, sizes[:, at])
        for at, arrays in enumerate(zip(*problems, strict=True))
    )
    if not others:
        return framework.call(Mask(), first)
    # A problem's `info` tells of all the right-hand sides, so each must be its own.
    return [first[0], *framework.call(Mask(), others[0]), *first[1:]]


def _cut(
    framework: Framework, op: Operation, groups: Sequence[_Group], results: Arrays
) -> Iterator[tuple[_Group, list[Arrays]]]:
    """From each result of a gathered batch to those of a group's problems."""
    ends = itertools.accumulate(len(group.places) for group in groups)
    for group, end in zip(groups, ends, strict=True):
        members = range(end - len(group.places), end)
        _, types = _describe(op, *group.types)
        corners = [
            framework.take_corners(each, members, own.shape)
            for each, own in zip(results, types, strict=True)
        ]
        yield group, corners


def _deliver(found: list[Arrays], group: _Group, parts: Sequence[Arrays]) -> None:
    """Each part has one result of all the group's problems."""
    for at, results in zip(group.places, zip(*parts, strict=True), strict=True):
        found[at] = results


def call_on_each(
    framework: Framework,
    op: Operation,
    problems: Sequence[Arrays],
    finish: Finish = lambda results: results,
) -> list[Arrays]:
    """Each problem is the operands of `op`, which factors or solves least squares."""
    classes = _find_classes(framework, op, problems)
    stacked = [groups[0] for groups in classes if len(groups) == 1]
    gathered = [groups for groups in classes if len(groups) > 1]

    found: list[Arrays] = [()] * len(problems)
    batches = [_stack(framework, group) for group in stacked]
    for group, results in zip(stacked, framework.call_all(op, batches), strict=True):
        is_one = len(group.places) == 1
        parts = [[x] if is_one else framework.unstack(x) for x in finish(results)]
        _deliver(found, group, parts)

    if not gathered:
        return found
    masked = MaskedLstsq(op.has_rcond, op.rcond) if isinstance(op, Lstsq) else op
    with framework.untracked():
        batches = [_pad(framework, op, groups) for groups in gathered]
        answers = framework.call_all(masked, batches)
        for groups, results in zip(gathered, answers, strict=True):
            for group, corners in _cut(framework, op, groups, finish(results)):
                _deliver(found, group, corners)
    return found
