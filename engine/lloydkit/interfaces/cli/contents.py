"""What each column of a sheet holds: numbers, vectors, categories, or nothing to cluster by."""

from collections.abc import Iterable
from typing import Literal, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from . import numerals
from .files import limits
from .files.sheet import Sheet

Kind = Literal["numbers", "vectors", "categories", "other"]
_SAMPLE = 20_000  # cells, from all over a column, that show how its numbers are written


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def _holds_vectors(cells: pa.ChunkedArray) -> bool:
    kind = cells.type
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    if not is_list or not _is_number(kind.value_type):
        return False
    shortest, longest = pc.min_max(pc.list_value_length(cells)).as_py().values()
    return bool(shortest and shortest == longest)


class Contents:
    """It goes through the sheet once. Text that is plainly numbers is kept only as those."""

    def __init__(self, sheet: Sheet, decimal: str | None) -> None:
        self.sheet, self.decimal = sheet, decimal
        self.cells: dict[int, pa.ChunkedArray] = {}
        self._converted: set[int] = set()
        self._load(range(sheet.width), convert=decimal != ",")
        self.n = len(self.cells[0])
        self._samples = {j: _sample(c) for j, c in self.cells.items() if is_text(c.type)}
        self.kinds = [self._kind_of(j) for j in range(sheet.width)]
        numbers = [j for j, kind in enumerate(self.kinds) if kind == "numbers"]
        if any(numerals.count(self._samples[j], ".*,.*") for j in numbers if j in self._samples):
            self.as_typed(numbers)  # a dot may then be no decimal point
            self._set_lists_apart(numbers)
        self._mark, self._grouped = ".", set[int]()
        self._refuse_a_total()

    def _load(self, columns: Iterable[int], *, convert: bool) -> None:
        chunks: dict[int, list[pa.Array]] = {j: [] for j in columns}
        failed, rows, size = set[int](), 0, 0
        for batch in self.sheet.batches():
            rows, size = rows + len(batch), size + batch.get_total_buffer_size()
            limits.check_shape(
                self.sheet.name, max(rows, size // 16 // self.sheet.width), self.sheet.width
            )
            for j, parts in chunks.items() if len(batch) else ():
                if is_text((cells := batch.column(j)).type):
                    cells = cells.cast(pa.string())
                    found = numerals.plain(cells) if convert and j not in failed else None
                    (failed if found is None else self._converted).add(j)
                    cells = cells if found is None else found
                parts.append(cells)
        if not rows:
            raise ValueError(f"{self.sheet.name} has no rows")
        late = failed & self._converted
        self._converted -= failed
        self.cells |= {j: pa.chunked_array(parts) for j, parts in chunks.items() if j not in late}
        if late:
            self._load(late, convert=False)

    def as_typed(self, columns: Iterable[int]) -> None:
        """Get back the text of those that were turned into numbers."""
        if again := self._converted.intersection(columns):
            self._converted -= again
            self._load(again, convert=False)
            self._samples |= {j: _sample(self.cells[j]) for j in again}

    def _kind_of(self, j: int) -> Kind:
        cells = self.cells[j]
        if j in self._samples:
            some = self._samples[j]
            return (
                "numbers" if numerals.are_numbers(some) else "categories" if len(some) else "other"
            )
        if _is_number(cells.type):
            is_empty = pc.all(pc.is_null(cells, nan_is_null=True)).as_py()
            return "other" if is_empty else "numbers"
        if types.is_dictionary(cells.type) or types.is_boolean(cells.type):
            return "categories"
        return "vectors" if _holds_vectors(cells) else "other"

    def _set_lists_apart(self, columns: list[int]) -> None:
        """Where commas part the fields and dots are decimal, a cell such as "1,2" is a list."""
        dotted = {
            j
            for j in columns
            if j in self._samples and numerals.count(self._samples[j], "[^.,]*[.][^.,]*")
        }
        for j in columns if dotted and self.sheet.delimiter == "," and not self.decimal else ():
            if j not in dotted and numerals.proofs(self._samples[j], ","):
                self.kinds[j] = "categories"

    def _refuse_a_total(self) -> None:
        if 0 in self._samples and "numbers" in self.kinds:
            last = numerals.observed(self.cells[0][-100:]).drop_null()[-1:].to_pylist()
            if last and last[0].strip(" :").lower() in ("total", "grand total"):
                raise ValueError(
                    f"the last row of {self.sheet.name} is a total, not data; remove it"
                )

    def settle_mark(self, columns: list[int]) -> None:
        """Find the decimal mark, and the columns in which the other may separate thousands.

        1.234 becomes 1234 only if its own column shows that, and never on another column's word.
        """
        samples = {j: self._samples[j] for j in columns if j in self._samples}
        dots, commas = (
            {j: numerals.proofs(some, mark) for j, some in samples.items()} for mark in ".,"
        )
        self._mark = self.decimal or ("," if sum(commas.values()) > sum(dots.values()) else ".")
        is_certain = any(commas.values()) != any(dots.values())
        for j, some in samples.items():
            shows_it = self._mark == "." or commas[j] or numerals.count(some, ".*[.].*[.,].*")
            if self.decimal or (is_certain and shows_it):
                self._grouped.add(j)
        if self.sheet.delimiter == ";" and not (self.decimal or any(commas.values())):
            self._refuse_dotted_thousands(columns)
        if self._mark == "," and samples:
            self.sheet.notes.append("decimal commas")

    def _refuse_dotted_thousands(self, columns: list[int]) -> None:
        """Semicolons go with decimal commas, under which 1.200 beside 987 is over a thousand."""
        top = next(iter(self.sheet.batches()))
        samples = {j: numerals.observed(top.column(j)).drop_null() for j in columns}
        if any(numerals.proofs(some, ".") for some in samples.values()):
            return
        for j, some in samples.items():
            if 0 < numerals.count(some, r".*[.].*") < len(some):
                raise ValueError(
                    f"{self.sheet.name}, column {self.sheet.names[j]!r}: its dots may be decimal "
                    "points or may separate thousands; set --decimal"
                )

    def parse(self, j: int, cells: pa.Array) -> pa.Array:
        return numerals.values(cells, self._mark, grouped=j in self._grouped)

    def numbers(self, j: int) -> pa.Array:
        """With NaN where one is missing. Any other cell that is no number is an error."""
        cells = self.cells[j]
        if is_text(cells.type):
            found = pa.chunked_array([self.parse(j, chunk) for chunk in cells.chunks])
            if found.null_count > (present := numerals.observed(cells)).null_count:
                self.complain(
                    j, pc.index(pc.and_(found.is_null(), present.is_valid()), True).as_py()
                )
        elif _is_number(cells.type) or types.is_boolean(cells.type):
            found = cells.cast(
                pa.float32() if cells.type in (pa.float16(), pa.float32()) else pa.float64(),
                safe=False,
            )
        else:
            raise ValueError(
                f"{self.sheet.name}, column {self.sheet.names[j]!r} holds {cells.type}, not numbers"
            )
        if pc.any(is_infinite := pc.is_inf(found)).as_py():
            self.complain(j, pc.index(is_infinite, True).as_py())
        return (found.fill_null(np.nan) if found.null_count else found).combine_chunks()

    def categories(self, j: int) -> pa.ChunkedArray:
        """Accents count as the same however they are stored, and true and false are booleans."""
        cells = self.cells[j]
        if not is_text(cells.type):
            return cells
        cells = pc.utf8_normalize(numerals.observed(cells, numerals.MISSING), "NFC")
        names = pc.unique(cells).drop_null()
        folded = pc.unique(pc.utf8_lower(names))
        if len(folded) <= 2 and set(folded.to_pylist()) <= {"true", "false"}:
            return cells.cast(pa.bool_())
        if len(folded) < len(names):
            self.sheet.notes.append(
                f"{self.sheet.names[j]} has categories that differ only in letter case"
            )
        return cells

    def complain(self, j: int, row: int, advice: str = "") -> NoReturn:
        self.as_typed([j])
        cell = self.cells[j][row].as_py()
        problem = (
            "is empty" if cell in (None, "") else f"holds {cell!r:.60}, which is not a plain number"
        )
        is_number_like = isinstance(cell, str) and numerals.are_numbers(pa.array([cell.strip()]))
        advice = advice or "set --decimal or --delimiter, " * (is_number_like and not self.decimal)
        raise ValueError(
            f"{self.sheet.name}, row {row + 1}, column {self.sheet.names[j]!r} {problem}; "
            f"{advice}fix the cell, or leave the column out with --ignore"
        )


def _sample(cells: pa.ChunkedArray) -> pa.Array:
    """Of the observed cells."""
    some = numerals.observed(cells[:: len(cells) // _SAMPLE + 1]).drop_null()
    if len(some) < _SAMPLE // 100 and len(cells) > _SAMPLE:
        some = numerals.observed(cells).drop_null()[:_SAMPLE]
    return some.combine_chunks()
