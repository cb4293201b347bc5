"""Compiles a function for one signature, or loads it from the disk."""

import contextlib
import functools
import hashlib
import pickle
import signal
import sys
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

from ..simd import internals
from ..simd.internals import MachineCode

# No reference counting, since kernels own no memory; no fast-math; 1 / 0 is infinity.
OPTIONS = dict(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_loaded: list[MachineCode] = []  # kernels call each other by address, so none may be unloaded


@functools.cache
def _engine_digest() -> str:
    """All that machine code depends on, apart from a plugin's own functions."""
    engine = Path(__file__).parent.parent
    files = sorted(
        f for part in ("simd", "compiler", "kernels") for f in engine.glob(f"{part}/**/*.py")
    )
    versions = sys.version, np.__version__, numba.__version__, internals.LLVMLITE_VERSION
    machine = sys.platform, internals.CPU_NAME, internals.CPU_FEATURES, internals.CODE_SETTINGS
    sources = b"".join(map(Path.read_bytes, files))
    return hashlib.sha256(sources + repr((versions, machine)).encode()).hexdigest()


def digest(*parts: Any) -> str:
    """A short name for the engine on this machine, together with the printed form of the parts."""
    return hashlib.sha256(repr((_engine_digest(), parts)).encode()).hexdigest()[:20]


def renamed(function: FunctionType, tag: str) -> FunctionType:
    """The name picks the cache file and the linker symbol, so different code needs another."""
    function.__name__ = function.__qualname__ = f"{function.__name__.strip('<>')}_{tag}"
    return function


def cache_file(function: FunctionType, name: str) -> Path | None:
    folder = internals.cache_folder(function)
    return folder and folder / f"{Path(function.__code__.co_filename).stem}.{name}.nbc"


def build(
    function: FunctionType, signature: Any, *, cache: bool = True, **options: Any
) -> MachineCode:
    """The function's machine code. The cache may save time, but never causes failure."""
    if internals.IS_JIT_DISABLED:
        raise RuntimeError("NUMBA_DISABLE_JIT is set, but lloydkit runs only compiled; unset it")
    path = cache_file(function, function.__name__) if cache else None
    with internals.compiler_lock, _deferring_interrupts():
        dispatcher = numba.njit(**(OPTIONS | options))(function)
        code = _read(path, dispatcher) if path else None
        if code is None:
            _announce()
            code = internals.compile_for(dispatcher, signature)
            if path:
                _write(path, code)
        _loaded.append(code)
    return code


def _read(path: Path, dispatcher: Any) -> MachineCode | None:
    """Damaged machine code would crash the process, so each file starts with its checksum."""
    with contextlib.suppress(OSError):
        contents = path.read_bytes()
        checksum, payload = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() == checksum:
            with contextlib.suppress(Exception):  # it may name a module that is gone
                return internals.load_portable(dispatcher, pickle.loads(payload))
    return None


def _write(path: Path, code: MachineCode) -> None:
    draft = path.with_name(uuid.uuid4().hex)  # other processes may be writing the same file
    # The disk may be full or locked, and a plugin's constants may not pickle.
    with contextlib.suppress(Exception):
        try:
            if (portable := code.portable()) is not None:
                payload = internals.dumps(portable)
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@functools.cache
def _announce() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("lloydkit: compiling kernels; later runs will reuse them", file=sys.stderr)


@contextlib.contextmanager
def _deferring_interrupts() -> Iterator[None]:
    """Hold Ctrl-C back until the function is compiled.

    LLVM calls back into Python, and an exception that is raised there is printed and dropped.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[Any] = []
    signal.signal(signal.SIGINT, lambda *arguments: received.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(*received[0])
