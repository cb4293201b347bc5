"""What drawing rows needs from the layers above, which hand it down."""

from typing import Protocol, Self

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..data.costs import own_costs, replaced_beyond
from ..data.table import Table


class Setting(Protocol):
    """A table in the course of a fit. The algorithms' `Problem` is one."""

    @property
    def table(self) -> Table: ...

    @property
    def has_outliers(self) -> bool: ...

    def on(self, table: Table) -> Self:
        """The same setting, for other rows."""

    def on_sample(self, table: Table) -> Self:
        """The same setting, for rows that were drawn to stand for these."""

    def nearest(self, centers: Points) -> Labels: ...

    def cutoff(self, costs: Points) -> float:
        """The cost above which a row is an outlier."""

    def with_fixed(self, centers: Points) -> Points:
        """Any centres that the user has fixed, and then these."""

    def improve(self, centers: Points, iterations: int) -> Points:
        """The centres after Lloyd's iteration, beside any that are fixed."""

    def divide(self, coarse: Points, k: int, rng: np.random.Generator) -> Points:
        """k centres, from small fits inside the clusters of the coarse ones."""

    def is_late(self) -> bool:
        """Whether time is up, for a caller that will then skip work."""


def inlier_costs(setting: Setting, centers: Points, labels: Labels) -> Doubles:
    """The rows' costs, with those of outliers set to 0 so that no draw by cost picks one."""
    costs = own_costs(setting.table, centers, labels)
    costs = setting.table.keep(costs) if setting.has_outliers else costs
    return replaced_beyond(setting.table, costs, costs, setting.cutoff(costs), 0)
