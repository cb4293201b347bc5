"""What every way of labelling rows offers."""

import math
from abc import ABC, abstractmethod

import numpy as np

from ..aliases import Doubles, Labels, Mask, Points
from ..data.costs import own_costs, total
from ..data.table import Table


class Assignment(ABC):
    """Gives labels for its present centres, and hears when they move."""

    table: Table
    centers: Points
    nearest: Labels  # each row's nearest centre at the last `assign`, whatever its label became
    n_distances = 0  # computed or screened so far
    prunes = False  # whether it skips centres on the word of the triangle inequality
    cutoff = math.inf  # a row that cost more than this at the last `assign` was labelled -1
    prices: Doubles | None = None  # added to the costs to each centre, to choose a row's label

    @abstractmethod
    def assign(self) -> Labels:
        """The array may be the one from the call before, updated in place."""

    @abstractmethod
    def move_to(self, centers: Points) -> float:
        """Adopt new centres. Return the largest cost from an old centre to its successor."""

    def forget(self) -> None:  # noqa: B027
        """Free what it keeps between calls, so that the next `assign` measures every distance."""

    def can_spare(self) -> Mask:
        """The clusters that may give a row to an empty one."""
        return np.ones(len(self.centers), bool)

    def conclude(self) -> bool:
        """Get ready to label new rows. Say if that changed the label of any row of no weight."""
        return False

    def point_costs(self, labels: Labels) -> Doubles:
        """Each row's unweighted cost, under these labels and the present centres."""
        return own_costs(self.table, self.centers, labels)

    def total_cost(self, labels: Labels, point_costs: Doubles) -> float:
        return total(self.table, point_costs)
