"""From a metric's `center` and `pull` to its rule, and to the wrappers that the rule needs."""

from ..contract.metric import Metric
from ..data.space import Space
from .by_column import MeanOrMode, Median, Mode
from .custom import Custom, guarded_function
from .guard import Guarded
from .heuristic import Heuristic
from .mean import Mean
from .medoid import Medoid
from .pull import Pull
from .rule import CenterRule

RULES: dict[str, type[CenterRule]] = {
    "mean": Mean,
    "median": Median,
    "mode": Mode,
    "medoid": Medoid,
}


def rule_type(metric: Metric) -> type[CenterRule]:
    if metric.pull:
        return Pull
    if metric.categorical and metric.center == "mean":
        return MeanOrMode
    return RULES[metric.center] if isinstance(metric.center, str) else Custom


def rule_for(space: Space) -> CenterRule:
    """The rule for one run: guarded, unless the term proves that it cannot raise the cost."""
    rule = rule_type(space.metric)(space)
    if space.metric.heuristic:
        return Heuristic(rule)
    if isinstance(rule, Pull):  # it guards each of its own steps
        return rule
    if isinstance(rule, Custom):
        return guarded_function(space)
    return rule if _is_proven(rule) and not space.metric.prepare else Guarded(rule)


def _is_proven(rule: CenterRule) -> bool:
    space = rule.space
    if isinstance(rule, Mode):
        return space.compiled.counts_mismatches and space.metric.fold != "max"
    return (
        space.degree is not None and space.degree == rule.minimises and not space.metric.categorical
    )
