"""What the driver runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ..aliases import Labels, Points
from ..centers.rule import Impasse
from ..data.table import Table

Resume = Callable[[Table, Points, object], "State"]  # from a table, centres and what was carried


class State(ABC):
    """One run's centres and labels. A step that an algorithm does not have does nothing."""

    table: Table
    centers: Points
    labels: Labels
    moved = 0  # the rows of positive weight whose label changed in the last iteration

    assigned_to: Points | None = None  # if the last iteration moved the centres before it assigned
    resume: Resume | None = None  # makes a like state, to repeat iterations; None if they cannot be
    carried: object = None  # what the next iteration needs beside the centres

    def assign(self) -> None:  # noqa: B027
        """Label each row by the present centres."""

    def refill(self) -> None:  # noqa: B027
        """Give each empty cluster a row."""

    @abstractmethod
    def update(self) -> float:
        """Move the centres, and return the farthest that any went."""

    def finish(self) -> None:  # noqa: B027
        """After the last iteration, make the labels those of the centres."""

    def return_to(self, centers: Points) -> None:  # noqa: B027
        """Take the centres that a repeated iteration first gave, if its rule has a memory."""

    @abstractmethod
    def cost(self) -> float: ...

    def current_labels(self) -> Labels:
        return self.labels

    @property
    def knows_cost(self) -> bool:
        """Whether to note the cost at once, as a repeated iteration would not give it again."""
        return False

    @property
    def impasse(self) -> Impasse | None:
        """Why a centre stays where its rule would not leave it, if one does."""
        return None
