"""Writes a sheet's rows, a batch at a time, with one more column."""

import datetime
import itertools
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...files import write_atomically
from . import numerals
from .contents import is_text
from .files.sheet import Sheet

Parse = Callable[[pa.Array], pa.Array]  # from a column's text to its numbers
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".npy")
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
_CODE = r"0\d+|\d{16,}"  # such as 007, which a float would spoil
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1 << 20, 1 << 14, (1 << 15) - 1


def check_fits(path: Path | None, rows: int, columns: int) -> None:
    if (
        path
        and path.suffix.lower() == ".xlsx"
        and (rows >= _SHEET_ROWS or columns >= _SHEET_COLUMNS)
    ):
        raise ValueError(
            f"a workbook holds {_SHEET_ROWS:,} rows by {_SHEET_COLUMNS:,} columns at most; write "
            ".csv or .parquet"
        )


def write_rows(
    sheet: Sheet, path: Path | None, name: str, labels: pa.Array, parsers: dict[int, Parse]
) -> None:
    """To standard output, if there is no path. `parsers` are for the columns that hold numbers."""
    suffix = path.suffix.lower() if path else ".txt"
    if suffix in (".parquet", ".xlsx"):
        parsers = _without_codes(sheet, parsers)
    elif suffix != ".npy":
        parsers = {}

    def batches() -> Iterator[pa.RecordBatch]:
        at = 0
        for batch in sheet.batches():
            columns = [
                parsers[j](c) if j in parsers and is_text(c.type) else c
                for j, c in enumerate(batch.columns)
            ]
            yield pa.record_batch(
                [*columns, labels[at : at + len(batch)]],
                names=[*sheet.names, name],
                metadata=batch.schema.metadata,
            )
            at += len(batch)
        if at != len(labels):
            raise ValueError(f"{sheet.name} has changed since it was read")

    def write(file: IO[bytes]) -> None:
        header = None if sheet.header is None else [*sheet.header, name]
        if suffix == ".parquet":
            _write_parquet(file, sheet, batches())
        elif suffix == ".xlsx":
            _write_workbook(file, header, batches())
        elif suffix == ".npy":
            _write_array(file, batches())
        else:
            own = sheet.delimiter or ","
            mark = "\t" if suffix == ".tsv" else "," if suffix == ".csv" and own in "\t " else own
            _write_text(file, header, batches(), mark, is_guarded=sheet.delimiter is None)

    def fill(draft: Path) -> None:
        with draft.open("wb") as file:
            write(file)

    if path:
        write_atomically(path, fill)
    else:
        write(sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _without_codes(sheet: Sheet, parsers: dict[int, Parse]) -> dict[int, Parse]:
    """Text stays text if it has codes, or a cell that is neither a number nor missing."""
    kept = dict(parsers) if sheet.delimiter else {}
    for batch in sheet.batches() if kept else ():
        for j in [j for j in kept if is_text(batch.column(j).type)]:
            cells = numerals.observed(batch.column(j))
            if numerals.count(cells, _CODE) or kept[j](cells).null_count > cells.null_count:
                del kept[j]
    return kept


def _as_text(cells: pa.Array, *, is_guarded: bool) -> pa.Array:
    """Guarded, text that a spreadsheet would run as a formula gets an apostrophe before it."""
    kind = cells.type
    if (
        pa.types.is_nested(kind)
        or pa.types.is_duration(kind)
        or "binary" in str(kind)
        or isinstance(kind, pa.BaseExtensionType)
    ):
        shown = (
            json.dumps(v, default=str, ensure_ascii=False) if isinstance(v, list | dict) else str(v)
            for v in cells.to_pylist()
        )
        cells = pa.array(list(shown), pa.string(), mask=np.asarray(cells.is_null()))
    cells = cells.cast(pa.string()).fill_null("")
    if not is_guarded or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells
    would_run = pc.and_not(*(pc.match_substring_regex(cells, p) for p in (_FORMULA, _PLAIN_NUMBER)))
    return pc.if_else(would_run, pc.binary_join_element_wise("'", cells, ""), cells)


def _quoted(cells: pa.Array, mark: str) -> pa.Array:
    """Only where that is needed. Arrow's own writer quotes all text, numbers as typed included."""
    data = cells.buffers()[2].to_pybytes() if cells.buffers()[2] else b""
    if mark != " " and not any(sign.encode() in data for sign in ('"', "\n", "\r", mark)):
        return cells
    needs = pc.match_substring_regex(
        cells, rf'["\r\n\x{{{ord(mark):x}}}]' + r"|^$|\t" * (mark == " ")
    )
    doubled = pc.replace_substring(cells, '"', '""')
    return pc.if_else(needs, pc.binary_join_element_wise('"', doubled, '"', ""), cells)


def _write_text(
    file: IO[bytes],
    header: list[str] | None,
    batches: Iterable[pa.RecordBatch],
    mark: str,
    *,
    is_guarded: bool,
) -> None:
    def cells(column: pa.Array) -> pa.Array:
        return _quoted(_as_text(column, is_guarded=is_guarded), mark)

    if header:
        file.write((mark.join(cells(pa.array(header)).to_pylist()) + "\n").encode())
    for batch in filter(len, batches):
        lines = pc.binary_join_element_wise(*map(cells, batch.columns), mark)
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        file.writelines([text[0].as_buffer(), b"\n"])


def _write_parquet(file: IO[bytes], sheet: Sheet, batches: Iterator[pa.RecordBatch]) -> None:
    import pyarrow.parquet

    first = next(batches)
    names = [
        *(sheet.header if sheet.header and not sheet.delimiter else sheet.names),
        first.schema.names[-1],
    ]
    if sheet.header and not sheet.header[0].strip() and "Unnamed: 0" not in names:
        names[0] = "Unnamed: 0"  # as pandas calls it, so that it is still known for an index
    schema = pa.schema(zip(names, first.schema.types, strict=True), first.schema.metadata)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for batch in itertools.chain([first], batches):
            columns = batch.columns
            if sheet.delimiter:  # in a text file an empty cell is a null
                columns = [
                    pc.if_else(pc.equal(c, ""), None, c) if is_text(c.type) else c for c in columns
                ]
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _write_array(file: IO[bytes], batches: Iterable[pa.RecordBatch]) -> None:
    np.save(file, np.concatenate([np.column_stack([*map(np.asarray, b.columns)]) for b in batches]))


def _write_workbook(
    file: IO[bytes], header: list[str] | None, batches: Iterable[pa.RecordBatch]
) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        page = book.add_worksheet()
        forms = {
            datetime.datetime: "yyyy-mm-dd hh:mm:ss",
            datetime.date: "yyyy-mm-dd",
            datetime.time: "hh:mm:ss",
        }
        formats = {kind: book.add_format({"num_format": form}) for kind, form in forms.items()}
        rows = (
            row for batch in batches for row in zip(*map(_for_workbook, batch.columns), strict=True)
        )
        for row, cells in enumerate(itertools.chain([header] if header else [], rows)):
            for column, cell in enumerate(cells):
                if not isinstance(cell, str):
                    page.write(row, column, cell, formats.get(type(cell)))
                elif len(cell) > _SHEET_CHARACTERS:
                    raise ValueError(
                        f"a workbook's cell holds {_SHEET_CHARACTERS:,} characters at most; "
                        "write .csv or .parquet"
                    )
                elif cell.startswith("<r>"):  # XlsxWriter would take it for markup of its own
                    page.write_rich_string(row, column, cell[0], cell[1], cell[2:])
                elif cell:
                    page.write_string(row, column, cell)


def _for_workbook(cells: pa.Array) -> list[object]:
    """As text, whatever a cell's own types cannot hold exactly."""
    kind = cells.type
    if pa.types.is_floating(kind):
        return [
            None if v is None or v != v else v if math.isfinite(v) else str(v)
            for v in _as_doubles(cells)
        ]
    if pa.types.is_integer(kind):
        return [v if v is None or abs(v) < 1e15 else str(v) for v in cells.to_pylist()]
    is_naive = pa.types.is_timestamp(kind) and kind.tz is None and kind.unit != "ns"
    if pa.types.is_boolean(kind) or pa.types.is_date(kind) or is_naive:
        return [str(v) if getattr(v, "year", 1900) < 1900 else v for v in cells.to_pylist()]
    return list(_as_text(cells, is_guarded=False).to_pylist())


def _as_doubles(cells: pa.Array) -> list[float | None]:
    """By way of their text, so that the float32 0.1 stays 0.1."""
    return list(cells.cast(pa.string()).cast(pa.float64()).to_pylist())
