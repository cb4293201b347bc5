"""A user's file: its cells as they were typed, and those of some columns as numbers.

It is held in the DuckDB table `cells`, with columns c0, c1, ... Text stays text.
"""

import csv
import glob
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from ...data.inputs import as_rows, numeric_array
from . import numerals

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")


def _delimiter(lines: list[str]) -> str:
    """The one that splits the most lines alike. Commas lose a tie, as they may be decimal marks."""

    def alike(mark: str) -> float:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=mark) if len(row) > 1)
        return max(widths.values(), default=0.5 * (mark == ","))

    return max("\t;|,", key=alike)


class Sheet:
    def __init__(
        self, path: Path, header: bool | None, delimiter: Any, decimal: Any, encoding: str
    ) -> None:
        self.path, self.decimal, self.delimiter, self.notes = path, decimal, ",", list[str]()
        self.db = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.db.execute("SET enable_progress_bar = false")
        self.array: Any = None
        suffix = path.suffix.lower()
        try:
            if suffix == ".npy":
                self.array = as_rows(
                    path.name, numeric_array(path.name, np.load(path, mmap_mode="r"))
                )
                self.has_header, self.types = False, ["DOUBLE"] * self.array.shape[1]
                self.header: list[Any] = [None] * len(self.types)
            elif suffix in (".parquet", ".pq"):
                self.has_header, self.header = (
                    True,
                    self._load(self.db.read_parquet(glob.escape(str(path.absolute())))),
                )
            else:
                self._load_text(delimiter, encoding)
                self._find_header(header)
        except UnicodeError:
            raise ValueError(
                f"cannot read {path}: it is not {encoding} text; set --encoding"
            ) from None
        except csv.Error as error:
            raise ValueError(
                f"cannot read {path}: a quote is stray or unclosed ({error})"
            ) from None
        except (duckdb.Error, EOFError) as error:
            raise ValueError(f"cannot read {path}: {str(error).splitlines()[0]}") from None
        self.names = [
            (name or "").strip() or f"column{j + 1}" for j, name in enumerate(self.header)
        ]

    def _load(self, relation: Any) -> list[str]:
        self.types = [str(kind) for kind in relation.types]
        relation.select(", ".join(f"#{j + 1} AS c{j}" for j in range(len(self.types)))).create(
            "cells"
        )
        return relation.columns

    def _load_text(self, delimiter: str | None, encoding: str) -> None:
        """Python's reader, as DuckDB's drops the rows after an unclosed quote without a word."""
        with self.path.open(
            encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline=""
        ) as file:
            self.delimiter = (
                delimiter.replace("\\t", "\t") if delimiter else _delimiter(file.readlines(1 << 16))
            )
            file.seek(0)
            rows = list(csv.reader(file, delimiter=self.delimiter, strict=True))
        columns = list(itertools.zip_longest(*rows, fillvalue="")) or [("",)]
        self.db.register(
            "typed", {f"c{j}": np.array(cells, object) for j, cells in enumerate(columns)}
        )
        self._load(self.db.sql("SELECT nullif(COLUMNS(*)::VARCHAR, '') FROM typed"))
        cells = ", ".join(map(numerals.text, range(len(self.types))))
        self.db.execute(f"DELETE FROM cells WHERE coalesce({cells}) IS NULL")

    def _rows(self, query: str, **parameters: Any) -> list[Any]:
        parameters |= dict(pattern=numerals.NUMBER_LIKE) if "$pattern" in query else {}
        return self.db.execute(query, parameters).fetchall()

    def _find_header(self, has_header: bool | None) -> None:
        """Pass over title lines. The first full row is a header if it has words above numbers."""
        everything, numeric = range(len(self.types)), self._number_columns()
        likeness = ", ".join(map(numerals.is_number_like, everything))
        top = self._rows(f"SELECT rowid, [*COLUMNS(*)], [{likeness}] FROM cells LIMIT 50")
        if not top:
            raise ValueError(f"{self.path} has no rows")
        filled = [sum(like is not None for like in likes) for *_, likes in top]
        at = 0
        while top[at][2][0] is False and 2 * filled[at] <= max(filled) and not any(top[at][2]):
            at += 1
        rowid, cells, likes = top[at]
        if has_header is None:
            words, numbers = (sum(likes[j] is like for j in numeric) for like in (False, True))
            if numbers and (words or at):
                raise ValueError(
                    f"cannot tell whether {cells} in {self.path} is a header; pass --header or "
                    "--no-header, and --delimiter if its fields are split wrongly"
                )
            has_header = not numbers
        self.has_header, self.header = has_header, cells if has_header else [None] * len(cells)
        self.db.execute("DELETE FROM cells WHERE rowid < ?", [rowid + has_header])
        self.notes += [f"skipped {at} title lines"] * bool(at) + ["no header"] * (not has_header)
        last = self._rows("SELECT c0 FROM cells ORDER BY rowid DESC LIMIT 1")
        if not last:
            raise ValueError(f"{self.path} has a header but no rows")
        if str(last[0][0]).strip(" :").lower() in ("total", "grand total"):
            raise ValueError(f"the last row of {self.path} is a total, not data; remove it")
        named = max((j + 1 for j, name in enumerate(self.header) if name), default=len(cells))
        for j in range(named, len(cells)):
            if found := self._first(j, f"{numerals.text(j)} IS NOT NULL"):
                raise ValueError(
                    f"{self.path}, row {found[0]}: more fields than the header has names"
                )
        self.header, self.types = self.header[:named], self.types[:named]

    def _number_columns(self) -> list[int]:
        """Those in which a third or more of the filled cells are meant as numbers."""
        tests = [
            f"3 * count_if({numerals.is_number_like(j)}) >= greatest(count({numerals.text(j)}), 1)"
            if kind == "VARCHAR"
            else str(bool(_NUMERIC.fullmatch(kind)))
            for j, kind in enumerate(self.types)
        ]
        if self.array is not None:
            return list(range(len(tests)))
        return np.flatnonzero(
            self._rows(f"SELECT count(*), {', '.join(tests)} FROM cells")[0][1:]
        ).tolist()

    def numeric_columns(self) -> list[int]:
        """A first column with no name, under a header, is a data frame's index."""
        return [j for j in self._number_columns() if j or self.header[0] or not self.has_header]

    def find(self, wanted: Any) -> list[int]:
        if isinstance(wanted, str):
            wanted = (
                [wanted] if wanted in self.names else [name.strip() for name in wanted.split(",")]
            )
        found = []
        for name in wanted or ():
            if self.names.count(name) > 1:
                raise ValueError(f"{self.path} has several columns {name!r}; choose by number")
            if name not in self.names and not (name.isdigit() and 0 < int(name) <= len(self.names)):
                raise ValueError(
                    f"{self.path} has no column {name!r}; it has {', '.join(self.names[:40])}"
                )
            found.append(self.names.index(name) if name in self.names else int(name) - 1)
        return found

    def _first(self, j: int, condition: str) -> tuple[int, str] | None:
        numbered = "(SELECT row_number() OVER () AS number, * FROM cells)"
        found = self._rows(
            f"SELECT number, c{j} FROM {numbered} WHERE {condition} ORDER BY 1 LIMIT 1"
        )
        return found[0] if found else None

    def _mark(self, columns: list[int]) -> tuple[str, bool]:
        """The decimal mark, and whether it is certain, so that the other may separate thousands."""
        if self.decimal or not columns:
            return self.decimal or ".", True
        proofs = (
            " OR ".join(f"({numerals.proves_mark(j, mark)})" for j in columns) for mark in ".,"
        )
        dots, commas = self._rows(
            "SELECT {} FROM cells".format(", ".join(f"count_if({p})" for p in proofs))
        )[0]
        return "," if (commas or 0) > (dots or 0) else ".", bool(commas) != bool(dots)

    def numbers(self, columns: list[int]) -> NDArray[Any]:
        """The columns as a matrix, or an error that names the first cell that is no number."""
        if self.array is not None:
            return self.array if columns == list(range(len(self.names))) else self.array[:, columns]
        texts = [j for j in columns if self.types[j] == "VARCHAR"]
        mark, is_certain = self._mark(texts)
        values = [
            numerals.value(j, mark, grouped=is_certain)
            if j in texts
            else f"try_cast(c{j} AS DOUBLE)"
            for j in columns
        ]
        selected = ", ".join(f"coalesce({value}, 'nan') AS v{i}" for i, value in enumerate(values))
        X = np.column_stack(
            list(self.db.sql(f"SELECT {selected} FROM cells").fetchnumpy().values())
        )
        if not np.isfinite(X).all():
            row, at = np.argwhere(~np.isfinite(X))[0]
            raise ValueError(self._complaint(int(row), columns[at]))
        self.notes += ["decimal commas"] * (mark == "," and "decimal commas" not in self.notes)
        return X.astype(np.float32) if {self.types[j] for j in columns} == {"FLOAT"} else X

    def _complaint(self, row: int, j: int) -> str:
        both = f"{numerals.text(j)}, {numerals.is_number_like(j)}"
        cell, is_number_like = self._rows(f"SELECT {both} FROM cells LIMIT 1 OFFSET {row}")[0]
        problem = "is empty" if cell is None else f"holds {cell!r}, which is not a plain number"
        hint = "set --decimal or --delimiter, " if is_number_like else ""
        place = f"{self.path}, row {row + 1}, column {self.names[j]!r}"
        return f"{place} {problem}; {hint}fix the cell, or leave the column out with --ignore"

    def account(self, used: list[int]) -> str:
        def listed(columns: Any) -> str:
            names = [self.names[j] for j in columns]
            return ", ".join(
                names if len(names) <= 30 else [*names[:5], f"... {len(names)} in all"]
            )

        unused = sorted({*range(len(self.names))} - {*used})
        return "; ".join(
            [
                f"columns used: {listed(used)}",
                *[f"not used: {listed(unused)}"] * bool(unused),
                *self.notes,
            ]
        )
