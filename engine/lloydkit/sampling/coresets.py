"""Samples whose weighted cost is an unbiased estimate of that of all the rows.

Given a rough clustering, half of the draws follow cost and half are shared equally among its
clusters, so a few far rows are kept whether or not they have a centre (Bachem, Lucic and Krause,
"Practical coreset constructions for machine learning", 2017).
"""

from typing import NamedTuple

import numpy as np

from ..aliases import Doubles, Labels, Points, RowNumbers, Values
from ..compiler.kernel import plain
from ..data import strata
from ..data.containers.dense import table_like
from ..data.inputs import FLOAT64
from ..data.table import LocalTable, Table
from ..kernels import drawing
from ..thresholds import FAR_COST, WEIGHING_EFFORT
from .draws import LARGEST_COST, weigh_by_part, weigh_clusters
from .setting import Setting, inlier_costs

_RING_BITS = 4  # a ring holds the costs within a factor of 2 ** this
_SPARE_ROWS = 16  # that each chunk gives beyond its share, so that even a short one gives some


class Sample(NamedTuple):
    table: LocalTable
    rows: RowNumbers  # their numbers in the whole, in rising order


def guided_sample(
    setting: Setting, size: int, rng: np.random.Generator, guide: Points | None = None
) -> Sample:
    """About `size` rows. Rough centres as a guide cost one pass over the data."""
    if guide is None:
        return coreset(setting.table, size, rng)
    labels = setting.nearest(guide)
    return coreset(setting.table, size, rng, labels, inlier_costs(setting, guide, labels))


def coreset(
    table: Table,
    size: int,
    rng: np.random.Generator,
    labels: Labels | None = None,
    costs: Doubles | None = None,
) -> Sample:
    if isinstance(table, LocalTable):
        rows, weights = _choose(table, size, rng, labels, costs)
        return Sample(table.subset(rows, weights), rows)
    parts = table.each(_from_chunk, size / table.n, int(rng.integers(2**63)), labels, costs)
    rows, values, weights = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Sample(table_like(table, values, weights), rows)


def _from_chunk(
    table: LocalTable, share: float, seed: int, labels: Labels | None, costs: Doubles | None
) -> tuple[RowNumbers, Values, Doubles]:
    first = table.source.first_row
    size, rng = int(share * table.n) + _SPARE_ROWS, np.random.default_rng([seed, first])
    rows, weights = _choose(table, size, rng, labels, costs)
    return first + rows, table.source.take(rows), weights


def _choose(
    table: LocalTable,
    size: int,
    rng: np.random.Generator,
    labels: Labels | None,
    costs: Doubles | None,
) -> tuple[RowNumbers, Doubles]:
    weights = table.weights
    is_plain = strata.is_whole(weights, table.n, size) or not 1e-250 < table.total_weight < np.inf
    if labels is None or costs is None or is_plain:
        return strata.sample_by_weight(weights, table.n, size, rng)
    places = strata.strata(size, rng)
    drawn, chances, mean_cost = _draw_by_cost_and_cluster(table, labels, costs, places)
    if 4 * np.count_nonzero(costs[drawn] / FAR_COST > mean_cost) > size:  # half of those by cost
        evened = _evened_by_ring(table, costs)
        drawn, chances, _ = _draw_by_cost_and_cluster(table, labels, evened, places)
    return strata.with_weights(drawn, chances, size, weights)


def _draw_by_cost_and_cluster(
    table: LocalTable, labels: Labels, costs: Doubles, places: Doubles
) -> tuple[RowNumbers, Doubles, float]:
    """The rows at rising places in [0, 1), each one's chance in a draw, and the mean cost."""
    parts = weigh_by_part(table, labels, costs, labels.max() + 1, LARGEST_COST)
    sizes, mass = parts[:, 0].sum(axis=0), float(parts[:, 1].sum())
    scale = 0.5 / mass if 1e-300 < mass < np.inf else 0.0
    share = (0.5 if scale else 1.0) / np.count_nonzero(sizes)
    shares = share / np.maximum(sizes, 1e-300)
    by_part = (parts[:, 0] * shares + (parts[:, 1] * scale if scale else 0)).sum(axis=1)
    starts = np.append(0, by_part[:-1].cumsum())
    weights = table.weights_of(slice(None))
    mixture = drawing.Mixture(labels, costs, LARGEST_COST, weights, scale, shares, starts)
    edges = np.append(places.searchsorted(starts), len(places))
    marks = drawing.Marks(places, edges, np.full(len(places), -1), np.empty(len(places)))
    team = table.threads.for_work(WEIGHING_EFFORT * table.n)
    plain(FLOAT64)[drawing.draw_mixed](len(starts), team, mixture, marks)
    is_drawn = marks.rows >= 0
    return marks.rows[is_drawn], marks.chances[is_drawn], mass / float(sizes.sum())


def _evened_by_ring(table: LocalTable, costs: Doubles) -> Doubles:
    """Costs to draw by where a few very far rows would take all the draws, and hide those less far.

    Rows fall into rings by the magnitude of their cost, and each ring beyond the median cost gets
    the same total.
    """
    costs = abs(np.minimum(costs, LARGEST_COST))
    rings = (costs.view(np.int64) >> 52).astype(np.int32) // _RING_BITS  # from the exponent's bits
    sizes = weigh_clusters(table, rings, costs, rings.max() + 1)[0]
    np.maximum(rings, sizes.cumsum().searchsorted(sizes.sum() / 2), out=rings, casting="unsafe")
    masses = weigh_clusters(table, rings, costs, len(sizes))[1]
    with np.errstate(over="ignore"):  # only for a row of no weight, and the draw caps it
        costs /= np.where(masses > 0, masses, np.inf)[rings]
    return costs
