"""Files that declare their columns: Parquet, ARFF and NumPy's own."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ....data.inputs import as_rows, numeric_array
from . import limits
from .sheet import Reading, Sheet, batch_of
from .unpacking import blaming

_BATCH_CELLS = 1 << 20


def _rows_at_a_time(width: int) -> int:
    return max(_BATCH_CELLS // max(width, 1), 256)


def read_parquet(name: str, path: Path) -> Sheet:
    import pyarrow.parquet

    with blaming(name):
        file = pyarrow.parquet.ParquetFile(path)
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    values = sum(group.column(j).num_values for group in groups for j in range(group.num_columns))
    names = file.schema_arrow.names
    limits.check_shape(name, values // max(len(names), 1), len(names))

    def batches() -> Iterator[pa.RecordBatch]:
        with blaming(name):
            yield from file.iter_batches(
                min(_rows_at_a_time(values // max(file.metadata.num_rows, 1)), 1 << 14)
            )

    return Sheet(name, names, len(names), batches)


def read_npy(name: str, path: Path) -> Sheet:
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError):
        raise ValueError(f"{name} is damaged, or is not an array of numbers") from None
    rows = as_rows(name, numeric_array(name, array))
    dtype = np.promote_types(rows.dtype, np.float32 if rows.dtype.kind == "f" else np.uint8)

    def batches() -> Iterator[pa.RecordBatch]:
        for at in range(0, len(rows), step := _rows_at_a_time(rows.shape[1])):
            yield batch_of(map(pa.array, np.array(rows[at : at + step].T, dtype, order="C")))

    return Sheet(name, None, rows.shape[1], batches, array=rows)


def is_arff(path: Path, reading: Reading) -> bool:
    with reading.open(path) as file:
        return bool(re.match(r"(?i)(\s|%[^\r\n]*+)*+@relation\s", file.read(1 << 16)))


def read_arff(name: str, path: Path, reading: Reading) -> Sheet:
    from scipy.io import arff

    limits.check_shape(name, path.stat().st_size // 4, 1, limits.WORKBOOK_CELLS)
    try:
        with reading.open(path) as file:
            data, meta = arff.loadarff(file)
    except (OSError, ValueError, IndexError, StopIteration, NotImplementedError) as error:
        raise ValueError(f"cannot read {name} as ARFF: {error}; save it as CSV") from None

    def column(attribute: str, kind: str) -> pa.Array:
        if kind != "nominal":
            return pa.array(data[attribute], from_pandas=True)
        return pa.array(
            data[attribute].astype(str), mask=data[attribute] == b"?"
        ).dictionary_encode()

    batch = batch_of(map(column, meta.names(), meta.types()))
    return Sheet(name, meta.names(), batch.num_columns, lambda: [batch], delimiter=",")
