"""The declaration of a metric."""

import dataclasses
import functools
import inspect
import math
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Columns, Doubles
from ..errors import PluginError
from ..public import public
from .labels import aligned
from .signatures import asks_for, require_arguments

CenterName = Literal["mean", "median", "medoid"]
Fold = Literal["sum", "mean", "max"]
_CENTERS = get_args(CenterName)


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Metric:
    """A distance, with the centre rule that minimises it.

    Give either `term` or `distance`. A row's cost is its distance to the power `power`.

    Parameters
    ----------
    term : callable ``(x, c, *params) -> float``
        One column's share of the cost, written for scalars. It is compiled to SIMD.
    distance : callable ``(x, c, *params) -> float``
        The distance from a row to a centre, both of shape (d,). Numba compiles it.
    center : "mean", "median", "medoid" or callable ``(points, weights) -> centre``
        A function gets one cluster as float64 arrays of shapes (m, d) and (m,), and may be plain
        NumPy. One that takes the keyword `columns`, a slice, is given those few columns at a time,
        which saves memory. The default, the medoid, is valid under every distance.
    power : float
        The cost is ``distance ** power``. With `term`, the terms add up to the cost.
    triangle : bool or "sqrt"
        Declares that the distance, or its square root, is symmetric and obeys the triangle
        inequality. It turns pruning on, and a claim that the data refutes is an error.
    params : mapping of str to float or array
        Passed after the two points as float64: by name if the names are the function's own, or else
        in order. A term sees an array one column at a time. New values do not recompile.
    fold : "sum", "mean" or "max"
        How the terms combine.
    prepare : callable ``(rows) -> rows``
        Maps float64 rows, each on its own, to the coordinates that the other functions work in.
    restore : callable ``(rows) -> rows``
        Maps centres back. It is not needed if `prepare` leaves prepared rows as they are.
    finish : callable ``(distance) -> float``
        An increasing function that gives the distance to report. It does not affect the cost.
    domain : mapping of str to callable ``(rows) -> bool array``
        Requirements on each row, keyed by words that complete "the row must ...".
    scalable : bool
        Whether `scale=` may rescale the columns first. By default it may, unless the metric has
        `prepare` or `domain`.
    name : str
        For messages. A registered metric gets the name that it is registered under.
    columns : sequence of names, or callable ``(names) -> names``
        The order in which the functions and `params` want a data frame's columns. By default, that
        of the labels of any parameter that is a pandas Series or frame. Centres keep the frame's.
    axes : mapping of str to int
        For plots: the horizontal axis's name and the number of its column, then the vertical's.

    Examples
    --------
    >>> import lloydkit as lk
    >>> taxi = lk.Metric(term=lambda x, c: abs(x - c), center="median", triangle=True)
    >>> lk.kmeans([[0, 9], [1, 0], [2, 5]], 1, metric=taxi).centers
    array([[1., 5.]])
    """

    term: Callable[..., float] | None = None
    distance: Callable[..., float] | None = None
    center: CenterName | Callable[..., ArrayLike] = "medoid"
    power: float = 1.0
    triangle: bool | Literal["sqrt"] = False
    params: Mapping[str, ArrayLike] = dataclasses.field(default_factory=dict)
    fold: Fold = "sum"
    prepare: Callable[..., ArrayLike] | None = None
    restore: Callable[..., ArrayLike] | None = None
    finish: Callable[[float], float] | None = None
    domain: Mapping[str, Callable[[Doubles], ArrayLike]] = dataclasses.field(default_factory=dict)
    scalable: bool | None = None
    name: str = ""
    columns: Sequence[Hashable] | Callable[[Columns], Sequence[Hashable]] | None = None
    axes: Mapping[str, int] | None = None
    # What `get_metric` knows of a metric that it made; `dataclasses.replace` drops these.
    _arguments: Mapping[str, object] | None = dataclasses.field(default=None, init=False)
    _is_installed: bool = dataclasses.field(default=False, init=False)  # so any process has it

    def __post_init__(self) -> None:
        if (self.term is None) == (self.distance is None) or not callable(self._function):
            raise PluginError("a Metric needs a function as either term or distance, and not both")
        center = "medoid" if self.center is None else self.center
        if not callable(center) and center not in _CENTERS:
            raise PluginError(f"center must be one of {_CENTERS} or a function, not {center!r}")
        if not isinstance(self.power, numbers.Real) or not 0 < self.power < math.inf:
            raise PluginError(f"power must be a positive number, not {self.power!r}")
        if self.triangle not in (True, False, "sqrt"):
            raise PluginError(f'triangle must be True, False or "sqrt", not {self.triangle!r}')
        if self.fold not in get_args(Fold):
            raise PluginError(f'fold must be "sum", "mean" or "max", not {self.fold!r}')
        self._check_functions()
        params, labels = aligned(self.params)
        vars(self).update(
            center=center,
            columns=labels if self.columns is None else self.columns,
            params={name: _parameter(name, params[name]) for name in self._param_order()},
            name=self.name or getattr(self._function, "__name__", "custom"),
        )

    def _check_functions(self) -> None:
        for name in "params", "domain":
            if not isinstance(value := getattr(self, name), Mapping):
                raise PluginError(f"{name} must be a dict with text as keys, not {value!r:.60}")
        require_arguments(
            "term" if self.term else "distance", self._function, ["x", "c", *self.params]
        )
        if callable(self.center):
            keywords = ["columns"] if self._center_takes_columns else []
            require_arguments("center", self.center, ["points", "weights"], keywords)
        for name, argument in ("prepare", "rows"), ("restore", "rows"), ("finish", "distance"):
            if (function := getattr(self, name)) is not None:
                require_arguments(name, function, [argument])

    def _param_order(self) -> list[str]:
        """By name if the names are the function's own, or else as they were given."""
        code = getattr(inspect.unwrap(self._function), "__code__", None)
        own = code.co_varnames[2 : 2 + len(self.params)] if code else ()
        return list(own if set(own) == set(self.params) else self.params)

    @property
    def _function(self) -> Callable[..., float]:
        return self.term or self.distance  # type: ignore[return-value]  # one of them is given

    @property
    def _fold(self) -> Fold | None:
        return self.fold if self.term else None

    @property
    def _values(self) -> list[Doubles]:
        """The parameters, in the function's order."""
        return list(self.params.values())  # type: ignore[arg-type]  # made arrays above

    @property
    def _param_ndims(self) -> tuple[int, ...]:
        return tuple(value.ndim for value in self._values) if self.params else ()

    @functools.cached_property
    def _center_takes_columns(self) -> bool:
        return callable(self.center) and asks_for(self.center, "columns")

    def explain(self) -> str:
        """Say which compiled path the metric takes, and why.

        Examples
        --------
        >>> import lloydkit as lk
        >>> print(lk.get_metric("manhattan").explain())
        SIMD: every operation in the term has a vector form. Pruning is on.
        """
        from ..compiler.planning import plan  # it only traces, but needs Numba's slow import

        obstacle = plan(self._function, self._fold, self._param_ndims).obstacle
        path = "SIMD: every operation in the term has a vector form"
        pruning = "on" if self.triangle else "off, as triangle is not declared"
        return f"{f'Scalar: {obstacle}' if obstacle else path}. Pruning is {pruning}."

    def __repr__(self) -> str:
        return f"<Metric {self.name!r}>"


def _parameter(name: str, value: object) -> Doubles:
    array = np.array(value)
    if array.dtype.kind not in "biuf" or array.ndim > 2:
        raise PluginError(f"parameter {name!r} must be a number, a 1-D array or a matrix")
    array = array.astype(np.float64)
    array.flags.writeable = False
    return array
