"""Weka's format: declarations, and then rows with commas.

SciPy's reader takes no strings, quotes or accents, and drops any field too many.
"""

import csv
import itertools
import re
from pathlib import Path

import pyarrow as pa

from . import limits
from .blocks import checked, lines_of
from .sheet import Reading, Sheet, batch_of

_ATTRIBUTE = re.compile(
    r"""(?i)@attribute\s+(?:(['"])(?P<quoted>.*?)\1|(?P<bare>[^\s{]+))\s*(?P<type>.*)"""
)


def is_arff(path: Path, reading: Reading) -> bool:
    with reading.open(path) as file:
        return bool(re.match(r"(?i)(\s|%[^\r\n]*+)*+@relation\s", file.read(1 << 16)))


def read(name: str, path: Path, reading: Reading) -> Sheet:
    limits.check_shape(name, path.stat().st_size // 4, 1, limits.WORKBOOK_CELLS)
    with reading.open(path) as file:
        lines = (line for line in map(str.strip, lines_of(name, file)) if line[:1] not in "%")
        declarations = itertools.takewhile(lambda line: line.lower() != "@data", lines)
        attributes = [match for line in declarations if (match := _ATTRIBUTE.match(line))]
        rows = [_cells(name, line, len(attributes), number) for number, line in enumerate(lines, 1)]
    if not rows:
        raise ValueError(f"{name} has no rows")

    def column(attribute: re.Match[str], cells: tuple[str, ...]) -> pa.Array:
        if not attribute["type"].startswith("{"):
            return pa.array(cells)
        return pa.array(
            [None if cell == "?" else cell for cell in cells], pa.string()
        ).dictionary_encode()

    batch = batch_of(map(column, attributes, zip(*rows, strict=True)))
    names = [attribute["quoted"] or attribute["bare"] for attribute in attributes]
    return Sheet(name, names, len(names), lambda: [batch], delimiter=",")


def _cells(name: str, line: str, width: int, number: int) -> list[str]:
    quote = '"' if re.search(r'(^|,)\s*"', line) else "'"
    reader = csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True)
    cells = next(checked(name, reader))
    if len(cells) != width or line.startswith("{"):
        raise ValueError(
            f"{name}, row {number}: it does not have the {width} fields that are declared; sparse "
            "rows and rows with a weight cannot be read"
        )
    return cells
