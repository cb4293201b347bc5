"""How a user holds the rows, so that new ones are read, and centres shown, in the same way."""

import numbers
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ..aliases import Columns, Mask, Points
from ..contract.metric import Metric
from .features import Axes, Coordinate, Features, FeaturesLike

Missing = Literal["error", "ignore"]
Category = str | bool | int | float
# For each column of categories, by its place: those that 0, 1, ... stand for; or None where the
# categories are numbers, which stand for themselves.
Categories = Mapping[int, tuple[Category, ...] | None]
UNSEEN = -1  # stands for any category that the fit did not have


class Layout(NamedTuple):
    """Before a fit's own data has been read, only the user's arguments are in it."""

    ignores_missing: bool = False
    features: Features | None = None
    categories: Categories | None = None
    columns: Columns | None = None  # to pick by name

    @classmethod
    def of(cls, metric: Metric, missing: Missing | None, features: FeaturesLike | None) -> "Layout":
        if missing is not None and (
            not isinstance(missing, str) or missing not in get_args(Missing)
        ):
            raise ValueError(f"missing must be one of {get_args(Missing)}, not {missing!r}")
        ignores = bool(metric.categorical) if missing is None else missing == "ignore"
        return cls(ignores, Features.of(features)) if ignores or features is not None else PLAIN

    @property
    def has_text(self) -> bool:
        listed = (names or () for names in (self.categories or {}).values())
        return any(not isinstance(name, numbers.Real) for names in listed for name in names)

    def name_of(self, column: int, value: float) -> Category | None:
        """What a number in this column stands for."""
        if (names := (self.categories or {}).get(column)) is None or value != value:
            return value
        return names[int(value)] if value in range(len(names)) else None

    def has_unseen(self, rows: Points) -> Mask:
        named = [at for at, names in (self.categories or {}).items() if names]
        return np.any(rows[:, named] == UNSEEN, axis=1)

    def shown(self, centers: Points) -> Points:
        """With any text in place of the numbers that stand for it, and in the features' shape."""
        if self.has_text:
            codes, centers = centers, centers.astype(object)
            for column in self.categories or ():
                centers[:, column] = [
                    self.name_of(column, code) for code in codes[:, column].tolist()
                ]
        centers.setflags(write=False)
        return (
            self.features.axes.by_cluster(centers)
            if self.features and self.features.axes
            else centers
        )

    def description(self) -> dict[str, object]:
        """In plain types, for files and pickles."""
        features = self.features and dict(
            which=self.features.which, axes=describe(self.features.axes)
        )
        categories = None if self.categories is None else list(self.categories.items())
        return dict(ignores_missing=self.ignores_missing, features=features, categories=categories)

    @classmethod
    def described(cls, plain: Mapping[str, Any] | None) -> "Layout":
        if plain is None:
            return PLAIN
        features, listed = plain["features"], plain["categories"]
        return cls(
            plain["ignores_missing"],
            features and Features(tuple(features["which"]), described_axes(features["axes"])),
            None if listed is None else {at: names and tuple(names) for at, names in listed},
        )


PLAIN = Layout()


def describe(axes: Axes | None) -> dict[str, object] | None:
    if axes is None:
        return None
    coords = [dict(name=name, **coordinate._asdict()) for name, coordinate in axes.coords.items()]
    return dict(shape=axes.shape, dims=axes.dims, coords=coords)


def described_axes(plain: Mapping[str, Any] | None) -> Axes | None:
    if plain is None:
        return None
    coords = {
        c["name"]: Coordinate(tuple(c["dims"]), np.asarray(c["values"]), c["attrs"], c["is_level"])
        for c in plain["coords"]
    }
    return Axes(
        tuple(plain["shape"]), None if plain["dims"] is None else tuple(plain["dims"]), coords
    )
