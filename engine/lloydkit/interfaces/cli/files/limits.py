"""The most that is read, so that a damaged file is refused before it exhausts the machine."""

import math

from ....machine import memory_limit

LINE = 1 << 26  # characters, in a line or a cell
COLUMNS = 200_000
CELLS = 2_000_000_000
WORKBOOK_CELLS = 50_000_000
PACKING, FREELY_UNPACKED = 500, 1 << 28  # the ratio, which applies beyond so many bytes
_BYTES_A_CELL = 20  # while it is read and turned into a row


def check_shape(name: str, rows: int, columns: int, most: float = math.inf) -> None:
    if columns > COLUMNS:
        raise ValueError(
            f"{name} has {columns:,} columns, and the limit is {COLUMNS:,}; save it as .npy"
        )
    if rows * columns < 1 << 20:  # not worth asking the machine
        return
    if rows * columns > (limit := int(min(most, CELLS, memory_limit() / _BYTES_A_CELL))):
        raise ValueError(
            f"{name} has at least {rows * columns:,} cells, and the limit here is {limit:,}; "
            "save it as .npy, which is not read into memory"
        )


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(FREELY_UNPACKED, PACKING * packed):
        raise ValueError(
            f"{name} unpacks to over {FREELY_UNPACKED >> 20} MB and {PACKING} times its size, "
            "which is the limit; if it is sound, unpack it first"
        )
