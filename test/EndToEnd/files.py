"""Arrays in the folder that the command runs in."""

import numpy as np

from kxtest import native

EXAMPLES = native.ROOT / "examples"
LONGLEY = EXAMPLES / "data" / "longley.mtx"
TO_H_AND_TAU = ("-o", "h.npy", "-o", "tau.npy")


def load(folder, *names):
    return [np.load(folder / f"{name}.npy") for name in names]


def save(folder, **arrays):
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
