"""The MLIR text of types, and of programs that hold one kx.matmul."""

from collections.abc import Sequence

from kxtest.epilogues import describe_extras, region_text

# None is a size that is known only at run time.
Shape = Sequence[int | None]


def tensor(shape: Shape, element: str) -> str:
    sizes = "".join("?x" if size is None else f"{size}x" for size in shape)
    return f"tensor<{sizes}{element}>"


def _size(name: str, source: str, source_type: str, dimension: int) -> str:
    return (
        f"  %{name}_at = arith.constant {dimension} : index\n"
        f"  %{name} = tensor.dim %{source}, %{name}_at : {source_type}\n"
    )


def _empty(name: str, shape: Shape, element: str, sizes: Sequence[str]) -> str:
    """`sizes` names the value of each dimension."""
    dynamic = [f"%{s}" for s, size in zip(sizes, shape, strict=True) if size is None]
    return (
        f"  %{name} = tensor.empty({', '.join(dynamic)}) : {tensor(shape, element)}\n"
    )


def _operands(types: dict[str, str]) -> str:
    return f"{', '.join(f'%{name}' for name in types)} : {', '.join(types.values())}"


def matmul_text(
    a: Shape,
    b: Shape,
    element: str,
    *,
    rhs: str | None = None,
    result: str | None = None,
    transposes: str = "nn",
    alpha: float | None = None,
    beta: float | None = None,
    epilogue: Sequence[str] = (),
    schedule: str | None = None,
    algorithm: str | None = None,
) -> str:
    """@main(A, B) -> D. C follows B if there is a `beta`, and then the extras.

    The shapes are those of A and B as stored. `transposes` has a letter for each,
    t or n. `rhs` is the element type of B, and `result` that of C and D.
    """
    result = result or element
    shapes = {"a": a, "b": b}
    types = {"a": tensor(a, element), "b": tensor(b, rhs or element)}

    # The operand and dimension that each size of D comes from.
    batched = "a" if len(a) >= len(b) else "b"
    sources = [(batched, at) for at in range(len(shapes[batched]) - 2)]
    sources.append(("a", len(a) - (1 if transposes[0] == "t" else 2)))
    sources.append(("b", len(b) - (2 if transposes[1] == "t" else 1)))
    shape = [shapes[name][at] for name, at in sources]
    sizes = [f"size{dimension}" for dimension in range(len(shape))]
    d = tensor(shape, result)
    if beta is not None:
        types["c"] = d

    body = "".join(
        _size(size, name, types[name], at)
        for size, (name, at) in zip(sizes, sources, strict=True)
    )
    body += _empty("d0", shape, result, sizes)
    scalar = "f64" if element == "f64" else "f32"
    factors = ""
    for name, value in (("alpha", alpha), ("beta", beta)):
        if value is not None:
            body += f"  %{name} = arith.constant {value:.17e} : {scalar}\n"
            factors += f"{name}(%{name} : {scalar}) "
    attributes = [
        f"transpose_{name}"
        for name, letter in zip("ab", transposes, strict=True)
        if letter == "t"
    ]
    if schedule:
        attributes.append(f"schedules = [{schedule}]")
    if algorithm:
        attributes.append(f"algorithm = {algorithm}")
    extras = {
        f"extra{at}": tensor(*each)
        for at, each in enumerate(describe_extras(epilogue, shape, result))
    }
    if extras:
        factors += f"extras({_operands(extras)}) "
    region = f"epilogue {region_text(epilogue, scalar)} " if epilogue else ""
    arguments = ", ".join(f"%{name}: {each}" for name, each in (types | extras).items())
    return (
        f"func.func @main({arguments}) -> {d} {{\n{body}"
        f"  %d = kx.matmul ins({_operands(types)}) outs(%d0 : {d})\n"
        f"      {factors}{{{', '.join(attributes)}}} {region}-> {d}\n"
        f"  return %d : {d}\n"
        "}\n"
    )
