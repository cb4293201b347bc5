"""Rules for when a run ends."""

import lloydkit as lk

from . import rules

RULES: dict[str, object] = {
    "auto": lk.StoppingRule(rules.auto, yields=True),
    "labels": rules.labels,
    "shift": rules.shift,
    "cost": rules.cost,
    "time": rules.time,
}
