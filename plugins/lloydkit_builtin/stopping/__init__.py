"""Rules for when a run ends."""

from typing import Any

import lloydkit as lk

from . import rules

RULES: dict[str, Any] = {
    "auto": lk.StoppingRule(rules.auto, yields=True),
    "labels": rules.labels,
    "shift": rules.shift,
    "cost": rules.cost,
    "time": rules.time,
}
