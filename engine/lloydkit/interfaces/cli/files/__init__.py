"""Opens a user's file as a `Sheet`. Its first bytes say what kind it is, so its name need not."""

import zipfile
from pathlib import Path

from . import arff, text, typed, workbooks
from .sheet import Reading, Sheet
from .unpacking import unpacked


def open_sheet(given: Path, reading: Reading, scratch: Path) -> Sheet:
    """`scratch` is a folder for what must be unpacked, or has come through a pipe."""
    name = "standard input" if str(given) == "-" else str(given)
    path = unpacked(name, given, scratch)
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\xd0\xcf\x11\xe0") or (
        start.startswith(b"PK") and zipfile.is_zipfile(path)
    ):
        return workbooks.read(name, path, reading)
    if reading.sheet is not None:
        raise ValueError(f"{name} is no workbook, so it has no sheets; leave --sheet out")
    if start.startswith(b"PAR1") or given.suffix.lower() == ".parquet":
        return typed.read_parquet(name, path)
    if start.startswith(b"\x93NUMPY") or given.suffix.lower() == ".npy":
        return typed.read_npy(name, path)
    try:
        return (arff.read if arff.is_arff(path, reading) else text.read)(name, path, reading)
    except UnicodeError:
        raise reading.not_text(name) from None
