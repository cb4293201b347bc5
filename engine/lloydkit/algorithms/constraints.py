"""What a fit must respect, beside its metric."""

from typing import NamedTuple

import numpy as np

from ..aliases import Doubles, Points
from ..assign.sizes import SizeLimits, SizesLike, as_limits
from ..assign.trimmed import Trimming
from ..data.capabilities import require_local
from ..data.completion import completed
from ..data.given_centers import embed_centers, given_rows
from ..data.inputs import FLOAT64
from ..data.memory import require_memory
from ..data.table import Table, local
from ..errors import UnsupportedError


class Fixed(NamedTuple):
    """Centres that stay where they are. They come first."""

    points: Points
    given: Points  # in the user's units, to which the points might not map back exactly

    @classmethod
    def of(cls, table: Table, centers: object, k: int) -> "Fixed | None":
        if centers is None or (hasattr(centers, "__len__") and not len(centers)):
            return None
        space, columns = table.space, table.source.columns
        points = embed_centers(space, "fixed", centers, columns, lambda p: completed(table, p))
        given = np.asarray(given_rows(space, "fixed", centers, columns), space.dtype)
        if len(points) > k:
            raise ValueError(f"fixed has {len(points)} centres, but k, which counts them, is {k}")
        if space.layout.categories and (is_new := space.layout.has_unseen(given)).any():
            raise ValueError(f"fixed has a category in row {is_new.argmax()} that X does not have")
        return cls(points, np.where(np.isnan(given), space.restore(points), given))


class Constraints(NamedTuple):
    trimming: Trimming | None = None
    limits: SizeLimits | None = None
    fixed: Fixed | None = None
    first_prices: Doubles | None = None  # a guess, for the limits

    @property
    def n_fixed(self) -> int:
        return len(self.fixed.points) if self.fixed else 0

    @property
    def labels_by_nearest(self) -> bool:
        """Whether every row simply goes to its nearest centre."""
        return not (self.trimming or self.limits)

    def on_sample(self) -> "Constraints":
        return self._replace(trimming=self.trimming.on_sample()) if self.trimming else self

    def holding(self, centers: Points) -> Points:
        """With the fixed centres back in their places."""
        if not self.fixed:
            return centers
        return np.concatenate([self.fixed.points, centers[self.n_fixed :]])


FREE = Constraints()


def constraints_for(
    table: Table, k: int, trimming: Trimming | None, sizes: SizesLike | None, fixed: object
) -> Constraints:
    if sizes is None:
        return Constraints(trimming, None, Fixed.of(table, fixed, k))
    require_local("sizes", type(table))
    if trimming:
        raise UnsupportedError(
            "sizes cannot be combined with trim: which rows are outliers would depend on the "
            "clusters' prices; fit with trim first, and then limit the sizes on the rows it keeps"
        )
    require_memory("the transfers between clusters", (2, k, k), FLOAT64)
    return Constraints(None, as_limits(sizes, local(table), k), Fixed.of(table, fixed, k))
