"""The plugins that ship with lloydkit. They use only its public names, as any other must."""

from typing import Any

import lloydkit as lk

from .initializers import INITIALIZERS
from .metrics import METRICS
from .stopping import RULES


@lk.hookimpl
def lloydkit_metrics() -> dict[str, Any]:
    return METRICS


@lk.hookimpl
def lloydkit_initializers() -> dict[str, Any]:
    return INITIALIZERS


@lk.hookimpl
def lloydkit_stopping_rules() -> dict[str, Any]:
    return RULES
