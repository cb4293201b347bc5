"""The parallel loop under every kernel, and the rules for when it is safe to enter."""

import ctypes
import functools
import multiprocessing
import os
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numba
from numba import prange, types

from ..machine import is_forked
from ..simd.calls import call
from ..simd.internals import MOST_THREADS, have_threads_started
from ..simd.posix_threads import in_new_threads
from ..thresholds import WORK_PER_THREAD, WORKQUEUE_FACTOR
from .cache import build, digest, renamed
from .capture import rebuild
from .contention import Throttle
from .thread_limits import allowed_threads, find_pools

_work_per_thread = WORK_PER_THREAD


class Team(NamedTuple):
    """The threads for one launch."""

    working: int  # those that get tasks
    size: int  # those that may be woken. OpenMP is slow to change this, so a call keeps to one size


ALONE = Team(1, 1)


class Threads:
    """The threads that one call may use. The host's limits are read once there is work to share."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit

    @functools.cached_property
    def most(self) -> int:
        return 1 if self.limit == 1 else min(self.limit or MOST_THREADS, allowed_threads())

    def for_work(self, multiplications: int) -> Team:
        if multiplications < _work_per_thread:
            return ALONE
        return Team(min(self.most, 1 + multiplications // _work_per_thread), self.most)


def _run_threads(function: int, frame: int, threads: int) -> int:
    for thread in prange(threads):
        call(function, (frame, thread))
    return 0


def _run_new_threads(function: int, frame: int, threads: int) -> int:
    return in_new_threads(function, frame, threads)


@functools.cache
def _address_of(launcher: Callable[[int, int, int], int]) -> int:
    function = rebuild(launcher, lambda value: value, lambda copy, _: renamed(copy, digest()))
    signature = types.int64(types.int64, types.int64, types.int64)
    is_parallel = launcher is _run_threads
    return build(function, signature, parallel=is_parallel, no_cpython_wrapper=True).address


def _launcher() -> int:
    """The address of what starts a kernel's threads: as a rule, the `@njit(parallel=True)` loop.

    Numba's workqueue layer aborts the process if two threads enter it, and another thread of the
    host may run parallel code of its own at any time.
    """
    is_unsafe = _threading_layer() == "workqueue" and threading.active_count() > 1
    return _address_of(_run_new_threads if is_unsafe and os.name == "posix" else _run_threads)


@functools.cache
def _threading_layer() -> str:
    global _work_per_thread
    start_method = multiprocessing.get_start_method(allow_none=True)
    numba.get_num_threads()  # loads the threading layer, which the loop links to
    # In that, Numba fixes the start method, and the user's own set_start_method would then fail.
    multiprocessing.set_start_method(start_method, force=True)
    find_pools()
    if numba.threading_layer() == "workqueue":
        _work_per_thread = WORKQUEUE_FACTOR * WORK_PER_THREAD
    return numba.threading_layer()


# Held while the pool runs a kernel. A caller that finds it taken works on its own thread: Numba's
# workqueue layer aborts if entered twice, and the cores are busy anyway.
_pool = threading.Lock()
_throttle = Throttle()
_timing = (ctypes.c_int64 * 2)()  # what `fan_out` reports of the last launch
_TIMING_ADDRESS = ctypes.addressof(_timing)


def launch(fan_out: Callable[..., int], team: Team, worker: int, tasks: int, job: Any) -> int:
    """Run a kernel on as many of the team as is safe and pays."""
    size = min(team.size, _throttle.limit(perf_counter()))
    if size < 2 or _pool.locked():
        return fan_out(0, 0, 1, worker, tasks, job)
    with _pool:
        launcher, threads = _launcher(), min(team.working, size, tasks)
        # Numba wakes every thread unless it is told otherwise, however few have work.
        usual = numba.get_num_threads() if size < MOST_THREADS else size
        try:
            if size < usual:
                numba.set_num_threads(size)
            began = perf_counter()
            result = fan_out(launcher, _TIMING_ADDRESS, threads, worker, tasks, job)
            if _timing[1] > 0:  # some CPUs have no clock to read
                _throttle.record(threads, _timing[0] / _timing[1], began, perf_counter())
            return result
        finally:
            if size < usual:
                numba.set_num_threads(usual)


def _after_fork() -> None:
    """GNU OpenMP kills a child that uses its parent's pool, so such a child keeps it locked."""
    global _pool
    _pool = threading.Lock()
    if have_threads_started():
        _pool.acquire()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
if have_threads_started() and is_forked():
    _after_fork()  # first imported in a child, whose parent may have used Numba by itself
