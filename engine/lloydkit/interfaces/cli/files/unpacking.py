"""Makes a plain file, which can be read more than once, of a pipe or a compressed one."""

import bz2
import contextlib
import gzip
import lzma
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa

from . import limits

_PIECE = 1 << 22  # bytes


def _only_member(file: IO[bytes]) -> IO[bytes] | None:
    """None for a workbook, which is a zip file too."""
    archive = zipfile.ZipFile(file)
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        return None
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} files, and only one can be read")
    return archive.open(names[0])


_OPENERS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\\(\xb5/\xfd": lambda file: pa.input_stream(file, compression="zstd"),
    b"PK\x03\x04": _only_member,
}


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file."""
    try:
        yield
    except UnicodeError:
        raise
    except (
        EOFError,
        OSError,
        ValueError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as error:
        raise ValueError(
            str(error) if name in str(error) else f"cannot read {name}: {error}"
        ) from None


def pieces(name: str, unpacking: IO[bytes], packed: IO[bytes]) -> Iterator[bytes]:
    size, start = 0, packed.tell()
    while piece := unpacking.read(_PIECE):
        size += len(piece)
        limits.check_unpacked(name, size, packed.tell() - start)
        yield piece


def unpacked(name: str, path: Path, scratch: Path) -> Path:
    if str(path) == "-" or not path.is_file():
        source = contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
        with source as pipe, (path := scratch / "piped").open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    with path.open("rb") as file, blaming(name):
        start = file.peek(8)
        opener = next((found for magic, found in _OPENERS.items() if re.match(magic, start)), None)
        if opener is None or (unpacking := opener(file)) is None:
            return path
        with (path := scratch / "unpacked").open("wb") as copy:
            copy.writelines(pieces(name, unpacking, file))  # type: ignore[arg-type]
    return path
