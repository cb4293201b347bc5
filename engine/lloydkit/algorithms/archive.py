"""A fit as a header and arrays: the form of both saved files and pickles.

docs/saving.md describes it. The header is JSON in a file, so its values have no fixed types.
"""

import contextlib
import itertools
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..aliases import Doubles, Points
from ..contract.metric import Metric
from ..data.columns import to_json
from ..data.space import Space
from ..files import write_atomically
from .history import Iteration, Trail

VERSION = 2
ARRAY_FIELDS = ("centers", "labels", "point_costs", "medoids")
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
    points: Points,
    history: tuple[Iteration, ...],
) -> Contents:
    metric = dict(
        name=space.metric.name, arguments=space.metric._arguments, tier=space.compiled.tier
    )
    header = {name: value for name, value in fields.items() if name not in ARRAY_FIELDS}
    header |= dict(
        format="lloydkit", version=VERSION, kind=kind, metric=metric | laws_of(space.metric)
    )
    arrays = {name: np.asarray(fields[name]) for name in ARRAY_FIELDS if name in fields}
    for name, array in ("points", points), ("scaling", space.scaling), ("order", space.order):
        if array is not None:
            arrays[name] = array
    arrays |= {LEARNED + name: np.asarray(p) for name, p in space.metric._learned_values.items()}
    summaries = [
        (step.moved, step.shift, step.elapsed, step._trail.costs.get(step.number, np.nan))
        for step in history
    ]
    kept = (step._trail.points_within_budget(step.number) for step in history)
    first = list(itertools.takewhile(lambda centers: centers is not None, kept))
    arrays["history"] = np.array(summaries).reshape(-1, 4)
    arrays["history_points"] = np.array(first, space.dtype).reshape(-1, *points.shape)
    return Contents(header, arrays)


def points_of(contents: Contents) -> Points:
    points = contents.arrays["points"]
    return np.ascontiguousarray(points, points.dtype.newbyteorder("="))


def space_of(contents: Contents, metric: Metric) -> Space:
    header, arrays = contents
    example = arrays["example"] if header["version"] == 1 else arrays["centers"][:1].reshape(1, -1)
    learned = {
        name.removeprefix(LEARNED): p for name, p in arrays.items() if name.startswith(LEARNED)
    }
    if metric.shape or learned:
        metric = metric._fitted(arrays["centers"].shape[1:] if metric.shape else None, learned)
    scaling, order, tier = (
        arrays.get("scaling"),
        arrays.get("order"),
        header["metric"].get("tier", "simd"),
    )
    return Space(metric, points_of(contents).dtype, example, scaling, order, tier, is_center=True)


def unpack(contents: Contents, names: list[str], space: Space) -> dict[str, Any]:
    """The fields of a fit: those named, its history, and its centres in their space."""
    (header, arrays), points = contents, points_of(contents)
    space = space.around(points[:1])
    fields = {name: (arrays if name in ARRAY_FIELDS else header)[name] for name in names}
    if header["columns"] is not None:  # JSON has made lists of tuples
        fields["columns"] = tuple(tuple(c) if isinstance(c, list) else c for c in header["columns"])
    trail, history = Trail(space, len(arrays["labels"])), []
    trail.points |= dict(enumerate(arrays["history_points"], 1))
    for number, (moved, shift, elapsed, cost) in enumerate(arrays["history"].tolist(), 1):
        history.append(Iteration(trail, number, int(moved), shift, elapsed))
        if not np.isnan(cost):
            trail.costs[number] = cost
    return fields | dict(history=tuple(history), _space=space, _points=points)


def probe(space: Space, points: Points) -> Doubles:
    """Costs and distances among some centres and points near them, which pin the metric down."""
    some = points[:PROBES]
    probes = np.full((2, 2, len(some)), np.nan)
    for row, others in zip(probes, (np.roll(some, 1, axis=0), 0.75 * some + 0.125), strict=True):
        with contextlib.suppress(Exception):  # the metric need not be defined away from the data
            row[0] = space.paired(others, some)
            row[1] = space.as_distances(row[0])
    return probes


def write(contents: Contents, space: Space, path: str | os.PathLike[str]) -> None:
    header = np.array(json.dumps(contents.header, default=to_json))
    arrays = contents.arrays | dict(header=header, probe=probe(space, points_of(contents)))

    def fill(draft: Path) -> None:
        with draft.open("wb") as file:  # given a name, NumPy would add a suffix
            np.savez(file, **arrays)  # type: ignore[arg-type]

    write_atomically(Path(path), fill)
