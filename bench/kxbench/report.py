"""Turns timed contenders into records for JSON, and prints those."""

import statistics
from collections import defaultdict
from typing import Any

from kxbench.cases import Case
from kxbench.timing import Contender

Record = dict[str, Any]


def make_record(case: Case, contenders: list[Contender]) -> Record:
    """A result that failed its check keeps its time, and takes part in no ratio."""
    results: dict[str, Record] = {
        contender.name: {
            "peer": contender.is_peer,
            "us": statistics.median(contender.times_us) if contender.times_us else None,
            "runs": len(contender.times_us),
            "measures": contender.verdict.measures,
            "failures": contender.verdict.failures,
            **(contender.entry.facts if contender.entry else {}),
        }
        for contender in contenders
    }
    valid = [result for result in results.values() if not result["failures"]]
    best_peer = min((result["us"] for result in valid if result["peer"]), default=None)
    for result in valid:
        result["over_floor"] = result["us"] / case.floor_us
        if best_peer:
            result["speedup"] = best_peer / result["us"]
    return {
        "case": str(case),
        "floor_us": case.floor_us,
        "best_peer_us": best_peer,
        "results": results,
    }


def _print_kernels(kernels: list[Record], timeline: bool) -> None:
    if timeline:
        for kernel in kernels:
            times = f"{kernel['us']:10.1f} us at {kernel['start_us']:9.1f}"
            print(f"    {times}  {kernel['name'][:90]}")
    # A dependent launch starts early and waits. So a kernel counts only for the time
    # after those before it have ended.
    by_name = defaultdict(list)
    ended = 0
    for kernel in kernels:
        begin, end = kernel["start_us"], kernel["start_us"] + kernel["us"]
        by_name[kernel["name"]].append(max(end - max(begin, ended), 0))
        ended = max(ended, end)
    for name, times_us in sorted(by_name.items(), key=lambda item: -sum(item[1])):
        print(f"    {sum(times_us):10.1f} us in {len(times_us):4} x  {name[:90]}")


def print_record(record: Record, explain: bool, timeline: bool) -> None:
    print(f"{record['case']}  (floor {record['floor_us']:.1f} us)")
    peers = []
    for name, result in record["results"].items():
        if result["peer"] and not result["failures"]:
            peers.append(f"{name}: {result['us']:.1f}")
            continue
        parts = [f"{result['us']:10.1f} us"] if result["runs"] else []
        if "speedup" in result:
            parts.append(f"{result['speedup']:.3f}x best peer's speed")
        if "over_floor" in result:
            parts.append(f"{result['over_floor']:.1f}x floor")
        parts += [f"{key} {value:.2g}" for key, value in result["measures"].items()]
        if "workspace_bytes" in result:
            parts.append(f"{result['workspace_bytes'] / 2**20:.0f} MiB")
            parts.append(f"compiled in {result['compile_seconds']:.1f} s")
        print(f"  {name:12}{', '.join(parts)}")
        for failure in result["failures"]:
            print(f"    FAILED: {failure[:400]}")
        if explain:
            for line in result.get("explanation", "").splitlines():
                print(f"    {line}")
        _print_kernels(result.get("kernels", []), timeline)
    if peers:
        print(f"  peers, us: {', '.join(peers)}")


def geometric_means(records: list[Record]) -> dict[str, float]:
    """Of each contender that passed every case, and of the best peer of each."""
    columns = defaultdict(list)
    for record in records:
        for name, result in record["results"].items():
            if not result["failures"]:
                columns[name].append(result["us"])
        if record["best_peer_us"]:
            columns["best peer"].append(record["best_peer_us"])
    return {
        name: statistics.geometric_mean(times)
        for name, times in columns.items()
        if len(times) == len(records)
    }
