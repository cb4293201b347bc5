"""A model or a fit as a header and arrays: the form of both saved files and pickles.

docs/saving.md describes it. The header is JSON in a file, so its values have no fixed types.
"""

import contextlib
import copy
import itertools
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..aliases import Columns, Doubles, Labels, Points, RowNumbers
from ..contract.metric import Metric
from ..data.columns import to_json
from ..data.layout import Layout, describe, described_axes
from ..data.shapes import for_users
from ..data.space import Space
from ..files import write_atomically
from .history import Iteration, Trail, read_only
from .per_row import PerRow

VERSION = 3
NOT_IN_HEADER = (
    "centers",
    "prices",
    "labels",
    "point_costs",
    "medoids",
    "history",
)  # of the public fields
TOTALS = ("weights", "costs", "exemplars")  # of each cluster
LEARNED = "learned_"  # before the name of a parameter that the metric learned
PROBES = 8  # centres whose costs are saved, to recognise the metric by


class Contents(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def laws_of(metric: Metric) -> dict[str, object]:
    """What a file records of a metric because no cost would show it."""
    laws = dict(power=float(metric.power), prepares=metric.prepare is not None)
    return laws | dict(has_shape=metric.shape is not None)


def pack(
    kind: str,
    fields: dict[str, object],
    space: Space,
    centers: Points,
    points: Points,
    prices: Doubles | None,
    tie_order: Labels | None,
) -> Contents:
    """A model."""
    metric, layout = space.declared, space.layout.description()
    named = dict(name=metric.name, arguments=metric._arguments, tier=space.compiled.tier)
    header = fields | dict(format="lloydkit", version=VERSION, kind=kind, has_rows=False)
    header |= dict(metric=named | laws_of(metric), layout=layout, has_gaps=space.has_gaps)
    arrays: dict[str, NDArray[np.generic] | None] = dict(
        centers=for_users(metric, centers),
        points=points,
        prices=prices,
        scaling=space.scaling,
        order=space.order,
        tie_order=tie_order,
    )
    present = {name: array for name, array in arrays.items() if array is not None}
    present |= {LEARNED + name: np.asarray(p) for name, p in metric._learned_values.items()}
    return Contents(header, present)


def with_rows(
    model: Contents,
    rows: PerRow,
    medoids: RowNumbers | None,
    known: dict[str, Any],
    history: tuple[Iteration, ...],
) -> Contents:
    """A fit, from its model."""
    header = dict(has_rows=True, row_axes=describe(rows.axes), explained=known.get("explained"))
    arrays: dict[str, NDArray[Any]] = dict(
        labels=np.asarray(rows.labels), point_costs=np.asarray(rows.costs)
    )
    arrays |= {f"cluster_{name}": known[name] for name in TOTALS if name in known}
    if "breaks" in known:
        arrays["breaks"] = known["breaks"]
    if rows.weights is not None:
        arrays["weights"] = np.asarray(rows.weights)
    if medoids is not None:
        arrays["medoids"] = medoids
    summaries = [
        (step.moved, step.shift, step.elapsed, step._trail.costs.get(step.number, np.nan))
        for step in history
    ]
    kept = (step._trail.points_within_budget(step.number) for step in history)
    first, points = list(itertools.takewhile(lambda c: c is not None, kept)), model.arrays["points"]
    arrays["history"] = np.array(summaries).reshape(-1, 4)
    arrays["history_points"] = np.array(first, points.dtype).reshape(-1, *points.shape)
    return Contents(model.header | header, model.arrays | arrays)


def points_of(contents: Contents) -> Points:
    points = contents.arrays["points"]
    return np.ascontiguousarray(points, points.dtype.newbyteorder("="))


def _columns_in(header: dict[str, Any]) -> Columns | None:
    if header["columns"] is None:
        return None
    return tuple(tuple(c) if isinstance(c, list) else c for c in header["columns"])  # from JSON


def space_of(contents: Contents, metric: Metric) -> Space:
    header, arrays = contents
    example = arrays["example"] if header["version"] == 1 else arrays["centers"][:1].reshape(1, -1)
    learned = {
        name.removeprefix(LEARNED): p for name, p in arrays.items() if name.startswith(LEARNED)
    }
    if metric.shape or learned:
        names = _columns_in(header)
        if names and "order" in arrays:
            names = tuple(names[at] for at in arrays["order"])
        shape = arrays["centers"].shape[1:] if metric.shape else None
        metric = metric._fitted(shape, learned, names)
    return Space(
        metric,
        points_of(contents).dtype,
        example,
        arrays.get("scaling"),
        arrays.get("order"),
        header["metric"].get("tier", "simd"),
        is_center=True,
        layout=Layout.described(header.get("layout")),
        gaps="rows" if header.get("has_gaps") else "none",
    )


def unpack(contents: Contents, names: list[str], space: Space) -> dict[str, Any]:
    """The fields that are named, and those of a model's centres."""
    (header, arrays), points = contents, points_of(contents)
    space, fields = space.around(points[:1]), {name: header[name] for name in names}
    fields["columns"] = _columns_in(header)
    fields["prices"] = arrays["prices"].astype(np.float64) if "prices" in arrays else None
    centers = space.shown(arrays["centers"].reshape(len(points), -1))
    tie_order = arrays["tie_order"].astype(np.int32) if "tie_order" in arrays else None
    return fields | dict(centers=centers, _space=space, _points=points, _tie_order=tie_order)


def unpack_rows(contents: Contents, space: Space) -> dict[str, Any]:
    """The other fields of a fit."""
    header, arrays = contents
    rows = PerRow(
        arrays["labels"],
        arrays["point_costs"],
        arrays.get("weights"),
        described_axes(header.get("row_axes")),
    )
    known = {name: arrays[f"cluster_{name}"] for name in TOTALS if f"cluster_{name}" in arrays}
    if "breaks" in arrays:
        known["breaks"] = arrays["breaks"]
    if header.get("explained") is not None:
        known["explained"] = header["explained"]
    trail, history = Trail(space, len(rows.labels)), []
    trail.points |= dict(enumerate(arrays["history_points"], 1))
    for number, (moved, shift, elapsed, cost) in enumerate(arrays["history"].tolist(), 1):
        history.append(Iteration(trail, number, int(moved), shift, elapsed))
        if not np.isnan(cost):
            trail.costs[number] = cost
    return rows.fields() | dict(
        medoids=read_only(arrays.get("medoids")), history=tuple(history), _known=known
    )


def probe(space: Space, points: Points) -> Doubles:
    """Costs and distances among some centres and points near them, which pin the metric down."""
    some = points[:PROBES]
    probes = np.full((2, 2, len(some)), np.nan)
    for row, others in zip(probes, (np.roll(some, 1, axis=0), 0.75 * some + 0.125), strict=True):
        with contextlib.suppress(Exception):  # the metric need not be defined away from the data
            row[0] = space.paired(others, some)
            row[1] = space.as_distances(row[0])
    return probes


def coordinates_in(header: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of the features, and then those of the rows."""
    features = header.get("layout", {}).get("features") or {}
    axes = features.get("axes"), header.get("row_axes")
    return [coordinate for some in axes if some for coordinate in some["coords"]]


def write(contents: Contents, space: Space, path: str | os.PathLike[str]) -> None:
    arrays = contents.arrays | dict(probe=probe(space, points_of(contents)))
    header = copy.deepcopy(contents.header)
    for number, coordinate in enumerate(coordinates_in(header)):  # JSON would lose their types
        values = coordinate.pop("values")
        arrays[f"coordinate_{number}"] = values.astype(str) if values.dtype == object else values
    arrays["header"] = np.array(json.dumps(header, default=to_json))

    def fill(draft: Path) -> None:
        with draft.open("wb") as file:  # given a name, NumPy would add a suffix
            np.savez(file, **arrays)  # type: ignore[arg-type]

    write_atomically(Path(path), fill)
