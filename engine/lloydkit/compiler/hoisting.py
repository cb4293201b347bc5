"""Finds the dear part of a term that reads only x, and that which reads only c, such as log(c).

A tile can then work each out once for a row or a centre, and not once for every pair.
"""

from typing import NamedTuple

from ..simd.programs import LEAVES, OF_C, OF_X, Program, is_wide
from .symbols import Symbol, Tape


class Hoisted(NamedTuple):
    of_x: Program
    of_c: Program
    rest: Program  # the term, with those two as leaves


def _part(program: Program, end: int, leaves: dict[int, tuple[str]]) -> Program:
    """The steps that lead to one, with some of them replaced by leaves."""
    tape, values = Tape(), list[Symbol]()
    for at, (name, *operands) in enumerate(program[: end + 1]):
        if at in leaves or name in LEAVES:
            values.append(tape.leaf(*leaves.get(at, program[at])))
        else:
            values.append(tape.leaf(name, *(values[operand].position for operand in operands)))
    return tape.program(values[end])


def hoisted(program: Program) -> Hoisted | None:
    """None if neither side has a logarithm, an exponential or an angle of its own."""
    reads: list[frozenset[str]] = []
    for name, *operands in program:
        own = [frozenset({name} & {"x", "c"})] if name in LEAVES else [reads[at] for at in operands]
        reads.append(frozenset().union(*own))
    used_by_both = {
        at
        for (name, *operands), read in zip(program, reads, strict=True)
        if len(read) == 2
        for at in operands[name in ("select", "branch") :]
        if name not in ("and", "or")
    }
    parts: dict[str, Program] = {side: ((side,),) for side in "xc"}
    leaves: dict[int, tuple[str]] = {}
    for side, leaf in ("x", OF_X), ("c", OF_C):
        own_parts = {
            at: _part(program, at, {}) for at in sorted(used_by_both) if reads[at] == {side}
        }
        if dear := [at for at, part in own_parts.items() if is_wide(part)]:
            longest = max(dear, key=lambda at: len(own_parts[at]))
            parts[side], leaves[longest] = own_parts[longest], (leaf,)
    if not leaves:
        return None
    return Hoisted(parts["x"], parts["c"], _part(program, len(program) - 1, leaves))
