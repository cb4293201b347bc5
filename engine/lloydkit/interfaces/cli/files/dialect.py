"""How the lines of a text file split into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..numerals import is_number
from . import limits

_NAMED = {"\\t": "\t", "tab": "\t", "space": " "}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}( \d{3})*([.,]\d*)?|0([.,]\d*)?")  # as in 12 500
_QUOTED = re.compile(r'(?<![^\s;|,])"(?:[^"]|"")*+"(?![^\s;|,])')  # a whole cell, under any mark


class Dialect(NamedTuple):
    delimiter: str  # a space stands for any run of spaces and tabs
    skips_spaces: bool = False  # after a delimiter, as in "a", "b"

    @classmethod
    def of(cls, lines: list[str], given: str | None) -> "Dialect":
        csv.field_size_limit(limits.LINE)
        delimiter = _NAMED.get(given or "", given) or _likeliest(lines)
        if len(delimiter) != 1:
            raise ValueError(f"--delimiter must be one character, tab or space, not {given!r}")
        has_spaced_quote = re.compile(rf'(?:"[^"]*"|[^"])*?{re.escape(delimiter)} +"').match
        return cls(delimiter, delimiter == " " or any(map(has_spaced_quote, lines[:3])))

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """With Python's reader, which refuses a stray or unclosed quote. It has `line_num`."""
        if self.delimiter == " ":
            lines = (self.tidied(line) for line in lines)
        return csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=self.skips_spaces, strict=True
        )

    def tidied(self, line: str) -> str:
        if '"' in line:
            return re.sub(r"[ \t]+(?=[\r\n]*$)", "", line) if line.count('"') % 2 == 0 else line
        return " ".join(filter(None, line.replace("\t", " ").strip(" \r\n").split(" "))) + "\n"


def _likeliest(lines: list[str]) -> str:
    """The one that splits the most lines alike. Commas lose a tie, as they may be decimal marks."""
    # What a quoted cell holds says nothing, unless it is a number.
    text = _QUOTED.sub(lambda cell: cell[0] if is_number(cell[0][1:-1]) else "q", "".join(lines))
    lines = list(io.StringIO(text, newline=""))

    def alike(mark: str) -> float:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=mark) if len(row) > 1)
        return max(widths.values(), default=0.5 * (mark == ","))

    mark, filled = max("\t;|,", key=alike), [line.strip() for line in lines if line.strip()]
    is_padded = mark == "," and all(
        re.fullmatch(r"([-+]?\d+,\d+(\s+|$)){2,}", n) for n in filled[1:] or [""]
    )
    return (
        " "
        if is_padded or (2 * alike(mark) <= len(filled) and _has_spaced_columns(filled))
        else mark
    )


def _has_spaced_columns(lines: list[str]) -> bool:
    """As opposed to one column, whose thousands may be set apart by spaces."""
    split = [line.split() for line in lines]
    first = next((at for at, cells in enumerate(split) if any(map(is_number, cells))), len(split))
    if 2 * sum(len(cells) > 1 and any(map(is_number, cells)) for cells in split[first:]) < max(
        len(split) - first, 1
    ):
        return False
    if not all(map(_GROUPED.fullmatch, lines[first:])):
        return True
    # Each line could be one number. It is if they differ in length, if a later part starts with a
    # zero, or if a single name stands above them.
    widths = {len(cells) for cells in split[first:]}
    has_zero = any(re.search(r" 0\d", number) for number in lines[first:])
    return len(widths) == 1 and not has_zero and not (first and len(split[first - 1]) == 1)
