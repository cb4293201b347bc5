"""A picture of a summary."""

import numpy as np

from ..algorithms.summary import Summary
from ..algorithms.tabulation import printable
from .plots import AS_TYPED, Axes, axes_or_new

_MOST_COLUMNS = 16
_MOST_WRITTEN = 30  # clusters, above which the cells are too low for their text
_LONGEST_NAME, _LONGEST_VALUE = 28, 14


def profiles(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Each cluster's centre, coloured by how far the cluster lies from all the rows in that column.

    It takes ``fit.summary(X)``, and draws the 16 columns in which the clusters differ most.
    """
    if not isinstance(summary, Summary):
        raise TypeError(f"pass fit.summary(X), not a {type(summary).__name__}")
    shown, k = summary._telling(_MOST_COLUMNS), len(summary.sizes)
    is_new, ax, contrasts = ax is None, axes_or_new(ax), summary.contrasts[:, shown]
    if is_new:
        size = max(3.2 + 0.95 * len(shown), 6), 2 + 0.45 * min(k, _MOST_WRITTEN)
        ax.figure.set_size_inches(size)  # type: ignore[union-attr]
    limit = float(np.clip(abs(contrasts).max(), 1, 3))
    image = ax.imshow(contrasts, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="standard deviations\nfrom all rows")
    for cluster, at in np.ndindex(contrasts.shape) if k <= _MOST_WRITTEN else ():
        text = printable(summary._cell(cluster, shown[at]), _LONGEST_VALUE)
        color = "white" if abs(contrasts[cluster, at]) > 0.6 * limit else "black"
        ax.text(at, cluster, text, ha="center", va="center", color=color, fontsize=9, **AS_TYPED)
    names = [printable(summary._label(summary.columns[j]), _LONGEST_NAME) for j in shown]
    ax.set_xticks(
        range(len(shown)), names, rotation=30, ha="right", rotation_mode="anchor", **AS_TYPED
    )
    ticks = range(0, k, -(-k // _MOST_WRITTEN))
    ax.set_yticks(ticks, [f"{at} ({summary.sizes[at]:,} rows)" for at in ticks])
    ax.set(ylabel="cluster", title=f"{k} clusters explain {summary.explained:.0%} of the cost")
    return ax
