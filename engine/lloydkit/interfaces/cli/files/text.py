"""Opens a text file: finds its preamble, its dialect and its header."""

import csv
import itertools
import re
from pathlib import Path

from ..numerals import is_number
from . import limits
from .blocks import BLOCK, Blocks, checked, is_comment, lines_of
from .dialect import Dialect
from .heading import TOP, Row, find_heading, is_blank
from .sheet import Reading, Sheet

# Above the table: a comment, a code fence, or Excel's hint. "#id,x,y" and "#12,3,4" are rows.
_PREAMBLE = re.compile(r"\s*([#@%]\s.*|[#@%][^,;\t|\d]*|```.*|sep=(?P<delimiter>.))?\s*")


def read(name: str, path: Path, reading: Reading) -> Sheet:
    with reading.open(path) as file:
        lines = lines_of(name, file)
        skipped = 0
        comment = hint = ""
        for line in lines:
            if not (match := _PREAMBLE.fullmatch(line)):
                break
            skipped += 1
            hint = match["delimiter"] or hint
            comment = line.strip() or comment  # the last may name the columns
        else:
            raise ValueError(f"{name} has no rows")
        top, size = [line], len(line)
        while len(top) < TOP and (size < BLOCK or len(top) < 8) and (line := next(lines, "")):
            top, size = [*top, line], size + len(line)
        limits.check_shape(name, 1, max(top[-1].count(mark) for mark in ",;\t|") + 1)
        dialect = Dialect.of(top, reading.delimiter or hint)
        reader, rows, starts = dialect.rows(itertools.chain(top, lines)), [], [0]
        for row in checked(name, reader):
            limits.check_shape(name, 1, len(row))
            rows.append([] if is_comment(dialect, row) else row)
            starts.append(reader.line_num)  # type: ignore[attr-defined]
            if starts[-1] >= len(top):
                break

    is_quoted = [bool(re.search(r'"\d+"\s*$', line)) for line in top[:2]]
    header, first, notes = find_heading(name, rows, reading.header, is_quoted == [True, False])
    body = [row for row in rows[first:] if not is_blank(row)]
    width = _width(dialect, body)
    if header is None and reading.header is not False and comment:
        header = _named_in(comment, dialect, width)
    if header is None:
        notes.append("no header (pass --header if there is one)")
    elif not body and len(top) < TOP:
        raise ValueError(f"{name} has a header but no rows")
    else:
        has_quoted_names = all(line.startswith('"') for line in top[starts[first] :])
        header = _aligned(name, header, body, dialect, has_quoted_names)
        width = len(header)
    typical = size // len(top) + 1
    limits.check_shape(name, path.stat().st_size // typical // 8, width)  # rows may grow longer
    table = Blocks(name, path, reading, dialect, skipped + starts[first], width, typical)
    return Sheet(name, header, width, table.batches, notes, dialect.delimiter, table.as_lines)


def _width(dialect: Dialect, rows: list[Row]) -> int:
    """Where tabs only line the columns up, the rows differ in length but not in their values."""
    widths, values = {len(row) for row in rows}, {len(list(filter(None, row))) for row in rows}
    is_lined_up = dialect.delimiter == "\t" and len(widths) > 1 and len(values) == 1
    return max(values if is_lined_up else widths, default=1)


def _named_in(comment: str, dialect: Dialect, width: int) -> Row | None:
    """NumPy writes the names in a comment; and a first name may itself start with such a sign."""
    readings = [comment[1:].lstrip(" ")] * comment.startswith("#") + [comment] * (
        dialect.delimiter != " "
    )
    for text in readings if comment[0] in "#@%" and comment.count('"') % 2 == 0 else ():
        names = next(csv.reader([text], delimiter=dialect.delimiter, skipinitialspace=True), [])
        if len(names) == width and names[0] and not any(map(is_number, names)):
            return names
    return None


def _aligned(name: str, header: Row, rows: list[Row], dialect: Dialect, are_quoted: bool) -> Row:
    """The header with each name above its own column."""
    widths = {max(j for j, cell in enumerate(row) if cell.strip()) + 1 for row in rows}
    while not header[-1].strip() and len(header) > max(widths, default=1):
        header = header[:-1]
    if dialect.delimiter == " " and len(header) > max(widths, default=len(header)):
        raise ValueError(f"{name} has more names than columns; quote those that hold spaces")
    firsts = [row[0] for row in rows]  # R leaves the column of row names without a name
    if {len(row) for row in rows} == {len(header) + 1} and len(header) + 1 in widths:
        is_numbered = firsts == [str(at + 1) for at in range(len(rows))]
        if are_quoted or is_numbered or not any(map(is_number, firsts)):
            return ["", *header]
    return header
