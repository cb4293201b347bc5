"""From a Python function of arrays to one that kernels can call with spans."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from ...simd.emitter import Emitter, as_intrinsic
from ...simd.values import WIDTH, Storage
from ..symbols import NoVectorFormError
from .arrays import contiguous
from .context import Findings
from .frames import Pass


def in_lanes(function: Callable[..., None], storages: Sequence[Storage]) -> Any:
    """Make `run(spans)`, which gives a `Status`; or raise `NoVectorFormError`.

    The function gets an array for each span. A varying element is `WIDTH` consecutive values.
    """
    findings = Findings()

    def write(emitter: Emitter) -> None:
        context, arguments = Pass(emitter, findings), []
        for number, storage in enumerate(storages):
            data, length, width = emitter.span(number)
            if storage.varies:
                length = context.call(operator.floordiv, length, context.whole(WIDTH))
            shape = (length, width) if storage.is_matrix else (length,)
            arguments.append(contiguous(context, data, shape, storage))
        context.call(function, *arguments)
        emitter.finish()

    findings.has_grown = True
    while findings.has_grown:
        findings.has_grown = False
        try:
            write(Emitter(len(storages)))
        except NoVectorFormError:
            if not findings.has_grown:  # or else it may rest on a type that is still too narrow
                raise
    return as_intrinsic(write)
