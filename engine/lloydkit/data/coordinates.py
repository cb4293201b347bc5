"""Between the user's rows and the points that a metric works on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract.metric import Metric
from ..errors import PluginError
from .inputs import require_finite


def check_domain(metric: Metric, name: str, rows: Any, first_row: int) -> None:
    for requirement, holds in metric.domain.items():
        if not np.all(valid := holds(rows)):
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

    def __init__(
        self,
        metric: Metric,
        dtype: np.dtype[Any],
        example: NDArray[Any],
        scaling: Any,
        order: Any,
        is_center: bool,
    ) -> None:
        self.metric, self.dtype, self.example = metric, dtype, example
        self.scaling, self.order = scaling, order
        self.changes_rows = scaling is not None or order is not None or metric.prepare is not None
        self.anchor = point = self.embed("X", example, is_center=is_center)
        self.width: int = point.shape[1]
        if metric.prepare and np.isfinite(point).all():
            same_width = metric.restore or self.width == self.example.shape[1]
            if not same_width or abs(self.project(point) - point).max() > 1e-3 * abs(point).max():
                raise PluginError(f"metric {metric.name!r} needs a restore that undoes its prepare")

    def takes_as_is(self, rows: NDArray[Any]) -> bool:
        # It need not be aligned, and chunks that Dask has sent between workers are not.
        return rows.flags.c_contiguous and rows.dtype == self.dtype and not self.changes_rows

    def embed(
        self, name: str, rows: Any, first_row: int = 0, *, is_center: bool = False
    ) -> NDArray[Any]:
        """Check rows against the metric's domain, and give them as contiguous points."""
        if rows.dtype != self.dtype or self.changes_rows or self.metric.domain:
            rows = self._converted(name, rows, first_row, is_center)
        return rows if rows.flags.c_contiguous else rows.copy()

    def _converted(self, name: str, given: Any, first_row: int, is_center: bool) -> NDArray[Any]:
        with np.errstate(all="ignore"):  # overflow is reported later, with its size
            rows = np.asarray(given, self.dtype, order="C")
            if not self.changes_rows and not self.metric.domain:
                return rows
            require_finite(name, given, first_row)
            if self.scaling is None:
                rows = rows.astype(np.float64)
            else:
                rows = rows - self.scaling[0]
                rows /= self.scaling[1]
            if self.order is not None:
                rows = rows[:, self.order]
            if not is_center:
                check_domain(self.metric, name, rows, first_row)
            return self._mapped("prepare", rows).astype(self.dtype, order="C", copy=False)

    def _mapped(self, role: str, rows: NDArray[Any]) -> NDArray[Any]:
        if (function := getattr(self.metric, role)) is None:
            return rows
        result = np.asarray(function(rows), np.float64)
        width = getattr(self, "width", None) if role == "prepare" else self.example.shape[1]
        if result.ndim != 2 or result.shape != (len(rows), width or result.shape[1] or -1):
            raise PluginError(
                f"{role} of metric {self.metric.name!r} made shape {rows.shape} {result.shape}"
            )
        return result

    def restore(self, points: NDArray[Any]) -> NDArray[Any]:
        """Points in the user's coordinates and units."""
        if not self.changes_rows:
            return points
        rows = self._mapped("restore", points.astype(np.float64))
        if self.order is not None:
            rows = rows[:, np.argsort(self.order)]
        if self.scaling is not None:
            rows = rows * self.scaling[1] + self.scaling[0]
        return rows.astype(self.dtype, order="C")

    def project(self, points: NDArray[Any]) -> NDArray[Any]:
        """What points become on a round trip through the user's coordinates; NaN if undefined."""
        with np.errstate(all="ignore"):
            rows = self._mapped("restore", points.astype(np.float64))
            return self._mapped("prepare", rows).astype(self.dtype, order="C")

    def leads_to(self, centers: NDArray[Any], points: NDArray[Any]) -> bool:
        """Whether these centres, in the user's coordinates, are those points but for rounding."""
        here, there = (
            self.embed("X", centers, is_center=True),
            self.embed("X", self.restore(points), is_center=True),
        )
        blur = abs(there - points).max()  # what a round trip costs under this metric
        noise = 1e-3 * abs(points).max()
        return bool(abs(here - there).max() <= 4 * blur + noise and blur <= 100 * noise)
