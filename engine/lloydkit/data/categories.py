"""Decides which columns of a fit's data hold categories, and refuses those that are of no use."""

import re
from collections.abc import Hashable

import numpy as np

from ..contract.metric import Metric
from ..thresholds import IDENTIFIER_LEAST_ROWS, IDENTIFIER_SHARE
from .containers.cells import BOOLEANS
from .layout import Categories
from .source import Arrays, Source


def categories_for(metric: Metric, source: Source) -> Categories:
    """Booleans count as numbers, unless the metric takes categories beside those."""
    found = source.categories
    if not metric.categorical:
        has_text = any(names not in (None, BOOLEANS) for names in found.values())
        return {at: names for at, names in found.items() if has_text or names != BOOLEANS}
    listed = () if isinstance(metric.categorical, bool) else metric.categorical
    places = sorted({*found, *(_place(metric, source, column) for column in listed)})
    return {at: found.get(at) for at in places}


def _place(metric: Metric, source: Source, column: Hashable) -> int:
    names = source.columns or (metric.columns if isinstance(metric.columns, tuple) else ())
    if column in names[: source.shape[1]]:
        return names.index(column)
    if isinstance(column, int | np.integer) and -source.shape[1] <= column < source.shape[1]:
        return int(column) % source.shape[1]
    known = list(source.columns) if source.columns else f"{source.shape[1]} unnamed columns"
    raise ValueError(f"categorical lists {column!r}, but {source.name} has {known}")


def label_of(source: Source, place: int) -> Hashable:
    return source.columns[place] if source.columns else place


def is_named_as_identifier(label: Hashable) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(label))
    return bool(words) and words[-1].lower() == "id"


def nearly_all_differ(distinct: int, cells: int) -> bool:
    return cells >= IDENTIFIER_LEAST_ROWS and distinct > IDENTIFIER_SHARE * cells


def require_no_identifiers(metric: Metric, source: Source, categories: Categories) -> None:
    """Text, or under a metric for mixed columns also codes, that differ in nearly every row."""
    suspects = [at for at, names in categories.items() if metric.categorical or names]
    if metric.categorical:
        suspects += [
            at for at in source.whole_numbers if is_named_as_identifier(label_of(source, at))
        ]
    for at in suspects if isinstance(source, Arrays) else ():
        assert isinstance(source, Arrays)
        if len(names := categories.get(at) or ()) in range(
            1, int(IDENTIFIER_SHARE * IDENTIFIER_LEAST_ROWS)
        ):
            continue
        cells = np.concatenate([piece[:, at] for piece in source.pieces])
        cells = cells[cells == cells]
        distinct = len(names) or len(np.unique(cells))
        if nearly_all_differ(distinct, len(cells)):
            raise ValueError(
                f"{source.name} column {label_of(source, at)!r} has {distinct} different values in "
                f"{len(cells)} rows, so it identifies rows and cannot group them; leave it out"
            )


def require_exact_codes(metric: Metric, source: Source, categories: Categories) -> None:
    """Whole numbers beyond 2**53, such as hashes, would run together as floats."""
    for piece in source.pieces if isinstance(source, Arrays) else ():
        places = [at for at, names in categories.items() if names is None]
        if metric.center == "mode" and piece.dtype.kind in "iu":
            places = list(range(piece.shape[1])) if piece.dtype.itemsize == 8 else []
        elif metric.center == "mode":
            places += source.whole_numbers
        if places and (is_large := np.abs(piece[:, places]) >= 2**53).any():
            label = label_of(source, places[is_large.any(axis=0).argmax()])
            raise ValueError(
                f"{source.name} column {label!r} has codes beyond 2**53, which floats cannot tell "
                "apart; convert it with astype(str)"
            )
