"""From a caller's arguments to a table."""

import contextlib
import functools
from collections.abc import Callable

import numpy as np

from ..aliases import Columns, Doubles, Gaps
from ..compiler.threads import Threads
from ..contract.labels import is_shuffled
from ..contract.metric import Metric
from .agreement import agrees_with_python
from .capabilities import (
    RuleTraits,
    require_dense_for,
    require_no_categories,
    require_scalable,
    require_space_suits,
)
from .categories import categories_for, require_exact_codes, require_no_identifiers
from .columns import column_order
from .containers import read_for
from .containers.dense import read_array
from .features import by_row
from .gaps import has_nan, observed_values, with_empty_rows_idle
from .inputs import whole_number
from .layout import PLAIN, Layout
from .learning import fitted_to, spread_over
from .scaling import Scale, as_scale, find_scaling
from .shapes import require_same_shape
from .source import Source
from .space import Space
from .table import Input, Table, local
from .triangle import require_triangle

_FIRST_ROW = np.zeros(1, np.intp)
_MOST_ROWS = 2**31 - 2048  # kernels number rows in int32


def _as_threads(threads: int | None) -> Threads:
    return Threads(None if threads is None else whole_number("threads", threads))


def open_table(
    rows: Input,
    metric: Metric,
    weights: object = None,
    threads: int | None = None,
    scale: Scale | None = None,
    rule: type[RuleTraits] | None = None,
    layout: Layout = PLAIN,
    *,
    are_centers: bool = False,
) -> Table:
    """Data to fit, in a space made for it. `rule` is the centre rule that will be applied."""
    source, kind = rows
    n, width = source.shape
    if n == 0 or width == 0:
        raise ValueError(f"X has no {'columns' if n else 'rows'}: its shape is {source.shape}")
    if n > _MOST_ROWS and kind.is_local:
        raise ValueError(f"X has {n} rows; above {_MOST_ROWS}, pass it as a Dask array")
    team, checked_weights, scaling = _as_threads(threads), _weights_for(source, weights), None
    metric = spread_over(metric, source.features)
    if source.features or source.categories or metric.categorical:
        layout = Layout(layout.ignores_missing, source.features, categories_for(metric, source))
    source.has_gaps = layout.ignores_missing and has_nan(source)
    example = (
        observed_values(source, checked_weights) if source.has_gaps else source.take(_FIRST_ROW)
    )
    if source.has_gaps and np.isnan(example).all():
        raise ValueError(f"{source.name} has no observed value: every cell is missing")
    if metric.shape or metric.learn or metric.categorical:
        require_dense_for(metric, kind)
        metric = fitted_to(metric, source, checked_weights, layout.categories)
    if scale is not None:
        scale = as_scale(scale)
        require_scalable(metric, kind)
        scaling = find_scaling(source, checked_weights, scale)
    order, gaps = column_order(metric, source.columns), _gaps(source)
    space = Space(
        metric,
        source.dtype,
        example,
        scaling,
        order,
        is_center=are_centers,
        layout=layout,
        gaps=gaps,
    )
    require_space_suits(kind, space)
    if layout.categories or metric.center == "mode":
        require_exact_codes(metric, source, layout.categories or {})
    if layout.categories is not None:
        require_no_categories(source, space, rule)
        if not are_centers:  # which may well all differ
            require_no_identifiers(metric, source, layout.categories)
    table = kind(source, space, checked_weights, team)
    while not agrees_with_python(table):
        table = kind(source, table.space.slower(), checked_weights, team)
    require_triangle(table)
    return with_empty_rows_idle(table)


def _gaps(source: Source) -> Gaps:
    return "rows" if source.has_gaps else "none"


def _weights_for(source: Source, weights: object) -> Doubles | None:
    if weights is None:
        return None
    if is_shuffled(getattr(weights, "index", None), source.index):
        raise ValueError(
            f"weights has the index of {source.name} in another order; pass "
            f"weights.loc[{source.name}.index], or weights.to_numpy() to go by position"
        )
    return source.as_weights(by_row("weights", weights, source.row_axes))


def read_in(space: Space, name: str, Y: object, columns: Columns | None) -> Input:
    """New data, read as that of an earlier fit was."""
    layout = space.layout
    if columns or layout is not PLAIN or type(Y) is not np.ndarray or Y.dtype.kind != "f":
        layout = layout._replace(columns=columns, categories=layout.categories or {})
    return read_for(space.metric, name, Y, layout)


def open_in(
    space: Space, rows: Input, threads: int | None, weights: object = None, *, at_once: bool = False
) -> Table:
    """New data, in the space of an earlier fit. It is checked `at_once`, or as it is labelled."""
    source, kind = rows
    if space.metric.shape and source.shape[0]:
        require_same_shape(space.metric, source.name, source.row_shape or source.shape[1:])
    if source.shape[1] != space.n_columns:
        if source.shape == (0, 1):  # an empty list
            return open_in(space, read_array("Y", np.empty((0, space.n_columns))), threads)
        hint = "; pass one row as shape (1, d)" if source.shape == (space.n_columns, 1) else ""
        raise ValueError(
            f"Y has {source.shape[1]} columns, but the fit has {space.n_columns}{hint}"
        )
    if space.layout.ignores_missing:
        is_known = space.has_gaps and (kind.is_dense or space.unobserved is not None)
        source.has_gaps = is_known or has_nan(source)
        space = space.with_gaps(_gaps(source))
    require_space_suits(kind, space)
    defers = not at_once and weights is None and kind.checks_in_passing(space)
    return kind(
        source, space, _weights_for(source, weights), _as_threads(threads), defer_checks=defers
    )


def reopener(table: Table) -> Callable[[], Table]:
    """A way to get these rows again that holds no copy of them, and notices if they change."""
    if table.origin is None:  # a sample, which is a copy and cannot change
        sample = local(table).detached()
        return lambda: sample
    given = table.origin, table.source.columns, table.weights
    return functools.partial(_reopen, *given, table.space, table.threads, table.checksum)


def _reopen(
    X: object,
    columns: Columns | None,
    weights: Doubles | None,
    space: Space,
    threads: Threads,
    checksum: int | None,
) -> Table:
    with contextlib.suppress(ValueError):
        source, kind = read_in(space, "X", X, columns)
        source.has_gaps = space.has_gaps
        if source.shape[1] == space.n_columns:
            table = kind(source, space, weights, threads)
            if table.checksum == checksum:
                return table
    raise RuntimeError("X has changed since the fit, so this can no longer be computed")
