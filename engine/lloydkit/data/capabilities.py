"""What a container or a metric cannot do, and the words for it.

A job says what it needs by calling these before it does any work. Every refusal has one form:
"JOB cannot take THING: REASON; ADVICE".
"""

from typing import ClassVar, Protocol

import numpy as np

from ..contract.metric import Metric
from ..errors import UnsupportedError
from ..thresholds import SYMMETRY_ROWS
from .completion import centers_at
from .source import Source
from .space import Space
from .table import Table


class RuleTraits(Protocol):
    """What matters here of a centre rule."""

    is_reducible: ClassVar[bool]  # whether it follows from sums, which can be added in any order
    spans_chunks: ClassVar[bool]  # whether it needs none, and yet works on Dask
    is_mean: ClassVar[bool]  # whether those are the sums of the rows themselves
    does_arithmetic: ClassVar[bool]  # whether it may give values that no row has


def _refuse(job: str, thing: str | Metric, reason: str, advice: str) -> UnsupportedError:
    subject = f"metric {thing.name!r}" if isinstance(thing, Metric) else thing
    return UnsupportedError(f"{job} cannot take {subject}: {reason}; {advice}")


# What a job needs of the container.


def require_local(job: str, kind: type[Table]) -> None:
    if not kind.is_local:
        reason = "it cannot be reduced across chunks"
        raise _refuse(job, kind.noun, reason, "use plain kmeans, or compute a sample of the rows")


def require_dense(job: str, kind: type[Table]) -> None:
    """And local too, as a job that needs every value of a row reads them in its own way."""
    require_local(job, kind)
    if not kind.is_dense:
        raise _refuse(job, kind.noun, "it would visit every zero", "pass a dense array if one fits")


# What a job needs of the metric.


def require_reducible(job: str, metric: Metric, rule: type[RuleTraits]) -> None:
    if not rule.is_reducible:
        reason = "it adds rows up, so the centre must be the mean or have a pull"
        raise _refuse(job, metric, reason, "use kmeans on an array in memory or a file")


def require_symmetric(job: str, table: Table) -> None:
    """Judged on a few rows, unless the metric declares it."""
    space = table.space
    if space.metric.triangle:
        return
    points = centers_at(table, np.linspace(0, table.n - 1, SYMMETRY_ROWS).astype(np.intp))
    others = np.roll(points, 1, axis=0)
    there, back = space.paired(points, others), space.paired(others, points)
    if not np.isfinite(there).all() or not np.allclose(there, back, 1e-4, 1e-6 * there.max()):
        reason = "its distance is not symmetric"
        raise _refuse(job, space.metric, reason, "use a symmetric one, or judge by the cost")


def require_variance(job: str, space: Space, rule: type[RuleTraits]) -> None:
    if not space.is_euclidean or not rule.is_mean:
        reason = "it splits a variance, which needs a Euclidean metric and means"
        raise _refuse(job, space.metric, reason, 'try method="silhouette"')


def require_fair_box(job: str, table: Table) -> None:
    reason, advice = "a uniform box is no fair reference for it", 'try method="stability"'
    if not table.is_dense:
        raise _refuse(job, table.noun, reason, advice)
    is_mixed = bool(table.space.layout.categories)
    if is_mixed or (not _is_scalable(table.space.metric) and not table.space.is_euclidean):
        raise _refuse(job, table.space.metric, reason, advice)


def _is_scalable(metric: Metric) -> bool:
    if metric.shape or metric.learn or metric.categorical:
        return False
    return not (metric.prepare or metric.domain) if metric.scalable is None else metric.scalable


def require_scalable(metric: Metric, kind: type[Table]) -> None:
    if not kind.is_dense:
        raise _refuse("scale", kind.noun, "it shifts the zeros", "scale the columns beforehand")
    if not _is_scalable(metric):
        reason = "that depends on the columns' own units or origin"
        raise _refuse("scale", metric, reason, "leave scale out")


# What a container needs of the metric.


def require_rule_suits(kind: type[Table], metric: Metric, rule: type[RuleTraits]) -> None:
    spans_chunks = rule.spans_chunks and not metric.categorical  # categories have the mode
    if not kind.is_dense or not (kind.is_local or spans_chunks):
        require_reducible(f"a fit of {kind.noun}", metric, rule)
    if not rule.is_mean:
        require_dense_for(metric, kind)


def require_dense_for(metric: Metric, kind: type[Table]) -> None:
    if not kind.is_dense:
        reason = "it would visit every zero"
        raise _refuse(f"a fit of {kind.noun}", metric, reason, "pass a dense array if one fits")


def require_space_suits(kind: type[Table], space: Space) -> None:
    if kind.is_dense:
        return
    if not space.is_quadratic:
        advice = 'use one built on squared differences, such as "euclidean" or "cosine"'
        raise _refuse(f"a fit of {kind.noun}", space.metric, "it would visit every zero", advice)
    if space.scaling is not None:
        raise _refuse("a fit made with scale", kind.noun, "it shifts the zeros", "pass Y.toarray()")
    if space.has_gaps or space.layout.has_text:
        raise _refuse("this fit", kind.noun, "it has gaps or text", "pass Y.toarray()")
    if space.order is not None:
        raise _refuse("this fit", kind.noun, "it reorders the columns", "pass Y.toarray()")


def require_zeros_kept(metric: Metric, sparse_row: object) -> None:
    try:
        with np.errstate(all="ignore"):
            is_kept = not metric.prepare or hasattr(metric.prepare(sparse_row), "tocsr")
    except (TypeError, ValueError):
        is_kept = False
    if not is_kept:
        reason = "its prepare would make them dense"
        raise _refuse("a fit of sparse rows", metric, reason, "pass a dense array if one fits")


def require_no_categories(source: Source, space: Space, rule: type[RuleTraits] | None) -> None:
    """Numbers that stand for categories may be told apart, but have no differences and no mean."""
    categories, metric = space.layout.categories, space.metric
    if not categories or metric.categorical:
        return
    has_arithmetic = space.compiled.does_arithmetic or space.scaling is not None
    may_have_arithmetic = not space.is_traced or metric.prepare is not None
    if (
        has_arithmetic
        or (rule and rule.does_arithmetic)
        or (space.layout.has_text and may_have_arithmetic)
    ):
        place = next(at for at, names in categories.items() if names != (False, True))
        label, is_text = source.columns[place] if source.columns else place, categories[place]
        raise _refuse(
            f"metric {metric.name!r}",
            f"{source.name} as it is",
            f"column {label!r} holds {'text' if is_text else 'categories'}, not real numbers",
            'use metric="gower" or "prototypes", or "hamming" for categories alone; or leave the '
            "column out, or convert it with astype(float)",
        )
