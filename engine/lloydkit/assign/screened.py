"""Yinyang behind a screen: distances in one-byte arithmetic rule most centres out."""

import numpy as np

from ..aliases import Labels, Points
from ..data.space import Space
from ..data.table import LocalTable
from ..kernels import screen
from ..kernels.arrays import BLOCK, aligned_zeros, padded
from ..kernels.screen import Screen
from ..kernels.terms import WIDE
from ..simd.cpu import LARGEST_BYTE
from ..thresholds import SCREEN_FRAME_CENTERS, SCREEN_MOST_MISSES
from .yinyang import Yinyang


class Screened(Yinyang):
    """The screen needs no triangle inequality, so with `prunes` off it serves a single pass too."""

    def __init__(
        self,
        table: LocalTable,
        centers: Points,
        n_groups: int,
        byte_screen: Screen,
        *,
        prunes: bool = True,
        uses_neighbours: bool = False,
    ) -> None:
        super().__init__(table, centers, n_groups, uses_neighbours=uses_neighbours)
        self.screen, self.prunes = byte_screen, prunes

    def assign(self) -> Labels:
        if not self.screen.estimate:
            return super().assign()
        space = self.table.space
        space.kernels[screen.pack_centers](self.screen, self.centers)
        labels = super().assign()
        # One byte is too coarse for some data, such as tight clusters inside far wider ones.
        if self.screen.misses.sum() >= self.n_distances // SCREEN_MOST_MISSES:
            self.screen = screen.no_screen(space.dtype)
        return labels


def can_screen(space: Space) -> bool:
    return (
        space.is_quadratic
        and not space.has_gaps
        and LARGEST_BYTE > 0
        and space.width <= screen.WIDEST
    )


def make_screen(table: LocalTable, centers: Points) -> Screen | None:
    """None if the centres have no spread that float32 can scale to bytes."""
    space, width = table.space, table.space.width
    some = np.sort(centers[:: max(len(centers) // SCREEN_FRAME_CENTERS, 1)], axis=0)
    origin, gains = some[len(some) // 2], np.sqrt(space.gains)
    unit = float((gains * (some[-2] - some[1])).max())
    if not 1e-15 < unit < 1e15:
        return None
    frame = aligned_zeros((2, padded(width)), space.dtype)
    frame[0, :width], frame[1, :width] = origin, gains / unit
    # Long rows of codes are read where they lie, so each must start on a cache line.
    words = padded(width, 64 if width >= 64 * WIDE else screen.FLOATS) // 4
    slots = table.threads.most * BLOCK
    return Screen(
        pack=space.kernels[screen.pack_rows],
        estimate=space.kernels[screen.estimate],
        multiply=screen.multiplier(),
        frame=frame,
        unit=unit,
        center_codes=aligned_zeros((len(centers), words), np.int32),
        center_notes=np.empty((len(centers), screen.NOTES), np.float32),
        row_codes=aligned_zeros((slots, words), np.int32),
        row_notes=np.empty((slots, screen.NOTES), np.float32),
        misses=np.zeros(8 * table.threads.most, np.int64),
    )
