"""Files that declare their columns: Parquet and NumPy's own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ....data.inputs import as_rows, numeric_array
from . import limits
from .sheet import Sheet, batch_of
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

    return Sheet(name, names, len(names), batches, keeps_types=True)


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
