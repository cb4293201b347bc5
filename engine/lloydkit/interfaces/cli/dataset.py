"""From a sheet and the user's options to the rows that the engine gets."""

import functools
import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pyarrow as pa

import lloydkit as lk

from ...aliases import Labels, Values
from ...data.containers import read_for
from ...data.containers.frames import holder_of
from ...data.layout import Layout
from ...data.opening import read_in
from ...data.table import Input
from . import selection
from .contents import Contents
from .files.sheet import Sheet
from .output import Parse


class Dataset:
    """For a fit under a metric, or for a model's predictions."""

    rows: Input
    used: list[int]  # the sheet's columns
    weights: Values | None = None
    n_missing = 0
    text_columns: set[str] | None = None  # found from the cells, unless they are set beforehand

    def __init__(
        self, sheet: Sheet, options: dict[str, Any], purpose: lk.Metric | lk.Model
    ) -> None:
        self.sheet, self._options, self._purpose = sheet, options, purpose
        weights = selection.find(sheet, options.get("weights") and [options["weights"]])
        self._weights = weights[0] if weights else None
        self._ignored = {*selection.find(sheet, options["ignore"]), *weights}
        self.parsers: dict[int, Parse] = {}  # for each column that holds numbers

    def cells(self) -> pa.Table | Values:
        """The columns that are used, in the rows that have a value."""
        array = self.sheet.array
        return self._from_cells() if array is None else self._from_array(array)

    def read(self) -> None:
        data, purpose, sheet, options = self.cells(), self._purpose, self.sheet, self._options
        if isinstance(purpose, lk.Model):
            self.rows = read_in(purpose._space, "the data", data, None)
        else:
            self.rows = read_for(purpose, "X", data, Layout.of(purpose, options["missing"], None))
        self.names = self.rows.source.columns or tuple(sheet.names[j] for j in self.used)
        self.rows.source.columns = (
            self.names if sheet.header or self.used != list(range(sheet.width)) else None
        )

    def _chosen(self) -> list[int]:
        """By the user, or by a model's names."""
        wanted = self._options["columns"]
        if not wanted and isinstance(self._purpose, lk.Model) and self._goes_by_name(self._purpose):
            present: set[Hashable] = set(self.sheet.names)
            wanted = list(
                dict.fromkeys(str(holder_of(str(c), present)) for c in self._purpose.columns or ())
            )
        return [
            j for j in dict.fromkeys(selection.find(self.sheet, wanted)) if j not in self._ignored
        ]

    def _goes_by_name(self, model: lk.Model) -> bool:
        """A model of a file with no header names its columns by their places, as column2."""
        if not model.columns:
            return False
        if all(re.fullmatch(r"column\d+", str(name)) for name in model.columns):
            return set(model.columns) <= set(self.sheet.names)
        return self.sheet.header is not None

    def _from_array(self, array: Values) -> Values:
        self.used = self._chosen() or [j for j in range(self.sheet.width) if j not in self._ignored]
        self.weights = None if self._weights is None else array[:, self._weights]
        self._is_used = np.ones(len(array), bool)
        rows = array if self.used == list(range(self.sheet.width)) else array[:, self.used]
        if rows.dtype.kind == "f":
            parts = np.array_split(rows, 1 + rows.size // (1 << 20))
            self.n_missing = sum(int(np.count_nonzero(np.isnan(part))) for part in parts)
        return rows

    def _from_cells(self) -> pa.Table:
        contents, purpose = Contents(self.sheet, self._options["decimal"]), self._purpose
        metric = purpose.metric if isinstance(purpose, lk.Model) else purpose
        takes_text = metric._takes_text
        is_mixed = bool(metric.categorical) or (takes_text and "numbers" not in contents.kinds)
        self.used = self._chosen() or selection.by_default(
            contents, self._ignored, with_categories=is_mixed
        )
        if not self.used:
            advice = "; for categories, pass --metric gower" * ("categories" in contents.kinds)
            raise ValueError(
                f"{self.sheet.name} has no numeric column to use, among "
                f"{self.sheet.names[:40]}{advice}"
            )
        listed = () if isinstance(metric.categorical, bool) else metric.categorical
        as_text = {
            j
            for j in self.used
            if takes_text and (contents.kinds[j] == "categories" or self.sheet.names[j] in listed)
        }
        if isinstance(purpose, lk.Model):  # as in its fit, whatever these rows look like
            known = purpose._space.layout.categories or {}
            as_text = {j for at, j in enumerate(self.used) if known.get(at)}
        if self.text_columns is not None:
            as_text = {j for j in self.used if self.sheet.names[j] in self.text_columns}
        self.text_columns = {self.sheet.names[j] for j in as_text}
        numbers = (
            j for j, kind in enumerate(contents.kinds) if kind == "numbers" and j not in as_text
        )
        self.parsers = {j: functools.partial(contents.parse, j) for j in numbers}
        takes_gaps = self._options["missing"] == "ignore"
        table, self.weights, self._is_used, self.n_missing = selection.select(
            contents, self.used, as_text, self._weights, takes_gaps=takes_gaps
        )
        return table

    @property
    def n_rows(self) -> int:
        return len(self._is_used)

    def for_all_rows(self, labels: Labels) -> pa.Array:
        """With null for a row that has no value."""
        spread = np.zeros(self.n_rows, np.int32)
        spread[self._is_used] = labels
        return pa.array(spread, mask=~self._is_used)
