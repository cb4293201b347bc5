"""Writes rows as text, with no cell changed unless a spreadsheet would run it."""

import json
from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .files.sheet import Sheet

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"


def as_text(cells: pa.Array, *, is_guarded: bool) -> pa.Array:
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


def write_text(
    file: IO[bytes],
    sheet: Sheet,
    header: list[str] | None,
    batches: Iterable[pa.RecordBatch],
    mark: str,
) -> None:
    def cells(column: pa.Array) -> pa.Array:
        return _quoted(as_text(column, is_guarded=sheet.delimiter is None), mark)

    if header:
        file.write((mark.join(cells(pa.array(header)).to_pylist()) + "\n").encode())
    for batch in filter(len, batches):
        *columns, labels = batch.columns
        if len(columns) == sheet.width:  # or else they are whole lines
            columns = list(map(cells, columns))
        lines = pc.binary_join_element_wise(*columns, cells(labels), mark)
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        file.writelines([text[0].as_buffer(), b"\n"])
