"""What a command says of its data and its result."""

import math
import sys

import numpy as np

import lloydkit as lk

from ...algorithms.tabulation import printable
from ...data.table import Input
from .files.sheet import Sheet

_DOMINANT = 0.9  # of the variance
_SAMPLE_CELLS = 1 << 20


def say(text: object) -> None:
    print(text, file=sys.stderr)


def account(sheet: Sheet, used: list[int], n_missing: int) -> None:
    def listed(columns: list[int]) -> str:
        names = [sheet.names[j] for j in columns]
        return ", ".join(names if len(names) <= 30 else [*names[:5], f"... {len(names)} in all"])

    unused = sorted({*range(sheet.width)} - {*used})
    parts = [f"columns used: {listed(used)}", *[f"not used: {listed(unused)}"] * bool(unused)]
    say(printable("; ".join([*parts, *sheet.notes])))
    if n_missing:
        say(f"{n_missing} missing cells are ignored (--missing error refuses them)")


def hint_at_scale(fit: lk.Fit, rows: Input) -> None:
    space, (n, width) = fit._space, rows.shape
    if (
        space.scaling is not None
        or width < 2
        or not space.degree
        or space.changes_rows
        or space.layout.categories
    ):
        return
    some = rows.source.take(np.arange(0, n, n * width // _SAMPLE_CELLS + 1)).astype(float)
    variances = np.ma.masked_invalid(some).var(axis=0).filled(0) * space.gains
    if variances.max() > _DOMINANT * variances.sum():
        largest = int(variances.argmax())
        name = fit.columns[largest] if fit.columns else f"column{largest + 1}"
        share = variances[largest] / variances.sum()
        say(
            f"{printable(str(name))} holds {math.floor(100 * share)}% of the variance, so it alone "
            "decides the clusters; if the columns' units differ, pass --scale standard"
        )


def ending(fit: lk.Fit) -> str:
    state = "converged" if fit.converged else "not converged"
    stop = f"stopped by {fit.stop_reason!r} after {fit.n_iter} iterations"
    return f"cost {fit.cost:.6g}; {stop}, {state}"


def as_json(fit: lk.Fit, choice: lk.Choice | None, summary: lk.Summary | None) -> dict[str, object]:
    """With no summary, the fit only holds a model's labels for new rows."""
    centers = [
        [value if value == value else None for value in row]
        for row in fit._space.layout._replace(features=None).shown(fit._numbers.view()).tolist()
    ]
    found: dict[str, object] = dict(
        k=len(centers), rows=len(fit.labels), columns=fit.columns, metric=fit.metric.name
    )
    found |= dict(
        cost=fit.cost,
        sizes=fit.sizes.tolist(),
        outliers=int(np.sum(fit.labels < 0)),
        centers=centers,
    )
    if summary:
        found |= dict(n_iter=fit.n_iter, converged=fit.converged, stop_reason=fit.stop_reason)
        found |= dict(explained=summary.explained, set_apart=summary.set_apart)
    if choice:
        scores = {k: score if math.isfinite(score) else None for k, score in choice.scores.items()}
        found |= dict(
            method=choice.method, scores=scores, costs=choice.costs, at_edge=choice.at_edge
        )
        found |= dict(sample_size=choice.sample_size, doubt=choice.doubt or None)
    return found


def scores(choice: lk.Choice) -> None:
    print(f"{'k':>4} {choice.method:>18} {'cost':>14}")
    for k, score in choice.scores.items():
        print(f"{k:4} {score:18.6g} {choice.costs[k]:14.6g}" + "  <- chosen" * (k == choice.k))
    say(repr(choice).strip("<>"))
