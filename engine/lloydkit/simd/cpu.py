"""What the CPU that Numba compiles for can do."""

from numba.core import config
from numba.core.codegen import get_host_cpu_features

_listed = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = frozenset(name[1:] for name in _listed.split(",") if name.startswith("+"))

VECTOR_BYTES = 64 if "avx512f" in FEATURES else 32 if "avx" in FEATURES else 16

# VNNI sums byte products straight into 32 bits. Plain AVX2 passes through 16 bits, where two
# products must not saturate, so the unsigned operand gives up a bit. 0 means no such instruction.
HAS_VNNI = ("avx512vnni" if VECTOR_BYTES == 64 else "avxvnni") in FEATURES
LARGEST_BYTE = 255 if HAS_VNNI else 127 if "avx2" in FEATURES else 0

# NUMBA_BOUNDSCHECK=1 also covers spans and vector accesses, which Numba cannot see.
CHECKED = bool(config.BOUNDSCHECK)
