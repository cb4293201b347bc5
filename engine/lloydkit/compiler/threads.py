"""The parallel loop under every kernel, and the rules for when it is safe to enter."""

import functools
import multiprocessing
import os
import threading
from typing import Any

import numba
from numba import prange, types
from numba.np.ufunc import parallel

from ..simd.calls import call
from .cache import address_of, build, digest, renamed
from .capture import rebuild


def _run_threads(function: int, frame: int, threads: int) -> int:
    for thread in prange(threads):
        call(function, (frame, thread))
    return 0


@functools.cache
def launcher() -> int:
    """The address of the `@njit(parallel=True)` loop that starts a kernel's threads."""
    function = rebuild(_run_threads, lambda value: value, lambda copy, _: renamed(copy, digest()))
    signature = types.int64(types.int64, types.int64, types.int64)
    start_method = multiprocessing.get_start_method(allow_none=True)
    result = build(function, signature, parallel=True, no_cpython_wrapper=True)
    # Starting its threads, Numba fixes this, and the user's own set_start_method would then fail.
    multiprocessing.set_start_method(start_method, force=True)
    return address_of(result)


def available(limit: int | None) -> int:
    most = numba.config.NUMBA_NUM_THREADS
    return most if limit is None else min(limit, most)


# Held while the pool runs a kernel. A caller that finds it taken works on its own thread: Numba's
# workqueue layer aborts if entered twice, and the cores are busy anyway.
pool: Any = threading.Lock()


def _after_fork() -> None:
    """GNU OpenMP kills a child that uses its parent's pool, so such a child keeps it locked."""
    global pool
    pool = threading.Lock()
    if parallel._is_initialized:
        pool.acquire()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
if multiprocessing.parent_process() and multiprocessing.get_start_method(allow_none=True) == "fork":
    _after_fork()  # first imported in a child, whose parent may have used Numba by itself
