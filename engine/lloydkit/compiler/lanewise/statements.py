"""Reads a function as basic blocks of simple statements."""

import operator
from types import FunctionType
from typing import Any, Literal, NamedTuple

from ...simd.internals import blocks_of, numba_ir
from ..symbols import NoVectorFormError

RESULT, EXIT = "$result", -1  # every `return` sets this variable, and jumps to this block


class Statement(NamedTuple):
    target: str
    action: Literal["constant", "argument", "copy", "apply", "call", "advance", "refuse"]
    operands: tuple[str, ...] = ()
    detail: Any = None
    place: str = ""  # its file and line


class Block(NamedTuple):
    statements: list[Statement]
    successors: tuple[int, ...]  # two if there is a test: where to go if it holds, and if not
    test: str | None = None


class Call(NamedTuple):
    """The operands of a call are the function, its arguments, any starred one, and the keywords."""

    is_starred: bool
    keywords: tuple[str, ...]


def build_tuple(*parts: Any) -> Any:
    return parts


def _names(*variables: Any) -> tuple[str, ...]:
    return tuple(variable.name for variable in variables)


def _expression(target: str, value: Any) -> list[Statement]:
    def applying(function: Any, *variables: Any) -> list[Statement]:
        return [Statement(target, "apply", _names(*variables), function)]

    def selecting(function: Any, key: Any) -> list[Statement]:
        operands = value.value.name, "$key"
        return [
            Statement("$key", "constant", (), key),
            Statement(target, "apply", operands, function),
        ]

    match value.op:
        case "binop" | "inplace_binop":
            return applying(value.fn, value.lhs, value.rhs)
        case "unary":
            return applying(value.fn, value.value)
        case "getitem":
            return applying(operator.getitem, value.value, value.index)
        case "build_tuple":
            return applying(build_tuple, *value.items)
        case "getiter":
            return applying(iter, value.value)
        case "getattr":
            return selecting(getattr, value.attr)
        case "static_getitem":
            return selecting(operator.getitem, value.index)
        case "pair_first" | "pair_second":
            return selecting(operator.getitem, int(value.op == "pair_second"))
        case "cast" | "exhaust_iter":
            return [Statement(target, "copy", _names(value.value))]
        case "iternext":
            iterator = _names(value.value)
            return [
                Statement(target, "apply", iterator, next),
                Statement(iterator[0], "advance", iterator),
            ]
        case "call" if not value.varkwarg:
            keywords, starred = dict(value.kws), [value.vararg] if value.vararg else []
            operands = _names(value.func, *value.args, *starred, *keywords.values())
            return [Statement(target, "call", operands, Call(bool(starred), tuple(keywords)))]
    kind = (
        "has a comprehension or an inner function"
        if value.op == "make_function"
        else "builds a list or the like"
    )
    return [Statement(target, "refuse", (), f"it {kind}")]


def _statements(line: Any) -> list[Statement]:
    if isinstance(line, numba_ir.SetItem):
        return [
            Statement("$_", "apply", _names(line.target, line.index, line.value), operator.setitem)
        ]
    if isinstance(line, numba_ir.Return):
        return [Statement(RESULT, "copy", _names(line.value))]
    if isinstance(line, numba_ir.Jump | numba_ir.Branch | numba_ir.Del):
        return []
    if not isinstance(line, numba_ir.Assign):
        return [Statement("$_", "refuse", (), "it raises an exception, or has some other effect")]
    target, value = line.target.name, line.value
    if isinstance(value, numba_ir.Arg):
        return [Statement(target, "argument", (), value.index)]
    if isinstance(value, numba_ir.Var):
        return [Statement(target, "copy", _names(value))]
    if isinstance(value, numba_ir.Const | numba_ir.Global | numba_ir.FreeVar):
        return [Statement(target, "constant", (), value.value)]
    if isinstance(value, numba_ir.Expr):
        return _expression(target, value)
    return [Statement(target, "refuse", (), "it is a generator")]


def read_blocks(function: FunctionType) -> dict[int, Block]:
    """The function starts in block 0."""
    try:
        found = blocks_of(function)
    except Exception as error:  # Numba gets the function next, and reports what is wrong with it
        raise NoVectorFormError("Numba cannot read it") from error
    blocks = {EXIT: Block([], ())}
    for label, block in found.items():
        statements = [
            statement._replace(place=f"{line.loc.filename}, line {line.loc.line}")
            for line in block.body
            for statement in _statements(line)
        ]
        last = block.body[-1]
        if isinstance(last, numba_ir.Branch):
            blocks[label] = Block(statements, (last.truebr, last.falsebr), last.cond.name)
        else:
            is_jump = isinstance(last, numba_ir.Jump)
            blocks[label] = Block(statements, (last.target if is_jump else EXIT,))
    _join_returns(blocks)
    return blocks


def _join_returns(blocks: dict[int, Block]) -> None:
    """Python 3.12 copies a last `return name` into each path, but lanes must meet before it."""
    endings: dict[str, int] = {}
    for label, block in list(blocks.items()):
        ending = block.statements[-2:]
        if [line.action for line in ending] != ["copy", "copy"] or ending[1].target != RESULT:
            continue
        name = ending[0].operands[0]
        if ending[1].operands == (ending[0].target,) and not name.startswith("$"):
            shared = endings.setdefault(name, EXIT - 1 - len(endings))
            blocks[shared] = Block(ending, (EXIT,))
            blocks[label] = Block(block.statements[:-2], (shared,))
