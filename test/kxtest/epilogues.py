"""Epilogues as lists of steps, such as ["bias", "gelu", "residual"]."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import scipy.special

from kxtest.arrays import Array, library_of
from kxtest.ir import COMPLEX

ACTIVATIONS = ("relu", "gelu", "gelu_tanh", "silu")
# The steps that each take an extra.
ADDENDS = ("bias", "residual")
FACTORS = ("scale", "rowscale")
STEPS = (*ACTIVATIONS, *ADDENDS, *FACTORS)

Size = TypeVar("Size", bound=int | None)


def describe_extras(
    steps: Sequence[str], shape: Sequence[Size], element: str
) -> list[tuple[list[Size | int], str]]:
    """The shape and element type of each extra, given those of D."""
    shapes: dict[str, list[Size | int]] = {
        "bias": [shape[-1]],
        "residual": [*shape],
        "scale": [],
        "rowscale": [shape[-2], 1],
    }
    return [
        (shapes[step], element if step in ADDENDS or element in COMPLEX else "f32")
        for step in steps
        if step not in ACTIVATIONS
    ]


def name_operations(steps: Sequence[str]) -> list[str]:
    names = dict.fromkeys(ADDENDS, "addf") | dict.fromkeys(FACTORS, "mulf")
    return [names.get(step, step) for step in steps]


def activate(function: str, x: Array) -> Array:
    xp = library_of(x)
    if function == "relu":
        return x.clip(min=0)
    if function == "gelu":
        special = scipy.special if xp is np else xp.special
        return x * special.erfc(-x / math.sqrt(2)) / 2
    cubic = math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
    return x * (1 + xp.tanh(cubic if function == "gelu_tanh" else x / 2)) / 2
