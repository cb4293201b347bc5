"""The same answers from the code for other CPUs, and no access outside any array."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from lloydkit.simd import cpu

MACHINES = {
    "this one": {},
    "AVX2": dict(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+fma,+bmi,+bmi2,+popcnt"),
    "16-byte vectors, as on Arm": dict(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=""),
}


@pytest.mark.parametrize("machine", MACHINES)
def test_odd_sizes_in_a_checked_build(machine):
    if machine == "AVX2" and (
        platform.machine() not in ("x86_64", "AMD64") or "avx2" not in cpu.FEATURES
    ):
        pytest.skip("this CPU cannot run AVX2")
    env = os.environ | MACHINES[machine] | {"NUMBA_BOUNDSCHECK": "1"}
    script = Path(__file__).with_name("odd_sizes.py")
    done = subprocess.run([sys.executable, script], env=env, capture_output=True, text=True)
    assert done.stdout.strip() == "all agree", done.stderr
