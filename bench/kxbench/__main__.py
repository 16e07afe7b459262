"""Compiles every program, then times case after case."""

import argparse
import json
import os
import sys
import traceback
from concurrent.futures import Future, ThreadPoolExecutor

import torch

from kxbench import report
from kxbench.cases import Case, ProgramCase, QrCase, SolveCase, SpectralCase
from kxbench.contests import (
    Programs,
    lstsq_contest,
    matmul_contest,
    pivoted_contest,
    qr_contest,
    solve_contest,
    spectral_contest,
)
from kxbench.options import Variant, parse_options, variants_of
from kxbench.program_contest import program_contest
from kxbench.timing import race, trace
from kxtest.program import Program, tune

JSON_VERSION = 1


def tune_all(options: argparse.Namespace) -> None:
    cases = (case for cases in options.groups.values() for case in cases)
    choices = {"chip": options.chip, "precision": options.precision}
    texts = (case.text(None) for case in cases if not isinstance(case, ProgramCase))
    for text in dict.fromkeys(texts):
        tune(text, "cuda", print, tuning_db=options.tune, **choices)


def compile_all(options: argparse.Namespace) -> dict[Case, Programs]:
    """Returns when all have finished, so that the host is quiet during the timing."""
    started: dict[Variant, Future[Program]] = {}
    programs: dict[Case, Programs] = {}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for case in (case for cases in options.groups.values() for case in cases):
            programs[case] = {}
            for name, variant in variants_of(case, options).items():
                if variant not in started:
                    started[variant] = pool.submit(
                        Program,
                        variant.text,
                        "cuda",
                        chip=options.chip,
                        gemm=variant.gemm,
                        precision=options.precision,
                        autotune=variant.autotune,
                        tuning_db=options.tune if variant.tuned else None,
                    )
                programs[case][name] = started[variant]
    return programs


def run_case(
    case: Case, programs: Programs, options: argparse.Namespace
) -> report.Record:
    others = options.peers + ["package"] * options.package
    others += ["by columns"] * options.by_columns
    chosen = others, options.precision
    if isinstance(case, ProgramCase):
        contenders, refill = program_contest(case, programs, others)
    elif isinstance(case, SolveCase):
        contenders, refill = solve_contest(case, programs, others)
    elif isinstance(case, SpectralCase):
        contenders, refill = spectral_contest(case, programs, others)
    elif not isinstance(case, QrCase):
        contenders, refill = matmul_contest(case, programs, *chosen)
    elif case.job == "pivoted":
        contenders, refill = pivoted_contest(case, programs, others)
    elif case.job == "lstsq":
        contenders, refill = lstsq_contest(case, programs, others)
    else:
        contenders, refill = qr_contest(case, programs, *chosen)
    runs = options.runs or (9 if isinstance(case, QrCase | SpectralCase) else 41)
    race(contenders, refill, runs, options.peer_seconds)
    if options.profile or options.timeline:
        for contender in contenders:
            if contender.entry and contender.times_us and not contender.is_peer:
                contender.entry.facts["kernels"] = trace(contender.entry)
    return report.make_record(case, contenders)


def card_has_faulted() -> bool:
    """After a kernel's fault, every CUDA call of the process fails."""
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def main() -> int:
    options = parse_options()
    if not torch.cuda.is_available():
        sys.exit("bench/run: PyTorch finds no CUDA device")
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    card = torch.cuda.get_device_name()
    print(f"{card}, PyTorch {torch.__version__}, precision={options.precision}")
    suites: dict[str, report.Record] = {}
    document = {
        "version": JSON_VERSION,
        "card": card,
        "torch": torch.__version__,
        "arguments": sys.argv[1:],
        "suites": suites,
    }

    if options.tune:
        tune_all(options)
    programs = compile_all(options)
    failures = 0
    for name, cases in options.groups.items():
        print(f"== {name}")
        records: list[report.Record] = []
        suites[name] = {"cases": records}
        for case in cases:
            try:
                record = run_case(case, programs[case], options)
            except RuntimeError:
                print(f"{case}  FAILED\n{traceback.format_exc(limit=-3)}")
                failures += 1
            else:
                report.print_record(record, options.explain, options.timeline)
                results = record["results"].values()
                failures += any(
                    each["failures"] and not each["peer"] for each in results
                )
                records.append(record)
            if len(records) == len(cases):
                means = suites[name]["geometric_mean_us"] = report.geometric_means(
                    records
                )
                listed = ", ".join(f"{who}: {us:.1f}" for who, us in means.items())
                print(f"geometric mean of {name}, us: {listed or 'none passed all'}")
            options.json.write_text(json.dumps(document, indent=1) + "\n")
            if card_has_faulted():
                sys.exit(f"bench/run: a kernel faulted in {case}; no more can run")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
