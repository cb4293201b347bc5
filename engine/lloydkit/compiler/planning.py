"""Decides, without compiling it, whether a metric's function can run as SIMD."""

from typing import Any, NamedTuple

from ..simd.programs import Program
from .callables import as_function
from .symbols import NoVectorFormError
from .tracing import trace


class Plan(NamedTuple):
    program: Program | None
    obstacle: str | None = None  # why there is none


def plan(function: Any, fold: str | None, ndims: tuple[int, ...]) -> Plan:
    """For a term, which has a `fold`, or a distance. `ndims` are those of its parameters."""
    if fold is None:
        return Plan(None, "it is a function of two rows; only a term can run as SIMD")
    if 2 in ndims:
        return Plan(None, "one of its parameters is a matrix")
    try:
        return Plan(trace(as_function(function, 2 + len(ndims)), len(ndims)))
    except NoVectorFormError as error:
        return Plan(None, str(error))
