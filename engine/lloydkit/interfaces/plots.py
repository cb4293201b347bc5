"""Pictures of fits. Each function draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.fit import Fit
from ..algorithms.history import Iteration
from ..aliases import Doubles, Labels, RowNumbers, TableLike
from ..selection.choose_k import Choice
from .plane import Plane, amounts

try:
    from matplotlib import colormaps, colors
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection
    from matplotlib.ticker import MaxNLocator
except ModuleNotFoundError as error:
    raise ImportError('the plots need Matplotlib: install the "plot" extra') from error

# For a user's names, as Matplotlib would typeset what lies between two dollar signs.
AS_TYPED: dict[str, Any] = dict(parse_math=False, usetex=False)
_MOST_POINTS = 30_000
_MOST_SPOKES = 3000
_GOLDEN = (5**0.5 - 1) / 2


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _palette(k: int) -> Doubles:
    if k <= 9:
        return colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9][:k])[:, :3]  # grey is for outliers
    steps = np.arange(k)
    return colors.hsv_to_rgb(
        np.c_[steps * _GOLDEN % 1, 0.85 - 0.3 * (steps % 2), 0.95 - 0.15 * (steps % 3)]
    )


def _thinned(labels: Labels, most: int) -> RowNumbers:
    """About `most` rows, in random order, in which small clusters are not lost."""
    sizes, rng = np.bincount(labels + 1), np.random.default_rng(0)
    shares = np.maximum(most / len(labels), most / (8 * len(sizes)) / np.maximum(sizes, 1))
    return rng.permutation(np.flatnonzero(rng.random(len(labels)) < shares[labels + 1]))


def _name_axes(ax: Axes, plane: Plane) -> None:
    ax.set_xlabel(plane.names[0], **AS_TYPED)
    ax.set_ylabel(plane.names[1], **AS_TYPED)


def _rows(X: TableLike, fit: Fit) -> tuple[Doubles, Labels]:
    if not isinstance(fit, Fit):
        raise TypeError("pass the data and then a Fit; that of an estimator is its result_")
    table, labels = fit._open(X), np.asarray(fit._rows.labels)
    if table.n != len(labels):
        raise ValueError(
            f"X has {table.n} rows, but the fit has {len(labels)}; pass the fitted data"
        )
    chosen = _thinned(labels, min(_MOST_POINTS, max(200, (1 << 23) // table.source.shape[1])))
    rows, labels = table.source.take(chosen).astype(np.float64), labels[chosen]
    is_empty = np.isnan(rows[:, amounts(fit)]).all(axis=1) & (labels < 0)
    owners = np.where(labels < 0, 0, labels)
    return np.where(np.isnan(rows), fit._numbers[owners], rows)[~is_empty], labels[~is_empty]


def _history(fit: Fit) -> tuple[Iteration, ...]:
    if not isinstance(fit, Fit):
        raise TypeError(f"pass a Fit, not a {type(fit).__name__}; that of a Choice is its best")
    if not fit.history:
        raise ValueError("this fit has no history, as those of estimators and streams do not")
    return fit.history


def _require_choice(choice: Choice) -> None:
    if not isinstance(choice, Choice):
        raise TypeError(f"pass the result of choose_k, not a {type(choice).__name__}")


def _stars(ax: Axes, points: Doubles) -> None:
    size, fill = np.clip(700 / len(points) ** 0.5, 50, 260), _palette(len(points))
    ax.scatter(
        points[:, 0],
        points[:, 1],
        size,
        fill,
        marker="*",
        edgecolors="black",
        linewidths=0.7,
        zorder=4,
    )


def _dots(ax: Axes, points: Doubles, fill: Doubles | str, alpha: float) -> None:
    size = np.clip(12_000 / max(len(points), 1), 1.5, 22)
    ax.scatter(
        points[:, 0], points[:, 1], size, fill, alpha=alpha, linewidths=0, rasterized=True, zorder=2
    )


def clusters(X: TableLike, fit: Fit, *, spokes: bool = False, ax: Axes | None = None) -> Axes:
    """The rows of X, coloured by cluster, with a star on each centre and a cross on each outlier.

    More than two columns are projected on their principal components. About 30,000 rows are drawn
    at most. With `spokes`, lines join rows to their centres. Categories are left out, and a gap is
    drawn at the centre's value. Rows that are matrices go by their distances to the centres.
    """
    ax, (rows, labels), k = axes_or_new(ax), _rows(X, fit), len(fit.centers)
    plane, inside, palette = Plane(fit, rows[labels >= 0]), labels >= 0, _palette(k)
    points, centers = plane(rows, labels), plane(fit._numbers, np.arange(k))
    if spokes:
        some = np.flatnonzero(inside)[:_MOST_SPOKES]
        lines = np.stack([points[some], centers[labels[some]]], axis=1)
        ax.add_collection(
            LineCollection(list(lines), colors=palette[labels[some]], linewidths=0.4, alpha=0.4)
        )
    _dots(ax, points[inside], palette[labels[inside]], 0.75)
    if not inside.all():
        ax.scatter(
            points[~inside, 0],
            points[~inside, 1],
            14,
            "0.35",
            marker="x",
            linewidths=0.7,
            label="outliers",
        )
        ax.legend(loc="upper right")
    _stars(ax, centers)
    _name_axes(ax, plane)
    ax.set_title(
        f"{k} clusters"
        + f", {len(rows):,} of {fit.labels.size:,} rows" * (len(rows) < fit.labels.size)
    )
    return ax


def paths(X: TableLike, fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The way that each centre went, from a ring to a star, over the rows of X in grey.

    The history is that of the fit's last run, so fit with ``refine=None`` to see it from the start.
    """
    ax, (rows, labels), k = axes_or_new(ax), _rows(X, fit), len(fit.centers)
    trail = _history(fit)[0]._trail
    start = trail.points.get(0)
    plane, stops = Plane(fit, rows), [trail.points_in(step.number) for step in fit.history]
    stops = stops if start is None else [start, *stops]
    stops = [fit._space.restore(points[trail.order]) for points in stops]
    tracks = plane(np.array([*stops, fit._numbers]), np.arange(k)).swapaxes(0, 1)
    _dots(ax, plane(rows, labels), "0.82", 1.0)
    ax.add_collection(LineCollection(list(tracks), colors=_palette(k), linewidths=1.6, zorder=3))
    outlines = _palette(k).tolist()
    ax.scatter(tracks[:, 0, 0], tracks[:, 0, 1], 24, "white", edgecolors=outlines, zorder=3)
    _stars(ax, tracks[:, -1])
    _name_axes(ax, plane)
    ax.set_title(f"Centres over {fit.n_iter} iterations")
    return ax


