"""A user's file: its cells as they were typed, and those of some columns as numbers.

It is held in the DuckDB table `cells`, with columns c0, c1, ... Text stays text.
"""

import glob
import re
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from ...aliases import Mask, Values
from ...data.inputs import as_rows, numeric_array
from ...data.table import Scalar
from . import numerals
from .text import TextTable, read_text

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")


class Sheet:
    def __init__(
        self,
        path: Path,
        header: bool | None,
        delimiter: str | None,
        decimal: str | None,
        encoding: str,
    ) -> None:
        self.path, self.decimal, self.delimiter, self.notes = path, decimal, ",", list[str]()
        self.db = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.db.execute("SET enable_progress_bar = false")
        self.array: Values | None = None
        self.has_header, self.header = True, list[str | None]()
        try:
            if path.suffix.lower() == ".npy":
                self._load_array()
            elif path.suffix.lower() in (".parquet", ".pq"):
                self.header = self._load(self.db.read_parquet(glob.escape(str(path.absolute()))))
            else:
                self._load_text(read_text(path, header, delimiter, encoding))
        except duckdb.Error as error:
            raise ValueError(f"cannot read {path}: {str(error).splitlines()[0]}") from None
        self.header = self.header or [None] * len(self.types)
        self.is_filled = self._filled_rows()
        self.names = [(h or "").strip() or f"column{j + 1}" for j, h in enumerate(self.header)]

    def _load(self, relation: duckdb.DuckDBPyRelation) -> list[str | None]:
        self.types = [str(kind) for kind in relation.types]
        numbered = ", ".join(f"#{j + 1} AS c{j}" for j in range(len(self.types)))
        relation.select(numbered).create("cells")
        return list(relation.columns)

    def _load_array(self) -> None:
        try:
            array = np.load(self.path, mmap_mode="r")
        except (ValueError, EOFError):
            raise ValueError(f"{self.path} is damaged, or is not an array of numbers") from None
        self.array = as_rows(self.path.name, numeric_array(self.path.name, array))
        self.has_header, self.types = False, ["DOUBLE"] * self.array.shape[1]

    def _load_text(self, table: TextTable) -> None:
        columns = np.array(table.rows, object).T
        self.db.register("typed", {f"c{j}": cells.copy() for j, cells in enumerate(columns)})
        self._load(self.db.sql("SELECT nullif(COLUMNS(*)::VARCHAR, '') FROM typed"))
        self.has_header, self.delimiter = table.header is not None, table.delimiter
        self.header = [name or None for name in table.header or ()]
        if table.titles:
            self.notes.append(f"skipped {table.titles} title lines")
        if not self.has_header:
            self.notes.append("no header (pass --header if there is one)")

    def _filled_rows(self) -> Mask:
        """Whether each row has anything in it. One that has not stays, but gets no cluster."""
        if self.array is not None:
            return np.ones(len(self.array), bool)
        cells = (
            numerals.text(j) if kind == "VARCHAR" else f"c{j}::VARCHAR"
            for j, kind in enumerate(self.types)
        )
        query = f"SELECT coalesce({', '.join(cells)}) IS NOT NULL AS filled FROM cells"
        is_filled = self.db.sql(query).fetchnumpy()["filled"]
        if empty := len(is_filled) - np.count_nonzero(is_filled):
            self.notes.append(f"{empty} empty rows get no cluster")
        return np.asarray(is_filled)

    def _rows(self, query: str) -> list[Any]:
        return self.db.execute(query).fetchall()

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
        """Less any that pandas wrote for a data frame's index."""
        index = [
            j
            for j, name in enumerate(self.names)
            if re.fullmatch(r"Unnamed: 0|__index_level_\d+__", name)
        ]
        if self.has_header and not self.header[0]:
            index.append(0)
        columns = [j for j in self._number_columns() if j not in index]
        lists = self._lists(columns)
        return [j for j in columns if j not in lists]

    def _lists(self, columns: list[int]) -> list[int]:
        """Where commas part the fields and dots are decimal, a cell such as "1,2" is a list."""
        texts = [j for j in columns if self.types[j] == "VARCHAR"]
        if self.delimiter != "," or self.decimal or not texts:
            return []
        commas, dots = (
            self._counts([numerals.proves_mark(j, ",") for j in texts]),
            self._counts(
                [f"regexp_full_match({numerals.text(j)}, '[^.,]*[.][^.,]*')" for j in texts]
            ),
        )
        if not any(dots):
            return []
        return [j for j, lists, own in zip(texts, commas, dots, strict=True) if lists and not own]

    def _counts(self, tests: list[str]) -> list[int]:
        counts = ", ".join(f"coalesce(count_if({test}), 0)" for test in tests)
        return list(self._rows(f"SELECT {counts} FROM cells")[0])

    def find(self, wanted: str | list[str] | None) -> list[int]:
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

    def _mark(self, columns: list[int]) -> tuple[str, list[bool]]:
        """The decimal mark; and for each column, whether the other mark may separate thousands.

        1.234 becomes 1234 only if its own column shows that, and never on another column's word.
        """
        if self.decimal or not columns:
            return self.decimal or ".", [True] * len(columns)
        dots, commas = (
            self._counts([numerals.proves_mark(j, mark) for j in columns]) for mark in ".,"
        )
        is_certain = any(commas) != any(dots)
        if sum(commas) <= sum(dots):
            return ".", [is_certain] * len(columns)
        grouped = self._counts(
            [f"regexp_matches({numerals.text(j)}, '[.].*[.,]')" for j in columns]
        )
        return ",", [is_certain and bool(a or b) for a, b in zip(commas, grouped, strict=True)]

    def numbers(self, columns: list[int]) -> Values:
        """The filled rows as a matrix, or an error that names the first cell that is no number."""
        if self.array is not None:
            return self.array if columns == list(range(len(self.names))) else self.array[:, columns]
        texts = [j for j in columns if self.types[j] == "VARCHAR"]
        mark, may_group = self._mark(texts)
        values = [
            numerals.value(j, mark, grouped=may_group[texts.index(j)])
            if j in texts
            else f"try_cast(c{j} AS DOUBLE)"
            for j in columns
        ]
        selected = ", ".join(f"coalesce({value}, 'nan') AS v{i}" for i, value in enumerate(values))
        X = np.column_stack(
            list(self.db.sql(f"SELECT {selected} FROM cells").fetchnumpy().values())
        )
        X = X if self.is_filled.all() else X[self.is_filled]
        if not np.isfinite(X).all():
            row, at = np.argwhere(~np.isfinite(X))[0]
            raise ValueError(self._complaint(int(np.flatnonzero(self.is_filled)[row]), columns[at]))
        if mark == "," and "decimal commas" not in self.notes:
            self.notes.append("decimal commas")
        return X.astype(np.float32) if {self.types[j] for j in columns} == {"FLOAT"} else X

    def spread(self, values: NDArray[Scalar], fill: float) -> NDArray[Scalar]:
        """From one entry for each filled row to one for each row."""
        spread = np.full((len(self.is_filled), *values.shape[1:]), fill, values.dtype)
        spread[self.is_filled] = values
        return spread

    def quantities(self, columns: list[int]) -> list[int]:
        """Those held as text, less any with codes, such as 007, that a float would spoil."""
        if not (texts := [j for j in columns if self.types[j] == "VARCHAR"]):
            return []
        tests = (rf"count_if(regexp_full_match(trim(c{j}), '0\d+|\d{{16,}}'))" for j in texts)
        codes = self._rows(f"SELECT {', '.join(tests)} FROM cells")[0]
        return [j for j, has_codes in zip(texts, codes, strict=True) if not has_codes]

    def _complaint(self, row: int, j: int) -> str:
        both = f"{numerals.text(j)}, {numerals.is_number_like(j)}"
        cell, is_number_like = self._rows(f"SELECT {both} FROM cells LIMIT 1 OFFSET {row}")[0]
        problem = "is empty" if cell is None else f"holds {cell!r}, which is not a plain number"
        hint = "set --decimal or --delimiter, " if is_number_like else ""
        place = f"{self.path}, row {row + 1}, column {self.names[j]!r}"
        return f"{place} {problem}; {hint}fix the cell, or leave the column out with --ignore"

    def account(self, used: list[int]) -> str:
        def listed(columns: list[int]) -> str:
            names = [self.names[j] for j in columns]
            return ", ".join(
                names if len(names) <= 30 else [*names[:5], f"... {len(names)} in all"]
            )

        unused = sorted({*range(len(self.names))} - {*used})
        return "; ".join(
            [
                f"columns used: {listed(used)}",
                *([f"not used: {listed(unused)}"] if unused else []),
                *self.notes,
            ]
        )
