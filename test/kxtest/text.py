"""The MLIR text of programs that hold one kx.matmul."""

from collections.abc import Sequence

from kxtest.epilogues import describe_extras, name_operations
from kxtest.ir import COMPUTED, Function, Shape, operands
from kxtest.ir import epilogue as region_text


def matmul_text(
    a: Shape,
    b: Shape,
    element: str,
    *,
    rhs: str | None = None,
    result: str | None = None,
    transposes: str = "nn",
    alpha: complex | None = None,
    beta: complex | None = None,
    epilogue: Sequence[str] = (),
    schedule: str | None = None,
    algorithm: str | None = None,
) -> str:
    """@main(A, B) -> D. C follows B if there is a `beta`, and then the extras.

    The shapes are those of A and B as stored. `transposes` has a letter for each,
    t or n; or to conjugate too, h or c.
    `rhs` is the element type of B, and `result` that of C and D.
    """
    result, main = result or element, Function()
    ins = [main.argument(a, element), main.argument(b, rhs or element)]
    flip_a, flip_b = (letter in "th" for letter in transposes)
    batch = max(ins, key=lambda each: len(each.shape)).shape[:-2]
    sizes = [*batch, ins[0].shape[flip_a - 2], ins[1].shape[-1 - flip_b]]
    shape = [size.known for size in sizes]
    if beta is not None:
        ins.append(main.argument(shape, result))
    extras = [main.argument(*each) for each in describe_extras(epilogue, shape, result)]

    scalar = COMPUTED[element]
    clauses = [
        f"{name}({operands([main.constant(value, scalar)])})"
        for name, value in (("alpha", alpha), ("beta", beta))
        if value is not None
    ]
    if extras:
        clauses.append(f"extras({operands(extras)})")
    return main.text(
        main.call(
            "matmul",
            ins,
            [main.empty(sizes, result)],
            " ".join(clauses),
            region_text(name_operations(epilogue), scalar),
            transpose_a=flip_a,
            transpose_b=flip_b,
            conjugate_a=transposes[0] in "hc",
            conjugate_b=transposes[1] in "hc",
            schedules=schedule and f"[{schedule}]",
            algorithm=algorithm,
        )
    )
