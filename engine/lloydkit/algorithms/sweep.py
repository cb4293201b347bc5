"""Fits for a rising sequence of k, each grown from the one before."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data.view import Cover
from .lloyd import Control, Run, lloyd
from .refinement import refined
from .starts import start

_TRIALS = 8


def sweep(
    table: Any, ks: list[int], init: Any, refine: str | None, control: Control, rng: Any
) -> Iterator[Run]:
    """The cost never rises: new centres are added to the old, and no step after that raises it."""
    run = None
    for k in ks:
        centers = _extended(run.state, k, rng) if run else start(table, k, init, rng)
        run = refined(lloyd(table.partition(centers), control), refine, control, rng)
        run.state.confirm()
        yield run


def _extended(state: Any, k: int, rng: Any) -> Any:
    """Greedy k-means++, carried on from the state's centres."""
    stand_in = state.stand_in(max(4096, 16 * k), rng)
    cover = Cover(stand_in.table, stand_in.point_costs())
    while len(state.centers) + len(cover) < k:
        cover.add(cover.draw((1, _TRIALS), rng))
    return np.concatenate([state.centers, stand_in.table.points(np.array(cover.chosen))])
