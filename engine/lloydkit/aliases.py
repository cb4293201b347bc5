"""Names for the kinds of array that pass between the layers."""

from collections.abc import Hashable, Sequence
from typing import Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Values = NDArray[np.number]  # rows as the user gave them
Points = NDArray[np.floating]  # rows or centres in the working type, or a table of costs
Doubles = NDArray[np.float64]
Labels = NDArray[np.int32]
Counts = NDArray[np.int64]
RowNumbers = NDArray[np.signedinteger]
Mask = NDArray[np.bool_]

Scalar = TypeVar("Scalar", bound=np.generic)
FloatType = np.dtype[np.floating]
Columns = tuple[Hashable, ...]
# Where cells may be missing: nowhere, in rows, or also in the points that rows are measured to.
Gaps = Literal["none", "rows", "both"]


class HasShape(Protocol):
    """A sparse matrix, a data frame or a Dask array."""

    @property
    def shape(self) -> tuple[int, ...]: ...


TableLike = ArrayLike | HasShape | Sequence[ArrayLike]
Seed = int | np.random.Generator | np.random.SeedSequence | None
