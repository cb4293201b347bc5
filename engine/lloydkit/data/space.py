"""A metric bound to data of one width and working type: its compiled loops, and what is known."""

import functools
import math
from typing import Any, Self

import numpy as np

from ..aliases import Doubles, FloatType, Gaps, Labels, Mask, Points, RowNumbers, Values
from ..compiler.kernel import Kernel, plain
from ..compiler.planning import Form
from ..compiler.threads import ALONE, Threads
from ..contract.metric import Metric
from ..errors import PluginError, PluginWarning, UnsupportedError, warn
from ..kernels import assign, fallback, rowwise, tables
from ..kernels.arrays import BATCH, Operands, Routines, Rows, block_for, tasks_for
from ..kernels.binding import Compiled, CompileError, Tier, compile_finish, compile_metric
from ..kernels.measure import NegativeCostError, NotANumberError
from .coordinates import Coordinates
from .floats import float_range
from .inputs import FLOAT64
from .interpreted import Callback
from .layout import PLAIN, Layout
from .shapes import as_matrix_shape

_NO_PARAMS = np.empty((0, 0))
_DISTANCE_HINT = " For a function of two numbers, use Metric(term=...)."
PYTHON_HINT = " To run it as plain Python, far more slowly, pass Metric(..., compile=False)."


def compiled_for(
    metric: Metric, dtype: FloatType, tier: Tier = "simd", gaps: Gaps = "none"
) -> Compiled:
    try:
        tier = tier if metric.compile else "python"
        form = Form(*metric._form, gaps if metric.term else "none")
        return compile_metric(metric._function, form, dtype, tier)
    except CompileError as error:
        hints = PYTHON_HINT + ("" if metric.term else _DISTANCE_HINT)
        raise PluginError(f"Numba cannot compile metric {metric.name!r}: {error}.{hints}") from None


def _for_gaps(metric: Metric) -> Metric:
    if metric.distance and not metric.missing:
        raise UnsupportedError(
            f'missing="ignore" cannot take metric {metric.name!r}: it is a function of whole rows; '
            "drop or fill the rows that have gaps, or let it take NaN and declare missing=True"
        )
    return metric._for_gaps


