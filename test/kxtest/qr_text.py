"""The MLIR text of programs that factor matrices, and use the factors.

Each takes the shapes of its inputs. `schedules` is a list of #kx.qr_schedule, with
commas.
"""

from kxtest.ir import COMPUTED, PARTS, Function, Shape, Tensor


def _list(schedules: str | None) -> str | None:
    return schedules and f"[{schedules}]"


def _factor(main: Function, a: Tensor, schedules: str | None) -> list[Tensor]:
    return main.factor(a, schedules=_list(schedules))


def _reflectors(
    main: Function, shape: Shape, element: str, given: bool, schedules: str | None
) -> list[Tensor]:
    """H and tau, which are arguments if they are `given`."""
    if not given:
        return _factor(main, main.argument(shape, element), schedules)
    h = main.argument(shape, COMPUTED[element])
    count = main.smaller(*h.shape[-2:]).known
    return [h, main.argument([*shape[:-2], count], h.element)]


def qr_text(shape: Shape, element: str, schedules: str | None = None) -> str:
    """@main(A) -> (H, tau)."""
    main = Function()
    return main.text(_factor(main, main.argument(shape, element), schedules))


def pivoted_text(shape: Shape, element: str, schedules: str | None = None) -> str:
    """@main(A) -> (H, tau, P). These `schedules` are of #kx.crew."""
    main = Function()
    a = main.argument(shape, element)
    return main.text(main.factor(a, "pivoted_qr", schedules=_list(schedules)))


def factors_text(
    shape: Shape,
    element: str,
    mode: str = "reduced",
    *,
    positive: bool = False,
    given: bool = False,
    schedules: str | None = None,
) -> str:
    """@main(A) -> (Q, R), or in the mode "r" R. With `given`, @main(H, tau)."""
    main = Function()
    h, tau = _reflectors(main, shape, element, given, schedules)
    *batch, m, n = h.shape
    complete = mode == "complete"
    inner = m if complete else main.smaller(m, n)
    results = []
    if mode != "r":
        q = main.empty([*batch, m, inner], element)
        own = schedules if given or complete else None
        results += main.call(
            "form_q",
            [h, tau],
            [q],
            schedules=_list(own),
            complete=complete,
            positive=positive,
        )
    r = main.empty([*batch, inner, n], element)
    results += main.call("extract_r", [h], [r], complete=complete, positive=positive)
    return main.text(results)


def apply_q_text(
    shape: Shape,
    c_shape: Shape,
    element: str,
    *,
    right: bool = False,
    transpose: bool = False,
    given: bool = False,
    schedules: str | None = None,
) -> str:
    """@main(A, C) -> D. With `given`, @main(H, tau, C)."""
    main = Function()
    ins = _reflectors(main, shape, element, given, schedules)
    ins.append(main.argument(c_shape, element))
    d = main.empty(ins[-1].shape, element)
    own = schedules if given or right else None
    return main.text(
        main.call(
            "apply_q", ins, [d], schedules=_list(own), right=right, transpose=transpose
        )
    )


def solve_text(a_shape: Shape, b_shape: Shape, element: str, *flags: str) -> str:
    """@main(A, B) -> X. `flags` are attributes of kx.solve_triangular."""
    main = Function()
    a, b = main.argument(a_shape, element), main.argument(b_shape, element)
    x = main.empty(b.shape, element)
    chosen = dict.fromkeys(flags, True)
    return main.text(main.call("solve_triangular", [a, b], [x], "", "", (), **chosen))


def _solution(main: Function, a: Tensor, b: Tensor) -> list[Tensor]:
    """Room for X and info."""
    *batch, _, n = a.shape
    return [main.empty([*batch, n, b.shape[-1]], a.element), main.empty(batch, "i32")]


def _reports(main: Function, b: Tensor) -> list[Tensor]:
    """Room for the rank and the residuals."""
    *batch, _, sides = b.shape
    real = PARTS[COMPUTED[b.element]]
    return [main.empty(batch, "i32"), main.empty([*batch, sides], real)]


def lstsq_text(
    a_shape: Shape,
    b_shape: Shape,
    element: str,
    rcond: float | None = None,
    *,
    reports: bool = False,
    schedules: str | None = None,
) -> str:
    """@main(A, B) -> (X, info), and with `reports` the rank and the residuals too."""
    main = Function()
    a, b = main.argument(a_shape, element), main.argument(b_shape, element)
    outs, named = _solution(main, a, b), []
    if reports:
        named = list(zip(("rank", "residuals"), _reports(main, b), strict=True))
    scalars = ""
    if rcond is not None:
        scalars = f"rcond({main.constant(rcond, 'f64').name})"
    return main.text(
        main.call("lstsq", [a, b], outs, scalars, "", named, schedules=_list(schedules))
    )


def masked_factors_text(shape: Shape, element: str) -> str:
    """@main(A, rows, columns) -> (Q, R)."""
    main = Function()
    a = main.argument(shape, element)
    counts = [main.argument(shape[:-2], "i32") for _ in range(2)]
    (masked,) = main.call("mask", [a, *counts], [main.empty(a.shape, element)])
    h, tau = main.factor(masked)
    *batch, m, n = a.shape
    k = tau.shape[-1]
    q = main.call("form_q", [h, tau], [main.empty([*batch, m, k], element)])
    r = main.call("extract_r", [h], [main.empty([*batch, k, n], element)])
    return main.text(q + r)


def masked_lstsq_text(a_shape: Shape, b_shape: Shape, element: str) -> str:
    """@main(A, B, rows, columns) -> (X, info, rank, residuals)."""
    main = Function()
    a, b = main.argument(a_shape, element), main.argument(b_shape, element)
    counts = [main.argument(a_shape[:-2], "i32") for _ in range(2)]
    outs = _solution(main, a, b) + _reports(main, b)
    return main.text(main.call("masked_lstsq", [a, b, *counts], outs))


def gradient_text(shape: Shape, element: str) -> str:
    """@main(Q, R, GQ, GR) -> GA."""
    main = Function()
    square = [*shape[:-2], shape[-1], shape[-1]]
    ins = [main.argument(each, element) for each in (shape, square) * 2]
    return main.text(main.call("qr_gradient", ins, [main.empty(ins[0].shape, element)]))
