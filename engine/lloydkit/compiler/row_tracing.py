"""Records what a NumPy function does to one row, by running it on an array of symbols.

Each symbol carries a real number too, from an example row, and a branch goes the way that this
number says. The record ends with a test of whether another row takes the same branches.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..simd.programs import LEAVES, Program
from .symbols import NoVectorFormError, Symbol, Tape
from .tracing import symbolic

_MOST_STEPS = 20_000
_IN_NUMPY: dict[str, Any] = {
    **dict(sub=np.subtract, mul=np.multiply, div=np.divide, neg=np.negative, pow=np.power),
    **dict(asin=np.arcsin, acos=np.arccos, atan=np.arctan, atan2=np.arctan2),
    **dict(min=np.minimum, max=np.maximum, select=np.where),
    **{"<": np.less, "<=": np.less_equal, "==": np.equal, "!=": np.not_equal},
    **{"and": np.logical_and, "or": np.logical_or},
    **{name: getattr(np, name) for name in ("add", "fabs", "sqrt", "copysign", "rint", "floor")},
    **{name: getattr(np, name) for name in ("ceil", "trunc", "exp", "log", "log2", "log10")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh")},
}


class _Cell(Symbol):
    example: Any
    tape: "_RowTape"

    def __getattr__(self, name: str) -> Any:
        """On an array of objects, `np.sqrt` calls each one's method of that name."""
        if not isinstance(function := getattr(np, name, None), np.ufunc):
            raise AttributeError(name)
        return functools.partial(symbolic(function), self)

    def __bool__(self) -> bool:
        test: Any = self.tape.test(self)
        outcome = bool(test.example)
        self.tape.agreements.append(self.tape.number(test) == float(outcome))
        return outcome


class _RowTape(Tape):
    def __init__(self, example: list[float]) -> None:
        super().__init__()
        self.example, self.cells, self.agreements = example, list[_Cell](), list[Any]()

    def leaf(self, *step: Any) -> Symbol:
        if step not in self.steps:
            if len(self.steps) > _MOST_STEPS:
                raise NoVectorFormError("it takes too many steps")
            plain, (name, *operands) = super().leaf(*step), step
            cell = self.steps[step] = _Cell(self, plain.position, plain.is_test)
            if name in LEAVES:
                cell.example = float.fromhex(step[1]) if name == "const" else self.example[step[1]]
            else:
                cell.example = _IN_NUMPY[name](*(self.cells[at].example for at in operands))
            self.cells.append(cell)
        return self.steps[step]


def trace_row(
    function: Callable[[Any], Any], example: Any
) -> tuple[Program, tuple[int, ...]] | None:
    """The steps, and those that give the results; the last is 1 for a row that they hold for.

    None if the function does what cannot be recorded, or gives another result that way.
    """
    tape, row = _RowTape(example[0].tolist()), np.empty(example.shape, object)
    row[0] = [tape.leaf("param", j) for j in range(example.shape[1])]
    try:
        with np.errstate(all="ignore"):
            results: list[Any] = [tape.number(value) for value in np.ravel(function(row))]
            holds = tape.number(functools.reduce(operator.and_, tape.agreements or [1.0]))
            expected = np.ravel(function(example.copy()))
            found = [result.example for result in results]
            if not np.allclose(found, expected, 1e-9, 1e-12 * abs(expected).max()):
                return None
    except Exception:  # NumPy has no form for objects of many of its functions
        return None
    return tuple(tape.steps), tuple(step.position for step in [*results, holds])
