"""Where trimming draws the line (Cuesta-Albertos, Gordaliza and Matrán, 1997)."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_trim(trim: Any) -> float:
    if not isinstance(trim, numbers.Real) or not 0 <= float(trim) < 1:
        raise ValueError(f"trim must be a share from 0 up to but not including 1, not {trim!r}")
    return float(trim)


def cutoff(costs: NDArray[Any], weights: NDArray[Any] | None, trim: float) -> float:
    """The lowest cost that at most the share `trim` of the weight exceeds."""
    if not trim:
        return np.inf
    share = trim * (1 + 1e-12)  # so that 0.29 of 100 rows is 29
    if weights is None:
        place = max(len(costs) - 1 - int(share * len(costs)), 0)
        return float(np.partition(costs, place)[place])
    allowed, count = share * weights.sum(dtype=np.float64), int(2 * trim * len(costs)) + 16
    while True:  # only the costliest rows need sorting
        place = max(len(costs) - count, 0)
        top = np.argpartition(costs, place)[place:]
        top = top[np.argsort(-costs[top])]
        kept = np.cumsum(weights[top], dtype=np.float64).searchsorted(allowed, "right")
        if kept < len(top) or place == 0:
            return float(costs[top[min(kept, len(top) - 1)]])
        count *= 4


def inlier_costs(costs: NDArray[Any], weights: NDArray[Any] | None, trim: float) -> NDArray[Any]:
    """The costs with those of outliers set to 0, so that no draw by cost picks one."""
    return np.where(costs > cutoff(costs, weights, trim), 0, costs) if trim else costs
