"""A metric bound to data of one width and working type: its compiled loops, and its rounding."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.kernel import plain
from ..compiler.threads import ALONE
from ..contract.metric import Metric
from ..errors import PluginError, PluginWarning, warn
from ..kernels import rowwise, tables
from ..kernels.arrays import Operands, Routines, Rows, tasks_for
from ..kernels.binding import CompileError, compile_finish
from ..kernels.measure import NegativeCostError, NotANumberError
from .coordinates import Coordinates
from .inputs import FLOAT64

_NO_PARAMS = np.empty((0, 0))


@functools.cache
def limits(dtype: np.dtype[Any]) -> tuple[float, float, float]:
    """The type's precision, and its smallest and largest normal numbers."""
    info = np.finfo(dtype)
    return float(info.eps), float(info.tiny), float(info.max)


class Space(Coordinates):
    def __init__(
        self, metric: Metric, dtype: np.dtype[Any], example: NDArray[Any], scaling: Any = None
    ) -> None:
        super().__init__(metric, dtype, example, scaling)
        self.kernels, self._has_warned = plain(dtype), False
        self._check_params()
        self.compiled = metric._compile(dtype)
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
        self.run(tables.own_costs, tasks_for(len(points)), ALONE, operands, numbers, costs)
        return costs

    def between(
        self, points: NDArray[Any], centers: NDArray[Any], *, distances: bool = False
    ) -> Any:
        """Costs or distances, of shape (centres, points)."""
        out = np.empty((len(centers), len(points)), self.dtype)
        job = self.operands(Rows(points), centers), distances, out
        self.run(tables.by_center, tasks_for(len(points), tables.TABLE_BLOCK), ALONE, *job)
        return out

    def neighbours(self, centers: NDArray[Any]) -> NDArray[np.intp]:
        """For each of two or more centres, the nearest of the others."""
        nearest = []
        for start in range(0, len(centers), 256):
            costs = self.between(centers[start : start + 256], centers)
            np.minimum(costs, limits(self.dtype)[2], out=costs)
            np.fill_diagonal(costs[start:], np.inf)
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

    def _check_params(self) -> None:
        """Catch in Python what compiled code would not notice."""
        metric = self.metric
        for name, value in metric.params.items() if metric.term else ():
            if value.ndim and value.shape[-1] != self.width:
                raise ValueError(
                    f"parameter {name!r} of metric {metric.name!r} is for {value.shape[-1]} "
                    f"columns, but the data has {self.width}"
                )

    def _homogeneous_form(self) -> tuple[list[float], int | None]:
        if self.compiled.degree is None:
            return [1.0], None
        term = getattr(self.metric.term, "py_func", self.metric._function)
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
