"""Uses fewer threads while other programs hold the cores.

A launch ends only when every thread has reported, so one that has lost its core stalls the rest for
a time slice: milliseconds, where a kernel may take microseconds. Launches are therefore timed. When
they stall, the threads are halved for a while and then tried again. No result depends on this.
"""

from ..simd.internals import MOST_THREADS
from ..thresholds import (
    FIRST_STALL_CREDIT,
    LONGEST_PAUSE,
    MOST_STALL_CREDIT,
    PAUSES,
    TOLERATED_STALLS,
)


class Throttle:
    def __init__(self) -> None:
        self.threads = MOST_THREADS  # the most that a launch may use for now
        self._next_try = 0.0  # when to double them
        self._credit = FIRST_STALL_CREDIT  # the seconds that stalls may still cost
        self._failures = 0  # since launches last ran smoothly

    def limit(self, now: float) -> int:
        if self.threads < MOST_THREADS and now >= self._next_try:
            self.threads = min(2 * self.threads, MOST_THREADS)
            self._next_try = now + MOST_STALL_CREDIT / TOLERATED_STALLS
        return self.threads

    def record(self, threads: int, at_work: float, began: float, ended: float) -> None:
        """Hear of a launch on several threads, of which `at_work` had a task on average."""
        seconds, half = ended - began, threads // 2
        lost = seconds * (1 - at_work / half) if at_work < half else 0.0  # against half as many
        self._credit += TOLERATED_STALLS * seconds - lost
        if self._credit >= MOST_STALL_CREDIT:
            self._credit, self._failures = MOST_STALL_CREDIT, 0
        elif self._credit < 0:
            pause = max(lost, FIRST_STALL_CREDIT) * PAUSES[min(self._failures, len(PAUSES) - 1)]
            self.threads, self._next_try = half, ended + min(pause, LONGEST_PAUSE)
            self._credit, self._failures = FIRST_STALL_CREDIT, self._failures + 1
