"""A sheet of an Excel or OpenDocument workbook, read by calamine."""

import functools
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from . import limits
from .heading import TOP, find_heading
from .sheet import Reading, Sheet, batch_of
from .unpacking import blaming, pieces


def _survey(name: str, path: Path) -> int:
    """Check the size, as calamine holds every cell up to the last that is used. Count the cells
    that hold an error, which it reads as empty.
    """
    errors = 0
    with path.open("rb") as file, blaming(name), zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            rows = columns = 0
            for piece in pieces(name, archive.open(member), file):
                if "sheets/" not in member.filename:
                    continue
                places = re.findall(rb' r="([A-Z]+)(\d+)"[^>/]*>', piece)
                columns = max([columns, *map(_column_number, {letters for letters, _ in places})])
                rows = max([rows, *(int(number) for _, number in places)])
                limits.check_shape(name, rows, columns, limits.WORKBOOK_CELLS)
                errors += piece.count(b' t="e"')
    return errors


def _column_number(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _as_text(cell: object) -> str:
    return (
        str(int(cell))
        if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15
        else str(cell)
    )


def _column(cells: Sequence[object]) -> pa.Array:
    """Of the cells' own type if they have but one, and else as text."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = {type(value) for value in values} - {type(None)}
    if kinds and kinds <= {int, float}:
        is_whole = all(v is None or (abs(v) < 1e15 and v % 1 == 0) for v in values)  # type: ignore[arg-type, operator]
        return pa.array(values, pa.float64()).cast(pa.int64() if is_whole else pa.float64())
    if len(kinds) == 1:
        return pa.array(values)
    return pa.array([None if value is None else _as_text(value) for value in values], pa.string())


def read(name: str, path: Path, reading: Reading) -> Sheet:
    errors = _survey(name, path) if zipfile.is_zipfile(path) else 0
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet_of = functools.partial(book.get_sheet_by_name, load_merged_cells=False)
        titles, wanted = book.sheet_names, reading.sheet
        if wanted is None:
            shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            wanted = next((title for title in shown if sheet_of(title).height), titles[0])
        elif wanted not in titles and wanted.isdigit() and 0 < int(wanted) <= len(titles):
            wanted = titles[int(wanted) - 1]
        elif wanted not in titles:
            raise ValueError(f"{name} has no sheet {wanted!r}; it has {', '.join(titles)}")
        rows = sheet_of(wanted).to_python()
    except CalamineError as error:
        raise ValueError(f"cannot read {name}: {error}") from None
    top = [list(map(_as_text, row)) for row in rows[:TOP]]
    header, first, notes = find_heading(name, top, reading.header)
    if first == len(rows):
        raise ValueError(f"{name} has a header but no rows")
    if len(titles) > 1 and reading.sheet is None:
        notes.insert(0, f"sheet {wanted!r} of {len(titles)} (choose another with --sheet)")
    if errors:
        notes.append(f"{errors} cells of the workbook hold errors such as #N/A, and count as empty")
    if header is None:
        notes.append("no header (pass --header if there is one)")
    batch = batch_of(map(_column, zip(*rows[first:], strict=True)))
    return Sheet(name, header, batch.num_columns, lambda: [batch], notes)
