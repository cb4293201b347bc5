"""From a Python function of arrays to one that kernels can call with spans."""

import operator
from collections.abc import Callable, Sequence

from ...simd.emitter import Emitter, as_intrinsic
from ...simd.values import WIDTH, Storage
from ..symbols import NoVectorFormError
from .arrays import contiguous
from .context import Findings
from .frames import Pass


class InLanes:
    """The function gets an array for each span. A varying element is `WIDTH` consecutive values.

    A kernel calls `run(spans)`, which gives a `Status`.
    """

    def __init__(self, function: Callable[..., None], storages: Sequence[Storage]) -> None:
        self._function, self._storages = function, storages
        self._findings = Findings(has_grown=True)
        self.run = as_intrinsic(self._write)

    def plan(self) -> None:
        """Raise `NoVectorFormError` if it cannot run in lanes. A cached kernel needs no plan."""
        while self._findings.has_grown:
            self._findings.has_grown = False
            try:
                self._pass_over(Emitter(len(self._storages)))
            except NoVectorFormError:
                if not self._findings.has_grown:  # or else it may rest on too narrow a type
                    raise

    def _write(self, emitter: Emitter) -> None:
        self.plan()
        self._pass_over(emitter)

    def _pass_over(self, emitter: Emitter) -> None:
        context, arguments = Pass(emitter, self._findings), []
        for number, storage in enumerate(self._storages):
            data, length, width = emitter.span(number)
            if storage.varies:
                length = context.call(operator.floordiv, length, context.whole(WIDTH))
            shape = (length, width) if storage.is_matrix else (length,)
            arguments.append(contiguous(context, data, shape, storage))
        context.call(self._function, *arguments)
        emitter.finish()
