"""How a kernel is declared, specialised and called.

A kernel is a plain function whose annotations give its signature. It reads `Slot`s, such as the
working type, that a `Variant` fills in. Any plain function that it calls is compiled along with it.
"""

import functools
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import register_jitable

from ..simd.calls import fan_out
from ..simd.cpu import CHECKED, VECTOR_BYTES
from ..simd.internals import MachineCode, compiler_lock, declaration_of
from ..simd.spans import Span
from .cache import OPTIONS, build, cache_file, digest, renamed
from .capture import rebuild
from .identity import outlasts_process
from .threads import Team, launch


class Slot:
    def __init__(self, name: str) -> None:
        self.name = name


real: Any = Slot("real")  # the working type
EPSILON: Any = Slot("EPSILON")  # its relative precision
ordinal: Any = Slot("ordinal")  # the quickest type whose order is that of costs with the same bits
ROOMY: Any = Slot("ROOMY")  # a cost below which no cost between the same points overflows
LANES: Any = Slot("LANES")  # how many of them fit in a register
STEP: Any = Slot("STEP")  # rows in flight at once: two registers
LINE: Any = Slot("LINE")  # how many fit in 64 bytes


class Variant(dict["Kernel", Any]):
    """One filling of the slots, and the kernels compiled for it so far: `variant[kernel]`.

    `identity` must determine every value in `slots`, or be None to stay off the disk. With
    `is_foreign`, the slots hold a plugin's own code, which may allocate or index out of range.
    With `raises` too, a division by zero in it raises, as it does in Python.
    """

    def __init__(
        self,
        dtype: Any,
        identity: Any = (),
        *,
        is_foreign: bool = False,
        raises: bool = False,
        **slots: Any,
    ):
        self.dtype = np.dtype(dtype)
        lanes = VECTOR_BYTES // self.dtype.itemsize
        limits = np.finfo(f"f{self.dtype.itemsize}")
        is_slow = self.dtype.itemsize == 8 and VECTOR_BYTES < 64  # at comparing int64
        self.slots = dict(
            ordinal=np.float64 if is_slow else np.dtype(f"i{self.dtype.itemsize}").type,
            real=self.dtype.type,
            EPSILON=float(limits.eps),
            ROOMY=float(limits.max) / 4,
            LANES=lanes,
            STEP=2 * lanes,
            LINE=64 // self.dtype.itemsize,
            **slots,
        )
        self.cache = identity is not None and outlasts_process(identity)
        self.tag = digest(self.dtype.name, identity if self.cache else np.random.SeedSequence())
        self.options = OPTIONS | (dict(_nrt=True, boundscheck=True) if is_foreign else {})
        if raises:
            self.options["error_model"] = "python"
        self._helpers: dict[Any, Any] = {}
        self.addresses: dict[Any, int] = {}

    def __missing__(self, kernel: "Kernel") -> Any:
        with compiler_lock:
            if kernel not in self:
                self[kernel] = kernel.prepare(self, kernel.function)
        return self[kernel]

    def numba_type(self, annotation: Any) -> Any:
        if annotation in (int, float, type(None)):
            return {int: types.int64, float: types.float64}.get(annotation, types.none)
        if hasattr(annotation, "_fields"):
            fields = typing.get_type_hints(annotation, include_extras=True).values()
            return types.BaseTuple.from_types([*map(self.numba_type, fields)], annotation)
        dtype, ndim = annotation.__metadata__
        return Span(from_dtype(self.dtype if dtype is real else np.dtype(dtype)), ndim)

    def signature(self, function: Any) -> Any:
        hints = typing.get_type_hints(function, include_extras=True)
        *arguments, result = map(self.numba_type, hints.values())
        return result(*arguments)

    def build(
        self, function: Any, signature: Any, *, suffix: str = "", **options: Any
    ) -> MachineCode:
        def finish(copy: Any, original: Any) -> Any:
            declaration = declaration_of(original)
            options = self.options | (declaration.options if declaration else {})
            inline = register_jitable(forceinline=True, **options)
            helper = inline(renamed(copy, f"{self.tag}{suffix}"))
            if declaration and declaration.result:
                return inline(renamed(_converting(helper, declaration.result), helper.__name__))
            return helper

        def fill(value: Any) -> Any:
            if not isinstance(value, Slot):
                return _snapshot(value)
            return rebuild(self.slots[value.name], fill, finish, self._helpers)

        self._helpers.pop(function, None)
        copy = rebuild(function, fill, finish, self._helpers)
        result = build(copy, signature, cache=self.cache, **(self.options | options))
        self.addresses[function] = result.address
        return result

    def has_cached(self, kernel: "Kernel") -> bool:
        path = self.cache and cache_file(kernel.function, f"{kernel.function.__name__}_{self.tag}")
        return bool(path and path.exists())

    def address(self, kernel: "Kernel") -> int:
        """Where another kernel can call this one; or one task of it, if it is parallel."""
        self.__missing__(kernel)
        return self.addresses[kernel.function]


