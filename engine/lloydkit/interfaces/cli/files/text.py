"""A table in a text file, read a block at a time with every cell as it was typed.

Arrow reads a regular block. It can neither pad a short row nor refuse a stray quote, so Python's
own reader takes any other.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..numerals import is_number
from . import limits
from .dialect import Dialect
from .heading import TOP, Row, find_heading, is_blank
from .sheet import Reading, Sheet, batch_of

_BLOCK = 1 << 20  # characters
_LEAST_ROWS = 256  # in a block, as each costs some microseconds for every column
# Above the table: a comment, a code fence, or Excel's hint. "#id,x,y" and "#12,3,4" are rows.
_PREAMBLE = re.compile(r"\s*([#@%]\s.*|[#@%][^,;\t|\d]*|```.*|sep=(?P<delimiter>.))?\s*")
_COMMENT = r"# |```|&\s*$"  # within it


def _lines(name: str, file: TextIO) -> Iterator[str]:
    while line := file.readline(limits.LINE):
        if len(line) == limits.LINE:
            raise ValueError(f"{name} has a line of over {limits.LINE:,} characters, the limit")
        yield line


def _checked(name: str, rows: Iterator[Row]) -> Iterator[Row]:
    try:
        yield from rows
    except csv.Error as error:
        problem = f"a cell of over {limits.LINE:,} characters, the limit, or " * (
            "limit" in str(error)
        )
        raise ValueError(f"{name} has {problem}a stray or unclosed quote ({error})") from None


def read(name: str, path: Path, reading: Reading) -> Sheet:
    with reading.open(path) as file:
        lines = _lines(name, file)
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
        while len(top) < TOP and (size < _BLOCK or len(top) < 8) and (line := next(lines, "")):
            top, size = [*top, line], size + len(line)
        limits.check_shape(name, 1, max(top[-1].count(mark) for mark in ",;\t|") + 1)
        dialect = Dialect.of(top, reading.delimiter or hint)
        reader, rows, starts = dialect.rows(itertools.chain(top, lines)), [], [0]
        for row in _checked(name, reader):
            limits.check_shape(name, 1, len(row))
            rows.append([] if _is_comment(dialect, row) else row)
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
    table = _Table(name, path, reading, dialect, skipped + starts[first], width, typical)
    return Sheet(name, header, width, table.batches, notes, dialect.delimiter)


def _is_comment(dialect: Dialect, row: Row) -> bool:
    """Not one that has numbers in cells of their own, as "# of cars,12" does."""
    if (
        not row
        or row[0][:1] not in ("#", "`", "&")
        or not re.match(_COMMENT, dialect.delimiter.join(row))
    ):
        return False
    return dialect.delimiter == " " or not any(map(is_number, row[1:]))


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


class _Table:
    def __init__(
        self,
        name: str,
        path: Path,
        reading: Reading,
        dialect: Dialect,
        skipped: int,
        width: int,
        line: int,
    ) -> None:
        self.name, self.path, self.reading, self.dialect = name, path, reading, dialect
        self.skipped, self.width = skipped, width
        self.block = min(max(_BLOCK, _LEAST_ROWS * line), limits.LINE)

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self.reading.open(self.path) as file:
            lines, count = _lines(self.name, file), 0
            try:
                for _ in itertools.islice(lines, self.skipped):
                    pass
                while text := file.read(self.block) + next(lines, ""):
                    batch = self._by_arrow(text) or self._by_python(text, lines, count)
                    count += len(batch)
                    yield batch
            except UnicodeError:
                raise self.reading.not_text(self.name) from None

    def _by_arrow(self, text: str) -> pa.RecordBatch | None:
        """None if the block is not regular."""
        mark = self.dialect.delimiter
        if mark == " ":
            text = "".join(map(self.dialect.tidied, io.StringIO(text, newline="")))
        if self.width == 1 or any(sign in text for sign in '"#`&'):
            whole, edge = pa.array([text], pa.large_string()), rf"\x{{{ord(mark):x}}}\r\n"
            cell = rf'("([^"]|"")*"|[^"{edge}]*)'
            patterns = rf"^({cell}[{edge}])*{cell}$", rf"(?m)^({_COMMENT}|[ \t]+\r?$)"
            if [pc.match_substring_regex(whole, p)[0].as_py() for p in patterns] != [True, False]:
                return None
        data, names = text.encode(), [str(j) for j in range(self.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=mark, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        except ValueError:  # a row of another length, or a delimiter that is not ASCII
            return None
        return next(iter(table.combine_chunks().to_batches()), None)

    def _by_python(self, text: str, further: Iterator[str], count: int) -> pa.RecordBatch:
        """A last cell that runs over several lines takes them from those that follow."""
        lines, rows = io.StringIO(text, newline="").readlines(), list[Row]()
        reader = self.dialect.rows(itertools.chain(lines, further))
        for row in _checked(self.name, reader):
            # A blank line is no row, but one of delimiters alone, or of "", is an empty one.
            if (len(row) > 1 or row == [""] or not is_blank(row)) and not _is_comment(
                self.dialect, row
            ):
                rows.append(row if len(row) == self.width else self._fitted(row, count + len(rows)))
                if len(rows) % 1024 == 0:  # padding makes cells that the file does not pay for
                    limits.check_shape(self.name, len(rows), self.width, limits.WORKBOOK_CELLS)
            if reader.line_num >= len(lines):  # type: ignore[attr-defined]
                break
        columns = zip(*rows, strict=True) if rows else [()] * self.width
        return batch_of(pa.array(cells, pa.string()) for cells in columns)

    def _fitted(self, row: Row, place: int) -> Row:
        """Cut or padded to the table's width. Nothing but blanks is cut."""
        values = list(filter(None, row))
        if self.dialect.delimiter == "\t" and len(values) == self.width:
            return values
        if not is_blank(row[self.width :]):
            raise ValueError(
                f"{self.name}, row {place + 1}: more fields than the {self.width} columns above"
            )
        if self.dialect.delimiter == " ":  # so there is no telling which cell is missing
            raise ValueError(
                f"{self.name}, row {place + 1}: fewer fields than the {self.width} columns above; "
                "write NA for a missing one"
            )
        return [*row, *[""] * self.width][: self.width]
