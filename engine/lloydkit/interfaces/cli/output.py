"""Writes a sheet's rows, with one more column."""

import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np

from ...aliases import Labels, Values
from ...files import write_atomically
from .sheet import Sheet

_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".npy")


def check_output(path: Path | None) -> None:
    if path and path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"cannot write {path}; end its name with one of {', '.join(_SUFFIXES)}")


def write_rows(
    sheet: Sheet, path: Path | None, name: str, labels: Labels, used: dict[int, Values]
) -> None:
    """To standard output, if there is no path. Only Parquet gets the `used` columns' numbers."""
    if path and path.suffix.lower() == ".npy":
        write_atomically(path, lambda draft: _write_array(sheet, draft, labels))
    elif path:
        write_atomically(path, lambda draft: _write_table(sheet, draft, name, labels, used))
    else:
        with tempfile.TemporaryDirectory() as folder:
            _write_table(sheet, draft := Path(folder, "rows.txt"), name, labels, used)
            with draft.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)


def _write_array(sheet: Sheet, path: Path, labels: Labels) -> None:
    everything = list(range(len(sheet.names)))
    if sheet.numeric_columns() != everything:
        raise ValueError("a .npy file cannot hold the other columns; write .csv or .parquet")
    with path.open("wb") as file:
        rows = np.column_stack([sheet.numbers(everything), labels])
        np.save(file, rows if sheet.is_filled.all() else sheet.spread(rows, np.nan))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _write_table(
    sheet: Sheet, path: Path, name: str, labels: Labels, used: dict[int, Values]
) -> None:
    db, suffix = sheet.db, path.suffix.lower()
    if sheet.array is not None:
        least = np.float32 if sheet.array.dtype.kind == "f" else np.uint8  # that DuckDB has
        dtype = np.promote_types(sheet.array.dtype, least)
        db.register("cells", {f"c{j}": np.array(c, dtype) for j, c in enumerate(sheet.array.T)})
    typed = sheet.quantities(list(used)) if suffix == ".parquet" else []
    added = {f"v{j}": sheet.spread(used[j], np.nan) for j in typed}  # DuckDB reads NaN as null
    db.register("labels", added | {"label": sheet.spread(labels, -1), "filled": sheet.is_filled})
    names = list(sheet.names)
    if sheet.has_header and not sheet.header[0] and "Unnamed: 0" not in names:
        names[0] = "Unnamed: 0"  # as pandas calls it, so that it is still known for an index
    columns = ", ".join(
        f"{'v' if j in typed else 'c'}{j} AS {_quoted(c)}" for j, c in enumerate(names)
    )
    label = f"CASE WHEN filled THEN label END AS {_quoted(name)}"
    rows = db.sql(f"SELECT {columns}, {label} FROM cells POSITIONAL JOIN labels")
    if suffix == ".parquet":
        rows.write_parquet(str(path))
        return
    if sheet.has_header:  # as a row, since DuckDB would rename empty and repeated names
        rows = db.values(tuple(map(duckdb.ConstantExpression, [*sheet.header, name]))).union(rows)
    kept = "," if suffix == ".csv" and sheet.delimiter == "\t" else sheet.delimiter
    rows.write_csv(str(path), sep="\t" if suffix == ".tsv" else kept, header=False)
