"""Chooses and compiles the loops for a plugin's function, once for each distinct function."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..compiler.capture import UnknownValueError, identify
from ..compiler.kernel import Variant
from ..compiler.symbols import NoVectorFormError
from ..compiler.tracing import degree, trace
from ..simd.lanes import maxima, totals
from ..simd.programs import Program, accumulator
from . import rowwise, terms


class CompileError(Exception):
    """Numba cannot compile a plugin's function; the message names the line."""


class Compiled(NamedTuple):
    tile: int
    pairs: int
    degree: int | None  # p, if the cost is a sum of gain * abs(x - c) ** p
    obstacle: str | None  # why it is not SIMD
    variant: Variant

    @property
    def quick_pairs(self) -> int:
        """`pairs` in the working type, which only assignment by groups needs."""
        if self.variant.dtype.itemsize == 8:
            return self.pairs
        return self.variant[(rowwise if self.obstacle else terms).quick_pairs]


_known: dict[Any, Any] = {}


def _once(make: Callable[..., Any]) -> Callable[..., Any]:
    """Reuse a result for as long as the function, and all that it reads, stays the same."""

    def remembering(function: Any, *details: Any) -> Any:
        try:
            identity = make.__name__, identify(function), details
        except UnknownValueError:
            identity = None
        if identity in _known:
            return _known[identity]
        try:
            result = make(function, identity, *details)
        except Exception as error:  # Numba also fails with plain errors, as on `x -= c`
            raise CompileError(_summary(str(error), function)) from None
        return _known.setdefault(identity, result) if identity else result

    return remembering


def _summary(message: str, function: Any) -> str:
    """Numba's first complaint and the first line of the author's that it points to."""
    message = re.sub(r"\x1b\[\d+m", "", message)
    engine = str(Path(__file__).parent.parent)
    places = re.finditer(
        r'File "(.+?)", line (\d+):?\n?(?:.*\n(?:.*\n)?\s*(\S.*)\n\s*\^)?', message
    )
    place = next((p for p in places if not str(Path(p[1]).resolve()).startswith(engine)), None)
    before = message[: place.start()] if place else message
    cause = re.split(r"Failed in nopython mode pipeline.*\n", before)[-1].strip()
    cause = " ".join(cause.split("There are ")[0].split())[:200]
    if place:
        return f"{place[1]}, line {place[2]}: {cause}"
    code = getattr(getattr(function, "py_func", function), "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}: {cause}" if code else cause


@functools.cache
def _vector_loops(program: Program, fold: str, dtype: Any) -> Compiled:
    accumulate, collapse = accumulator(program, fold), maxima if fold == "max" else totals
    slots = dict(accumulate=accumulate, collapse=collapse, AVERAGES=fold == "mean")
    variant = Variant(dtype, (program, fold), **slots)
    known_degree = degree(program) if fold == "sum" else None
    return Compiled(variant[terms.tile], variant[terms.pairs], known_degree, None, variant)


@_once
def compile_metric(
    function: Any, identity: Any, fold: str | None, ndims: tuple[int, ...], dtype: Any
) -> Compiled:
    """Compile a term, which has a `fold`, or a distance. `ndims` are those of its parameters."""
    if fold is None:
        obstacle = "it is a function of two rows; only a term can run as SIMD"
    elif 2 in ndims:
        obstacle = "one of its parameters is a matrix"
    else:
        try:
            return _vector_loops(trace(function, len(ndims)), fold, dtype)
        except NoVectorFormError as error:
            obstacle = str(error)
    costs = {
        None: rowwise.distance_cost,
        "sum": rowwise.summed_terms,
        "mean": rowwise.mean_term,
        "max": rowwise.largest_term,
    }
    arguments = rowwise.params_reader(ndims, by_column=fold is not None)
    variant = Variant(
        dtype, identity, is_foreign=True, function=function, cost=costs[fold], arguments=arguments
    )
    return Compiled(variant[rowwise.tile], variant[rowwise.pairs], None, obstacle, variant)


@_once
def compile_finish(function: Any, identity: Any, dtype: Any) -> int:
    return Variant(dtype, identity, is_foreign=True, function=function)[rowwise.finish]
