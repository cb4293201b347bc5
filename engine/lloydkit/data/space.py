"""A metric bound to data of one width and working type: its coordinates, loops and rounding."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.kernel import plain
from ..contract.metric import Metric
from ..errors import PluginError, PluginWarning, warn
from ..kernels import rowwise, tables
from ..kernels.arrays import Operands, Routines, Rows, tasks_for
from ..kernels.binding import CompileError, compile_finish
from ..kernels.measure import NegativeCostError, NotANumberError
from .inputs import FLOAT64, require_finite

_NO_PARAMS = np.empty((0, 0))


@functools.cache
def limits(dtype: np.dtype[Any]) -> tuple[float, float, float]:
    """The type's precision, and its smallest and largest normal numbers."""
    info = np.finfo(dtype)
    return float(info.eps), float(info.tiny), float(info.max)


class Space:
    """Rows enter through `embed`, and centres leave through `restore`. Kernels see only points.

    `example` is one row of the data, as a matrix. `scaling` has each column's offset and unit.
    """

    def __init__(
        self, metric: Metric, dtype: np.dtype[Any], example: NDArray[Any], scaling: Any = None
    ) -> None:
        self.metric, self.dtype, self.example, self.scaling = metric, dtype, example, scaling
        self.kernels, self._has_warned = plain(dtype), False
        self.changes_rows = scaling is not None or metric.prepare is not None
        self.anchor = self.embed("X", example)
        self.width: int = self.anchor.shape[1]
        self._check_plugin()
        self.compiled = metric.compile(dtype)
        # With a degree p, the cost is the sum of gains * abs(x - c) ** p, and cannot go wrong.
        self.gains, self.degree = self._homogeneous_form()
        self.growth = max(self.degree or metric.power, 1)  # costs grow as this power of the values
        room = limits(dtype)[2] / (8 * self.width * max(1.0, *self.gains))
        self.safe_magnitude = room ** (1 / self.growth) / 2
        by_column = self.width if metric.term else None
        values = list(metric.params.values())
        self.routines = Routines(
            self.compiled.tile,
            self.compiled.pairs,
            self._finish(dtype),
            rowwise.pack_params(values, by_column) if values else _NO_PARAMS,
            float(metric.power),
            0.0 if self.degree else 256 * limits(dtype)[0],
        )

    def __reduce__(self) -> Any:
        return Space, (self.metric, self.dtype, self.example, self.scaling)

    def operands(self, rows: Rows, centers: NDArray[Any]) -> Operands:
        return Operands(self.routines, rows, centers)

    def run(self, kernel: Any, *args: Any) -> Any:
        """Run a kernel that calls the metric."""
        try:
            return self.kernels[kernel](*args)
        except IndexError as error:
            problem = f"does not fit these rows of {self.width} columns"
            raise PluginError(f"metric {self.metric.name!r} {problem}: {error}") from None
        except (NotANumberError, NegativeCostError) as error:
            found = "NaN" if isinstance(error, NotANumberError) else "a negative value"
            message = f"metric {self.metric.name!r} returned {found}; a distance must be 0 or more"
            raise PluginError(message) from None

    def paired(self, points: NDArray[Any], centers: NDArray[Any]) -> NDArray[np.float64]:
        """The cost from each point to the centre in the same row."""
        costs, numbers = np.empty(len(points)), np.arange(len(points), dtype=np.int32)
        operands = self.operands(Rows(points), centers)
        self.run(tables.own_costs, tasks_for(len(points)), 1, operands, numbers, costs)
        return costs

    def between(
        self, points: NDArray[Any], centers: NDArray[Any], *, distances: bool = False
    ) -> Any:
        """Costs or distances, of shape (centres, points)."""
        out = np.empty((len(centers), len(points)), self.dtype)
        job = self.operands(Rows(points), centers), distances, out
        self.run(tables.by_center, tasks_for(len(points), tables.TABLE_BLOCK), 1, *job)
        return out

    def neighbours(self, centers: NDArray[Any]) -> NDArray[np.intp]:
        """For each of two or more centres, the nearest of the others."""
        nearest = []
        for start in range(0, len(centers), 256):
            costs = self.between(centers[start : start + 256], centers)
            np.minimum(costs, limits(self.dtype)[2], out=costs)
            costs[start:].flat[: costs.shape[1] ** 2 : costs.shape[1] + 1] = np.inf  # to itself
            nearest.append(costs.argmin(axis=0))
        return np.concatenate(nearest)

    def as_distances(self, costs: Any) -> Any:
        """From a float, or an array of float64."""
        distances = costs ** (1 / self.metric.power)
        if not self.metric.finish:
            return distances
        values = np.array(distances, ndmin=1)
        plain(FLOAT64)[tables.finish](self._finish_doubles, values)
        return values if np.ndim(costs) else values.item()

    def warn_once(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warn(message, PluginWarning)

    def takes_as_is(self, rows: NDArray[Any]) -> bool:
        # It need not be aligned, and chunks that Dask has sent between workers are not.
        return rows.flags.c_contiguous and rows.dtype == self.dtype and not self.changes_rows

    def embed(self, name: str, rows: Any, first_row: int = 0) -> NDArray[Any]:
        """Check rows against the metric's domain, and give them as contiguous points."""
        if rows.dtype != self.dtype or self.changes_rows or self.metric.domain:
            rows = self._converted(name, rows, first_row)
        return rows if rows.flags.c_contiguous else rows.copy()

    def _converted(self, name: str, given: Any, first_row: int) -> NDArray[Any]:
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
            self.check_domain(name, rows, first_row)
            return self._mapped("prepare", rows).astype(self.dtype, order="C", copy=False)

    def check_domain(self, name: str, rows: Any, first_row: int) -> None:
        for requirement, holds in self.metric.domain.items():
            if not np.all(valid := holds(rows)):
                row = first_row + np.argwhere(~np.atleast_1d(valid).astype(bool))[0, 0]
                raise ValueError(
                    f"{name} row {row} is outside the domain of metric {self.metric.name!r}: "
                    f"it must {requirement}"
                )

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
        if self.scaling is not None:
            rows = rows * self.scaling[1] + self.scaling[0]
        return rows.astype(self.dtype)

    def project(self, points: NDArray[Any]) -> NDArray[Any]:
        """What points become on a round trip through the user's coordinates; NaN if undefined."""
        with np.errstate(all="ignore"):
            rows = self._mapped("restore", points.astype(np.float64))
            return self._mapped("prepare", rows).astype(self.dtype, order="C")

    def _check_plugin(self) -> None:
        """Catch in Python what compiled code would not notice."""
        metric, point = self.metric, self.anchor
        for name, value in metric.params.items() if metric.term else ():
            if value.ndim and value.shape[-1] != self.width:
                raise ValueError(
                    f"parameter {name!r} of metric {metric.name!r} is for {value.shape[-1]} "
                    f"columns, but the data has {self.width}"
                )
        if metric.prepare and np.isfinite(point).all():
            same_width = metric.restore or self.width == self.example.shape[1]
            if not same_width or abs(self.project(point) - point).max() > 1e-3 * abs(point).max():
                raise PluginError(f"metric {metric.name!r} needs a restore that undoes its prepare")

    def _homogeneous_form(self) -> tuple[list[float], int | None]:
        if self.compiled.degree is None:
            return [1.0], None
        term = getattr(self.metric.term, "py_func", self.metric.function)
        if self.metric.params:
            with np.errstate(all="ignore"):
                columns = np.broadcast(1.0, 0.0, *self.metric.params.values())
                gains = [float(term(*values)) for values in columns]
        else:
            gains = [float(term(1.0, 0.0))]
        is_valid = all(0 <= gain < math.inf for gain in gains) and any(gains)
        return (gains, self.compiled.degree) if is_valid else ([1.0], None)

    @functools.cached_property
    def _finish_doubles(self) -> int:
        return self._finish(FLOAT64)

    def _finish(self, dtype: np.dtype[Any]) -> int:
        try:
            return compile_finish(self.metric.finish, dtype) if self.metric.finish else 0
        except CompileError as error:
            message = f"Numba cannot compile the finish of metric {self.metric.name!r}: {error}"
            raise PluginError(message) from None
