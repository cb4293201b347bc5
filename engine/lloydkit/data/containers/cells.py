"""Columns of any type as numbers: a category becomes its place in a list, and a gap NaN."""

import collections
import decimal
import itertools
import numbers
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...aliases import Columns, FloatType, Points, RowNumbers, Values
from ...thresholds import CONVERT_VALUES, LEAST_TURNED_ROWS
from ..inputs import FLOAT64, is_gap, working_type
from ..layout import UNSEEN, Category, Layout
from ..source import Arrays

BOOLEANS = (False, True)


class Factors(NamedTuple):
    """A column as its distinct values, and each cell's place among them; -1 for a gap."""

    places: RowNumbers
    values: Sequence[object]
    are_categories: bool = False  # even if they are numbers

    @classmethod
    def of(cls, cells: Sequence[object], *, are_categories: bool = False) -> "Factors":
        found: dict[object, int] = collections.defaultdict(itertools.count().__next__)
        places = np.fromiter(map(found.__getitem__, cells), np.int32, len(cells))
        return cls(places, list(found), are_categories)


Cells = Values | Factors


def _as_category(where: str, value: object, is_declared: bool) -> Category | None:
    if is_gap(value):
        return None
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, numbers.Real | decimal.Decimal):
        return float(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if is_declared:  # such as the intervals that pandas.cut makes
        return str(value)
    raise ValueError(f"{where} must hold real numbers or categories, but has {value!r:.40}")


def _in_order(names: Iterable[Category]) -> tuple[Category, ...]:
    """The same for any order of the rows and any container, as a tie goes to the first."""
    return tuple(sorted(set(names), key=lambda name: (isinstance(name, str), name)))


def _code_of(value: Category, codes: dict[Category, int]) -> int:
    """The text "1" may have come back from a file as the number 1."""
    is_whole = isinstance(value, float) and value.is_integer()
    return codes.get(value, codes.get(str(int(value) if is_whole else value), UNSEEN))


def _coded(
    where: str, cells: Cells, known: tuple[Category, ...] | None, is_new: bool
) -> tuple[Values, tuple[Category, ...] | None]:
    """The column's numbers, and the categories that they stand for if they are no numbers."""
    if not isinstance(cells, Factors):
        if known is None or known == BOOLEANS:
            return cells, BOOLEANS if cells.dtype.kind == "b" else None
        cells = Factors.of(cells.tolist())
    values = [_as_category(where, value, cells.are_categories) for value in cells.values]
    present = [value for value in values if value is not None]
    text = next((value for value in present if isinstance(value, str)), None)
    if is_new and present and (text is not None or all(isinstance(v, bool) for v in present)):
        known = BOOLEANS if text is None else _in_order(present)
    if known is None and text is not None:
        raise ValueError(f"{where} has the text {text!r:.40}, but held numbers in the fit")
    codes = {name: code for code, name in enumerate(known or ())}
    numbers = [v if v is None or known is None else _code_of(v, codes) for v in values]
    lookup: Points = np.array([*numbers, None], np.float64 if known is None else np.float32)
    return lookup[cells.places], known


def _side_by_side(columns: list[Values], dtype: FloatType) -> Points:
    """A block of rows at a time, which stays in the cache while it is turned."""
    rows = np.empty((len(columns[0]), len(columns)), dtype)
    step = max(CONVERT_VALUES // len(columns), LEAST_TURNED_ROWS)
    for at in range(0, len(rows), step):
        rows[at : at + step] = np.array([column[at : at + step] for column in columns], dtype).T
    return rows


def source_of(name: str, labels: Columns, columns: Sequence[Cells], layout: Layout) -> Arrays:
    """`labels` are for messages. Categories are those of the layout, if it has been given any."""
    arrays, categories = [], {}
    for at, (label, cells) in enumerate(zip(labels, columns, strict=True)):
        where, known = f"{name} column {label!r}", (layout.categories or {}).get(at)
        values, names = _coded(where, cells, known, layout.categories is None)
        arrays.append(values)
        if names or (isinstance(cells, Factors) and cells.are_categories):
            categories[at] = names
    if not arrays:
        raise ValueError(f"{name} has no columns")
    dtype = FLOAT64 if categories else max(working_type(array.dtype) for array in arrays)
    source = Arrays(name, [_side_by_side(arrays, dtype)])
    source.categories = categories
    source.whole_numbers = tuple(at for at, array in enumerate(arrays) if array.dtype.kind in "iu")
    return source


def as_text(X: object) -> NDArray[np.generic] | None:
    """X as an array, if it has text, or booleans beside numbers. Those numbers stay numbers."""
    if isinstance(X, (list, tuple)):
        first = X[0] if X else None
        if isinstance(first, np.ndarray) and first.dtype.kind not in "USO":
            return None
        X = np.asarray(X, object)
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "USOT":
        return None
    kinds = set(map(type, X.flat)) if X.dtype == object else {str}
    has_text = any(issubclass(kind, str | bytes) for kind in kinds)
    return X if has_text or (X.ndim == 2 and kinds & {bool, np.bool_}) else None


def read_mixed(name: str, X: NDArray[np.generic], layout: Layout) -> Arrays:
    """An array of text, or of Python's objects."""
    try:
        columns = [Factors.of(column.tolist()) for column in X.T]
    except TypeError as error:
        raise ValueError(f"{name} must hold real numbers or categories: {error}") from None
    return source_of(name, tuple(range(len(columns))), columns, layout)
