"""A table in a file, whatever its format."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TextIO

import pyarrow as pa

from ....aliases import Values


class Reading(NamedTuple):
    """What the user has said about the file."""

    header: bool | None
    delimiter: str | None
    encoding: str
    sheet: str | None

    def open(self, path: Path) -> TextIO:
        encoding = "utf-8-sig" if self.encoding.lower() in ("utf-8", "utf8") else self.encoding
        return path.open(encoding=encoding, newline="")

    def not_text(self, name: str) -> ValueError:
        return ValueError(
            f"{name} is not {self.encoding} text; set --encoding, or save it as CSV or Parquet"
        )


@dataclasses.dataclass
class Sheet:
    name: str  # what messages call it
    header: list[str] | None
    width: int
    batches: Callable[[], Iterable[pa.RecordBatch]]  # goes through the rows, as often as asked
    notes: list[str] = dataclasses.field(default_factory=list)
    delimiter: str | None = None  # that of a text file, whose cells all come as they were typed
    # Like `batches`, but one whose cells need no quotes may come as one column of whole lines.
    as_lines: Callable[[], Iterable[pa.RecordBatch]] | None = None
    keeps_types: bool = False  # whether its text was declared as text, and is written as that
    array: Values | None = None  # the rows of a .npy file, which are clustered where they lie

    def __post_init__(self) -> None:
        cells = self.header or [""] * self.width
        self.names = [cell.strip() or f"column{j + 1}" for j, cell in enumerate(cells)]


def batch_of(columns: Iterable[pa.Array]) -> pa.RecordBatch:
    arrays = list(columns)
    return pa.record_batch(arrays, names=[str(j) for j in range(len(arrays))])
