"""Reads a saved model or fit of any format version, and checks it and its metric."""

import json
import math
import os
from typing import get_args

import numpy as np

from ..aliases import Doubles, Points
from ..contract.lookup import MetricLike, as_metric, get_metric
from ..contract.metric import Metric
from ..data import precomputed
from ..data.layout import Layout, described_axes
from ..data.space import Space, Tier
from ..errors import PluginError
from . import archive
from .archive import PROBES, TOTALS, VERSION, Contents
from .bisecting import TreeFit
from .fit import Fit
from .fuzzy import FuzzyFit
from .kmedoids import MedoidFit
from .model import Model

_KINDS: dict[str, type[Fit]] = {kind._kind: kind for kind in (Fit, MedoidFit, FuzzyFit, TreeFit)}


def load(path: str | os.PathLike[str], metric: MetricLike | None = None) -> Model:
    """Read what `save` wrote: a `Fit` if it was one, or else a `Model`.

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
    contents = _read(path)
    chosen = _named_metric(path, contents) if metric is None else as_metric(metric)
    if (space := _confirmed_space(contents, chosen)) is None:
        raise PluginError(
            f"metric {chosen.name!r} does not give the distances that {path} was fitted with, "
            f"under {contents.header['metric']['name']!r}"
        )
    kind = _kind_of(contents)
    return kind(**kind._fields_from(contents, space), _threads=None)


def _kind_of(contents: Contents) -> type[Model]:
    kind = _KINDS[contents.header["kind"]]
    return kind if contents.header.get("has_rows", True) else kind._model_type


def _read(path: str | os.PathLike[str]) -> Contents:
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as members:
                arrays = dict(members)
            header = json.loads(str(arrays["header"]))
            is_newer = header["format"] == "lloydkit" and header["version"] > VERSION
            if not is_newer:
                for number, coordinate in enumerate(archive.coordinates_in(header)):
                    coordinate["values"] = arrays[f"coordinate_{number}"]
                _check(Contents(header, arrays))
        except Exception as error:  # NumPy, zip and JSON each have their own ways to fail
            cause = f"{type(error).__name__}: {error}".split(". ")[0]
            raise ValueError(f"{path} is damaged or not a lloydkit model ({cause})") from None
    if is_newer:
        raise ValueError(
            f"{path} has format version {header['version']}, which is newer than this lloydkit "
            f"reads ({VERSION}); upgrade lloydkit"
        )
    return Contents(header, arrays)


def _check(contents: Contents) -> None:
    """Kernels trust shapes, types and finite centres, so a file must prove them."""
    header, arrays = contents
    centers, points, layout = (
        arrays["centers"],
        arrays["points"],
        Layout.described(header.get("layout")),
    )
    if header["metric"].get("has_shape") and centers.ndim == 3:
        centers = centers.reshape(len(centers), -1)
    (k, width), scaling, metric = centers.shape, arrays.get("scaling"), header["metric"]
    is_first, probes = header["version"] == 1, min(k, PROBES)
    example = arrays["example"] if is_first else centers[:1]
    names, has_gaps = _kind_of(contents)._header_fields(), header.get("has_gaps")
    features = layout.features and layout.features.axes
    requirements = {
        "header": header["format"] == "lloydkit" and header["version"] >= 1,
        "fields": all(name in header for name in names),
        "metric": isinstance(metric["name"], str) and isinstance(metric["arguments"], dict | None),
        "laws": is_first or (metric["tier"] in get_args(Tier) and metric["power"] > 0),
        "cutoff": header["cutoff"] >= 0,
        "centers": k > 0 and centers.dtype.kind == "f" and centers.itemsize in (4, 8),
        "points": points.ndim == 2
        and len(points) == k
        and points.dtype == centers.dtype
        and np.isfinite(points).all(),
        "tie_order": sorted(arrays.get("tie_order", range(k))) == list(range(k)),
        "categories": all(at in range(width) for at in layout.categories or ()),
        "features": not features or math.prod(features.shape) == width,
        "m": "m" not in names or header["m"] > 1,
        "example": example.shape == (1, width)
        and (np.isfinite(example) | (bool(has_gaps) & np.isnan(example))).all(),
        "order": sorted(arrays.get("order", range(width))) == list(range(width)),
        "scaling": scaling is None or (scaling.shape == (2, width) and (scaling[1] > 0).all()),
        "columns": header["columns"] is None or len(header["columns"]) == width,
        "probe": arrays["probe"].shape == ((2 * probes,) if is_first else (2, 2, probes)),
    }
    if issubclass(_kind_of(contents), Fit):
        requirements |= _requirements_of_rows(contents, k)
    if wrong := [name for name, holds in requirements.items() if not holds]:
        raise ValueError(f"invalid {', '.join(wrong)}")


def _requirements_of_rows(contents: Contents, k: int) -> dict[str, bool]:
    header, arrays = contents
    labels, axes = arrays["labels"], described_axes(header.get("row_axes"))
    by_cluster = [name for name in ("medoids", *(f"cluster_{n}" for n in TOTALS)) if name in arrays]
    return {
        "labels": labels.ndim == 1
        and labels.dtype.kind == "i"
        and bool(((labels >= -1) & (labels < k)).all()),
        "point_costs": arrays["point_costs"].shape == labels.shape,
        "row_axes": not axes or math.prod(axes.shape) == labels.size,
        "history": arrays["history"].shape == (len(arrays["history"]), 4),
        "history_points": arrays["history_points"].shape[1:] == arrays["points"].shape,
        "medoids": "medoids" in arrays or header["kind"] != MedoidFit._kind,
        **{name: arrays[name].shape == (k,) for name in by_cluster},
    }


def _named_metric(path: str | os.PathLike[str], contents: Contents) -> Metric:
    name, arguments = contents.header["metric"]["name"], contents.header["metric"]["arguments"]
    if name == precomputed.METRIC.name and contents.header["kind"] == MedoidFit._kind:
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


def _confirmed_space(contents: Contents, metric: Metric) -> Space | None:
    """None if the metric is not the one that the file was saved with."""
    (header, arrays), points = contents, archive.points_of(contents)
    is_first = header["version"] == 1
    if not is_first and not archive.laws_of(metric).items() <= header["metric"].items():
        return None
    unknown = {archive.LEARNED + name for name, value in metric.params.items() if value is None}
    saved_names = {name for name in arrays if name.startswith(archive.LEARNED)}
    if not unknown <= saved_names <= {archive.LEARNED + name for name in metric.params}:
        return None
    space = archive.space_of(contents, metric)
    if points.shape[1] != space.width:
        return None
    found, saved = (
        (_probe_of_version_1 if is_first else archive.probe)(space, points),
        arrays["probe"],
    )
    noise = 1e-6 * np.max(saved, where=np.isfinite(saved), initial=0)
    if not np.allclose(found, saved, 1e-4, noise, equal_nan=True):
        return None
    return None if metric.prepare and not space.leads_to(arrays["centers"], points) else space


def _probe_of_version_1(space: Space, points: Points) -> Doubles:
    some = points[:PROBES]
    others = np.concatenate([some[::-1], space.anchor.repeat(len(some), 0)])
    return space.paired(np.concatenate([some, some]), others)