class Space(Coordinates):
    """Pickles of format version 1 call this class by its path, with its first four arguments."""

    def __init__(
        self,
        metric: Metric,
        dtype: FloatType,
        example: Values,
        scaling: Doubles | None = None,
        order: RowNumbers | None = None,
        tier: Tier = "simd",
        is_center: bool = False,
        layout: Layout = PLAIN,
        gaps: Gaps = "none",
    ) -> None:
        self.declared, self.gaps, has_gaps = metric, gaps, gaps != "none"
        if has_gaps:  # `metric` is the one at work, and `declared` the one that the user gave
            metric = _for_gaps(metric)
        super().__init__(metric, dtype, example, scaling, order, is_center, layout, has_gaps)
        self._twins: dict[Gaps, Space] = {}
        self.kernels, self.floats = plain(dtype), float_range(dtype)
        self._has_warned = False
        self.pull_loop: int | None = None  # its address once it has been chosen; 0 for Python
        if metric.params:
            self._check_params()
        self.compiled = compiled_for(metric, dtype, tier, gaps)
        # With a degree p, the cost is the sum of gains * abs(x - c) ** p, and cannot go wrong.
        self.gains, self.degree = self._homogeneous_form()
        self.is_quadratic = self.degree == 2
        # A centre's whole shift bounds its shift in some of the columns, unless they are averaged.
        self.averages_gaps = has_gaps and metric.term is not None and metric.fold == "mean"
        self.can_prune = (
            bool(metric.triangle) and not self.averages_gaps and not (has_gaps and metric.distance)
        )
        self.growth = max(self.degree or metric.power, 1)  # costs grow as this power of the values
        room = self.floats.largest / (8 * self.width * max(1.0, *self.gains))
        self.safe_magnitude = room ** (1 / self.growth) / 2
        self._callback = Callback(metric, dtype, self.width) if self.compiled.asks_python else None
        self.routines = self._routines(metric._values, self.width)

    @property
    def is_euclidean(self) -> bool:
        """Whether the reported distance is the root of a sum of squares."""
        return self.is_quadratic and self.metric.power == 2 and not self.metric.finish

    @property
    def categorical(self) -> Mask:
        """Which columns of a point hold categories."""
        mask = np.zeros(self.n_columns, bool)
        mask[list(self.layout.categories or ())] = True
        return mask if self.order is None else mask[self.order]

    @property
    def is_traced(self) -> bool:
        """Whether it is a term that runs as SIMD, and not a function of two rows."""
        return self.compiled.tier == "simd" and self.metric.term is not None

    @property
    def quick_pairs(self) -> int:
        """The address of `pairs` in the working type, which only assignment by groups needs."""
        return self.kernels[fallback.quick_pairs] if self._callback else self.compiled.quick_pairs

    def case_of(self, loop: int) -> tuple[int, int, bytes]:
        """What a function in lanes is checked for. Unlike a trace, it has all of its branches."""
        return loop, self.width, self.routines.params.tobytes()

    def _arguments(self) -> dict[str, Any]:
        return dict(
            metric=self.declared,
            dtype=self.dtype,
            example=self.example,
            scaling=self.scaling,
            order=self.order,
            tier=self.compiled.tier,
            is_center=True,
            layout=self.layout,
            gaps=self.gaps,
        )

    def description(self) -> dict[str, object]:
        """What makes it again. None of that is of a class that users do not know."""
        return self._arguments() | dict(layout=self.layout.description())

    @classmethod
    def described(cls, plain: dict[str, Any]) -> "Space":
        arguments: dict[str, Any] = {**plain, "layout": Layout.described(plain.get("layout"))}
        return cls(**arguments)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """For Dask's workers."""
        return type(self), tuple(self._arguments().values())

    def but(self, **changes: Any) -> "Space":
        return Space(**self._arguments() | changes)

    def with_gaps(self, gaps: Gaps) -> "Space":
        if gaps != self.gaps and gaps not in self._twins:
            self._twins[gaps] = self.but(gaps=gaps)
        return self._twins.get(gaps, self)

    def around(self, center: Points) -> Self:
        """The same space with a centre for its example, so that it holds no row of the data."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), example=self.restore(center), anchor=center, _twins={})
        return twin

    def slower(self) -> "Space":
        """The same space on the next tier, for a metric whose Python this tier does not match."""
        space = self.but(tier="scalar" if self.compiled.tier == "simd" else "python")
        if space.compiled.tier == "python":
            warn(
                f"compiled, metric {self.metric.name!r} gives other results than in Python, so it "
                "runs in Python, far more slowly; look for whole numbers beyond 64 bits, negative "
                "powers of them, and tests of types",
                PluginWarning,
            )
        return space

    def run(self, kernel: Kernel, *args: object) -> int:
        """Run a kernel that calls the metric."""
        try:
            return self.kernels[kernel](*args)
        except IndexError as error:
            problem = f"does not fit these rows of {self.width} columns"
            raise PluginError(f"metric {self.metric.name!r} {problem}: {error}") from None
        except (NotANumberError, NegativeCostError) as error:
            if self._callback and (cause := self._callback.take_error()):
                raise cause from None
            found = "NaN" if isinstance(error, NotANumberError) else "a negative value"
            message = f"metric {self.metric.name!r} returned {found}; a distance must be 0 or more"
            raise PluginError(message) from None

    def paired(self, points: Points, centers: Points, routines: Routines | None = None) -> Doubles:
        """The cost from each point to the centre in the same row."""
        costs, numbers = np.empty(len(points)), np.arange(len(points), dtype=np.int32)
        operands = Operands(routines or self.routines, Rows(points), centers)
        tasks = tasks_for(len(points), block_for(points.shape[1]))
        self.run(tables.own_costs, tasks, ALONE, operands, numbers, costs)
        return costs

    def paired_in(self, columns: RowNumbers, points: Points, centers: Points) -> Doubles:
        """`paired`, for points that have only these columns."""
        if len(columns) == self.width:
            return self.paired(points, centers)
        return self.paired(points, centers, self._routines(self.params_in(columns), len(columns)))

    def params_in(self, columns: RowNumbers) -> list[Doubles]:
        """The parameters for only these columns, of which a distance must have all."""
        values = self.metric._values
        return [p[..., columns] if p.ndim and self.metric.term else p for p in values]

    def between(self, points: Points, centers: Points, *, as_distances: bool = False) -> Points:
        """Costs or distances, of shape (centres, points)."""
        out = np.empty((len(centers), len(points)), self.dtype)
        tasks = tasks_for(len(points), tables.TABLE_BLOCK)
        operands = Operands(self.routines, Rows(points), centers)
        self.run(tables.by_center, tasks, ALONE, operands, as_distances, out)
        return out

    def neighbours(self, centers: Points, threads: Threads) -> Labels:
        """For each of two or more centres, the nearest of the others."""
        nearest = np.empty(len(centers), np.int32)
        team = threads.for_work(centers.size * len(centers))
        operands = Operands(self.routines, Rows(centers), centers)
        self.run(assign.nearest_other, tasks_for(len(centers), BATCH), team, operands, nearest)
        return nearest

    def as_distances(self, costs: Doubles) -> Doubles:
        return self._finished(costs ** (1 / self.metric.power))

    def as_distance(self, cost: float) -> float:
        root = cost ** (1 / self.metric.power)
        return self._finished(np.array([root])).item() if self.metric.finish else root

    def _finished(self, roots: Doubles) -> Doubles:
        if self.metric.finish:
            plain(FLOAT64)[tables.finish](self._finish_doubles, roots)
        return roots

    def warn_once(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warn(message, PluginWarning)

    def _check_params(self) -> None:
        """Catch in Python what compiled code would not notice."""
        metric = self.metric
        for name, value in zip(metric._passed, metric._values, strict=True) if metric.term else ():
            if value.ndim and value.shape[-1] != self.width:
                raise ValueError(
                    f"parameter {name!r} of metric {metric.name!r} is for {value.shape[-1]} "
                    f"columns, but the data has {self.width}"
                )

    def _homogeneous_form(self) -> tuple[list[float], int | None]:
        if self.compiled.degree is None:
            return [1.0], None
        term = self.compiled.in_python
        if self.metric._values:
            with np.errstate(all="ignore"):
                columns = np.broadcast(1.0, 0.0, *self.metric._values)
                gains = [float(term(*values)) for values in columns]
        else:
            gains = [float(term(1.0, 0.0))]
        is_valid = min(gains) >= 0 and 0 < sum(gains) < math.inf
        return (gains, self.compiled.degree) if is_valid else ([1.0], None)

    def _routines(self, values: list[Doubles], width: int) -> Routines:
        tile, pairs, params = self.compiled.tile, self.compiled.pairs, _NO_PARAMS
        if self.metric._row_shape and self.metric.distance:
            values = [np.array(float(as_matrix_shape(self.metric._row_shape)[-1])), *values]
        if values:
            params = rowwise.pack_params(values, width if self.metric.term else None)
        if self._callback and width == self.width:
            params = fallback.with_addresses(params, tile, pairs, self._callback.address)
            tile, pairs = self.kernels[fallback.tile], self.kernels[fallback.pairs]
        tolerance = 0.0 if self.degree else 256 * self.floats.epsilon
        finish = self._finish(self.dtype) if self.metric.finish else 0
        return Routines(tile, pairs, finish, params, float(self.metric.power), tolerance)

    @functools.cached_property
    def _finish_doubles(self) -> int:
        return self._finish(FLOAT64)

    def _finish(self, dtype: FloatType) -> int:
        try:
            assert self.metric.finish
            return compile_finish(self.metric.finish, dtype)
        except CompileError as error:
            message = f"Numba cannot compile the finish of metric {self.metric.name!r}: {error}"
            raise PluginError(message) from None
