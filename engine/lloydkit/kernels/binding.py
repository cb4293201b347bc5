"""Chooses and compiles the loops for a plugin's function, once for each distinct function."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..aliases import FloatType, Gaps
from ..compiler.callables import as_function
from ..compiler.capture import catches_exceptions, in_plain_python, source_of
from ..compiler.hoisting import hoisted
from ..compiler.identity import UnknownValueError, identify
from ..compiler.kernel import Variant
from ..compiler.planning import Form, flat_distance, plan_distance, plan_term
from ..compiler.symbols import NoVectorFormError
from ..compiler.tracing import counts_mismatches, degree, does_arithmetic
from ..simd.internals import INCOMPATIBLE, IS_JIT_DISABLED
from ..simd.lanes import maxima, totals
from ..simd.programs import LEAVES, Program, accumulator
from . import hoisted_terms, lanewise, rowwise, terms

# The ways to run a metric, fastest first.
Tier = Literal["simd", "scalar", "python"]

_ALWAYS_NAN: Program = (("const", math.nan.hex()),)
_SCALAR_STEPS = 16  # what a column counts for where the operations in it cannot be seen


class CompileError(Exception):
    """Numba cannot compile a plugin's function; the message names the line."""


@dataclasses.dataclass
class Compiled:
    """The loops for one function."""

    variant: Variant
    loops: Any  # the module that they come from
    tier: Tier
    degree: int | None = None  # p, if the cost is a sum of gain * abs(x - c) ** p
    term_degree: int | None = None  # p, if each term is that, whatever the fold
    steps: int = _SCALAR_STEPS  # the operations for each column
    does_arithmetic: bool = False  # whether it is seen to do more than test values for equality
    counts_mismatches: bool = False  # whether each term is `x != c`
    asks_python: bool = False  # whether Python has the last word on a cost that is not finite
    in_python: Any = None  # the function, as it was when compiled
    is_confirmed: bool = False  # whether it has agreed with its Python on some rows
    # The loops, this one's or a pull's, that have; each with its width and parameters.
    confirmed: set[tuple[int, int, bytes]] = dataclasses.field(default_factory=set)

    def __post_init__(self) -> None:
        self.tile: int = self.variant[self.loops.tile]
        self.pairs: int = self.variant[self.loops.pairs]

    @property
    def quick_pairs(self) -> int:
        """`pairs` in the working type, which only assignment by groups needs."""
        if self.variant.dtype.itemsize == 8:
            return self.pairs
        return self.variant[self.loops.quick_pairs]


_known: dict[Any, Any] = {}


def once(make: Callable[..., Any]) -> Callable[..., Any]:
    """Reuse a result for as long as the function, and all that it reads, stays the same."""

    def remembering(function: Callable[..., object], *details: Any) -> Any:
        try:
            identity = make.__name__, identify(function), details
        except UnknownValueError:
            return make(function, None, *details)
        if identity not in _known:
            _known[identity] = make(function, identity, *details)
        return _known[identity]

    return remembering


def our_fault(error: Exception) -> Exception:
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
    return RuntimeError(error if IS_JIT_DISABLED else f"{INCOMPATIBLE} ({cause})")


def blame(error: Exception, function: Callable[..., object]) -> Exception:
    """The error to raise where a plugin's function did not compile. It may not be at fault."""
    try:
        _scalar_loops(lambda x, c: abs(x[0] - c[0]), (), Form(None, ()), np.dtype(np.float64))
    except Exception as own_error:
        return our_fault(own_error)
    return CompileError(_summary(str(error), function))


