"""What is timed: the cases, how they are written, and the suites."""

import re
from dataclasses import dataclass

from kxbench.programs import FOLDER, SOURCES, Source
from kxtest import spectra
from kxtest.epilogues import STEPS
from kxtest.inputs import KINDS
from kxtest.ir import COMPLEX, PARTS
from kxtest.qr_text import factors_text, lstsq_text, pivoted_text, qr_text, solve_text
from kxtest.text import matmul_text

# What an H100 does at best. The floors that follow are bounds, not forecasts.
BYTES_PER_US = 3.0e6
MATMUL_FLOPS_PER_US = {"f16": 800e6, "bf16": 800e6, "f32": 800e6 / 3, "f64": 55e6}
MATMUL_FLOPS_PER_US |= {"f8E4M3FN": 1600e6}
# A complex product counts as one, and takes four real ones.
MATMUL_FLOPS_PER_US |= {x: MATMUL_FLOPS_PER_US[PARTS[x]] / 4 for x in COMPLEX}
DEPENDENT_ROUND_US = 0.189

ELEMENT_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8, "f8E4M3FN": 1}
ELEMENT_BYTES |= {"c64": 8, "c128": 16}


def _floor_us(element: str, entries: int, flops: float) -> float:
    memory = entries * ELEMENT_BYTES[element] / BYTES_PER_US
    return max(memory, flops / MATMUL_FLOPS_PER_US[element])


@dataclass(frozen=True)
class QrCase:
    """`job` is geqrf for H and tau, pivoted for those and P, qr for Q and R, or lstsq
    for one right side."""

    batch: int
    m: int
    n: int
    element: str = "f32"
    kind: str = "dense"
    grading: int = 1
    job: str = "geqrf"

    def __str__(self) -> str:
        sizes = f"{self.batch}x{self.m}x{self.n}x{self.element}"
        return f"{self.job}:{sizes}:{self.kind}:{self.grading}".removeprefix("geqrf:")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.batch, self.m, self.n

    @property
    def flops(self) -> float:
        short, long = sorted((self.m, self.n))
        passes = 2 if self.job == "qr" else 1
        return passes * self.batch * 2 * short**2 * (long - short / 3)

    @property
    def floor_us(self) -> float:
        streaming = _floor_us(
            self.element, 2 * self.batch * self.m * self.n, self.flops
        )
        return max(streaming, min(self.m, self.n) * DEPENDENT_ROUND_US)

    def text(self, schedule: str | None, dynamic: bool = False) -> str:
        shape = (None, None, None) if dynamic else self.shape
        if self.job == "lstsq":
            return lstsq_text(shape, (*shape[:2], 1), self.element, reports=True)
        if self.job == "pivoted":
            return pivoted_text(shape, self.element, schedule)
        if self.job == "qr":
            return factors_text(shape, self.element, schedules=schedule)
        return qr_text(shape, self.element, schedule)


@dataclass(frozen=True)
class SpectralCase:
    """`job` is eigh, eigvalsh, svd for the reduced factors, or svdvals."""

    job: str
    batch: int
    m: int
    n: int
    element: str = "f32"
    kind: str = "dense"

    def __str__(self) -> str:
        return f"{self.job}:{self.batch}x{self.m}x{self.n}x{self.element}:{self.kind}"

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.batch, self.m, self.n

    @property
    def floor_us(self) -> float:
        """Of finding the reflectors, each of which depends on the last."""
        sides = 1 if self.job.startswith("eig") else 2
        flops = sides * QrCase(*self.shape).flops
        streaming = _floor_us(self.element, self.batch * self.m * self.n, flops)
        return max(streaming, sides * min(self.m, self.n) * DEPENDENT_ROUND_US)

    def text(self, schedule: str | None) -> str:
        return spectra.spectral_text(
            self.job, self.shape, self.element, schedule=schedule
        )


