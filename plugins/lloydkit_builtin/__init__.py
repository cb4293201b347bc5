"""The plugins that ship with lloydkit. They use only its public names, as any other must."""

import lloydkit as lk

from .initializers import INITIALIZERS
from .metrics import LATER_METRICS, METRICS
from .stopping import RULES


@lk.hookimpl
def lloydkit_metrics() -> dict[str, object]:
    return METRICS


@lk.hookimpl(specname="lloydkit_metrics", trylast=True)
def metrics_that_give_way() -> dict[str, object]:
    return LATER_METRICS


@lk.hookimpl
def lloydkit_initializers() -> dict[str, object]:
    return INITIALIZERS


@lk.hookimpl
def lloydkit_stopping_rules() -> dict[str, object]:
    return RULES