def _curve(
    ax: Axes | None, values: dict[int, float], xlabel: str, ylabel: str, chosen: int | None = None
) -> Axes:
    ax = axes_or_new(ax)
    ax.plot(
        list(values), list(values.values()), marker="o" if len(values) <= 60 else "", markersize=4
    )
    if chosen is not None:
        ax.axvline(chosen, color="C3", linestyle="--", linewidth=1, label=f"chosen: k = {chosen}")
        ax.legend()
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def cost(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The cost after each iteration. Each takes a pass over the data, so 40 are drawn at most."""
    numbers = np.unique(np.geomspace(1, len(_history(fit)), 40).round().astype(int))
    steps = fit.history if len(fit.history) <= 40 else [fit.history[n - 1] for n in numbers]
    return _curve(ax, {step.number: step.cost for step in steps}, "iteration", "cost")


def elbow(choice: Choice, *, ax: Axes | None = None) -> Axes:
    """The cost against k, with the chosen k marked."""
    _require_choice(choice)
    ax = _curve(ax, choice.costs, "k", "cost", choice.k)
    ax.set_yscale("log" if min(choice.costs.values()) > 0 else "linear")
    return ax


def scores(choice: Choice, *, ax: Axes | None = None) -> Axes:
    """The method's score against k, with the chosen k marked."""
    _require_choice(choice)
    return _curve(ax, choice.scores, "k", choice.method.replace("_", "-"), choice.k)


def silhouettes(values: ArrayLike, labels: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """The result of `silhouette_samples`, sorted within each cluster, with the mean marked."""
    ax, values = axes_or_new(ax), np.asarray(values, float)
    if values.ndim == 0 or values.shape != np.shape(labels):
        raise ValueError("values must be the result of silhouette_samples for these labels")
    names, numbers = np.unique(np.asarray(labels)[~np.isnan(values)], return_inverse=True)
    values, sizes = values[~np.isnan(values)], np.bincount(numbers)
    groups = np.split(values[np.argsort(numbers, kind="stable")], sizes.cumsum()[:-1])
    starts = np.cumsum([0, *sizes[:-1] + 0.1 * sizes.mean()])
    for group, start, color in zip(groups, starts, _palette(len(names)), strict=True):
        shares = np.linspace(0, 1, 200)
        ax.fill_betweenx(
            start + shares * len(group), np.quantile(group, 1 - shares), color=color, lw=0
        )
    ax.axvline(
        values.mean(), color="black", linestyle="--", lw=1, label=f"mean: {values.mean():.2f}"
    )
    every = -(-len(names) // 20)
    ax.set_yticks((starts + sizes / 2)[::every], [str(name) for name in names[::every]], **AS_TYPED)
    ax.set(xlabel="silhouette", ylabel="cluster")
    ax.invert_yaxis()
    ax.legend(loc="lower right")
    return ax
