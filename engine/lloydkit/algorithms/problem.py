"""What every entry point opens first: the data, k, the generator and the control."""

import math
from typing import NamedTuple

import numpy as np

from ..aliases import Doubles, Labels, Points, Seed
from ..assign.sizes import SizesLike
from ..assign.trimmed import as_trimming
from ..assign.tuning import nearest
from ..centers.catalogue import rule_type
from ..contract.lookup import MetricLike, as_metric
from ..data import capabilities
from ..data.containers import read_for
from ..data.features import FeaturesLike
from ..data.inputs import whole_number
from ..data.layout import Layout, Missing
from ..data.opening import open_table
from ..data.scaling import Scale
from ..data.table import Table
from .assembly import assemble
from .constraints import FREE, Constraints, constraints_for
from .control import Control
from .division import divided
from .lloyd import Run, iterate, lloyd
from .partition import Partition


class Needs(NamedTuple):
    """What an algorithm asks of the container and the metric."""

    job: str  # what refusals call it
    local: bool = False
    dense: bool = False
    reducible: bool = False  # a centre rule that is
    uses_rule: bool = True  # whether it applies the metric's centre rule at all

    def check_container(self, kind: type[Table]) -> None:
        if self.dense:
            capabilities.require_dense(self.job, kind)
        elif self.local:
            capabilities.require_local(self.job, kind)


class Problem(NamedTuple):
    table: Table
    k: int
    rng: np.random.Generator
    control: Control
    constraints: Constraints = FREE

    def on(self, table: Table) -> "Problem":
        return Problem(table, self.k, self.rng, self.control, self.constraints)

    def on_sample(self, table: Table) -> "Problem":
        return Problem(table, self.k, self.rng, self.control, self.constraints.on_sample())

    def priced_at(self, prices: Doubles | None) -> "Problem":
        """Under size limits, runs then start from the prices that another has found."""
        if prices is None:
            return self
        return self._replace(constraints=self.constraints._replace(first_prices=prices))

    def without_limits(self) -> "Problem":
        if self.constraints.limits is None:
            return self
        return self._replace(constraints=self.constraints._replace(limits=None))

    def partition(self, centers: Points, *, repeats: bool = True) -> Partition:
        deadline = self.control.deadline
        return assemble(self.table, centers, self.constraints, deadline, repeats=repeats)

    def solve(self, centers: Points, control: Control | None = None) -> Run[Partition]:
        """A run of k-means from these centres, under the fit's own control or another."""
        return lloyd(self.partition(centers), control or self.control)

    # The rest is what drawing rows needs.

    def nearest(self, centers: Points) -> Labels:
        return nearest(self.table, centers)

    @property
    def has_outliers(self) -> bool:
        return self.constraints.trimming is not None

    def cutoff(self, costs: Points) -> float:
        trimming = self.constraints.trimming
        return trimming.cutoff_in(self.table, costs) if trimming else math.inf

    def with_fixed(self, centers: Points) -> Points:
        fixed = self.constraints.fixed
        return np.concatenate([fixed.points, centers]) if fixed else centers

    def improve(self, centers: Points, iterations: int) -> Points:
        state = self.partition(self.with_fixed(centers))
        for _ in range(iterations):
            if self.is_late():
                break
            iterate(state)
            if state.moved == 0:
                break
        return state.centers[self.constraints.n_fixed :]

    def divide(self, coarse: Points, k: int, rng: np.random.Generator) -> Points:
        return divided(self, coarse, k, rng)

    def is_late(self) -> bool:
        return self.control.deadline.has_passed()


def open_problem(
    needs: Needs,
    X: object,
    k: int,
    control: Control,
    *,
    metric: MetricLike,
    weights: object,
    rng: Seed,
    threads: int | None,
    scale: Scale | None = None,
    trim: float = 0.0,
    sizes: SizesLike | None = None,
    fixed: object = None,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
) -> Problem:
    """Check the arguments, refuse what cannot be done, and pass over the data once."""
    generator, chosen, trimming = as_generator(rng), as_metric(metric), as_trimming(trim)
    layout = Layout.of(chosen, missing, features)
    rows, rule = read_for(chosen, "X", X, layout), rule_type(chosen)
    needs.check_container(rows.kind)
    if needs.reducible:
        capabilities.require_reducible(needs.job, chosen, rule)
    capabilities.require_rule_suits(rows.kind, chosen, rule)
    table = open_table(
        rows, chosen, weights, threads, scale, rule if needs.uses_rule else None, layout
    )
    if table.space.metric is not table.space.declared:  # one for gaps, with a rule of its own
        capabilities.require_rule_suits(rows.kind, chosen, rule_type(table.space.metric))
        if needs.reducible:
            capabilities.require_reducible(needs.job, chosen, rule_type(table.space.metric))
    table.origin = X
    constraints = constraints_for(table, whole_number("k", k), trimming, sizes, fixed)
    count = cluster_count(k, table.n, constraints.n_fixed)
    return Problem(table, count, generator, control, constraints)


def cluster_count(k: object, n: int, n_fixed: int = 0) -> int:
    if (count := whole_number("k", k)) > n + n_fixed:
        raise ValueError(f"k is {count}, but X has only {n} rows")
    return count


def as_generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a seed or a numpy.random.Generator: {error}") from None
