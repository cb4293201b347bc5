"""Writes a sheet's rows, a batch at a time, with one more column."""

import itertools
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
from .text_output import write_text
from .workbook_output import write_workbook

Parse = Callable[[pa.Array], pa.Array]  # from a column's text to its numbers
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".npy")
_CODE = r"0\d+|\d{16,}"  # such as 007, which a float would spoil


def write_rows(
    sheet: Sheet, path: Path | None, name: str, labels: pa.Array, parsers: dict[int, Parse]
) -> None:
    """To standard output, if there is no path. `parsers` are for the columns that hold numbers."""
    suffix = path.suffix.lower() if path else ".txt"
    if suffix in (".parquet", ".xlsx"):
        parsers = _without_codes(sheet, parsers)
    elif suffix != ".npy":
        parsers = {}

    def batches(read: Callable[[], Iterable[pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
        at = 0
        for batch in read():
            columns = [
                parsers[j](c) if j in parsers and is_text(c.type) else c
                for j, c in enumerate(batch.columns)
            ]
            names = [*sheet.names[: len(columns)], name]
            columns.append(labels[at : at + len(batch)])
            yield pa.record_batch(columns, names=names, metadata=batch.schema.metadata)
            at += len(batch)
        if at != len(labels):
            raise ValueError(f"{sheet.name} has changed since it was read")

    def write(file: IO[bytes]) -> None:
        header = None if sheet.header is None else [*sheet.header, name]
        if suffix == ".parquet":
            _write_parquet(file, sheet, batches(sheet.batches))
        elif suffix == ".xlsx":
            write_workbook(file, header, batches(sheet.batches))
        elif suffix == ".npy":
            _write_array(file, batches(sheet.batches))
        else:
            own = sheet.delimiter or ","
            mark = "\t" if suffix == ".tsv" else "," if suffix == ".csv" and own in "\t " else own
            read = sheet.as_lines if sheet.as_lines and mark == own else sheet.batches
            write_text(file, sheet, header, batches(read), mark)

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
    kept = {} if sheet.keeps_types else dict(parsers)
    for batch in sheet.batches() if kept else ():
        for j in [j for j in kept if is_text(batch.column(j).type)]:
            cells = numerals.observed(batch.column(j))
            if numerals.count(cells, _CODE) or kept[j](cells).null_count > cells.null_count:
                del kept[j]
    return kept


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
