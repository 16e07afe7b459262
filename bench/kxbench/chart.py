"""Draws the results of the suite 'sweep' as curves, or of 'aspects' as a map."""

import argparse
import itertools
import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from kxbench.cases import MatmulCase, QrCase, parse_case

LABELS = {
    "kx": "Kx",
    "cusolver": "cuSOLVER, 8 streams",
    "cublas": "cuBLAS, batched",
    "torch": "torch.geqrf",
}
Record = dict[str, Any]
Curves = dict[str, list[tuple[int, float]]]


def _curves_by_batch(records: list[Record]) -> dict[int, Curves]:
    curves: dict[int, Curves] = defaultdict(lambda: defaultdict(list))
    for record in records:
        case = parse_case(record["case"])
        for name, result in record["results"].items():
            if not result["failures"] and isinstance(case, QrCase | MatmulCase):
                curves[case.batch][name].append((case.n, result["us"]))
    return curves


def draw_sweep(records: list[Record], card: str) -> Figure:
    by_batch = _curves_by_batch(records)
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    figure.suptitle(f"QR of n x n f32 matrices on an {card}")
    plots = figure.subplots(1, len(by_batch), sharey=True, squeeze=False)[0]
    for plot, (batch, curves) in zip(plots, by_batch.items(), strict=True):
        for name, points in curves.items():
            plot.loglog(*zip(*points, strict=True), ".-", label=LABELS.get(name, name))
        plot.set(title=f"batch {batch}", xlabel="n")
        plot.minorticks_off()
        plot.grid(alpha=0.3)
    plots[0].set_ylabel("microseconds")
    plots[0].legend()
    return figure


def draw_aspects(records: list[Record], card: str) -> Figure:
    """A panel for each type and batch, with a cell for each m and n."""
    gains = {
        case: gain
        for record in records
        if isinstance(case := parse_case(record["case"]), QrCase)
        and (gain := record["results"].get("kx", {}).get("speedup"))
    }
    if not gains:
        raise ValueError("no case has times of both Kx and a peer")
    elements, batches, rows, columns = (
        sorted({getattr(case, name) for case in gains})
        for name in ("element", "batch", "m", "n")
    )
    figure = Figure(figsize=(11, 3 * len(elements)), layout="constrained")
    figure.suptitle(f"QR on an {card}: the vendor's best time over Kx's")
    plots = figure.subplots(
        len(elements), len(batches), sharex=True, sharey=True, squeeze=False
    )
    for plot, (element, batch) in zip(
        plots.flat, itertools.product(elements, batches), strict=True
    ):
        cells = [
            [gains.get(QrCase(batch, m, n, element), math.nan) for n in columns]
            for m in rows
        ]
        # Red is slower than the vendor.
        plot.imshow(cells, "RdBu", LogNorm(1e-4, 1e4), aspect="auto")
        for y, line in enumerate(cells):
            for x, gain in enumerate(line):
                if not math.isnan(gain):
                    label = f"{gain:.1f}" if gain < 10 else f"{gain:.0f}"
                    color = "white" if gain > 300 else "black"
                    plot.text(x, y, label, color=color, ha="center", va="center")
        plot.set(title=f"{element}, batch {batch}", xlabel="n", ylabel="m")
        plot.set_xticks(range(len(columns)), columns)
        plot.set_yticks(range(len(rows)), rows)
        plot.label_outer()
    return figure


CHARTS = {"sweep": draw_sweep, "aspects": draw_aspects}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="what bench/run wrote")
    parser.add_argument("picture", type=Path, help="an .svg or .png file to write")
    parser.add_argument("--suite", choices=CHARTS, default="sweep")
    options = parser.parse_args()
    try:
        document = json.loads(options.json.read_text())
        records = document["suites"][options.suite]["cases"]
        figure = CHARTS[options.suite](records, document["card"])
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {options.json}: {error}")
    except KeyError:
        parser.error(f"{options.json} has no results of the suite '{options.suite}'")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kx"}):
        figure.savefig(options.picture)


if __name__ == "__main__":
    main()
