"""Compiles a function for one signature, through Numba's disk cache."""

import contextlib
import functools
import hashlib
import sys
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.errors import NumbaError

from ..simd import cpu

# No reference counting, since kernels own no memory; no fast-math; 1 / 0 is infinity.
OPTIONS = dict(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


@functools.cache
def _engine_digest() -> str:
    """Numba checks only the file that defines a function, so names must cover all the rest."""
    engine = Path(__file__).parent.parent
    files = sorted(
        f for part in ("simd", "compiler", "kernels") for f in engine.glob(f"{part}/*.py")
    )
    machine = np.__version__, cpu.VECTOR_BYTES, cpu.LARGEST_BYTE, cpu.CHECKED
    return hashlib.sha256(
        b"".join(map(Path.read_bytes, files)) + repr(machine).encode()
    ).hexdigest()


def digest(*parts: Any) -> str:
    """A short name for the engine's sources together with the printed form of the parts."""
    return hashlib.sha256(repr((_engine_digest(), parts)).encode()).hexdigest()[:20]


def renamed(function: FunctionType, tag: str) -> FunctionType:
    """The name picks the cache file and the linker symbol, so different code needs another."""
    function.__name__ = function.__qualname__ = f"{function.__name__.strip('<>')}_{tag}"
    return function


class _Notice(event.Listener):
    given = False

    def on_start(self, event: Any) -> None:
        if not _Notice.given and sys.stderr and sys.stderr.isatty():
            print("lloydkit: compiling kernels; later runs will reuse them", file=sys.stderr)
        _Notice.given = True

    def on_end(self, event: Any) -> None:
        pass


def build(function: FunctionType, signature: Any, *, cache: bool = True, **options: Any) -> Any:
    """Numba's compile result for the function. The cache may save time but never causes failure."""

    def attempt(*, cache: bool, afresh: bool = False) -> Any:
        dispatcher = numba.njit(cache=cache, **(OPTIONS | options))(function)
        if afresh:
            dispatcher.recompile()  # with nothing compiled yet, this only drops the cache's index
        dispatcher.compile(signature)
        return dispatcher.overloads[signature.args]

    with event.install_listener("numba:compile", _Notice()):
        for afresh in (False, True) if cache else ():
            # A damaged file can raise nearly anything when unpickled; so can a full or locked disk.
            with contextlib.suppress(Exception):
                try:
                    return attempt(cache=True, afresh=afresh)
                except NumbaError:
                    break
        return attempt(cache=False)


def address_of(result: Any) -> int:
    """The address of a compiled function. Its code stays loaded for the life of the process."""
    _loaded.append(result)
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


_loaded: list[Any] = []
