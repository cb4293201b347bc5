"""Writes rows as a workbook, in which text is always a string and never a formula."""

import datetime
import itertools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pyarrow as pa

from .text_output import as_text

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


def write_workbook(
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
    return list(as_text(cells, is_guarded=False).to_pylist())


def _as_doubles(cells: pa.Array) -> list[float | None]:
    """By way of their text, so that the float32 0.1 stays 0.1."""
    return list(cells.cast(pa.string()).cast(pa.float64()).to_pylist())
