"""A metric bound to data of one width and working type: its compiled loops, and its rounding."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.kernel import plain
from ..compiler.threads import ALONE
from ..contract.metric import Metric
from ..contract.signatures import asks_for
from ..errors import PluginError, PluginWarning, warn
from ..kernels import fallback, rowwise, tables
from ..kernels.arrays import Operands, Routines, Rows, tasks_for
from ..kernels.binding import CompileError, Tier, compile_finish
from ..kernels.measure import NegativeCostError, NotANumberError
from .coordinates import Coordinates
from .inputs import FLOAT64
from .interpreted import Callback

_NO_PARAMS = np.empty((0, 0))


@functools.cache
def limits(dtype: np.dtype[Any]) -> tuple[float, float, float]:
    """The type's precision, and its smallest and largest normal numbers."""
    info = np.finfo(dtype)
    return float(info.eps), float(info.tiny), float(info.max)


class Space(Coordinates):
    def __init__(
        self,
        metric: Metric,
        dtype: np.dtype[Any],
        example: NDArray[Any],
        scaling: Any = None,
        order: Any = None,
        tier: Tier = "simd",
        is_center: bool = False,
    ) -> None:
        super().__init__(metric, dtype, example, scaling, order, is_center)
        self.kernels, self._has_warned = plain(dtype), False
        self._check_params()
        self.compiled = metric._compile(dtype, tier)
        # With a degree p, the cost is the sum of gains * abs(x - c) ** p, and cannot go wrong.
        self.gains, self.degree = self._homogeneous_form()
        self.growth = max(self.degree or metric.power, 1)  # costs grow as this power of the values
        room = limits(dtype)[2] / (8 * self.width * max(1.0, *self.gains))
        self.safe_magnitude = room ** (1 / self.growth) / 2
        self._callback = Callback(metric, dtype, self.width) if self.compiled.asks_python else None
        self.routines = self._routines(list(metric.params.values()), self.width)

    def __reduce__(self) -> Any:
        tier = self.compiled.tier
        return Space, (self.metric, self.dtype, self.example, self.scaling, self.order, tier, True)

    def around(self, center: NDArray[Any]) -> "Space":
        """The same space with a centre for its example, so that it holds no row of the data."""
        twin = object.__new__(Space)
        vars(twin).update(vars(self), example=self.restore(center), anchor=center)
        return twin

    def slower(self) -> "Space":
        """The same space on the next tier, for a metric whose Python this tier does not match."""
        tier: Tier = "scalar" if self.compiled.tier == "simd" else "python"
        space = Space(self.metric, self.dtype, self.example, self.scaling, self.order, tier)
        if space.compiled.tier == "python":
            warn(
                f"compiled, metric {self.metric.name!r} gives other results than in Python, so it "
                "runs in Python, far more slowly; look for whole numbers beyond 64 bits, negative "
                "powers of them, and tests of types",
                PluginWarning,
            )
        return space

    def _routines(self, values: list[Any], width: int) -> Routines:
        tile, pairs, params = self.compiled.tile, self.compiled.pairs, _NO_PARAMS
        if values:
            params = rowwise.pack_params(values, width if self.metric.term else None)
        if self._callback and width == self.width:
            params = fallback.with_addresses(params, tile, pairs, self._callback.address)
            tile, pairs = self.kernels[fallback.tile], self.kernels[fallback.pairs]
        tolerance = 0.0 if self.degree else 256 * limits(self.dtype)[0]
        finish, power = self._finish(self.dtype), float(self.metric.power)
        return Routines(tile, pairs, finish, params, power, tolerance)

    @property
    def quick_pairs(self) -> int:
        """`pairs` in the working type, which only assignment by groups needs."""
        return self.kernels[fallback.quick_pairs] if self._callback else self.compiled.quick_pairs

    def params_in(self, columns: NDArray[np.intp]) -> list[NDArray[np.float64]]:
        """The parameters for only these columns, of which a distance must have all."""
        values = self.metric.params.values()
        return [p[..., columns] if p.ndim and self.metric.term else p for p in values]

    def paired_in(self, columns: NDArray[np.intp], points: Any, centers: Any) -> NDArray[Any]:
        """`paired`, for points that have only these columns."""
        if len(columns) == self.width:
            return self.paired(points, centers)
        return self.paired(points, centers, self._routines(self.params_in(columns), len(columns)))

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
            if self._callback and self._callback.errors:
                cause = self._callback.errors[0]
                self._callback.errors.clear()
                raise cause from None
            found = "NaN" if isinstance(error, NotANumberError) else "a negative value"
            message = f"metric {self.metric.name!r} returned {found}; a distance must be 0 or more"
            raise PluginError(message) from None

    def paired(
        self, points: NDArray[Any], centers: NDArray[Any], routines: Routines | None = None
    ) -> NDArray[np.float64]:
        """The cost from each point to the centre in the same row."""
        costs, numbers = np.empty(len(points)), np.arange(len(points), dtype=np.int32)
        operands = Operands(routines or self.routines, Rows(points), centers)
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
        term = self.compiled.in_python
        if self.metric.params:
            with np.errstate(all="ignore"):
                columns = np.broadcast(1.0, 0.0, *self.metric.params.values())
                gains = [float(term(*values)) for values in columns]
        else:
            gains = [float(term(1.0, 0.0))]
        is_valid = all(0 <= gain < math.inf for gain in gains) and any(gains)
        return (gains, self.compiled.degree) if is_valid else ([1.0], None)

    @functools.cached_property
    def center_takes_columns(self) -> bool:
        return callable(self.metric.center) and asks_for(self.metric.center, "columns")

    @functools.cached_property
    def _finish_doubles(self) -> int:
        return self._finish(FLOAT64)

    def _finish(self, dtype: np.dtype[Any]) -> int:
        try:
            return compile_finish(self.metric.finish, dtype) if self.metric.finish else 0
        except CompileError as error:
            message = f"Numba cannot compile the finish of metric {self.metric.name!r}: {error}"
            raise PluginError(message) from None
