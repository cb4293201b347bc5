"""Reads the rows of a text file a block at a time, with every cell as it was typed.

Arrow reads a regular block. It can neither pad a short row nor refuse a stray quote, so Python's
own reader takes any other.
"""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..numerals import is_number
from . import limits
from .dialect import Dialect
from .heading import Row, is_blank
from .sheet import Reading, batch_of

BLOCK = 1 << 20  # characters
_LEAST_ROWS = 128  # in a block, as each costs some microseconds for every column
_WIDE = 64  # columns; Arrow's reader reserves room for the whole block in each
_COMMENT = r"# |```|&\s*$"
_SIGNS = '"#`&'  # without these, a block has no quotes and no comments


def lines_of(name: str, file: TextIO) -> Iterator[str]:
    while line := file.readline(limits.LINE):
        if len(line) == limits.LINE:
            raise ValueError(f"{name} has a line of over {limits.LINE:,} characters, the limit")
        yield line


def checked(name: str, rows: Iterator[Row]) -> Iterator[Row]:
    try:
        yield from rows
    except csv.Error as error:
        problem = f"a cell of over {limits.LINE:,} characters, the limit, or " * (
            "limit" in str(error)
        )
        raise ValueError(f"{name} has {problem}a stray or unclosed quote ({error})") from None


def is_comment(dialect: Dialect, row: Row) -> bool:
    """Not one that has numbers in cells of their own, as "# of cars,12" does."""
    if (
        not row
        or row[0][:1] not in ("#", "`", "&")
        or not re.match(_COMMENT, dialect.delimiter.join(row))
    ):
        return False
    return dialect.delimiter == " " or not any(map(is_number, row[1:]))


class Blocks:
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
        self.block = min(max(BLOCK, _LEAST_ROWS * line), limits.LINE)

    def as_lines(self) -> Iterator[pa.RecordBatch]:
        return self.batches(splits=False)

    def batches(self, *, splits: bool = True) -> Iterator[pa.RecordBatch]:
        """Each is parsed on another thread, while the caller works on the one before."""
        with contextlib.closing(self._parsed(splits)) as parsed, ThreadPoolExecutor(1) as reader:
            coming = reader.submit(next, parsed, None)
            while (batch := coming.result()) is not None:
                coming = reader.submit(next, parsed, None)
                yield batch

    def _parsed(self, splits: bool) -> Generator[pa.RecordBatch, None, None]:
        with self.reading.open(self.path) as file:
            lines, count = lines_of(self.name, file), 0
            try:
                for _ in itertools.islice(lines, self.skipped):
                    pass
                while text := file.read(self.block) + next(lines, ""):
                    batch = self._plain(text, splits) or self._by_arrow(text)
                    batch = batch or self._by_python(text, lines, count)
                    count += len(batch)
                    yield batch
            except UnicodeError:
                raise self.reading.not_text(self.name) from None

    def _plain(self, text: str, splits: bool) -> pa.RecordBatch | None:
        """Its lines, or their cells, if each is a full row that only the delimiter divides."""
        mark, text = self.dialect.delimiter, text.replace("\r\n", "\n")
        if self.width <= (_WIDE if splits else 1) or mark == " ":
            return None
        if any(sign in text for sign in _SIGNS + "\r"):
            return None
        lines = pc.split_pattern([text.removesuffix("\n")], "\n").flatten()
        if np.any(np.asarray(pc.count_substring(lines, mark)) != self.width - 1):
            return None
        if not splits:
            return batch_of([lines])
        cells, n = pc.split_pattern(lines, mark).flatten(), len(lines)
        cells = cells.take(np.arange(len(cells), dtype=np.int32).reshape(n, -1).T.ravel())
        return batch_of(cells[at : at + n] for at in range(0, len(cells), n))

    def _by_arrow(self, text: str) -> pa.RecordBatch | None:
        """None if the block is not regular."""
        mark = self.dialect.delimiter
        if mark == " ":
            text = "".join(map(self.dialect.tidied, io.StringIO(text, newline="")))
        if self.width == 1 or any(sign in text for sign in _SIGNS):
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
        for row in checked(self.name, reader):
            # A blank line is no row, but one of delimiters alone, or of "", is an empty one.
            if (len(row) > 1 or row == [""] or not is_blank(row)) and not is_comment(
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
