"""Metrics on directions. Rows become unit vectors, and the best centre is their mean direction."""

import dataclasses
import math
import re
from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

import lloydkit as lk

from .floats import Floats, column_weights
from .partial_angles import for_gaps
from .quadratic import has_columns, squared_difference


def _half_square(x: float, c: float) -> float:
    return 0.5 * (x - c) * (x - c)  # between unit vectors, these sum to 1 - cos and cannot cancel


def _unit(rows: Floats) -> Floats:
    """Written for sparse arrays as well as dense ones."""
    squares = (rows * rows).sum(axis=1)
    if np.any((squares < 1e-280) | (squares > 1e280)):
        rows = rows * (1 / (abs(rows) / rows.shape[1]).sum(axis=1))[:, None]
        squares = (rows * rows).sum(axis=1)
    return rows * (1 / np.sqrt(squares))[:, None]


def _is_nonzero(rows: Floats) -> NDArray[np.bool_]:
    return abs(rows).sum(axis=1) > 0


def _standardised(rows: Floats) -> Floats:
    return _unit(rows - rows.mean(axis=1)[:, None])


def _varies(rows: Floats) -> NDArray[np.bool_]:
    return rows.max(axis=1) > rows.min(axis=1)


_cosine = lk.Metric(
    term=_half_square,
    center="mean",
    triangle="sqrt",
    prepare=_unit,
    domain={"not be all zeros": _is_nonzero},
)
standardised = _standardised  # pickles of format version 1 have the first name
VARIES = {"not be constant": _varies}
_correlation = dataclasses.replace(_cosine, prepare=_standardised, domain=VARIES)
_cosine = dataclasses.replace(_cosine, missing=for_gaps(_cosine, is_centred=False))
_correlation = dataclasses.replace(_correlation, missing=for_gaps(_correlation, is_centred=True))


def _weighted_half_square(x: float, c: float, w: float) -> float:
    return 0.5 * w * (x - c) * (x - c)


def _weighted_unit(rows: Floats, *, w: Floats) -> Floats:
    rows = _unit(rows)
    return rows * (1 / np.sqrt(((rows * rows) * w).sum(axis=1)))[:, None]


def _weighted_standardised(rows: Floats, *, w: Floats) -> Floats:
    return _weighted_unit(rows - np.einsum("ij,j", rows, w / w.sum())[:, None], w=w)


def _where_weighted(w: Floats, holds: Callable[[Floats], ArrayLike], rows: Floats) -> ArrayLike:
    return holds(rows[:, np.flatnonzero(w)])


def _weighted(metric: lk.Metric, prepare: Callable[..., Floats], w: ArrayLike) -> lk.Metric:
    if (weights := column_weights(w)).ndim == 0 or not weights.any():
        raise ValueError("w must have a weight for each column, and not all 0")
    domain: dict[str, Callable[[Floats], ArrayLike]]
    domain = {f"have {len(weights)} columns, as w does": partial(has_columns, len(weights))}
    for words, holds in metric.domain.items():
        domain[f"{words} where w is not 0"] = partial(_where_weighted, weights, holds)
    weighted = dataclasses.replace(
        metric, term=_weighted_half_square, params={"w": w}, prepare=prepare, domain=domain
    )
    stand_in = for_gaps(weighted, is_centred=metric is _correlation, w=weights)
    return dataclasses.replace(weighted, missing=stand_in)


def cosine(*, w: ArrayLike | None = None) -> lk.Metric:
    """`w` has a weight for each column, as in SciPy."""
    return _cosine if w is None else _weighted(_cosine, _weighted_unit, w)


def correlation(*, w: ArrayLike | None = None) -> lk.Metric:
    """`w` has a weight for each column, as in SciPy."""
    return _correlation if w is None else _weighted(_correlation, _weighted_standardised, w)


def _to_sphere(places: Floats) -> Floats:
    latitude, longitude = np.radians(places).T
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)


def _to_degrees(points: Floats) -> Floats:
    x, y, z = points.T
    return np.degrees(np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], axis=1))


def _arc(chord: float) -> float:
    return 2 * math.asin(min(chord / 2, 1.0))


def _is_pair(rows: Floats) -> bool:
    return bool(rows.shape[1] == 2)


def _is_place(rows: Floats) -> NDArray[np.bool_]:
    return (abs(rows[:, 0]) <= 90) & (abs(rows[:, 1]) <= 360)


# On the Earth, and then on the sky: equatorial (as in RAJ2000 too), galactic and ecliptic.
_LATITUDES = {"lat", "lats", "latitude", "latitudes"}
_LATITUDES |= {"dec", "decl", "declination", "dej", "decj", "glat", "elat"}
_LONGITUDES = {"lon", "lons", "lng", "long", "longitude", "longitudes"}
_LONGITUDES |= {"ra", "ascension", "raj", "glon", "elon"}


def _latitude_first(names: Sequence[Hashable]) -> list[Hashable]:
    """Columns are taken as they come, unless their names say that they are the other way round."""

    def says(name: Hashable, words: set[str]) -> bool:
        found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))
        return any(word.lower() in words for word in found)

    def leaning(name: Hashable) -> int:
        return says(name, _LONGITUDES) - says(name, _LATITUDES)

    if {str(name).lower() for name in names} == {"l", "b"}:  # galactic coordinates
        return sorted(names, key=lambda name: str(name).lower())
    return sorted(names, key=leaning)


# The distance is the great-circle angle in radians. The cost is the squared chord, which has the
# same nearest centres, and whose best centre is known exactly.
haversine = lk.Metric(
    term=squared_difference,
    power=2,
    center="mean",
    triangle=True,
    prepare=_to_sphere,
    restore=_to_degrees,
    finish=_arc,
    columns=_latitude_first,
    axes={"longitude": 1, "latitude": 0},
    domain={
        "have two columns, latitude and longitude": _is_pair,
        "be in degrees: first a latitude within ±90, then a longitude within ±360": _is_place,
    },
)
