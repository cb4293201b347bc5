"""Writes and reads fits as `.npz` files with no pickle. docs/saving.md describes the format."""

import contextlib
import dataclasses
import itertools
import json
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ..contract.lookup import as_metric, get_metric
from ..contract.metric import Metric, Tier
from ..data import precomputed
from ..data.columns import to_json
from ..data.space import Space
from ..errors import PluginError
from ..files import write_atomically
from .fit import Fit
from .fuzzy import FuzzyFit
from .history import Iteration, Trail
from .kmedoids import MedoidFit

VERSION = 2
_KINDS: dict[str, type[Fit]] = {"kmeans": Fit, "kmedoids": MedoidFit, "fuzzy": FuzzyFit}
_ARRAYS = ("centers", "labels", "point_costs", "medoids")
_PROBES = 8  # centres whose mutual costs are saved, to recognise the metric by


def _values(kind: type[Fit]) -> list[str]:
    names = (field.name for field in dataclasses.fields(kind))
    return [name for name in names if name[0] != "_" and name not in ("history", *_ARRAYS)]


def _probe(space: Space, points: Any) -> NDArray[np.float64]:
    """Costs and distances among some centres and points near them, which pin the metric down."""
    some = points[:_PROBES]
    probes = np.full((2, 2, len(some)), np.nan)
    for probe, others in zip(probes, (np.roll(some, 1, axis=0), 0.75 * some + 0.125), strict=True):
        with contextlib.suppress(Exception):  # the metric need not be defined away from the data
            probe[0] = space.paired(others, some)
            probe[1] = space.as_distances(probe[0].copy())
    return probes


def _probe_of_version_1(space: Space, points: Any) -> NDArray[np.float64]:
    some = points[:_PROBES]
    others = np.concatenate([some[::-1], space.anchor.repeat(len(some), 0)])
    return space.paired(np.concatenate([some, some]), others)


def _laws(metric: Metric) -> dict[str, Any]:
    return dict(power=float(metric.power), prepares=metric.prepare is not None)


def save(fit: Fit, path: Any) -> None:
    space, kind = fit._space, next(name for name, kind in _KINDS.items() if type(fit) is kind)
    header = {name: getattr(fit, name) for name in _values(type(fit))}
    header |= dict(format="lloydkit", version=VERSION, kind=kind)
    header["metric"] = dict(name=fit.metric.name, arguments=fit.metric._arguments)
    header["metric"] |= _laws(fit.metric) | dict(tier=space.compiled.tier)
    arrays = {name: np.asarray(getattr(fit, name)) for name in _ARRAYS if hasattr(fit, name)}
    arrays |= dict(points=fit._points, probe=_probe(space, fit._points))
    arrays |= {} if space.scaling is None else dict(scaling=space.scaling)
    arrays |= {} if space.order is None else dict(order=space.order)
    summaries = [
        (step.moved, step.shift, step.elapsed, step._trail.costs.get(step.number, np.nan))
        for step in fit.history
    ]
    arrays["history"] = np.array(summaries).reshape(-1, 4)
    kept = (step._trail.savable_points(step.number) for step in fit.history)
    first = list(itertools.takewhile(lambda points: points is not None, kept))
    arrays["history_points"] = np.array(first, space.dtype).reshape(-1, *fit._points.shape)
    arrays["header"] = np.array(json.dumps(header, default=to_json))
    write_atomically(Path(path), lambda draft: _write_arrays(draft, arrays))


def _write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with path.open("wb") as file:  # given a name, NumPy would add a suffix
        np.savez(file, **arrays)


def load(path: Any, metric: Any = None) -> Fit:
    """Read a fit that `Fit.save` wrote.

    Parameters
    ----------
    path : str or path
    metric : Metric or callable, optional
        Needed if the fit's metric was not a registered one. It is checked against the file.

    Examples
    --------
    >>> import lloydkit as lk, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lk.kmeans([0, 1, 10, 11], 2, init=[0, 10]).save(pathlib.Path(folder, "fit.npz"))
    ...     lk.load(pathlib.Path(folder, "fit.npz")).predict([9])
    array([1], dtype=int32)
    """
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(str(arrays["header"]))
            is_newer = header["format"] == "lloydkit" and header["version"] > VERSION
            if not is_newer:
                _check(header, arrays)
        except Exception as error:  # NumPy, zip and JSON each have their own ways to fail
            cause = f"{type(error).__name__}: {error}".split(". ")[0]
            raise ValueError(f"{path} is damaged or not a lloydkit model ({cause})") from None
    if is_newer:
        raise ValueError(
            f"{path} has format version {header['version']}, which is newer than this lloydkit "
            f"reads ({VERSION}); upgrade lloydkit"
        )
    return _rebuild(path, header, arrays, _metric(path, header, metric))


