"""One pass over a function, and what passes have found out.

Nothing is declared, so a function is passed over until a pass learns nothing new: no variable needs
a wider type, and no lane waits at a new place. The code of that last pass is right.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections import defaultdict
from types import FunctionType
from typing import Any

from ...simd.emitter import Emitter
from ...simd.values import Number
from .flow import Flow

Site = tuple[int, ...]  # a statement: the number of its call, its block, and its place there


@dataclasses.dataclass
class Findings:
    flows: dict[FunctionType, Flow] = dataclasses.field(default_factory=dict)
    types: dict[tuple[int, str], Any] = dataclasses.field(default_factory=dict)  # of variables
    # For each block that is reached, the later ones at which other lanes may wait while it runs.
    waiting: dict[tuple[int, int], set[int]] = dataclasses.field(default_factory=dict)
    # "exact": calls whose result is rounded or compared. "stored": those that reach any array.
    calls: dict[str, set[Site]] = dataclasses.field(default_factory=lambda: defaultdict(set))
    masked: dict[int, set[int]] = dataclasses.field(
        default_factory=dict
    )  # blocks that lanes part for
    _numbers: dict[Any, int] = dataclasses.field(default_factory=dict)
    has_grown: bool = False

    def number_of(self, call: Any) -> int:
        """Each call of a function is emitted afresh, and has variables of its own."""
        return self._numbers.setdefault(call, len(self._numbers))

    def extend(self, known: set[Any], more: set[Any] | frozenset[Any]) -> None:
        self.has_grown |= not more <= known
        known |= more


class Context(ABC):
    def __init__(self, emitter: Emitter, findings: Findings) -> None:
        self.emitter, self.findings = emitter, findings
        self.mask: Number | None = None  # the lanes that are at this statement; None for all
        self.site: Site = ()
        self.calls_made = 0  # by this statement, so that each has a site of its own

    @abstractmethod
    def call(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        """Emit a call of any function, and give its result."""

    def whole(self, value: int) -> Number:
        return self.emitter.constant(value, "int")
