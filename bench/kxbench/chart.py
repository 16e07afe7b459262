"""Draws time against n from the results of the suite 'sweep'."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib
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


def draw(records: list[Record], card: str) -> Figure:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="what 'bench/run sweep' wrote")
    parser.add_argument("picture", type=Path, help="an .svg or .png file to write")
    options = parser.parse_args()
    try:
        document = json.loads(options.json.read_text())
        records = document["suites"]["sweep"]["cases"]
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {options.json}: {error}")
    except KeyError:
        parser.error(f"{options.json} has no results of the suite 'sweep'")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kx"}):
        draw(records, document["card"]).savefig(options.picture)


if __name__ == "__main__":
    main()
