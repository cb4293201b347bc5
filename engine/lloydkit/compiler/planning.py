"""Decides, without compiling it, whether a metric's function can run as SIMD."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..aliases import Gaps
from ..simd.programs import Program
from ..simd.values import Kind, Storage
from .callables import as_function
from .symbols import NoVectorFormError
from .tracing import trace

if TYPE_CHECKING:
    from .lanewise.entry import InLanes

_PARAMS = Storage("float64", is_matrix=True)
_RESULTS = Storage("float64", varies=True, is_writable=True)


class Form(NamedTuple):
    """How a metric's functions are called."""

    fold: str | None  # for a term; None for a function of two rows
    ndims: tuple[int, ...]  # of its parameters
    is_shaped: bool = False  # whether its rows are matrices
    gaps: Gaps = "none"  # a term is not asked about a missing cell

    @property
    def packed_ndims(self) -> tuple[int, ...]:
        """The length of a shaped row's last axis travels as a first parameter."""
        return (0, *self.ndims) if self.is_shaped else self.ndims

    def plain(self, function: Any, *, frozen: bool = False) -> Any:
        return as_function(function, 2 + len(self.ndims), frozen=frozen)


def flat_distance(distance: Any, form: Form) -> Any:
    """The same distance, for flat rows and the packed parameters."""

    def shaping(x: Any, c: Any, last: float, *params: Any) -> Any:
        return distance(x.reshape(-1, int(last)), c.reshape(-1, int(last)), *params)

    return shaping if form.is_shaped else distance


def filling_pull(pull: Any, form: Form) -> Any:
    """Make `fill(x, c, vector, weight, *params)`, for flat rows and the packed parameters."""

    def fill(x: Any, c: Any, vector: Any, weight: Any, *params: Any) -> None:
        pulled, strength = pull(x, c, *params)
        vector[:] = pulled
        weight[:] = strength

    def fill_shaped(x: Any, c: Any, vector: Any, weight: Any, last: float, *params: Any) -> None:
        shape = len(x) // int(last), int(last)
        x, c = x.reshape(shape), c.reshape(shape)
        fill(x, c, vector.reshape(shape), weight.reshape(shape), *params)

    return fill_shaped if form.is_shaped else fill


def _number(row: Any) -> Any:
    return row[0]


def _vector(row: Any) -> Any:
    return row[1 : 1 + int(row[0])]


def _matrix(row: Any) -> Any:
    return row[2 : 2 + int(row[0]) * int(row[1])].reshape(int(row[0]), int(row[1]))


def _params_reader(ndims: Sequence[int]) -> Callable[..., Any]:
    """As `rowwise.params_reader`, in what lanes can follow."""
    if not ndims:
        return lambda table: ()
    earlier, last = _params_reader(ndims[:-1]), len(ndims) - 1
    read = (_number, _vector, _matrix)[ndims[-1]]
    return lambda table: earlier(table) + (read(table[last]),)  # noqa: RUF005


def _in_lanes(function: Callable[..., None], storages: Sequence[Storage]) -> "InLanes":
    from .lanewise.entry import InLanes  # most programs have no need of its long import

    return InLanes(function, storages)


def _kind(dtype: Any) -> Kind:
    return "float32" if np.dtype(dtype).itemsize == 4 else "float64"


def plan_term(term: Any, form: Form) -> Program:
    """Or raise `NoVectorFormError`, with what stands in the way."""
    if 2 in form.ndims:
        raise NoVectorFormError("one of its parameters is a matrix")
    return trace(form.plain(term), len(form.ndims))


def plan_distance(distance: Any, form: Form, dtype: Any) -> "tuple[InLanes, InLanes]":
    """Two functions of (x, c, params, results): for one centre, and for one in each lane."""
    function = flat_distance(form.plain(distance, frozen=True), form)
    read = _params_reader(form.packed_ndims)

    def measure(x: Any, c: Any, table: Any, results: Any) -> None:
        results[0] = float(function(x, c, *read(table)))

    rows, center = Storage(_kind(dtype), varies=True), Storage(_kind(dtype))
    to_own = _in_lanes(measure, (rows, rows, _PARAMS, _RESULTS))
    return _in_lanes(measure, (rows, center, _PARAMS, _RESULTS)), to_own


def plan_term_pull(pull: Any, form: Form) -> tuple[Program, Program]:
    """The programs for a column's value and for its weight."""
    function = form.plain(pull)
    value = plan_term(lambda *arguments: function(*arguments)[0], form)
    return value, plan_term(lambda *arguments: function(*arguments)[1], form)


def plan_pull(pull: Any, form: Form, dtype: Any) -> "InLanes":
    """A function of (x, c, params, vector, weight), which gives the function float64."""
    fill = filling_pull(form.plain(pull, frozen=True), form)
    read = _params_reader(form.packed_ndims)

    def run(x: Any, c: Any, table: Any, vector: Any, weight: Any) -> None:
        fill(x, c, vector, weight, *read(table))

    rows = Storage(_kind(dtype), varies=True, read_as="float64")
    return _in_lanes(run, (rows, rows._replace(varies=False), _PARAMS, _RESULTS, _RESULTS))


def find_obstacle(function: Any, form: Form, *, is_pull: bool = False) -> str | None:
    """Why the function cannot run as SIMD, if it cannot."""
    try:
        if form.fold:
            (plan_term_pull if is_pull else plan_term)(function, form)
        elif is_pull:
            plan_pull(function, form, np.float64).plan()
        else:
            plan_distance(function, form, np.float64)[1].plan()
    except NoVectorFormError as error:
        return str(error)
    return None
