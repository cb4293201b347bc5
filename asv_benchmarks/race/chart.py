"""Draws the race: python -m asv_benchmarks.race.chart RESULTS.json PICTURE.png."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from ..benchmarks.workloads import WORKLOADS
from .__main__ import table_row

TITLES = {"same-start": "Same start, 20 iterations", "default": "Default fit", "predict": "predict"}


def main(results, picture):
    rows = [json.loads(line) for line in Path(results).read_text().splitlines()]
    leads = {(row["contest"], row["workload"]): table_row(row)[0] for row in rows if row["ours"]}
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for ax, (contest, title) in zip(
        figure.subplots(1, 3, sharey=True), TITLES.items(), strict=True
    ):
        raced = [label for label in WORKLOADS[::-1] if (contest, label) in leads]
        bars = ax.barh(raced, [leads[contest, label] for label in raced])
        ax.bar_label(bars, fmt="%.1fx", padding=2)
        ax.axvline(1, color="black", linewidth=1)
        ax.margins(x=0.18)
        ax.set(title=title, xlabel="lead on the fastest peer")
    figure.savefig(picture, dpi=85)


if __name__ == "__main__":
    main(*sys.argv[1:])
