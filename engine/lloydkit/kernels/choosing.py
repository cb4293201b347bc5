"""The greedy step of seeding: which of several candidates lowers the cost most."""

from typing import Any

from ..compiler.kernel import STEP, real, serial
from ..simd.lanes import fma, greater, lesser, splat, total
from ..simd.memory import load_clipped, store_clipped
from .arrays import Counts, Matrix, Reals


def _gain(offered: Reals, costs: Reals, weights: Reals, cap: float) -> Any:
    gains = splat(real(0), STEP)
    for at in range(0, len(costs), STEP):
        saving = lesser(load_clipped(costs, at, STEP), cap) - load_clipped(offered, at, STEP)
        gains = fma(greater(saving, 0), load_clipped(weights, at, STEP), gains)
    return total(gains)


@serial
def choose(table: Matrix, weights: Reals, cap: float, costs: Reals, chosen: Counts) -> None:
    """Split the table's candidates into one run for each choice, and take the best of each in turn.

    `costs` falls with each choice. No row counts for more than `cap`.
    """
    trials = len(table) // len(chosen)
    for turn in range(len(chosen)):
        best, chosen[turn] = real(-1), turn * trials
        for candidate in range(turn * trials, (turn + 1) * trials if trials > 1 else 0):
            gain = _gain(table[candidate], costs, weights, real(cap))
            if gain > best * (1 + 1e-5):  # an exact tie must not be decided by rounding
                best, chosen[turn] = gain, candidate
        for at in range(0, len(costs), STEP):
            offered = load_clipped(table[chosen[turn]], at, STEP)
            store_clipped(costs, at, lesser(offered, load_clipped(costs, at, STEP)))