def _summary(message: str, function: Callable[..., object]) -> str:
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
    code = getattr(source_of(function), "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}: {cause}" if code else cause


@functools.cache
def _vector_variant(program: Program, fold: str, dtype: FloatType, gaps: Gaps = "none") -> Variant:
    accumulate, collapse = accumulator(program, fold, gaps), maxima if fold == "max" else totals
    slots = dict(accumulate=accumulate, collapse=collapse, AVERAGES=fold == "mean")
    slots |= dict(HAS_GAPS=gaps != "none")
    if parts := hoisted(program):
        slots |= dict(of_x=accumulator(parts.of_x, "sum"), of_c=accumulator(parts.of_c, "sum"))
        slots |= dict(rest=accumulator(parts.rest, fold, gaps))
    return Variant(dtype, (program, fold, gaps), **slots)


def sharing_tile(dtype: FloatType) -> int:
    """The address of a tile that counts the columns in which neither point has a gap."""
    return _vector_variant((("const", (1.0).hex()),), "sum", dtype, "both")[terms.tile]


def _vector_loops(
    function: Callable[..., object], program: Program, form: Form, dtype: FloatType
) -> Compiled:
    power, fold = degree(program), form.fold
    return Compiled(
        _vector_variant(program, fold, dtype, form.gaps),
        hoisted_terms if hoisted(program) else terms,
        "simd",
        degree=power if fold == "sum" else None,
        term_degree=power,
        steps=sum(step[0] not in LEAVES for step in program),
        counts_mismatches=counts_mismatches(program),
        does_arithmetic=does_arithmetic(program),
        asks_python=power is None and catches_exceptions(function),
        in_python=in_plain_python(function),
    )


def _lanewise_loops(
    function: Callable[..., object], identity: Hashable, form: Form, dtype: FloatType
) -> Compiled:
    to_one, to_own = plan_distance(function, form, dtype)
    variant = Variant(dtype, identity, to_one=to_one.run, to_own=to_own.run)
    if not variant.has_cached(lanewise.pairs):
        to_own.plan()  # whatever runs with a centre in each lane also runs with one for all
    return Compiled(variant, lanewise, "simd", in_python=in_plain_python(function))


def _scalar_loops(
    function: Callable[..., object], identity: Hashable, form: Form, dtype: FloatType
) -> Compiled:
    fold = form.fold
    costs = {
        None: rowwise.distance_cost,
        "sum": rowwise.summed_terms,
        "mean": rowwise.mean_term,
        "max": rowwise.largest_term,
    }
    catches = catches_exceptions(function)
    variant = Variant(
        dtype,
        identity,
        is_foreign=True,
        raises=catches and fold is not None,  # Python's floats raise, and NumPy's do not
        function=flat_distance(function, form),
        cost=costs[fold],
        arguments=rowwise.params_reader(form.packed_ndims, by_column=fold is not None),
    )
    plain = in_plain_python(function)
    return Compiled(variant, rowwise, "scalar", asks_python=catches, in_python=plain)


@once
def _compile_scalar(function: Callable[..., object], identity: Hashable, *details: Any) -> Compiled:
    try:
        return _scalar_loops(function, identity, *details)
    except Exception as error:  # Numba also fails with plain errors, as on `x -= c`
        raise blame(error, function) from None


_compile_lanewise = once(_lanewise_loops)


@once
def compile_metric(
    function: Callable[..., object], identity: Hashable, form: Form, dtype: FloatType, tier: Tier
) -> Compiled:
    """Compile a term or a distance, for this tier or else the next."""
    if tier == "python":
        return Compiled(_vector_variant(_ALWAYS_NAN, "sum", dtype), terms, tier, asks_python=True)
    if tier == "simd":
        try:
            if form.fold:
                return _vector_loops(form.plain(function), plan_term(function, form), form, dtype)
            return _compile_lanewise(form.plain(function, frozen=True), form, dtype)
        except NoVectorFormError:
            pass
        except Exception as error:  # what is compiled from a plan is all our own code
            raise our_fault(error) from error
    try:
        return _compile_scalar(form.plain(function, frozen=True), form, dtype)
    except CompileError:
        if tier == "simd":
            raise
        return compile_metric(function, form, dtype, "python")  # it does run there


@once
def _compile_finish(function: Callable[..., object], identity: Hashable, dtype: FloatType) -> int:
    try:
        return Variant(dtype, identity, is_foreign=True, function=function)[rowwise.finish]
    except Exception as error:
        raise blame(error, function) from None


def compile_finish(function: Callable[..., object], dtype: FloatType) -> int:
    return _compile_finish(as_function(function, 1, frozen=True), dtype)
