"""Which columns and rows of a sheet are the data."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...aliases import Mask, Values
from ...data.categories import is_named_as_identifier, nearly_all_differ
from . import numerals
from .contents import Contents, is_text
from .files.sheet import Sheet

_LEAST_NUMBERED = 8  # rows, as 1, 2, 3 alone may well be data
_MANY_ROWS = 1 << 16  # for which a column's memory is worth giving back at once
_INDEX = re.compile(r"Unnamed: 0|__index_level_\d+__")  # as pandas names one
_COUNTER = re.compile(r"(?i)#|index|idx|no\.?|nr\.?|row")


def find(sheet: Sheet, wanted: str | Sequence[str] | None) -> list[int]:
    """By name, in another letter case if need be, or by number from 1."""
    if isinstance(wanted, str):
        wanted = [wanted] if wanted in sheet.names else [name.strip() for name in wanted.split(",")]
    places: dict[str, list[int]] = {}
    for j, name in enumerate(sheet.names if wanted else ()):
        for key in name, f"\0{name.casefold()}":
            places.setdefault(key, []).append(j)
    found = []
    for name in wanted or ():
        numbered = [int(name) - 1] if name.isdigit() and 0 < int(name) <= sheet.width else []
        matches = places.get(name) or places.get(f"\0{name.casefold()}") or numbered
        if len(matches) > 1:
            raise ValueError(f"{sheet.name} has several columns {name!r}; choose by number")
        if not matches:
            raise ValueError(
                f"{sheet.name} has no column {name!r}; it has {', '.join(sheet.names[:40])}"
            )
        found += matches
    return found


def _is_identifier(contents: Contents, j: int) -> bool:
    name, cells = contents.sheet.names[j], contents.cells[j]
    if contents.kinds[j] == "categories":
        cells = numerals.observed(cells) if is_text(cells.type) else cells
        return nearly_all_differ(len(pc.unique(cells).drop_null()), len(cells) - cells.null_count)
    if contents.kinds[j] != "numbers":
        return False
    is_named = is_named_as_identifier(name) or bool(_COUNTER.fullmatch(name))
    for count in 2, len(cells):  # the first two nearly always settle it
        found = (
            contents.parse(j, cells[:count].combine_chunks())
            if is_text(cells.type)
            else cells[:count]
        )
        values = np.asarray(found.cast(pa.float64(), safe=False))
        values = values[np.isfinite(values)]
        rises_by_one = len(cells) >= _LEAST_NUMBERED and np.all(np.diff(values) == 1)
        if np.any(values % 1) or not (rises_by_one or is_named):
            return False
    return len(values) > 1 and (bool(rises_by_one) or len(np.unique(values)) > 0.9 * len(values))


def by_default(contents: Contents, ignored: Collection[int], *, with_categories: bool) -> list[int]:
    """Less a frame's index, and any column of identifiers that is not all there is."""
    sheet, kinds = contents.sheet, {"numbers", "vectors", *["categories"] * with_categories}
    columns = [
        j
        for j, kind in enumerate(contents.kinds)
        if kind in kinds and j not in ignored and not _INDEX.fullmatch(sheet.names[j])
    ]
    if sheet.header and not sheet.header[0].strip() and sheet.width > 1:
        columns = [j for j in columns if j]
    identifiers = {j for j in columns if _is_identifier(contents, j)}
    if len(identifiers) == len(columns):
        return columns
    if identifiers:
        names = ", ".join(sheet.names[j] for j in sorted(identifiers)[:5])
        sheet.notes.append(f"{names} only identifies the rows (name it in --columns to use it)")
    return [j for j in columns if j not in identifiers]


class Selection(NamedTuple):
    table: pa.Table  # the rows that have a value, in the columns that are used
    weights: Values | None
    is_used: Mask  # for each of the sheet's rows
    n_missing: int  # cells, in those rows


def _gaps(cells: pa.Array) -> tuple[Mask, int]:
    """The rows that lack the column whole, and how many values its vectors lack."""
    is_gap = np.asarray(pc.is_null(cells, nan_is_null=True))
    if not pa.types.is_nested(cells.type):
        return is_gap, 0
    return is_gap, pc.sum(pc.is_null(pc.list_flatten(cells), nan_is_null=True)).as_py() or 0


def _blank_rows(sheet: Sheet) -> Mask:
    def is_blank(cells: pa.Array) -> Mask:
        return np.asarray(
            pc.is_null(
                numerals.observed(cells.cast(pa.string()), ("",)) if is_text(cells.type) else cells
            )
        )

    return np.concatenate(
        [np.all([is_blank(c) for c in b.columns], axis=0) for b in sheet.batches()]
    )


def select(
    contents: Contents,
    used: list[int],
    as_text: Collection[int],
    weights: int | None,
    *,
    takes_gaps: bool,
) -> Selection:
    """It empties `contents` as it goes, so that no value is held twice."""
    sheet = contents.sheet
    columns: dict[int, pa.Array] = {}
    contents.as_typed(as_text)
    contents.settle_mark([j for j in [*used, weights] if j is not None and j not in as_text])
    given = None if weights is None else np.asarray(contents.numbers(weights))
    is_used, n_missing = np.zeros(contents.n, bool), 0
    must_be_whole = None if takes_gaps else ~_blank_rows(sheet)
    for j in used:
        read = (
            contents.categories
            if j in as_text or contents.kinds[j] == "vectors"
            else contents.numbers
        )
        is_gap, within = _gaps(columns.setdefault(j, read(j)))
        if must_be_whole is not None and np.any(is_gap & must_be_whole):
            contents.complain(j, int(np.argmax(is_gap & must_be_whole)), "pass --missing ignore, ")
        is_used |= ~is_gap
        n_missing += int(np.count_nonzero(is_gap)) + within
        del contents.cells[j]
        if contents.n > _MANY_ROWS:
            pa.default_memory_pool().release_unused()
    if not is_used.any():
        raise ValueError(f"{sheet.name} has no value in the columns that are used")
    if given is not None and weights is not None and np.isnan(given[is_used]).any():
        contents.complain(
            weights, int(np.argmax(np.isnan(given) & is_used)), "a row needs a weight: "
        )
    contents.cells.clear()
    pa.default_memory_pool().release_unused()
    table = pa.table(list(columns.values()), names=_distinct([sheet.names[j] for j in columns]))
    if empty := contents.n - int(np.count_nonzero(is_used)):
        sheet.notes.append(f"{empty} empty rows get no cluster")
        table, given = table.filter(is_used), None if given is None else given[is_used]
    return Selection(table, given, is_used, n_missing - empty * len(columns))


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for name in names:
        while name in seen:
            name = f"{name}.{len(seen) + 1}"
        seen[name] = None
    return list(seen)
