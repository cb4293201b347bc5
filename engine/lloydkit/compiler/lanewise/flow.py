"""The order in which lanes that have parted take a function's blocks, and what each block needs.

The earliest block that any lane waits at runs next (Diamos et al., "SIMD re-convergence at thread
frontiers", 2011). So a block must come after all that lead to it, and a loop's blocks must stay
together and end in one at which all lanes meet before the next round.
"""

import graphlib
import operator
from types import FunctionType

from ..symbols import NoVectorFormError
from .statements import EXIT, RESULT, Block, read_blocks

_CHEAP_CALLS = (bool, abs, min, max)


class Flow:
    def __init__(self, function: FunctionType) -> None:
        self.blocks = read_blocks(function)
        self._meetings: set[int] = set()
        self.order = self._ordered(self._reached(0, set(self.blocks)) | {0})
        self.place = {label: at for at, label in enumerate(self.order)}
        self.needs = self._find_needs()
        self.harmless = {label for label in self.order if self._is_harmless(label)}

    def _reached(self, start: int, among: set[int]) -> set[int]:
        found: set[int] = set()
        waiting = [start]
        while waiting:
            fresh = among.intersection(self.blocks[waiting.pop()].successors) - found
            found |= fresh
            waiting += fresh
        return found

    def _sources(self, label: int) -> set[int]:
        return {source for source, block in self.blocks.items() if label in block.successors}

    def _ordered(self, labels: set[int]) -> list[int]:
        reach = {label: self._reached(label, labels) for label in labels}
        loops = {
            frozenset(other for other in reach[label] if label in reach[other]) for label in labels
        } - {frozenset()}
        headers = {self._header(loop): loop for loop in loops}
        members = {
            header: loop | self._breaks(header, loop, labels) for header, loop in headers.items()
        }
        group = {label: label for label in labels}
        group |= {label: header for header, inside in members.items() for label in inside}
        sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
        for label in sorted(labels):
            before = {group[source] for source in self._sources(label) & labels} - {group[label]}
            sorter.add(group[label], *sorted(before))
        order: list[int] = []
        for label in sorter.static_order():
            order += self._loop(label, set(members[label])) if label in members else [label]
        return order

    def _header(self, loop: frozenset[int]) -> int:
        entries = [label for label in loop if label == 0 or self._sources(label) - loop]
        if len(entries) != 1:
            raise NoVectorFormError("one of its loops can be entered in two places")
        return entries[0]

    def _breaks(self, header: int, loop: frozenset[int], among: set[int]) -> set[int]:
        """Blocks on the way to a `break` or `return` run at once, while the counter is theirs."""
        inside = set(loop - {header})
        while fresh := {
            label
            for label in among - loop - inside
            if self._sources(label) <= inside and label != 0
        }:
            inside |= fresh
        ways_out = inside - loop
        # If all that follows the loop is among them, as after `while True`, it should run but once.
        return set() if EXIT in ways_out else ways_out

    def _loop(self, header: int, members: set[int]) -> list[int]:
        meeting = max(self.blocks) + 1
        for label in members:
            block = self.blocks[label]
            successors = tuple(meeting if to == header else to for to in block.successors)
            self.blocks[label] = block._replace(successors=successors)
        self.blocks[meeting] = Block([], (header,))
        self._meetings.add(meeting)
        return [header, *self._ordered(members - {header}), meeting]

    def _find_needs(self) -> dict[int, set[str]]:
        """The variables that are read, in each block or after it, before they are set again."""
        needs: dict[int, set[str]] = {label: set() for label in self.blocks} | {EXIT: {RESULT}}
        has_grown = True
        while has_grown:
            has_grown = False
            for label in reversed(self.order):
                block = self.blocks[label]
                needed = set().union(*(needs[to] for to in block.successors))
                if block.test:
                    needed.add(block.test)
                for statement in reversed(block.statements):
                    needed = needed - {statement.target} | set(statement.operands)
                has_grown |= not needed <= needs[label]
                needs[label] |= needed
        return needs

    def _is_harmless(self, label: int) -> bool:
        """Whether it only does arithmetic, which costs less than a test for any lane in it."""
        cheap = set()
        for target, action, operands, detail, _ in self.blocks[label].statements:
            if action == "constant" and any(detail is function for function in _CHEAP_CALLS):
                cheap.add(target)
            elif (action == "call" and operands[0] not in cheap) or (
                action == "apply" and detail in (operator.getitem, operator.setitem, next)
            ):
                return False
        return label != EXIT and label not in self._meetings