def _converting(function: Any, result: Any) -> Any:
    return lambda *arguments: result(function(*arguments))


def _snapshot(value: Any) -> Any:
    """Numba would point at a view or a large array, and so see later changes to it."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_snapshot, value))
    return value


@functools.cache
def plain(dtype: Any) -> Variant:
    """The variant for kernels that reach the metric only by address, and so serve all metrics."""
    return Variant(dtype)


class Kernel:
    def __init__(self, function: Any, prepare: Callable[[Variant, Any], Any]) -> None:
        self.function, self.prepare = function, prepare


def _verify(kind: Any, value: Any) -> None:
    if isinstance(kind, types.BaseTuple):
        for part, item in zip(kind, value, strict=True):
            _verify(part, item)
    elif isinstance(kind, Span):
        found = Span(from_dtype(value.dtype), value.ndim)
        if found != kind or not value.flags.c_contiguous:
            raise TypeError(f"a kernel needs a contiguous {kind}, not {found} with {value.strides}")


def _entry(variant: Variant, function: Any, signature: Any, suffix: str = "") -> Any:
    """Skip Numba's dispatch on types, which would cost more than a small kernel does."""
    entry = variant.build(function, signature, suffix=suffix).entry

    def checked(*args: Any) -> Any:
        _verify(types.Tuple(signature.args), args)
        return entry(*args)

    return checked if CHECKED else entry


def _address(variant: Variant, function: Any) -> int:
    variant.build(function, variant.signature(function), no_cpython_wrapper=True)
    return variant.addresses[function]


def _spread(launcher: int, timing: int, count: int, worker: int, tasks: int, job: Any) -> int:
    return fan_out(launcher, timing, count, worker, tasks, job)


def _spreader(variant: Variant, function: Any) -> Callable[..., int]:
    worker, job = _address(variant, function), types.Tuple(variant.signature(function).args[2:])
    signature = types.int64(*[types.int64] * 5, job)
    spread = _entry(variant, _spread, signature, suffix=f"_{function.__name__}")

    def run(tasks: int, team: Team, *job: Any) -> int:
        if tasks < 2 or team.working < 2:
            return spread(0, 0, 1, worker, tasks, job)
        return launch(spread, team, worker, tasks, job)

    return run


def routine(function: Any) -> Kernel:
    """Declare a function that other kernels call; `variant[it]` is its address."""
    return Kernel(function, _address)


def serial(function: Any) -> Kernel:
    """Declare a kernel that runs on the calling thread; `variant[it]` takes its arguments."""
    return Kernel(function, lambda variant, f: _entry(variant, f, variant.signature(f)))


def parallel(function: Any) -> Kernel:
    """Declare `kernel(task, thread, *job)`, to be run by `variant[it](tasks, team, *job)`.

    A thread that is free takes tasks from others. So that no bit depends on that, a task must
    write only to what is its own, and may use `thread` only to pick scratch space.
    """
    return Kernel(function, _spreader)
