"""The least and the most that each cluster may hold."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Doubles
from ..data.table import LocalTable

SizesLike = Literal["equal"] | Sequence[ArrayLike | None]
ROUNDING = 1e-12  # of the total weight


class SizeLimits(NamedTuple):
    least: Doubles  # of weight, which without weights is a number of rows
    most: Doubles
    total: float  # the weight of the rows that they are for

    def on(self, table: LocalTable) -> "SizeLimits":
        """The same shares of other rows."""
        if (total := table.total_weight) == self.total:
            return self
        factor = total / self.total
        return _for_rows(table, self.least * factor, self.most * factor)

    def quotas(self, prices: Doubles, totals: Doubles) -> Doubles:
        """What each cluster should hold. One has a price only while a limit binds it."""
        free = np.minimum(np.maximum(totals, self.least), self.most)
        return np.where(prices > 0, self.most, np.where(prices < 0, self.least, free))


def _counts_rows(table: LocalTable) -> bool:
    """Rows with nothing observed have weight 0, even where the user gave none."""
    return table.weights is None or bool(np.all((table.weights == 0) | (table.weights == 1)))


def _for_rows(table: LocalTable, least: Doubles, most: Doubles) -> SizeLimits:
    if _counts_rows(table):
        least, most = np.floor(least), np.ceil(most)
    return SizeLimits(least, np.minimum(most, total := table.total_weight), total)


def _one_side(name: str, given: ArrayLike | None, k: int, default: float) -> Doubles:
    cells = np.asarray(given, object)
    try:
        values = np.where(np.equal(cells, None), default, cells).astype(np.float64)  # type: ignore[call-overload]
    except (TypeError, ValueError):
        values = np.array(math.nan)
    if values.shape not in ((), (k,)) or not np.all(values >= 0):
        raise ValueError(
            f"the {name} of sizes must be None, a number that is not negative, or one for each "
            f"of the {k} clusters, not {given!r:.60}"
        )
    return np.broadcast_to(values, k).copy()


def as_limits(sizes: SizesLike, table: LocalTable, k: int) -> SizeLimits:
    """From a caller's argument. Limits that cannot be met are refused, with the arithmetic."""
    total = table.total_weight
    if isinstance(sizes, str) and sizes == "equal":
        return _for_rows(table, np.full(k, total / k), np.full(k, total / k))
    if not isinstance(sizes, tuple | list) or len(sizes) != 2:
        raise ValueError(
            f'sizes must be "equal" or a pair (least, most), not {sizes!r:.60}; for exact sizes, '
            "give them as both"
        )
    least, most = _one_side("least", sizes[0], k, 0), _one_side("most", sizes[1], k, math.inf)
    held = f"X has a total weight of {total:.12g}"
    if _counts_rows(table):
        if any(np.any((side > 0) & (side < 1)) for side in (least, most)):
            raise ValueError(
                f"sizes counts rows, not shares; multiply those by the {total:.0f} rows"
            )
        least, most, held = np.ceil(least), np.floor(most), f"X has {total:.0f} rows to place"
    if (is_void := (least > most) | (most == 0)).any():
        j = int(is_void.argmax())
        raise ValueError(
            f"sizes leaves no room in cluster {j}: at least {least[j]:g} and at most {most[j]:g}"
        )
    if least.sum() > total * (1 + ROUNDING):
        raise ValueError(f"sizes asks for at least {_sum_of(least)} in all, but {held}")
    if most.sum() < total * (1 - ROUNDING):
        raise ValueError(f"sizes has room for at most {_sum_of(most)} in all, but {held}")
    return SizeLimits(least, np.minimum(most, total), total)


def _sum_of(limits: Doubles) -> str:
    product = f"{len(limits)} x {limits[0]:.12g} = " if np.all(limits == limits[0]) else ""
    return f"{product}{limits.sum():.12g}"
