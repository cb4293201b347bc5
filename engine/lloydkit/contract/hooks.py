"""The pluggy hooks. Each is called once, and returns a mapping from names to plugins."""

from collections.abc import Mapping

import pluggy

hookimpl = pluggy.HookimplMarker("lloydkit")
hookspec = pluggy.HookspecMarker("lloydkit")


@hookspec
def lloydkit_metrics() -> Mapping[str, object] | None:
    """`Metric`s, or factories whose keyword arguments are the metric's parameters."""


@hookspec
def lloydkit_initializers() -> Mapping[str, object] | None:
    """Functions ``(data, k, rng, **parameters) -> centres``, or factories of them."""


@hookspec
def lloydkit_stopping_rules() -> Mapping[str, object] | None:
    """Functions ``(iteration, **parameters) -> bool``, `StoppingRule`s, or factories of either."""
