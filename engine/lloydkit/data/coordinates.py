"""Between the user's rows and the points that a metric works on."""

from typing import Literal

import numpy as np

from ..aliases import Doubles, FloatType, Points, RowNumbers, Values
from ..contract.metric import Metric
from ..errors import PluginError
from .inputs import require_finite
from .shapes import for_functions, for_users


def check_domain(metric: Metric, name: str, rows: Doubles, first_row: int) -> None:
    for requirement, holds in metric.domain.items():
        if not np.all(valid := holds(for_functions(metric, rows))):
            row = first_row + np.argwhere(~np.atleast_1d(valid).astype(bool))[0, 0]
            raise ValueError(
                f"{name} row {row} is outside the domain of metric {metric.name!r}: "
                f"it must {requirement}"
            )


class Coordinates:
    """Rows enter through `embed`, and centres leave through `restore`. Kernels see only points.

    `example` is one row of the data, as a matrix; or one centre, which need not be in the metric's
    domain. `scaling` has each column's offset and unit. `order` lists the columns as the metric
    wants them.
    """

    width = 0  # the columns of a point, once they are known

    def __init__(
        self,
        metric: Metric,
        dtype: FloatType,
        example: Values,
        scaling: Doubles | None,
        order: RowNumbers | None,
        is_center: bool,
    ) -> None:
        self.metric, self.dtype, self.example = metric, dtype, example
        self.scaling, self.order = scaling, order
        self.n_columns: int = example.shape[1]  # of the user's rows
        self.changes_rows = scaling is not None or order is not None or metric.prepare is not None
        self.anchor = point = self.embed("X", example, is_center=is_center)
        self.width = point.shape[1]
        if metric.prepare and np.isfinite(point).all():
            same_width = metric.restore or self.width == self.n_columns
            if not same_width or abs(self.project(point) - point).max() > 1e-3 * abs(point).max():
                raise PluginError(f"metric {metric.name!r} needs a restore that undoes its prepare")

    def takes_as_is(self, rows: Values) -> bool:
        # It need not be aligned, and chunks that Dask has sent between workers are not.
        return rows.flags.c_contiguous and rows.dtype == self.dtype and not self.changes_rows

    def embed(
        self, name: str, given: Values, first_row: int = 0, *, is_center: bool = False
    ) -> Points:
        """Check rows against the metric's domain, and give them as contiguous points."""
        if given.dtype == self.dtype and not self.changes_rows and not self.metric.domain:
            return np.ascontiguousarray(given, self.dtype)
        with np.errstate(all="ignore"):  # overflow is reported later, with its size
            working = np.asarray(given, self.dtype, order="C")
            if not self.changes_rows and not self.metric.domain:
                return working
            require_finite(name, given, first_row)
            if self.scaling is None:
                rows = working.astype(np.float64)
            else:
                rows = working - self.scaling[0]
                rows /= self.scaling[1]
            if self.order is not None:
                rows = rows[:, self.order]
            if not is_center:
                check_domain(self.metric, name, rows, first_row)
            return self._mapped("prepare", rows).astype(self.dtype, order="C", copy=False)

    def _mapped(self, role: Literal["prepare", "restore"], rows: Doubles) -> Doubles:
        if (function := getattr(self.metric, role)) is None:
            return rows
        given = for_functions(self.metric, rows)
        result = np.asarray(function(given, **self.metric._keywords(role)), np.float64)
        if self.metric.shape:
            if result.shape != given.shape:
                raise PluginError(
                    f"{role} of metric {self.metric.name!r} must keep the rows' shape"
                )
            return result.reshape(rows.shape)
        width = self.width if role == "prepare" else self.n_columns
        if result.ndim != 2 or result.shape != (len(rows), width or result.shape[1] or -1):
            raise PluginError(
                f"{role} of metric {self.metric.name!r} made shape {rows.shape} {result.shape}"
            )
        return result

    def restore(self, points: Points) -> Points:
        """Points in the user's coordinates and units."""
        if not self.changes_rows:
            return points
        rows = self._mapped("restore", points.astype(np.float64))
        if self.order is not None:
            rows = rows[:, np.argsort(self.order)]
        if self.scaling is not None:
            rows = rows * self.scaling[1] + self.scaling[0]
        return rows.astype(self.dtype, order="C")

    def as_centers(self, points: Points) -> Points:
        """`restore`, and in the shape of the user's rows."""
        return for_users(self.metric, self.restore(points))

    def project(self, points: Points) -> Points:
        """What points become on a round trip through the user's coordinates; NaN if undefined."""
        with np.errstate(all="ignore"):
            rows = self._mapped("restore", points.astype(np.float64))
            return self._mapped("prepare", rows).astype(self.dtype, order="C")

    def leads_to(self, centers: Points, points: Points) -> bool:
        """Whether these centres, in the user's coordinates, are those points but for rounding."""
        found = self.embed("X", centers.reshape(len(centers), -1), is_center=True)
        expected = self.embed("X", self.restore(points), is_center=True)
        round_trip, noise = abs(expected - points).max(), 1e-3 * abs(points).max()
        return bool(
            abs(found - expected).max() <= 4 * round_trip + noise and round_trip <= 100 * noise
        )
