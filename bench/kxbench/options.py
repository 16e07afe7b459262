"""The command line, and the cases and programs that it asks for."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from kxbench.cases import (
    DEFAULT_SUITES,
    SUITES,
    SYNTAX,
    Case,
    MatmulCase,
    ProgramCase,
    QrCase,
    parse_case,
)
from kxbench.programs import FOLDER

PEERS = ["torch", "cublas", "cusolver", "cublaslt", "jax"]


@dataclass(frozen=True)
class Variant:
    """One program to compile. Cases of one shape share it."""

    text: str
    gemm: str
    autotune: bool = False
    tuned: bool = False


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "bench/run", description="Times Kx and its peers, and checks every result."
    )
    add = parser.add_argument
    add(
        "what",
        nargs="*",
        help=f"suites ({', '.join(SUITES)}; by default {', '.join(DEFAULT_SUITES)}), "
        f"and cases: {SYNTAX}",
    )
    add(
        "--schedules",
        type=Path,
        metavar="FILE",
        help="lines of a case, a space and a schedule attribute; each is timed "
        "beside the planner's choice, as 'line N'",
    )
    add("--chip", help="the chip to compile for (default: this card's)")
    add(
        "--gemm",
        action="append",
        choices=["auto", "cublaslt", "generated"],
        help="repeat it to time several back ends (default: auto)",
    )
    add("--precision", choices=["full", "fast"], default="full")
    add("--autotune", action="store_true", help="also time each matmul autotuned")
    add("--dynamic", action="store_true", help="also time QR compiled for any sizes")
    add("--package", action="store_true", help="also time calls of `import kx`")
    add("--by-columns", action="store_true", help="also time column-major QR")
    add("--tune", metavar="DB", help="tune each case into this file, and time that too")
    add("--peers", default=",".join(PEERS), help="'none', or some of %(default)s")
    add(
        "--peer-seconds",
        type=float,
        default=1,
        metavar="S",
        help="a peer gets no further run of a case after this long (default: 1)",
    )
    add("--runs", type=int, help="timed runs (default: 9 to factor, else 41)")
    add("--profile", action="store_true", help="break one call's time down by kernel")
    add("--timeline", action="store_true", help="and list its kernels in order")
    add("--explain", action="store_true", help="print the planner's schedules")
    add("--json", type=Path, default="kx-bench.json", help="default: %(default)s")
    return parser


def _read_schedules(path: Path) -> dict[Case, dict[str, str]]:
    schedules: dict[Case, dict[str, str]] = {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("//"):
            case, _, attribute = line.strip().partition(" ")
            schedules.setdefault(parse_case(case), {})[f"line {number}"] = attribute
    return schedules


def parse_options() -> argparse.Namespace:
    """Adds `groups`, the cases of each suite, and `written`, their schedules."""
    parser = _make_parser()
    options = parser.parse_args()
    options.peers = [] if options.peers == "none" else options.peers.split(",")
    options.gemm = options.gemm or ["auto"]
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"no peer is called {', '.join(sorted(unknown))}")
    if options.runs is not None and options.runs < 1:
        parser.error(f"--runs is {options.runs}, and must be at least 1")
    if not options.peer_seconds >= 0:
        parser.error(f"--peer-seconds is {options.peer_seconds}, which is negative")
    try:
        options.written = (
            _read_schedules(options.schedules) if options.schedules else {}
        )
        names = options.what or ([] if options.written else DEFAULT_SUITES)
        cases = [parse_case(name) for name in names if name not in SUITES]
    except (OSError, ValueError) as error:
        parser.error(str(error))
    options.groups = {name: SUITES[name] for name in names if name in SUITES}
    if cases or options.written:
        options.groups["cases"] = list(dict.fromkeys([*cases, *options.written]))
    chosen = (case for cases in options.groups.values() for case in cases)
    if any(isinstance(case, ProgramCase) for case in chosen) and not FOLDER.exists():
        parser.error(f"{FOLDER} is missing; scripts/corpus writes it")
    return options


def variants_of(case: Case, options: argparse.Namespace) -> dict[str, Variant]:
    if isinstance(case, ProgramCase):
        return {
            f"{each} to kx" + f" {gemm}" * (len(options.gemm) > 1): Variant(
                case.text(each), gemm
            )
            for each in ("jax", "torch")
            for gemm in options.gemm
        }
    schedules = {"kx": None, **options.written.get(case, {})}
    variants = {}
    for name, schedule in schedules.items():
        for gemm in options.gemm:
            label = f"{name} {gemm}" if len(options.gemm) > 1 else name
            variants[label] = Variant(case.text(schedule), gemm)
    if options.autotune and isinstance(case, MatmulCase):
        variants["kx autotune"] = Variant(case.text(None), "cublaslt", autotune=True)
    if options.dynamic and isinstance(case, QrCase):
        variants["kx dynamic"] = Variant(case.text(None, dynamic=True), "auto")
    if options.tune:
        variants["kx tuned"] = Variant(case.text(None), "auto", tuned=True)
    return variants
