"""Chooses and compiles the loop for a metric's `pull`."""

from collections.abc import Hashable
from typing import Any

from ..aliases import FloatType
from ..compiler.kernel import Variant
from ..compiler.planning import Form, filling_pull, plan_pull, plan_term_pull
from ..compiler.symbols import NoVectorFormError
from ..simd.programs import accumulator
from . import pulls, rowwise
from .binding import blame, once, our_fault


@once
def _compile_simd(pull: Any, identity: Hashable, form: Form, dtype: FloatType) -> int | None:
    try:
        if not form.fold:
            in_lanes = plan_pull(pull, form, dtype)
            variant = Variant(dtype, identity, in_lanes=in_lanes.run)
            if not variant.has_cached(pulls.by_lanes):
                in_lanes.plan()
            return variant[pulls.by_lanes]
        programs = plan_term_pull(pull, form)
        value, strength = (accumulator(program, "sum") for program in programs)
        return Variant(dtype, programs, value_of=value, strength_of=strength)[pulls.by_columns]
    except NoVectorFormError:
        return None
    except Exception as error:
        raise our_fault(error) from error


@once
def _compile_scalar(pull: Any, identity: Hashable, form: Form, dtype: FloatType) -> int:
    read = rowwise.params_reader(form.packed_ndims, by_column=form.fold is not None)
    if form.fold:
        fill = pulls.column_filler(pull, read)
    else:
        fill = pulls.row_filler(filling_pull(pull, form), read)
    try:
        return Variant(dtype, identity, is_foreign=True, fill=fill)[pulls.by_rows]
    except Exception as error:
        raise blame(error, pull) from None


def compile_pull(pull: Any, form: Form, dtype: FloatType, *, as_simd: bool) -> int:
    """The address of a loop for `sum_pulls`: SIMD if that is asked for and possible."""
    function = form.plain(pull, frozen=True)
    address = _compile_simd(function, form, dtype) if as_simd else None
    return address or _compile_scalar(function, form, dtype)
