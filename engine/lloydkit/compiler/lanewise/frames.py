"""Emits one call of a Python function: its variables, and which lanes are in which block."""

import contextlib
import dataclasses
import inspect
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

from ...simd.values import Number, Static, like, map_numbers, numbers_in, promoted
from ..capture import changes_types, has_handler, is_sealed, source_of
from ..symbols import NoVectorFormError
from . import builtins
from .context import Context
from .flow import Flow
from .statements import EXIT, RESULT, Statement

_ENGINE = str(Path(__file__).parents[2])
_DEEPEST = 24  # calls within calls
_MASK = Number("bool", varies=True)


class PlacedError(NoVectorFormError):
    """One whose message names the author's line."""


class Pass(Context):
    depth = 0

    def call(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        if function in builtins.DIRECT:
            return builtins.DIRECT[function](self, *arguments, **keywords)
        function = builtins.WRITTEN_OUT.get(function, function)
        if (source := source_of(function)) is None:
            return builtins.apply(self, function, *arguments, **keywords)
        if changes_types(function) or (function is source and is_sealed(function)):
            raise NoVectorFormError(f"it calls {source.__name__}(), which declares its own types")
        if has_handler(source.__code__):
            raise NoVectorFormError(f"{source.__name__}() has a try or a with")
        if self.depth > _DEEPEST:
            raise NoVectorFormError("it calls itself")
        self.depth += 1
        result = _Frame(self, source).run(self._bound(source, arguments, keywords))
        self.depth -= 1
        return result

    def _bound(self, function: FunctionType, arguments: Any, keywords: Any) -> list[Any]:
        if (
            not keywords
            and len(arguments) == function.__code__.co_argcount
            and not function.__code__.co_flags & inspect.CO_VARARGS
        ):
            return list(arguments)
        signature = inspect.signature(function, follow_wrapped=False)
        given = signature.bind(*arguments, **keywords).arguments
        values = []
        for name, parameter in signature.parameters.items():
            default = () if parameter.kind is parameter.VAR_POSITIONAL else parameter.default
            values.append(given[name] if name in given else builtins.lift(self, default))
        return values


def _joined(old: Any, new: Any) -> Any:
    """The type of a variable that is given values of both."""
    if isinstance(old, Number) and isinstance(new, Number):
        is_same = old.kind == new.kind and repr(old.constant) == repr(new.constant)
        kind, constant = promoted(old.kind, new.kind), old.constant if is_same else None
        return Number(kind, old.varies or new.varies, constant, old.sources | new.sources)
    if isinstance(old, tuple) and type(old) is type(new) and len(old) == len(new):
        return like(old, [_joined(*pair) for pair in zip(old, new, strict=True)])
    if old != new:
        raise NoVectorFormError(
            "one variable holds different kinds of thing; np.where can choose between arrays"
        )
    return old


def _varying(number: Number) -> Number:
    if number.kind == "pointer":
        raise NoVectorFormError("it picks an array by the rows' values, which np.where can do")
    return dataclasses.replace(number, varies=number.varies or number.constant is None)


class _Frame:
    def __init__(self, context: Context, function: FunctionType) -> None:
        self.context, self.emitter, self.findings = context, context.emitter, context.findings
        if function not in self.findings.flows:
            self.findings.flows[function] = Flow(function)
        self.flow = self.findings.flows[function]
        context.calls_made += 1
        self.site = self.findings.number_of((context.site, function, context.calls_made))
        self.entry_mask = context.mask
        self.code: dict[int, Any] = {}  # where each block that is reached starts
        self.local: dict[str, Any] = {}  # the values that the present block has set or read

    def run(self, arguments: list[Any]) -> Any:
        context, self.arguments = self.context, arguments
        before = context.site, context.calls_made
        self.masked = self.findings.masked.setdefault(self.site, set())
        for label in self.masked:
            self._set_lanes(label, self._lanes(False))
        self._send(None, 0)
        self._go_on({0}, known=0)
        for label in self.flow.order:
            if label in self.code and label != EXIT:
                self._emit(label)
        if EXIT not in self.code:
            raise NoVectorFormError("it never returns")
        self.emitter.enter(self.code[EXIT])
        self.local = {}
        (context.site, context.calls_made), context.mask = before, self.entry_mask
        return self._read(RESULT)

    # Which lanes are where.

    def _lanes(self, everyone: bool) -> Number:
        return self.emitter.convert(self.emitter.constant(everyone, "bool"), "bool", True)

    def _lanes_at(self, label: int) -> Number:
        return self.emitter.recall((self.site, label), _MASK)

    def _set_lanes(self, label: int, lanes: Number) -> None:
        self.emitter.remember((self.site, label), lanes)

    def _send(self, lanes: Number | None, label: int, test: Number | None = None) -> None:
        """Have these lanes, or all of the call's, wait at a block; those that pass the test."""
        if label in self.masked:
            lanes = lanes or self.entry_mask or self._lanes(True)
            lanes = self.emitter.logic("and_", lanes, test) if test else lanes
            self._set_lanes(label, self.emitter.logic("or_", self._lanes_at(label), lanes))

    def _waiting(self, label: int) -> set[int]:
        return self.findings.waiting.setdefault((self.site, label), set())

    def _block(self, label: int) -> Any:
        if label not in self.code:
            self.code[label] = self.emitter.new_block()
        return self.code[label]

    def _go_on(self, labels: set[int], known: int | None) -> None:
        """Go to the earliest of these blocks that any lane is at. Some are at the `known` one."""
        ordered = sorted(labels, key=self.flow.place.__getitem__)
        if len(labels) > 1:
            self.findings.extend(self.masked, labels)
        for at, label in enumerate(ordered):
            self.findings.extend(self._waiting(label), set(ordered[at + 1 :]))
            if label in (ordered[-1], known) or label in self.flow.harmless:
                self.emitter.jump(self._block(label))
                return
            otherwise = self.emitter.new_block()
            self.emitter.branch(self._lanes_at(label), self._block(label), otherwise)
            self.emitter.enter(otherwise)

    def _emit(self, label: int) -> None:
        emitter, block, waiting = self.emitter, self.flow.blocks[label], set(self._waiting(label))
        emitter.enter(self.code[label])
        self.local = {}
        lanes = self._lanes_at(label) if waiting else None
        if label in self.masked:
            self._set_lanes(label, self._lanes(False))
        for number, statement in enumerate(block.statements):
            self.context.mask = lanes or self.entry_mask
            self.context.site, self.context.calls_made = (self.site, label, number), 0
            self._step(statement)
        test = self._read(block.test) if block.test else None
        self._keep_variables(label, lanes, waiting)
        if test and test.varies:
            self._send(lanes, block.successors[0], test)
            self._send(lanes, block.successors[1], emitter.logic("not_", test))
            self._go_on(waiting | set(block.successors), known=None)
            return
        sides: list[tuple[int, Any]] = [(block.successors[0], None)]
        if test and test.constant is not None:
            sides = [(block.successors[0 if test.constant else 1], None)]
        elif test:
            sides = [(successor, emitter.new_block()) for successor in block.successors]
            emitter.branch(test, sides[0][1], sides[1][1])
        may_be_idle = bool(waiting) and label in self.flow.harmless
        for successor, side in sides:
            if side:
                emitter.enter(side)
            self._send(lanes, successor)
            self._go_on(waiting | {successor}, known=None if may_be_idle else successor)

    # Variables.

    def _read(self, name: str) -> Any:
        if name not in self.local:
            if (self.site, name) not in self.findings.types:
                raise NoVectorFormError(f"it may read {name} before it is set")
            places = itertools.count()
            value = map_numbers(
                lambda number: self.emitter.recall((self.site, name, next(places)), number),
                self.findings.types[self.site, name],
            )
            is_upcoming = isinstance(value, builtins.Upcoming)
            self.local[name] = builtins.element(self.context, *value) if is_upcoming else value
        return self.local[name]

    def _keep_variables(self, label: int, lanes: Number | None, waiting: set[int]) -> None:
        """A variable that waiting lanes will read keeps their values, and so must vary."""
        block, needs = self.flow.blocks[label], self.flow.needs
        for name, statement in {line.target: line for line in block.statements}.items():
            if any(name in needs[successor] for successor in block.successors):
                is_shared = any(name in needs[other] for other in waiting)
                with _placing(statement):
                    self._keep(name, lanes if is_shared else None)

    def _keep(self, name: str, mask: Number | None) -> None:
        value, types = self.local[name], self.findings.types
        kind = _joined(types.get((self.site, name), value), value)
        kind = map_numbers(_varying, kind) if mask else kind
        self.findings.has_grown |= kind != types.get((self.site, name))
        types[self.site, name] = kind
        for place, (number, wanted) in enumerate(
            zip(numbers_in(value), numbers_in(kind), strict=True)
        ):
            if wanted.constant is not None and not wanted.varies:
                continue
            converted = self.emitter.convert(number, wanted.kind, wanted.varies)
            self.emitter.remember(
                (self.site, name, place), converted, mask if wanted.varies else None
            )

    def _step(self, statement: Statement) -> None:
        with _placing(statement):
            operands = [self._read(name) for name in statement.operands]
            self.local[statement.target] = self._result(statement, operands)

    def _result(self, statement: Statement, operands: list[Any]) -> Any:
        context, detail = self.context, statement.detail
        match statement.action:
            case "constant":
                return builtins.lift(context, detail)
            case "argument":
                return self.arguments[detail]
            case "copy":
                return operands[0]
            case "advance":
                return builtins.advanced(context, operands[0])
            case "apply":
                return context.call(detail, *operands)
            case "call":
                function, *arguments = operands[: len(operands) - len(detail.keywords)]
                keywords = dict(zip(detail.keywords, operands[1 + len(arguments) :], strict=True))
                if detail.is_starred:
                    arguments += arguments.pop()
                if isinstance(function, builtins.Method):
                    arguments, function = [function.owner, *arguments], function.function
                assert isinstance(function, Static)
                return context.call(function.value, *arguments, **keywords)
        raise NoVectorFormError(detail)


@contextlib.contextmanager
def _placing(statement: Statement) -> Iterator[None]:
    """Have an obstacle name the innermost line that is the author's own."""
    try:
        yield
    except PlacedError:
        raise
    except Exception as error:  # such as arguments that a vector form lacks; Numba gets it next
        is_ours = isinstance(error, NoVectorFormError)
        reason = str(error) if is_ours else "it does something that has no vector form"
        if statement.place.startswith(_ENGINE + os.sep):
            raise NoVectorFormError(reason) from error
        raise PlacedError(f"{statement.place}: {reason}") from error
