"""Images and cubes: some axes make up a row, and the others say where it lies."""

import math
import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..contract.labels import is_labelled

if TYPE_CHECKING:  # xarray is optional, and is imported only for those who pass its arrays
    from xarray import DataArray

Array = TypeVar("Array", bound=NDArray[np.generic])
FeaturesLike = int | Hashable | Sequence[Hashable]
CLUSTER = "cluster"  # the dimension that results add


class Coordinate(NamedTuple):
    dims: tuple[Hashable, ...]
    values: NDArray[np.generic]
    attrs: Mapping[str, object]
    is_level: bool  # of a stacked dimension's index


class Axes(NamedTuple):
    """Some axes of an array. Those of an xarray array have names and coordinates."""

    shape: tuple[int, ...]
    dims: tuple[Hashable, ...] | None = None
    coords: Mapping[Hashable, Coordinate] = {}

    @classmethod
    def of(cls, X: object, places: Sequence[int]) -> "Axes":
        array = cast("DataArray", X)
        shape = tuple(array.shape[at] for at in places)
        if not is_labelled(X):
            return cls(shape)
        dims, coords = tuple(array.dims[at] for at in places), {}
        for name, coordinate in array.coords.items():
            is_stacked = getattr(array.indexes.get(name), "nlevels", 1) > 1
            if (
                coordinate.dims
                and set(coordinate.dims) <= set(dims)
                and not (is_stacked and name in dims)
            ):
                coords[name] = Coordinate(
                    coordinate.dims, coordinate.values, dict(coordinate.attrs), is_stacked
                )
        return cls(shape, dims, coords)

    def by_row(self, values: Array) -> Array:
        """One value for each row, or one for each row and cluster, in the shape of these axes."""
        shaped = values.reshape(self.shape + values.shape[1:])
        return self._labelled(shaped, (), (CLUSTER,) * (values.ndim - 1))

    def by_cluster(self, centers: Array) -> Array:
        return self._labelled(centers.reshape(len(centers), *self.shape), (CLUSTER,), ())

    def _labelled(self, values: object, before: tuple[str, ...], after: tuple[str, ...]) -> Array:  # type: ignore[type-var]
        if self.dims is None:
            return cast(Array, values)
        from xarray import DataArray

        added = f"{CLUSTER}_" if CLUSTER in (*self.dims, *self.coords) else CLUSTER
        dims = (added,) * len(before) + self.dims + (added,) * len(after)
        array = DataArray(values, {name: c[:3] for name, c in self.coords.items()}, dims)
        array.name = None  # or else it has that of a Dask array
        for dim in self.dims:
            if levels := [n for n, c in self.coords.items() if c.is_level and c.dims == (dim,)]:
                array = array.set_index({dim: tuple(levels)})
        if before or after:
            array = array.assign_coords({added: np.arange(array.sizes[added])})
        return cast(Array, array)


class Features(NamedTuple):
    """The axes that make up a row: as the user named them, and then as they were found."""

    which: tuple[Hashable, ...]
    axes: Axes | None = None

    @classmethod
    def of(cls, features: FeaturesLike | None) -> "Features | None":
        if features is None:
            return None
        return cls(tuple(features) if isinstance(features, list | tuple | range) else (features,))


def unlabelled(X: object) -> NDArray[np.generic]:
    """An xarray array's own array; anything else is taken for an array as it is."""
    return cast(NDArray[np.generic], cast("DataArray", X).data if is_labelled(X) else X)


def _places(name: str, X: object, features: Features) -> list[int]:
    ndim, dims = np.ndim(X), list(getattr(X, "dims", ()))  # type: ignore[arg-type]
    known = features.axes.dims if features.axes and dims else None
    places = []
    for axis in known or features.which:
        if axis in dims:
            places.append(dims.index(axis))
        elif not known and isinstance(axis, int | np.integer) and -ndim <= axis < ndim:
            places.append(int(axis) % ndim)
        else:
            found = f"the dimensions {tuple(dims)}" if dims else f"{ndim} axes"
            raise ValueError(f"features names {axis!r}, but {name} has {found}")
    if len(set(places)) < len(places):
        raise ValueError(f"features names an axis twice: {features.which}")
    return places


