"""How many threads the program around us allows. Its settings are read, and never changed."""

import math
import os

from ..machine import cpu_quota
from ..simd.internals import CORES, MOST_THREADS

_was_set = "KMP_DUPLICATE_LIB_OK" in os.environ
from threadpoolctl import LibController, ThreadpoolController  # noqa: E402

if not _was_set:  # importing threadpoolctl sets it, and the host's settings are not ours to change
    os.environ.pop("KMP_DUPLICATE_LIB_OK", None)

# A limit from one of these is meant for BLAS alone.
_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")

# Read once, as OpenMP reads it. Dask changes it later, for the workers that it starts.
_OUTERMOST = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()

_watched: list[LibController] | None = None


def find_pools() -> list[LibController]:
    """Find the libraries on which a limit from threadpoolctl shows.

    Those are the OpenMP runtimes. But `threadpool_limits` reaches only what was loaded when it was
    called, and Numba loads OpenMP late or never. Until then the limit shows on NumPy's BLAS.
    """
    global _watched
    loaded = ThreadpoolController()
    if openmp := loaded.select(user_api="openmp").lib_controllers:
        _watched = openmp + [pool for pool in _watched or [] if _limit_of(pool) < math.inf]
    elif any(name in os.environ for name in _BLAS_VARIABLES):
        _watched = []
    else:
        _watched = loaded.select(user_api="blas").lib_controllers
    return _watched


def _limit_of(pool: LibController) -> float:
    count = pool.get_num_threads()
    return count if count and count < CORES else math.inf


def allowed_threads() -> int:
    """The least of Numba's count, `OMP_NUM_THREADS`, threadpoolctl's limit and the CPU quota."""
    pools = find_pools() if _watched is None else _watched
    limits = [MOST_THREADS, cpu_quota(), *map(_limit_of, pools)]
    if _OUTERMOST.isdigit() and int(_OUTERMOST):
        limits.append(int(_OUTERMOST))
    return math.ceil(min(limits))
