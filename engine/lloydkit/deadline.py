"""A time limit that long steps can look at."""

import math
import time


class Deadline:
    def __init__(self, moment: float = math.inf) -> None:
        self.moment = moment  # as `time.perf_counter` counts
        self.has_cut_short = False  # whether any work has been left undone because of it

    def has_passed(self) -> bool:
        """For a caller that will skip work if it has."""
        if self.moment < math.inf and time.perf_counter() >= self.moment:
            self.has_cut_short = True
        return self.has_cut_short


NEVER = Deadline()