def in_order_of(name: str, X: object, axes: Axes) -> object:
    """An xarray array with its features lined up by their coordinates, as a frame's are by name."""
    for dim in axes.dims or () if is_labelled(X) else ():
        array = cast("DataArray", X)
        levels = [key for key, c in axes.coords.items() if c.is_level and c.dims == (dim,)]
        keys = [key for key in levels or [dim] if key in axes.coords and key in array.indexes]
        if len(keys) < max(len(levels), 1):
            continue
        pairs = [_comparable(axes.coords[key].values, array[key].values) for key in keys]
        if all(np.array_equal(*pair) for pair in pairs):
            continue
        wanted, found = (
            list(zip(*(p[side].tolist() for p in pairs), strict=True)) for side in (0, 1)
        )
        places = {point: at for at, point in enumerate(found)}
        if lacking := next((point for point in wanted if point not in places), None):
            where = ", ".join(f"{key}={value!r}" for key, value in zip(keys, lacking, strict=True))
            raise ValueError(f"{name} lacks {where}, which the fit used")
        X = array.isel({dim: [places[point] for point in wanted]})
    return X


def _comparable(
    wanted: NDArray[np.generic], found: NDArray[np.generic]
) -> tuple[NDArray[np.generic], NDArray[np.generic]]:
    if "U" in (wanted.dtype.kind, found.dtype.kind):  # a file holds any object as its text
        return wanted.astype(str), found.astype(str)
    if wanted.dtype.kind == found.dtype.kind:  # float32 beside float64, or another unit of time
        return wanted, found.astype(wanted.dtype)
    return wanted, found


def as_table(name: str, X: object, features: Features) -> tuple[object, Features, Axes]:
    """X with two dimensions, its features, and its other axes."""
    if hasattr(X, "columns") or hasattr(X, "tocsr"):
        raise TypeError(f"with features, {name} must be an array, not a {type(X).__name__}")
    if features.axes:
        X = in_order_of(name, X, features.axes)
    if isinstance(X, list | tuple) and len({np.shape(part) for part in X}) > 1:
        raise ValueError(f"with features, {name} must be one array; join its parts first")
    array = cast(NDArray[np.generic], X if hasattr(X, "ndim") else np.asanyarray(X))
    places = _places(name, array, features)
    others = [at for at in range(array.ndim) if at not in places]
    own, rows = Axes.of(array, places), Axes.of(array, others)
    if features.axes is None:
        which = tuple(at - array.ndim for at in places) if own.dims else features.which
        features = Features(tuple(map(operator.index, which)), own)  # type: ignore[arg-type]
    elif own.shape != features.axes.shape:
        raise ValueError(
            f"the features of {name} have shape {own.shape}, not {features.axes.shape} as before"
        )
    values = unlabelled(array).transpose(others + places)
    return values.reshape(math.prod(rows.shape), math.prod(own.shape)), features, rows


def by_row(name: str, values: object, rows: Axes | None) -> object:
    """What has a value for each row, such as weights, made flat. It may be one that broadcasts."""
    if rows is None or values is None:
        return values
    if is_labelled(values) and rows.dims:
        array = cast("DataArray", in_order_of(name, values, rows))
        if not set(array.dims) <= set(rows.dims):
            raise ValueError(
                f"{name} has the dimensions {array.dims}, but may have only {rows.dims}"
            )
        values = array.expand_dims([d for d in rows.dims if d not in array.dims]).transpose(
            *rows.dims
        )
    given, n = unlabelled(values), math.prod(rows.shape)
    if (shape := np.shape(given)) == (n,):
        return given
    pairs = zip(shape, rows.shape, strict=False)
    if len(shape) != len(rows.shape) or any(own not in (1, whole) for own, whole in pairs):
        raise ValueError(f"{name} must have shape {rows.shape}, one for each row, not {shape}")
    return np.reshape(given if shape == rows.shape else np.broadcast_to(given, rows.shape), (n,))
