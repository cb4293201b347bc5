"""What every way of finding a centre offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np

from ..aliases import Counts, Doubles, FloatType, Mask, Points, RowNumbers
from ..data.space import Space
from ..data.table import LocalTable, local
from ..thresholds import CONVERT_VALUES, MEMBER_BLOCK_SHARE, MEMBER_BLOCK_VALUES
from .clusters import Clusters, Members

Impasse = Literal["held_back", "cycle"]


class CenterRule(ABC):
    """Gives the next centres for one run."""

    is_reducible: ClassVar[bool] = False  # whether it follows from sums over the rows
    spans_chunks: ClassVar[bool] = False  # whether it can do without all its rows in one place
    is_mean: ClassVar[bool] = False  # whether those are the rows' own, which the ledger keeps
    does_arithmetic: ClassVar[bool] = False  # whether it is known to average or to order values
    is_compiled: ClassVar[bool] = False  # whether one launch gives all the exact centres
    gives_rows: ClassVar[bool] = False  # whether each centre is one of the rows
    minimises: ClassVar[int | None] = None  # the p for which it is best under abs(x - c) ** p

    impasse: Impasse | None = None  # why a centre stays where the rule would not leave it
    is_rough = False  # whether some centre has only been stepped towards, and needs `finish`
    absorbs = False  # whether the rows are a batch, beside the centres as rows for all before it

    def __init__(self, space: Space) -> None:
        self.space = space

    @property
    def keeps_sums(self) -> bool:
        return self.is_mean

    @abstractmethod
    def propose(self, clusters: Clusters) -> Points:
        """A centre for each cluster. One that has not changed keeps its own."""

    def finish(self, clusters: Clusters, centers: Points) -> Points:
        """From the centres that were last proposed, the exact ones for the same labels."""
        return centers

    def exact(self, clusters: Clusters) -> Points:
        return self.finish(clusters, self.propose(clusters))

    def _reachable(self, new: Points, old: Points, changed: Counts | Doubles | Mask) -> Points:
        """Centres that rows could map to. One that has none, as a zero under cosine, stays."""
        if self.gives_rows or not self.space.metric.prepare:
            return new
        images = self.space.project(new)
        return np.where(((changed > 0) & np.isfinite(images).all(axis=1))[:, None], images, old)


class MemberRule(CenterRule):
    """One that needs all of a cluster's rows at once."""

    def propose(self, clusters: Clusters) -> Points:
        self._fill(clusters, Members.of(local(clusters.table), clusters.labels, clusters.changed))
        return self._reachable(clusters.draft, clusters.centers, clusters.changed)

    def _fill(self, clusters: Clusters, members: Members) -> None:
        """Write the changed clusters' centres to the draft."""
        for cluster in np.flatnonzero(clusters.changed).tolist():
            if clusters.deadline.has_passed():
                return
            clusters.draft[cluster] = self.center_of(clusters, cluster, members.rows_of(cluster))

    @abstractmethod
    def center_of(self, clusters: Clusters, cluster: int, rows: RowNumbers) -> Points:
        """The centre of this cluster, which has these rows; of shape (width,)."""


def column_blocks(table: LocalTable, members: int) -> Iterator[slice]:
    """As few columns at a time as keep a copy of so many rows small."""
    width = table.space.width
    size = max(max(MEMBER_BLOCK_VALUES, table.n * width // MEMBER_BLOCK_SHARE) // members, 1)
    return (slice(first, min(first + size, width)) for first in range(0, width, size))


def gather(table: LocalTable, rows: RowNumbers, columns: slice, dtype: FloatType) -> Points:
    """Some columns of some points, with no other copy of them on the way."""
    matrix, width = table.matrix, columns.stop - columns.start
    if matrix is not None and width == table.space.width and dtype == table.space.dtype:
        return table.points(rows)
    out = np.empty((len(rows), width), dtype)
    is_narrow = matrix is not None and 4 * width < table.space.width  # whole rows copy faster
    size = 1 + CONVERT_VALUES // (width if is_narrow else table.space.width)
    for at in range(0, len(rows), size):
        some = rows[at : at + size]
        if matrix is not None and is_narrow:
            out[at : at + size] = matrix[some, columns]
        else:
            out[at : at + size] = table.points(some)[:, columns]
    return out
