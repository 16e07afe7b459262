"""What the public functions return."""

from typing import Any, NamedTuple

Array = Any


class QRResult(NamedTuple):
    Q: Array | None
    R: Array


class PivotedQRResult(NamedTuple):
    Q: Array | None
    R: Array
    P: Array


class GeqrfResult(NamedTuple):
    H: Array
    tau: Array


class PivotedGeqrfResult(NamedTuple):
    H: Array
    tau: Array
    P: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class LstsqResult(tuple[Array, Array]):
    """The pair (solution, info), which also has a `rank` and `residuals`."""

    FIELDS = "solution", "info", "rank", "residuals"

    def __new__(cls, solution: Array, info: Array, *_: Array) -> "LstsqResult":
        return tuple.__new__(cls, (solution, info))

    def __init__(
        self, solution: Array, info: Array, rank: Array, residuals: Array
    ) -> None:
        self.solution, self.info = solution, info
        self.rank, self.residuals = rank, residuals

    def flatten(self) -> tuple[Array, ...]:
        """The arguments that make it anew, for pickle and the frameworks' trees."""
        return self.solution, self.info, self.rank, self.residuals

    __getnewargs__ = flatten

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in self.FIELDS)
        return f"LstsqResult({', '.join(fields)})"
