"""Small random changes to MLIR text, and to the lines of a tuning database."""

import re

# Sizes near the limits of the verifiers, of the hardware and of the integers.
NUMBERS = [0, 1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 32, 33, 64, 96, 128, 192, 256, 1024]
EXTREMES = [-1, 2**15, 2**30, 2**31 - 1, 2**31, 2**40, 2**62, 2**63 - 1]
TYPES = ["f16", "bf16", "f32", "f64", "f8E4M3FN", "i32", "index"]


def _replace_one(rng, text, pattern, choose):
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    match = rng.choice(matches)
    return text[: match.start()] + str(choose(match[0])) + text[match.end() :]


def _choose_number(rng, old):
    near = [int(old) + 1, int(old) - 1, int(old) * 2, int(old) // 2]
    return rng.choice(rng.choices([near, NUMBERS, EXTREMES], [5, 5, 1])[0])


def mutate_schedule(rng, text):
    """Changes numbers, and drops or flips a parameter."""
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if rng.random() < 0.9:
            text = _replace_one(rng, text, r"\b\d+\b", lambda x: _choose_number(rng, x))
        else:
            text = _replace_one(
                rng, text, r", \w+ = (\w+|#kx\.\w+<[^<>]*>)(?=[,>])", lambda _: ""
            )
    return text


def mutate_program(rng, text):
    """A size or a type changes everywhere, which more often verifies, or just once."""
    for _ in range(rng.randint(1, 2)):
        sizes = re.findall(r"(?<=[<x])(\d+)x", text) or ["1"]
        names = re.findall(r"%\w+", text) or ["%0"]
        kind = rng.randrange(7)
        if kind == 0:
            old = rng.choice(sizes)
            new = rng.choice(["?", _choose_number(rng, old), _choose_number(rng, old)])
            text = re.sub(rf"(?<=[<x]){old}x", f"{new}x", text)
        elif kind == 1:
            text = text.replace(rng.choice(TYPES[:4]), rng.choice(TYPES))
        elif kind == 2:
            text = _replace_one(rng, text, r"%\w+", lambda _, x=names: rng.choice(x))
        elif kind == 3:
            text = _replace_one(
                rng, text, r"(?m)^.+\n", lambda x: rng.choice(["", 2 * x])
            )
        else:
            text = mutate_schedule(rng, text)
    return text
