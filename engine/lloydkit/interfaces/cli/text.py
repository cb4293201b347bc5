"""Finds the table in a text file: its delimiter, title lines, header and rows."""

import csv
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from .numerals import NUMBER_LIKE

_NAMED_DELIMITERS = {"\\t": "\t", "tab": "\t", "space": " "}
_TOP = 200  # the rows that show which columns hold numbers


class TextTable(NamedTuple):
    header: list[str] | None
    rows: list[list[str]]
    delimiter: str
    titles: int


def read_text(
    path: Path, has_header: bool | None, delimiter: str | None, encoding: str
) -> TextTable:
    """With Python's reader, as DuckDB's drops the rows after an unclosed quote without a word."""
    try:
        with path.open(
            encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline=""
        ) as file:
            lines = file.readlines(1 << 16)
            mark = _NAMED_DELIMITERS.get(delimiter or "", delimiter) or _delimiter(lines)
            file.seek(0)
            reader = csv.reader(file, delimiter=mark, strict=True, skipinitialspace=mark == " ")
            rows = list(
                itertools.dropwhile(_is_empty, (row for row in reader if _is_row(row, mark)))
            )
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text; set --encoding, or save it as CSV, Parquet or .npy"
        ) from None
    except csv.Error as error:
        raise ValueError(f"{path} has a stray or unclosed quote ({error})") from None
    if not rows:
        raise ValueError(f"{path} has no rows")
    filled = list(
        itertools.islice((at for at, row in enumerate(rows) if not _is_empty(row)), 2 * _TOP)
    )
    top = [rows[at] for at in filled]
    titles = _count_titles(top[:_TOP])
    if has_header is None:
        quoted = [bool(re.search(r'"\d+"\s*$', line)) for line in lines if line.strip()]
        looks_named = titles > 0 or quoted[:2] == [True, False]
        has_header = _is_header(path, top[titles : titles + _TOP], looks_named)
    body = rows[filled[titles] + has_header :]
    header = (
        _aligned(path, top[titles], [row for row in body if not _is_empty(row)], mark)
        if has_header
        else None
    )
    return TextTable(header, _checked(path, header, body), mark, titles)


def _is_empty(row: list[str]) -> bool:
    return not "".join(row).strip()


def _is_row(row: list[str], mark: str) -> bool:
    """A blank line is none, but one of delimiters alone, or of "", is a row with nothing in it."""
    return not _is_empty(row) or (mark != " " and (len(row) > 1 or row == [""]))


def _delimiter(lines: list[str]) -> str:
    """The one that splits the most lines alike. Commas lose a tie, as they may be decimal marks."""

    def alike(mark: str) -> float:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=mark) if len(row) > 1)
        return max(widths.values(), default=0.5 * (mark == ","))

    mark = max("\t;|,", key=alike)
    return " " if alike(mark) < 1 and _has_spaced_columns(lines) else mark


def _has_spaced_columns(lines: list[str]) -> bool:
    """As opposed to one column, whose thousands may be set apart by spaces, as in 12 500."""
    split = [line.split() for line in lines if line.strip()]
    first = next((at for at, cells in enumerate(split) if _is_number(cells[-1])), len(split))
    if not any(len(cells) > 1 and _is_number(cells[-1]) for cells in split[first:]):
        return False
    numbers = [line.strip() for line in lines if line.strip()][first:]
    if not all(
        re.fullmatch(r"[-+]?[1-9]\d{0,2}( \d{3})*([.,]\d*)?|0([.,]\d*)?", n) for n in numbers
    ):
        return True
    # Each line could be one number. It is if they differ in length, if a later part starts with a
    # zero, or if a single name stands above them.
    widths = {len(cells) for cells in split[first:]}
    has_zero = any(re.search(r" 0\d", number) for number in numbers)
    return len(widths) == 1 and not has_zero and not (first and len(split[first - 1]) == 1)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER_LIKE, cell.strip()))


def _count_titles(rows: list[list[str]]) -> int:
    """A title starts in the first column, has no number, and fills at most half of the width.

    So is a line that starts with "# ", unless it names the columns of the next.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    has_number = [any(map(_is_number, row)) for row in rows]
    for at, row in enumerate(rows[:-1]):
        names_next = has_number[at + 1] and len(row) - len(rows[at + 1]) in (0, 1)
        is_comment = " ".join(row).startswith("# ") and not names_next
        is_title = row[0].strip() and 2 * filled[at] <= max(filled) and not has_number[at]
        if not is_comment and not is_title:
            return at
    return len(rows) - 1


def _is_header(path: Path, rows: list[list[str]], looks_named: bool) -> bool:
    """A header has words above the numbers. Where the signs conflict, the user must say."""
    first, *rest = rows
    numeric = [
        j
        for j in range(len(first))
        if 3 * sum(_is_number("".join(row[j : j + 1])) for row in rest) >= len(rest)
    ]
    cells = [first[j].strip() for j in numeric]
    if not any(map(_is_number, cells)):
        return True
    # Names such as 0, 1, 2 or 400, 410, 420 rise evenly, above values that are not whole.
    whole = [int(cell) for cell in cells if cell.isdecimal()]
    steps = {b - a for a, b in itertools.pairwise(whole)}
    is_ruler = (
        len(whole) == len(cells)
        and len(steps) == 1
        and min(steps) > 0
        and (len(whole) > 2 or whole == [0, 1])
    )
    is_ruler = is_ruler and not all(
        "".join(row[j : j + 1]).strip().isdecimal() for row in rest[:1] for j in numeric
    )
    has_corner = not first[0].strip() and all(row[0].strip() for row in rest)
    if looks_named or has_corner or is_ruler or not all(map(_is_number, cells)):
        raise ValueError(
            f"cannot tell whether {first[:8]} in {path} is a header; pass --header or "
            "--no-header, and --delimiter if its fields are split wrongly"
        )
    return False


def _aligned(path: Path, header: list[str], rows: list[list[str]], mark: str) -> list[str]:
    """The header with each name above its own column."""
    while header and not header[-1]:
        header.pop()
    widths = {len(row) - (mark == " " and not row[-1]) for row in rows}
    if mark == " " and len(header) > max(widths, default=len(header)):
        if header[0] == "#" and widths == {len(header) - 1}:  # as NumPy writes it
            return header[1:]
        raise ValueError(f"{path} has more names than columns; quote those that hold spaces")
    if widths == {len(header) + 1} and any(row[-1].strip() for row in rows):
        names = [row[0] for row in rows]  # R leaves the column of row names without a name
        if names == [str(i + 1) for i in range(len(rows))] or not any(map(_is_number, names)):
            return ["", *header]
    return header


def _checked(path: Path, header: list[str] | None, rows: list[list[str]]) -> list[list[str]]:
    """The rows, cut or padded to one width. Nothing but blanks is cut."""
    last = next((row for row in reversed(rows) if not _is_empty(row)), None)
    if last is None:
        raise ValueError(f"{path} has a header but no rows")
    if last[0].strip(" :").lower() in ("total", "grand total"):
        raise ValueError(f"the last row of {path} is a total, not data; remove it")
    width = len(header) if header else max(len(row) for row in rows if not _is_empty(row))
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise ValueError(f"{path}, row {number}: more fields than the header has names")
            row[:] = [*row, *[""] * width][:width]
    return rows
