"""The operations that factor matrices, and that use the factors."""

from dataclasses import dataclass, field

from kx._errors import ArgumentError, check_choice
from kx._programs.operation import ArrayType, Attributes, Operation

PRECISIONS = ("full", "fast")


def _is_complete(mode: str) -> bool:
    check_choice("mode", mode, ("reduced", "complete"))
    return mode == "complete"


class _Factoring(Operation):
    __slots__ = ()
    precision: str
    takes_padding = True

    def check(self, *inputs: ArrayType) -> None:
        check_choice("precision", self.precision, PRECISIONS)
        super().check(*inputs)


class Columnwise(Operation):
    """Its first operands define a linear map, which it applies to each column of the
    last one, or unless `left` to each row."""

    __slots__ = ()
    left: bool


@dataclass(unsafe_hash=True, slots=True)
class Geqrf(_Factoring):
    precision: str = "full"

    name = "geqrf"
    ops = "qr"

    @property
    def attributes(self) -> Attributes:
        return {"precision": self.precision}


@dataclass(unsafe_hash=True, slots=True)
class Qr(_Factoring):
    mode: str = "reduced"
    positive: bool = False
    precision: str = "full"

    name = "qr"
    ops = "qr form_q extract_r"

    @property
    def attributes(self) -> Attributes:
        return {
            "complete": _is_complete(self.mode),
            "positive": self.positive,
            "precision": self.precision,
        }


@dataclass(unsafe_hash=True, slots=True)
class QrR(_Factoring):
    """R alone."""

    positive: bool = False
    precision: str = "full"

    name = "qr"
    ops = "qr extract_r"

    @property
    def attributes(self) -> Attributes:
        return {"positive": self.positive, "precision": self.precision}


@dataclass(unsafe_hash=True, slots=True)
class PivotedGeqrf(Geqrf):
    ops = "pivoted_qr"


@dataclass(unsafe_hash=True, slots=True)
class PivotedQr(Qr):
    ops = "pivoted_qr form_q extract_r"


@dataclass(unsafe_hash=True, slots=True)
class PivotedQrR(QrR):
    ops = "pivoted_qr extract_r"


@dataclass(unsafe_hash=True, slots=True)
class Orgqr(Operation):
    mode: str = "reduced"

    name = "orgqr"
    ops = "form_q"

    @property
    def attributes(self) -> Attributes:
        return {"complete": _is_complete(self.mode)}


@dataclass(unsafe_hash=True, slots=True)
class Ormqr(Columnwise):
    left: bool = True
    transpose: bool = False

    name = "ormqr"
    ops = "apply_q"

    @property
    def attributes(self) -> Attributes:
        return {"right": not self.left, "transpose": self.transpose}


@dataclass(unsafe_hash=True, slots=True)
class SolveTriangular(Columnwise):
    upper: bool = True
    left: bool = True
    unitriangular: bool = False

    name = ops = "solve_triangular"

    @property
    def attributes(self) -> Attributes:
        return {
            "lower": not self.upper,
            "right": not self.left,
            "unit_diagonal": self.unitriangular,
        }


@dataclass(unsafe_hash=True, slots=True)
class Lstsq(Columnwise):
    has_rcond: bool = False
    rcond: float = field(default=0.0, compare=False)

    name = ops = "lstsq"
    left = takes_padding = True

    @property
    def scalars(self) -> tuple[float, ...]:
        if not self.rcond >= 0:
            raise ArgumentError(f"rcond is {self.rcond}, but must be 0 or more")
        return (self.rcond,) if self.has_rcond else ()


@dataclass(unsafe_hash=True, slots=True)
class QrGradient(Operation):
    name = ops = "qr_gradient"


@dataclass(unsafe_hash=True, slots=True)
class Mask(Operation):
    name = ops = "mask"


@dataclass(unsafe_hash=True, slots=True)
class MaskedLstsq(Lstsq):
    ops = "masked_lstsq"


@dataclass(unsafe_hash=True, slots=True)
class Eigh(Operation):
    upper: bool = False

    name = ops = "eigh"

    @property
    def attributes(self) -> Attributes:
        return {"upper": self.upper}


@dataclass(unsafe_hash=True, slots=True)
class Eigvalsh(Eigh):
    name = ops = "eigvalsh"


@dataclass(unsafe_hash=True, slots=True)
class Svd(Operation):
    complete: bool = False

    name = ops = "svd"

    @property
    def attributes(self) -> Attributes:
        return {"complete": self.complete}


@dataclass(unsafe_hash=True, slots=True)
class Svdvals(Operation):
    name = ops = "svdvals"


# Those that take part in a framework's derivatives and tracing.
SOLVERS = (
    Geqrf,
    Qr,
    QrR,
    PivotedGeqrf,
    PivotedQr,
    PivotedQrR,
    Orgqr,
    Ormqr,
    SolveTriangular,
    Lstsq,
    Eigh,
    Eigvalsh,
    Svd,
    Svdvals,
)