def _check(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Kernels trust shapes, types and finite centres, so a file must prove them."""
    centers, points, labels = arrays["centers"], arrays["points"], arrays["labels"]
    (k, width), scaling = centers.shape, arrays.get("scaling")
    is_first, probes = header["version"] == 1, min(k, _PROBES)
    example = arrays["example"] if is_first else centers[:1]
    requirements = {
        "header": header["format"] == "lloydkit" and header["version"] >= 1,
        "fields": all(name in header for name in _values(_KINDS[header["kind"]])),
        "metric": isinstance(header["metric"]["name"], str)
        and isinstance(header["metric"]["arguments"], dict | None),
        "cutoff": header["cutoff"] >= 0,
        "centers": k > 0 and centers.dtype.kind == "f" and centers.itemsize in (4, 8),
        "points": points.ndim == 2
        and len(points) == k
        and points.dtype == centers.dtype
        and np.isfinite(points).all(),
        "labels": labels.ndim == 1
        and labels.dtype.kind == "i"
        and ((labels >= -1) & (labels < k)).all(),
        "point_costs": arrays["point_costs"].shape == labels.shape,
        "medoids": header["kind"] != "kmedoids" or arrays["medoids"].shape == (k,),
        "m": header["kind"] != "fuzzy" or header["m"] > 1,
        "example": example.shape == (1, width) and np.isfinite(example).all(),
        "order": sorted(arrays.get("order", range(width))) == list(range(width)),
        "laws": is_first
        or (header["metric"]["tier"] in get_args(Tier) and header["metric"]["power"] > 0),
        "scaling": scaling is None or (scaling.shape == (2, width) and (scaling[1] > 0).all()),
        "columns": header["columns"] is None or len(header["columns"]) == width,
        "probe": arrays["probe"].shape == ((2 * probes,) if is_first else (2, 2, probes)),
        "history": arrays["history"].shape == (len(arrays["history"]), 4),
        "history_points": arrays["history_points"].shape[1:] == points.shape,
    }
    if wrong := [name for name, holds in requirements.items() if not holds]:
        raise ValueError(f"invalid {', '.join(wrong)}")


def _metric(path: Any, header: dict[str, Any], given: Any) -> Metric:
    name, arguments = header["metric"]["name"], header["metric"]["arguments"]
    if given is not None:
        return as_metric(given)
    if name == precomputed.METRIC.name and header["kind"] == "kmedoids":
        return precomputed.METRIC
    if arguments is None:
        raise PluginError(
            f"{path} was fitted under the unregistered metric {name!r}; pass it again, as in "
            "load(path, metric=...)"
        )
    try:
        return get_metric(name, **arguments)
    except PluginError as error:
        raise PluginError(
            f"{path} needs the plugin that provides metric {name!r}: {error}"
        ) from None


def _space_of(
    header: dict[str, Any], arrays: dict[str, Any], metric: Metric, points: Any
) -> Space | None:
    """None if the metric is not the one that the file was saved with."""
    saved, is_first = header["metric"], header["version"] == 1
    if not is_first and any(saved.get(name) != value for name, value in _laws(metric).items()):
        return None
    example = arrays["example"] if is_first else arrays["centers"][:1]
    scaling, order, tier = arrays.get("scaling"), arrays.get("order"), saved.get("tier", "simd")
    space = Space(metric, points.dtype, example, scaling, order, tier, is_center=True)
    if points.shape[1] != space.width:
        return None
    probe = (_probe_of_version_1 if is_first else _probe)(space, points)
    noise = 1e-6 * np.max(arrays["probe"], where=np.isfinite(arrays["probe"]), initial=0)
    if not np.allclose(probe, arrays["probe"], 1e-4, noise, equal_nan=True):
        return None
    if metric.prepare and not space.leads_to(arrays["centers"], points):
        return None
    return space.around(points[:1])


def _history(arrays: dict[str, Any], space: Space) -> tuple[Iteration, ...]:
    trail, steps = Trail(space, len(arrays["labels"])), []
    trail.points |= dict(enumerate(arrays["history_points"], 1))
    for number, (moved, shift, elapsed, cost) in enumerate(arrays["history"].tolist(), 1):
        steps.append(Iteration(trail, number, int(moved), shift, elapsed))
        if not np.isnan(cost):
            trail.costs[number] = cost
    return tuple(steps)


def _rebuild(path: Any, header: dict[str, Any], arrays: dict[str, Any], metric: Metric) -> Fit:
    kind, dtype = _KINDS[header["kind"]], arrays["points"].dtype.newbyteorder("=")
    points = np.ascontiguousarray(arrays["points"], dtype)
    if (space := _space_of(header, arrays, metric, points)) is None:
        raise PluginError(
            f"metric {metric.name!r} does not give the distances that {path} was fitted with, "
            f"under {header['metric']['name']!r}"
        )
    names = {field.name for field in dataclasses.fields(kind)}
    fields = {name: header[name] for name in _values(kind)}
    fields |= {name: arrays[name] for name in _ARRAYS if name in names}
    fields["columns"] = header["columns"] and tuple(
        tuple(name) if isinstance(name, list) else name for name in header["columns"]
    )
    history = _history(arrays, space)
    return kind(**fields, history=history, _space=space, _points=points, _threads=None)
