"""Sets up a whole program, from both front ends, beside their own compilers."""

from collections.abc import Collection, Sequence
from functools import partial

import torch

from kxbench.cases import ProgramCase
from kxbench.contests import Contest, Programs, allocate, kx_contenders
from kxbench.peers import jax_call
from kxbench.programs import Function
from kxbench.timing import Contender, Entry
from kxtest.accuracy import Verdict
from kxtest.arrays import EPSILON
from kxtest.inputs import torch_normal

# In eps times the largest entry. By default JAX multiplies f32 in TF32.
ALLOWED = {"f16": 4, "f32": 256}
TF32 = 2**13


def _torch_entry(function: Function, inputs: Sequence[torch.Tensor]) -> Entry:
    compiled = torch.compile(function)
    return Entry(lambda: [compiled(*inputs)])


def program_contest(
    case: ProgramCase, programs: Programs, others: Collection[str]
) -> Contest:
    source = case.source
    inputs = [allocate(shape, source.element) for shape in source.shapes]
    references: list[torch.Tensor] = []

    def refill(seed: int) -> None:
        normal = torch_normal(seed)
        for index, each in enumerate(inputs):
            is_weight = case.name == "mlp" and index > 0
            each.copy_(normal(each.shape) / (each.shape[-1] ** 0.5 if is_weight else 1))
        references[:] = [source.in_torch(*(each.double() for each in inputs))]

    def judge(results: Sequence[torch.Tensor], slack: int = 1) -> Verdict:
        found, expected = results[0].double(), references[0]
        if case.name == "subspace":
            # A column's sign depends on a pivot, which may be nearly 0.
            expected = expected * (expected * found).sum(0).sign()
        error = float((found - expected).abs().max() / expected.abs().max())
        error /= EPSILON[source.element]
        is_sound = error <= slack * ALLOWED[source.element]
        return Verdict({"error": error}, [] if is_sound else [f"error {error:.3g} eps"])

    contenders = kx_contenders(programs, judge, *inputs)
    loose = partial(judge, slack=TF32 if source.element == "f32" else 1)
    peers = {
        "torch": partial(_torch_entry, source.in_torch, inputs),
        "jax": partial(jax_call, lambda *x: [source.in_jax(*x)], inputs),
    }
    contenders += [
        Contender(name, True, set_up, loose)
        for name, set_up in peers.items()
        if name in others
    ]
    return contenders, refill
