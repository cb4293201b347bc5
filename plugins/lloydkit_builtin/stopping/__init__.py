"""Rules for when a run ends."""

from typing import Any

from . import rules

RULES: dict[str, Any] = {
    "auto": rules.auto,
    "labels": rules.labels,
    "shift": rules.shift,
    "cost": rules.cost,
    "time": rules.time,
}
