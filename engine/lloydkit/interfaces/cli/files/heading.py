"""Finds where the data starts among the top rows of a text file or a worksheet."""

import itertools
import re
from typing import NamedTuple

from ..numerals import is_missing, is_number

Row = list[str]
TOP = 200  # the rows that show which columns hold numbers
_UNIT_LABEL = re.compile(r"(?i)\W*(units?|text|string|name|label)?\W*|[(\[].*[)\]]")


class Heading(NamedTuple):
    header: Row | None
    first: int  # the place of the first row of data
    notes: list[str]


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def _cells(row: Row, columns: list[int]) -> Row:
    """Those of these columns that are not missing."""
    return [row[j].strip() for j in columns if j < len(row) and not is_missing(row[j])]


def _number_columns(rows: list[Row]) -> list[int]:
    by_column = enumerate(itertools.zip_longest(*rows[:20], fillvalue=""))
    observed = ((j, [cell for cell in cells if not is_missing(cell)]) for j, cells in by_column)
    return [j for j, cells in observed if cells and 3 * sum(map(is_number, cells)) >= len(cells)]


def find_heading(
    name: str, rows: list[Row], has_header: bool | None, looks_named: bool = False
) -> Heading:
    """A header has words above the numbers. Titles lie above it, and units may lie below."""
    places = [at for at, row in enumerate(rows) if not is_blank(row)]
    if not places:
        raise ValueError(f"{name} has no rows")
    numeric = _number_columns([rows[at] for at in places[len(places) // 2 :]])
    filled = {at: sum(bool(cell.strip()) for cell in rows[at]) for at in places}
    widest = max(filled.values())

    def is_short(at: int) -> bool:
        return bool(rows[at][0].strip()) and 2 * filled[at] <= widest

    def has_number(at: int) -> bool:
        return any(map(is_number, _cells(rows[at], numeric)))

    above = itertools.takewhile(
        lambda at: is_short(at) or not has_number(at), places if numeric else []
    )
    worded = [at for at in above if not is_short(at) and _cells(rows[at], numeric)]
    start = next(
        (at for at in places if not is_short(at) or any(map(is_number, rows[at]))), places[0]
    )
    if worded and has_header is not False:
        gap = max((at for at in range(worded[-1]) if at not in filled), default=-1)
        start = max((at for at in worded if at > gap), key=lambda at: len({*rows[at]} - {""}))
    elif has_header is None:
        rest = [rows[at] for at in places if at > start]
        has_header = _is_header(name, rows[start], rest, numeric, looks_named)
    titles = places.index(start)
    notes = [f"skipped {titles} title lines"] if titles else []
    if has_header is False and titles:
        above_data = rows[places[titles - 1]]
        if filled[places[titles - 1]] > 1 and not any(" " in cell for cell in above_data):
            raise ValueError(
                f"{name} has {len(above_data)} names above rows of more fields ({widest}); quote "
                "any numbers with decimal commas, or remove that line"
            )
        if 0 not in numeric and len(rows[places[0]]) == len(rows[start]):  # a name with no values
            return Heading(None, 0, [])
    if has_header is False:
        return Heading(None, start if titles else 0, notes)
    if start + 2 < len(rows) and _is_units(rows[start + 1], rows[start + 2 :], numeric):
        units = ", ".join(_cells(rows[start + 1], numeric)[:5])
        return Heading(rows[start], start + 2, [*notes, f"skipped a row of units ({units})"])
    return Heading(rows[start], start + 1, notes)


def _is_units(row: Row, rest: list[Row], numeric: list[int]) -> bool:
    """It has no name of its own, and above the numbers it has words that no other row has."""
    words, known = _cells(row, numeric), set(numeric)
    if not words or any(re.match(r"[-+<>~.\s]*\d+(?![\d/^])", word) for word in words):
        return False
    has_name = any(not _UNIT_LABEL.fullmatch(c) for j, c in enumerate(row) if j not in known)
    return not has_name and not any(set(words) & set(_cells(other, numeric)) for other in rest)


def _is_header(
    name: str, first: Row, rest: list[Row], numeric: list[int], looks_named: bool
) -> bool:
    """For a first row with no words above numbers. Where the signs conflict, the user must say."""
    if not numeric:  # a name does not come again in its own column
        return not all(any(row[j : j + 1] == [c] for row in rest) for j, c in enumerate(first))
    cells = _cells(first, numeric)
    # Names such as 0, 1, 2 or 400, 410, 420 rise evenly, above values that are not whole.
    whole = [int(cell) for cell in cells if cell.isdecimal()]
    steps = {b - a for a, b in itertools.pairwise(whole)}
    is_ruler = len(whole) == len(cells) and len(steps) == 1 and min(steps) > 0
    is_ruler = is_ruler and (len(whole) > 2 or whole == [0, 1])
    is_ruler = is_ruler and not all(c.isdecimal() for row in rest[:1] for c in _cells(row, numeric))
    has_corner = (
        not first[0].strip() and all(row[0].strip() for row in rest) and len(whole) == len(cells)
    )
    if looks_named or has_corner or is_ruler or not all(map(is_number, cells)):
        raise ValueError(
            f"cannot tell whether {first[:8]} in {name} is a header; pass --header or "
            "--no-header, and --delimiter if its fields are split wrongly"
        )
    return False