@dataclass(frozen=True)
class SolveCase:
    """An upper triangular system."""

    batch: int
    order: int
    sides: int
    element: str = "f32"

    def __str__(self) -> str:
        return f"solve:{self.batch}x{self.order}x{self.sides}x{self.element}"

    @property
    def shapes(self) -> list[tuple[int, int, int]]:
        return [(self.batch, self.order, n) for n in (self.order, self.sides)]

    @property
    def floor_us(self) -> float:
        entries = self.batch * self.order * (self.order // 2 + 2 * self.sides)
        flops = self.batch * self.order**2 * self.sides
        return _floor_us(self.element, entries, flops)

    def text(self, schedule: str | None) -> str:
        a, b = self.shapes
        return solve_text(a, b, self.element)


@dataclass(frozen=True)
class MatmulCase:
    batch: int
    m: int
    n: int
    k: int
    element: str = "f16"
    transposes: str = "nn"
    epilogue: tuple[str, ...] = ()

    def __str__(self) -> str:
        sizes = f"{self.batch}x{self.m}x{self.n}x{self.k}x{self.element}"
        return f"matmul:{sizes}:{self.transposes}:{'+'.join(self.epilogue)}".rstrip(":")

    @property
    def result(self) -> str:
        return "bf16" if ELEMENT_BYTES[self.element] == 1 else self.element

    @property
    def stored_shapes(self) -> list[tuple[int, int, int]]:
        operands = zip(
            [(self.m, self.k), (self.k, self.n)], self.transposes, strict=True
        )
        return [
            (self.batch, columns, rows)
            if letter == "t"
            else (self.batch, rows, columns)
            for (rows, columns), letter in operands
        ]

    @property
    def flops(self) -> float:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def floor_us(self) -> float:
        entries = self.batch * (self.m * self.k + self.k * self.n + self.m * self.n)
        return _floor_us(self.element, entries, self.flops)

    def text(self, schedule: str | None) -> str:
        a, b = self.stored_shapes
        return matmul_text(
            a,
            b,
            self.element,
            result=self.result,
            transposes=self.transposes,
            epilogue=self.epilogue,
            schedule=schedule,
        )


@dataclass(frozen=True)
class ProgramCase:
    name: str

    def __str__(self) -> str:
        return f"program:{self.name}"

    @property
    def source(self) -> Source:
        return SOURCES[self.name]

    @property
    def floor_us(self) -> float:
        return _floor_us(self.source.element, self.source.entries, self.source.flops)

    def text(self, front_end: str) -> str:
        return (FOLDER / f"{front_end}_{self.name}.mlir").read_text()


Case = QrCase | SpectralCase | SolveCase | MatmulCase | ProgramCase

SYNTAX = (
    "[qr:|pivoted:|lstsq:]BxMxN[xTYPE][:KIND[:GRADING]], solve:BxNxSIDES[xTYPE], "
    "eigh|eigvalsh|svd|svdvals:BxMxN[xTYPE][:KIND], "
    "matmul:[Bx]MxNxK[xTYPE][:nn|nt|tn|tt[:STEP+...]] or program:NAME"
)
_SIZES = r"([1-9]\d*)x([1-9]\d*)x([1-9]\d*)"
_QR = rf"(?:(qr|pivoted|lstsq):)?{_SIZES}(?:x(f32|f64|c64|c128))?"
_QR += rf"(?::({'|'.join(KINDS)})(?::(\d+))?)?"
_SPECTRAL = rf"({'|'.join(spectra.JOBS)}):{_SIZES}(?:x(f32|f64|c64|c128))?"
_SPECTRAL += rf"(?::({'|'.join(spectra.KINDS)}))?"
_MATMUL = rf"matmul:(?:([1-9]\d*)x)?{_SIZES}(?:x({'|'.join(ELEMENT_BYTES)}))?"
_MATMUL += r"(?::([nt][nt])(?::([a-z_+]+))?)?"


def parse_case(text: str) -> Case:
    if match := re.fullmatch(_QR, text):
        job, batch, m, n, element, kind, grading = match.groups()
        choices = element or "f32", kind or "dense", int(grading or 1), job or "geqrf"
        return QrCase(int(batch), int(m), int(n), *choices)
    if match := re.fullmatch(_SPECTRAL, text):
        job, batch, m, n, element, kind = match.groups()
        if job.startswith("eig") and m != n:
            raise ValueError(f"'{text}' is not square")
        return SpectralCase(
            job, int(batch), int(m), int(n), element or "f32", kind or "dense"
        )
    if match := re.fullmatch(rf"solve:{_SIZES}(?:x(f32|f64))?", text):
        return SolveCase(int(match[1]), int(match[2]), int(match[3]), match[4] or "f32")
    if match := re.fullmatch(_MATMUL, text):
        batch, m, n, k, element, transposes, epilogue = match.groups()
        steps = tuple(epilogue.split("+")) if epilogue else ()
        if not set(steps) <= set(STEPS):
            raise ValueError(f"'{text}' has a step that is none of {', '.join(STEPS)}")
        sizes = int(batch or 1), int(m), int(n), int(k)
        return MatmulCase(*sizes, element or "f16", transposes or "nn", steps)
    if match := re.fullmatch(f"program:({'|'.join(SOURCES)})", text):
        return ProgramCase(match[1])
    raise ValueError(f"'{text}' is not {SYNTAX}")


# GPU MODE's qr_v2 benchmark: batch, order, kind and grading.
_HEADLINE = [
    (20, 32, "dense", 1),
    (40, 176, "dense", 1),
    (40, 352, "dense", 1),
    (640, 512, "dense", 2),
    (640, 512, "mixed", 2),
    (640, 512, "rankdef", 0),
    (640, 512, "clustered", 0),
    (60, 1024, "dense", 2),
    (60, 1024, "mixed", 2),
    (60, 1024, "nearrank", 0),
    (8, 2048, "dense", 1),
    (2, 4096, "dense", 1),
]
_SQUARES = list(dict.fromkeys((batch, n) for batch, n, _, _ in _HEADLINE))
_OTHER_SHAPES = [
    (10000, 16, 16),
    (4096, 64, 64),
    (1024, 128, 128),
    (64, 4096, 128),
    (1, 1048576, 64),
    (32, 768, 768),
    (1, 1024, 1024),
    (1, 8192, 8192),
]
_LARGE_F32 = [(1, n, n) for n in (2048, 8192, 16384)]
_LARGE_F32 += [(1, 14336, 4096), (1, 50257, 768), (1000, 300, 100), (1000, 1000, 50)]
_LARGE_F32 += [(1, 1048576, n) for n in (256, 64, 8)]
_LARGE_F64 = [(1, n, n) for n in (1024, 4096, 16384)]
_LARGE_F64 += [(1, 100000, 1000), (1, 1048576, 64), (64, 4096, 128), (4096, 64, 64)]
_LARGE_F64 += [(640, 512, 512), (60, 1024, 1024), (8, 2048, 2048)]
_NARROW = [(100000, 6, 6), (50000, 64, 4), (4096, 48, 48), (2048, 128, 64)]
_NARROW += [(8, 2048, 32), (512, 2048, 32)]
_PIVOTED = [(4096, 32, 16), (64, 256, 128), (16, 512, 512), (1, 20000, 200)]
_PIVOTED += [(1, 2048, 2048)]
_COMPUTED = "f32", "c64", "f64", "c128"
_COMPLEX = [(4096, 32, 32), (40, 176, 176), (64, 512, 512), (1, 2048, 2048)]
_EIGH = [(4096, 64), (40, 176), (40, 352), (640, 512), (60, 1024), (8, 2048)]
_EIGH += [(1, 1024), (1, 4096)]
# The sizes of GPU MODE's eigh benchmark, each with the nearest of Kx's kinds.
_EIGH_CONTEST = [(20, 32, "graded"), (40, 176, "graded"), (40, 352, "graded")]
_EIGH_CONTEST += [
    (640, 512, x) for x in ("graded", "mixed", "halfrank", "tight", "even")
]
_EIGH_CONTEST += [(60, 1024, x) for x in ("graded", "mixed", "halfrank", "geometric")]
_EIGH_CONTEST += [(8, 2048, "graded")]
_SVD = [(4096, 32, 32), (512, 64, 64), (40, 176, 176), (16, 512, 512), (1, 2048, 2048)]
# Where a vendor's call might be faster: the least, the most and the narrowest.
_CORNERS = [(1, n, n, "f32") for n in (2, 4, 8, 16, 32, 33, 64, 128, 256)]
_CORNERS += [(4096, n, n, "f32") for n in (3, 8, 16)]
_CORNERS += [
    (b, n, n, x) for b, n in [(1, 4), (1, 32), (4096, 8)] for x in ("f64", "c128")
]
_SWEEP_ORDERS = [8, 17, 32, 33, 64, 65, 100, 128, 129, 200, 256, 257, 384, 512, 513]
_SWEEP_ORDERS += [777, 1024, 1025, 1500, 2048, 2049, 3000, 4096, 4100]
# The first eight are GPU MODE's matmul_v2 shapes.
_MATMULS = [
    *((n, n, n) for n in (128, 256, 512, 1024, 2048)),
    (1024, 1536, 1024),
    (2048, 3072, 2048),
    (4096, 5120, 4096),
    (16, 4096, 4096),
    (1000, 1001, 1003),
]

SUITES: dict[str, list[Case]] = {
    "headline": [QrCase(b, n, n, "f32", kind, c) for b, n, kind, c in _HEADLINE],
    "shapes": [QrCase(*shape) for shape in _OTHER_SHAPES],
    "f64": [QrCase(b, n, n, "f64") for b, n in _SQUARES],
    "large": [QrCase(*shape) for shape in _LARGE_F32],
    "large64": [QrCase(*shape, "f64") for shape in _LARGE_F64],
    "narrow": [
        QrCase(*shape, element, job=job)
        for shape in _NARROW
        for element in ("f32", "f64")
        for job in ("geqrf", "qr")
    ],
    "solve": [
        SolveCase(1, 4096, 1),
        SolveCase(1, 4096, 4096),
        SolveCase(1, 4096, 4096, "f64"),
        SolveCase(100000, 8, 1),
    ],
    "qr": [
        QrCase(*shape, job=job)
        for shape in [*((b, n, n) for b, n in _SQUARES), *_OTHER_SHAPES]
        for job in ("geqrf", "qr")
    ],
    "lstsq": [
        QrCase(*shape, job="lstsq")
        for shape in [(4096, 64, 32), (64, 4096, 128), (1, 1048576, 64)]
    ],
    "pivoted": [
        QrCase(*shape, job=job) for shape in _PIVOTED for job in ("geqrf", "pivoted")
    ],
    "deficient": [
        QrCase(*shape, kind=kind, job="lstsq")
        for shape in _PIVOTED
        for kind in ("dense", "twin", "rankdef")
    ],
    "complex": [
        *(QrCase(*shape, x, job="qr") for shape in _COMPLEX for x in _COMPUTED),
        *(MatmulCase(1, 4096, 4096, 4096, x) for x in COMPLEX),
    ],
    "eigh": [SpectralCase("eigh", b, n, n) for b, n in _EIGH],
    "eigh13": [SpectralCase("eigh", b, n, n, "f32", x) for b, n, x in _EIGH_CONTEST],
    "svd": [
        *(SpectralCase("svd", *shape) for shape in _SVD),
        SpectralCase("svd", 1, 512, 256, "f64"),
        SpectralCase("svd", 1, 1024, 1024, "c128"),
    ],
    "spectra": [
        SpectralCase(job, 40, 352, 352, "f32", kind)
        for job in ("eigh", "svd")
        for kind in spectra.KINDS
    ],
    "corners": [
        *(SpectralCase(job, *each) for job in ("eigh", "svd") for each in _CORNERS),
        *(
            SpectralCase("svd", *x)
            for x in [(1, 32, 4), (1, 10000, 8), (1000, 100, 10)]
        ),
        *(
            SpectralCase(job, 1, n, n)
            for job in ("eigvalsh", "svdvals")
            for n in (8, 1024)
        ),
    ],
    "small": [
        MatmulCase(batch, n, n, n, "f32")
        for batch, n in [(100000, 8), (25000, 12), (25000, 16), (4096, 64), (1, 1024)]
    ],
    "matmul": [MatmulCase(1, *sizes) for sizes in _MATMULS],
    "types": [
        MatmulCase(1, 4096, 5120, 4096, "bf16"),
        MatmulCase(1, 4096, 4096, 4096, "f32"),
        MatmulCase(1, 4096, 4096, 4096, "f64"),
        MatmulCase(1, 4096, 4096, 4096, "f8E4M3FN", "nt"),
        MatmulCase(1, 4096, 4096, 1024, "f16", "nn", ("bias", "gelu", "residual")),
    ],
    "programs": [ProgramCase(name) for name in SOURCES],
    "hard": [QrCase(b, n, n, "f32", kind, 2) for b, n in _SQUARES for kind in KINDS],
    "sweep": [
        QrCase(b, n, n)
        for b in (1, 16, 256)
        for n in _SWEEP_ORDERS
        if b * n * n <= 2**29
    ],
    "aspects": [
        QrCase(b, m, n, element)
        for element in ("f32", "f64")
        for b in (1, 16, 256)
        for m in (8, 64, 512, 4096, 2**15, 2**18, 2**22)
        for n in (8, 64, 512, 4096)
        if n <= m and b * m * n <= 2**28
    ],
}
DEFAULT_SUITES = ["headline", "shapes", "f64", "matmul", "types"]
