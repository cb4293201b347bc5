"""Between the user's rows and the points that a metric works on."""

from typing import Literal

import numpy as np

from ..aliases import Doubles, FloatType, Mask, Points, RowNumbers, Values
from ..contract.metric import Metric
from ..errors import PluginError, UnsupportedError
from .inputs import require_finite
from .layout import Layout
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

    If rows may have gaps, the example has NaN only in the columns that the fit never observed. All
    rows are taken to lack those. Centres have a placeholder there, which no cost ever reads.
    """

    width = 0  # the columns of a point, once they are known
    unobserved: Mask | None = None  # those columns, if there are any

    def __init__(
        self,
        metric: Metric,
        dtype: FloatType,
        example: Values,
        scaling: Doubles | None,
        order: RowNumbers | None,
        is_center: bool,
        layout: Layout,
        has_gaps: bool,
    ) -> None:
        self.metric, self.dtype, self.example = metric, dtype, example
        self.scaling, self.order, self.layout, self.has_gaps = scaling, order, layout, has_gaps
        self.n_columns: int = example.shape[1]  # of the user's rows
        self.changes_rows = scaling is not None or order is not None or metric.prepare is not None
        if has_gaps and np.isnan(example).any():
            self.unobserved = np.isnan(example[0])
        self.anchor = point = self.embed("X", example, is_center=is_center or has_gaps)
        self.width = point.shape[1]
        if has_gaps:
            self.anchor = point = np.where(
                np.isnan(point), np.nan_to_num(np.fmax.reduce(point[0])), point
            )
        if metric.prepare and np.isfinite(point).all() and not (has_gaps and metric.missing):
            same_width = metric.restore or self.width == self.n_columns
            if not same_width or abs(self.project(point) - point).max() > 1e-3 * abs(point).max():
                raise PluginError(f"metric {metric.name!r} needs a restore that undoes its prepare")

    def takes_as_is(self, rows: Values) -> bool:
        # It need not be aligned, and chunks that Dask has sent between workers are not.
        is_plain = rows.flags.c_contiguous and rows.dtype == self.dtype and not self.changes_rows
        return is_plain and self._lacks_unobserved(rows)

    def _lacks_unobserved(self, rows: Values) -> bool:
        if self.unobserved is None or not len(rows):
            return True
        return bool(np.isnan(np.fmax.reduce(rows)[self.unobserved]).all())

    def blanked(self, rows: Points, order: RowNumbers | None = None) -> Points:
        """With NaN in the unobserved columns. Points have theirs in the metric's `order`."""
        if self.unobserved is None:
            return rows
        return np.where(self.unobserved if order is None else self.unobserved[order], np.nan, rows)

    def with_placeholders(self, points: Points) -> Points:
        if self.unobserved is None:
            return points
        is_unobserved = self.unobserved if self.order is None else self.unobserved[self.order]
        return np.where(is_unobserved, self.anchor, points)

    def embed(
        self, name: str, given: Values, first_row: int = 0, *, is_center: bool = False
    ) -> Points:
        """Check rows against the metric's domain, and give them as contiguous points."""
        if given.dtype == self.dtype and not self.changes_rows and not self.metric.domain:
            return self.blanked(np.ascontiguousarray(given, self.dtype))
        with np.errstate(all="ignore"):  # overflow is reported later, with its size
            working = self.blanked(np.asarray(given, self.dtype, order="C"))
            if not self.changes_rows and not self.metric.domain:
                return working
            require_finite(name, given, first_row, has_gaps=self.has_gaps)
            rows = self._scaled(working)
            if not is_center:
                check_domain(self.metric, name, self._for_domain(rows), first_row)
            points = self.mapped("prepare", rows)
            if self.has_gaps and self.metric.prepare:
                self._require_gaps_kept(rows, points)
            return points.astype(self.dtype, order="C", copy=False)

    def embed_again(self, working: Points) -> Points:
        """`embed` with no checks, for rows of the working type that have passed them."""
        if not self.changes_rows:
            return self.blanked(working)
        with np.errstate(all="ignore"):
            points = self.mapped("prepare", self._scaled(self.blanked(working)))
            return points.astype(self.dtype, order="C", copy=False)

    def _scaled(self, working: Values) -> Doubles:
        if self.scaling is None:
            rows = working.astype(np.float64)
        else:
            rows = working - self.scaling[0]
            rows /= self.scaling[1]
        return rows if self.order is None else rows[:, self.order]

    def _for_domain(self, rows: Doubles) -> Doubles:
        """Unless the metric takes NaN, its tests see some value of the column in each gap."""
        if not self.has_gaps or self.metric.missing or not self.metric.domain:
            return rows
        example = self._scaled(self.example)
        example = np.where(np.isnan(example), np.nanmax(example), example)
        return np.where(np.isnan(rows), example, rows)

    def _require_gaps_kept(self, rows: Doubles, points: Doubles) -> None:
        is_kept = rows.shape == points.shape
        if is_kept and not self.metric.missing:
            is_kept = np.array_equal(np.isnan(rows), np.isnan(points))
        if not is_kept:
            raise UnsupportedError(
                f'missing="ignore" cannot take metric {self.metric.name!r}: its prepare mixes the '
                "columns, or gives NaN; drop or fill the rows that have gaps"
            )

    def mapped(self, role: Literal["prepare", "restore"], rows: Doubles) -> Doubles:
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
            return self.blanked(points)
        rows = self.mapped("restore", self.blanked(points, self.order).astype(np.float64))
        if self.order is not None:
            rows = rows[:, np.argsort(self.order)]
        if self.scaling is not None:
            rows = rows * self.scaling[1] + self.scaling[0]
        return rows.astype(self.dtype, order="C")

    def as_centers(self, points: Points) -> Points:
        """`restore`, and as the user's rows were: in their shape, and with their text."""
        return self.shown(self.restore(points))

    def shown(self, centers: Points) -> Points:
        if self.layout.features or self.layout.categories:
            return self.layout.shown(centers.view())
        return for_users(self.metric, centers)

    def project(self, points: Points) -> Points:
        """What points become on a round trip through the user's coordinates; NaN if undefined."""
        with np.errstate(all="ignore"):
            rows = self.mapped("restore", self.blanked(points, self.order).astype(np.float64))
            return self.with_placeholders(
                self.mapped("prepare", rows).astype(self.dtype, order="C")
            )

    def leads_to(self, centers: Points, points: Points) -> bool:
        """Whether these centres, in the user's coordinates, are those points but for rounding."""
        found, expected = (
            self.with_placeholders(self.embed("X", rows.reshape(len(rows), -1), is_center=True))
            for rows in (centers, self.restore(points))
        )
        points = self.with_placeholders(points)
        round_trip, noise = abs(expected - points).max(), 1e-3 * abs(points).max()
        return bool(
            abs(found - expected).max() <= 4 * round_trip + noise and round_trip <= 100 * noise
        )
