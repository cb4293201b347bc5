"""The declaration of a metric."""

import dataclasses
import functools
import math
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Literal, Self, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Columns, Doubles
from ..errors import PluginError
from ..public import public
from .labels import aligned, as_columns
from .signatures import asked_for, passed_to, require_arguments

CenterName = Literal["mean", "median", "mode", "medoid"]
Fold = Literal["sum", "mean", "max"]
_CENTERS = get_args(CenterName)


class _Unstated(str):
    """The default centre. Unlike one that the author has named, it gives way to a pull."""

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


_MEDOID = cast(CenterName, _Unstated("medoid"))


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
        The distance from a row to a centre, both of shape (d,). It is compiled to SIMD too, unless
        an index in it depends on the values; see `explain`.
    center : "mean", "median", "mode", "medoid" or callable ``(points, weights) -> centre``
        A function gets one cluster as float64 arrays of shapes (m, d) and (m,), and may be plain
        NumPy. It may ask by name for `current`, the present centre; for any of `params`; and for
        `columns`, a slice, to be given a few columns at a time, which saves memory. The default,
        the medoid, is valid under every distance.
    pull : callable ``(x, c, *params) -> (vector, weight)``
        A centre rule that is compiled, and works in every algorithm: the next centre is the sum of
        its rows' vectors over the sum of their weights. The weight is one number, or one for each
        column. Beside a `term` it is written for one column. It is repeated until the centre
        rests; or, if `center` is a function too, that has the last word. A `center` that is a
        name takes its place.
    heuristic : bool
        Apply the centre rule as it stands, even where it raises the cost.
    power : float
        The cost is ``distance ** power``. With `term`, the terms add up to the cost.
    triangle : bool or "sqrt"
        Declares that the distance, or its square root, is symmetric and obeys the triangle
        inequality. It turns pruning on, and a claim that the data refutes is an error.
    params : mapping of str to float or array
        Passed after the two points as float64: by name if the names are the function's own, or else
        in order. A term sees an array one column at a time. New values do not recompile. One that
        only `center`, `prepare` or `restore` asks for goes to those alone.
    learn : callable ``(rows, weights) -> mapping of str to float or array``
        Gives the `params` that are None, from the data of a fit. They are saved with it. It may ask
        by name for `columns`, their names or None, and for `categorical`, a mask of them.
    shape : (int or None, int or None)
        Declares that a row is a matrix, such as ``(None, 3)`` for any number of atoms. X then has
        three dimensions, and every function here gets rows in that shape.
    missing : True or Metric
        For ``missing="ignore"``, under which a `term` is simply not asked about a missing cell.
        True declares that the other functions here take NaN and deal with it, as a `distance` must.
        A Metric stands in for this one on rows with gaps, and must agree with it on complete rows.
    categorical : True or sequence of columns
        Declares that it takes categories beside numbers: those that a frame's types imply, and any
        columns listed here. A category comes as a number that stands for it, its centre is the mode
        where `center` is "mean" or "median", and missing cells are ignored by default.
    compile : bool
        False runs the functions as plain Python, for one that Numba cannot compile.
    fold : "sum", "mean" or "max"
        How the terms combine.
    prepare : callable ``(rows) -> rows``
        Maps float64 rows, each on its own, to the coordinates that the other functions work in.
        It and `restore` may ask by name for any of `params`.
    restore : callable ``(rows) -> rows``
        Maps centres back. It is not needed if `prepare` leaves prepared rows as they are.
    finish : callable ``(distance) -> float``
        An increasing function that gives the distance to report. It does not affect the cost.
    domain : mapping of str to callable ``(rows) -> bool array``
        Requirements on each row, keyed by words that complete "the row must ...".
    scalable : bool
        Whether `scale=` may rescale the columns first. By default it may, unless the metric has
        `prepare` or `domain`; it never may with `learn` or `shape`.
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
    center: CenterName | Callable[..., ArrayLike] | None = _MEDOID
    power: float = 1.0
    triangle: bool | Literal["sqrt"] = False
    params: Mapping[str, ArrayLike | None] = dataclasses.field(default_factory=dict)
    fold: Fold = "sum"
    prepare: Callable[..., ArrayLike] | None = None
    restore: Callable[..., ArrayLike] | None = None
    finish: Callable[[float], float] | None = None
    domain: Mapping[str, Callable[[Doubles], ArrayLike]] = dataclasses.field(default_factory=dict)
    scalable: bool | None = None
    name: str = ""
    columns: Sequence[Hashable] | Callable[[Columns], Sequence[Hashable]] | None = None
    axes: Mapping[str, int] | None = None
    pull: Callable[..., tuple[ArrayLike, ArrayLike]] | None = None
    heuristic: bool = False
    learn: Callable[..., Mapping[str, ArrayLike]] | None = None
    shape: tuple[int | None, int | None] | None = None
    compile: bool = True
    missing: "bool | Metric" = False
    categorical: bool | Sequence[Hashable] = False
    # What a fit has found out from its data.
    _row_shape: tuple[int, ...] | None = dataclasses.field(default=None, init=False)
    _learned: tuple[str, ...] = dataclasses.field(default=(), init=False)
    # What `get_metric` knows of a metric that it made; `dataclasses.replace` drops these.
    _arguments: Mapping[str, object] | None = dataclasses.field(default=None, init=False)
    _is_installed: bool = dataclasses.field(default=False, init=False)  # so any process has it
    _labelled_w: object = dataclasses.field(default=None, init=False)  # if it was an xarray array

    def __post_init__(self) -> None:
        if (self.term is None) == (self.distance is None) or not callable(self._function):
            raise PluginError("a Metric needs a function as either term or distance, and not both")
        center, pull = self.center, self.pull
        if center is None or center is _MEDOID:
            center = None if pull else _MEDOID
        elif isinstance(center, str):
            pull = None
        if not callable(center) and center not in (*_CENTERS, None):
            raise PluginError(f"center must be one of {_CENTERS} or a function, not {center!r}")
        if not isinstance(self.power, numbers.Real) or not 0 < self.power < math.inf:
            raise PluginError(f"power must be a positive number, not {self.power!r}")
        if self.triangle not in (True, False, "sqrt"):
            raise PluginError(f'triangle must be True, False or "sqrt", not {self.triangle!r}')
        if self.fold not in get_args(Fold):
            raise PluginError(f'fold must be "sum", "mean" or "max", not {self.fold!r}')
        if self.shape is not None and not _is_shape(self.shape):
            raise PluginError(
                f"shape must be two lengths, each a number or None, not {self.shape!r}"
            )
        if not isinstance(self.missing, bool | Metric):
            raise PluginError(f"missing must be True, False or a Metric, not {self.missing!r}")
        if not isinstance(self.categorical, bool):
            vars(self)["categorical"] = as_columns(self.categorical) or True
        self._check_functions()
        params, labels = aligned(self.params)
        vars(self).update(
            center=center,
            pull=pull,
            columns=labels if self.columns is None else self.columns,
            params={name: self._parameter(name, params[name]) for name in self._param_order()},
            name=self.name or getattr(self._function, "__name__", "custom"),
        )

    def _check_functions(self) -> None:
        for name in "params", "domain":
            if not isinstance(value := getattr(self, name), Mapping):
                raise PluginError(f"{name} must be a dict with text as keys, not {value!r:.60}")
        operands = ["x", "c", *self._passed]
        require_arguments("term" if self.term else "distance", self._function, operands)
        if self.pull is not None:
            require_arguments("pull", self.pull, operands)
        if callable(self.center):
            require_arguments("center", self.center, ["points", "weights"], self._asked["center"])
        for name, argument in ("prepare", "rows"), ("restore", "rows"), ("finish", "distance"):
            if (function := getattr(self, name)) is not None:
                require_arguments(name, function, [argument], self._asked.get(name, ()))
        if self.learn is not None:
            require_arguments("learn", self.learn, ["rows", "weights"], self._learn_asks)

    def _parameter(self, name: str, value: object) -> Doubles | None:
        if value is None and self.learn:
            return None
        array = np.array(value)
        if array.dtype.kind not in "biuf" or array.ndim > 2:
            raise PluginError(f"parameter {name!r} must be a number, a 1-D array or a matrix")
        array = array.astype(np.float64)
        array.flags.writeable = False
        return array

    def _param_order(self) -> list[str]:
        return [*self._passed, *(name for name in self.params if name not in self._passed)]

    @functools.cached_property
    def _asked(self) -> dict[str, tuple[str, ...]]:
        """The keywords that each of these functions requires."""
        return dict(
            center=asked_for(self.center, 2, ["current", "columns", *self.params]),
            prepare=asked_for(self.prepare, 1, self.params),
            restore=asked_for(self.restore, 1, self.params),
        )

    @functools.cached_property
    def _learn_asks(self) -> tuple[str, ...]:
        return asked_for(self.learn, 2, ["columns", "categorical"])

    @property
    def _for_gaps(self) -> "Metric":
        """The one to use on rows that have missing cells."""
        if not isinstance(self.missing, Metric):
            return self
        twin = object.__new__(Metric)
        vars(twin).update(vars(self.missing), name=self.name, missing=True, _is_installed=False)
        vars(twin).update(_row_shape=self._row_shape)
        return twin

    @functools.cached_property
    def _passed(self) -> tuple[str, ...]:
        """The parameters of the term or distance."""
        return passed_to(self._function, list(self.params), self._asked.values())

    def _keywords(self, role: str, **offered: object) -> dict[str, object]:
        """What "center", "prepare" or "restore" has asked for."""
        if not self._asked[role]:
            return {}
        known = {name: p if np.ndim(p) else float(p) for name, p in self.params.items()}  # type: ignore[arg-type]
        return {name: (known | offered)[name] for name in self._asked[role]}

    def _fitted(
        self,
        row_shape: Sequence[int] | None,
        learned: Mapping[str, object],
        columns: Columns | None = None,
    ) -> Self:
        """The same metric, with what a fit has found out, and the columns that it was from."""
        values = {name: self._parameter(name, value) for name, value in learned.items()}
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), params={**self.params, **values})
        vars(twin).update(_row_shape=row_shape and tuple(row_shape))
        vars(twin).update(_learned=tuple(learned) or self._learned)
        if learned and self.columns is None:
            vars(twin).update(columns=columns)
        return twin

    @property
    def _learned_values(self) -> dict[str, ArrayLike | None]:
        return {name: self.params[name] for name in self._learned}

    @property
    def _takes_text(self) -> bool:
        return bool(self.categorical) or self.center == "mode"

    @property
    def _function(self) -> Callable[..., float]:
        return self.term or self.distance  # type: ignore[return-value]  # one of them is given

    @property
    def _values(self) -> list[Doubles]:
        """The parameters, in the function's order."""
        return [self.params[name] for name in self._passed] if self.params else []  # type: ignore[misc]  # made arrays above

    @property
    def _form(self) -> tuple[Fold | None, tuple[int, ...], bool]:
        """Its fold, its parameters' dimensions, and whether its distance takes matrices."""
        ndims = tuple(map(np.ndim, self._values))
        return (self.fold, ndims, False) if self.term else (None, ndims, self.shape is not None)

    def explain(self) -> str:
        """Say which compiled path the metric takes, and why.

        Examples
        --------
        >>> import lloydkit as lk
        >>> print(lk.get_metric("manhattan").explain())
        SIMD: every operation in the term has a vector form. Pruning is on.
        """
        from ..compiler.planning import Form, find_obstacle  # it needs Numba's slow import

        pruning = (
            "Pruning is on." if self.triangle else "Pruning is off, as triangle is not declared."
        )
        if not self.compile:
            return f"Python: compile is False. {pruning}"
        if any(value is None for value in self._values):
            return f"Its parameters are yet to be learned; ask the metric of a fit. {pruning}"
        form, role = Form(*self._form), "term" if self.term else "distance"
        if obstacle := find_obstacle(self._function, form):
            verdicts = [f"Scalar: {obstacle}."]
        else:
            verdicts = [f"SIMD: every operation in the {role} has a vector form."]
        if self.pull:
            obstacle = find_obstacle(self.pull, form, is_pull=True)
            verdicts.append(f"The pull is scalar: {obstacle}." if obstacle else "The pull is SIMD.")
        return " ".join([*verdicts, pruning])

    def __repr__(self) -> str:
        return f"<Metric {self.name!r}>"


def _is_shape(shape: object) -> bool:
    is_pair = isinstance(shape, tuple) and len(shape) == 2
    return is_pair and all(n is None or (isinstance(n, int) and n > 0) for n in shape)  # type: ignore[attr-defined]
