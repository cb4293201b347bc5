"""What the CPU that Numba compiles for can do."""

from .internals import CHECKS_BOUNDS, CPU_FEATURES

# The x86 features that matter here, each with those that it builds on.
_BUILDS_ON = {
    "sse2": ["sse"],
    "sse3": ["sse2"],
    "ssse3": ["sse3"],
    "sse4.1": ["ssse3"],
    "sse4.2": ["sse4.1"],
    "avx": ["sse4.2"],
    "fma": ["avx"],
    "f16c": ["avx"],
    "avx2": ["avx"],
    "avxvnni": ["avx2"],
    "avx512f": ["avx2", "fma", "f16c"],
    "avx512vnni": ["avx512f"],
}


def _with_foundations(feature: str) -> set[str]:
    return {feature}.union(*map(_with_foundations, _BUILDS_ON.get(feature, [])))


def enabled_features(listed: str) -> frozenset[str]:
    """As LLVM reads a list, in order: +x turns on what x needs, and -x turns off what needs x."""
    enabled: set[str] = set()
    for entry in listed.split(","):
        sign, feature = entry[:1], entry[1:]
        if sign == "+":
            enabled |= _with_foundations(feature)
        elif sign == "-":
            enabled = {other for other in enabled if feature not in _with_foundations(other)}
    return frozenset(enabled)


FEATURES = enabled_features(CPU_FEATURES)

VECTOR_BYTES = 64 if "avx512f" in FEATURES else 32 if "avx" in FEATURES else 16

# VNNI sums byte products straight into 32 bits. Plain AVX2 passes through 16 bits, where two
# products must not saturate, so the unsigned operand gives up a bit. 0 means no such instruction.
HAS_VNNI = ("avx512vnni" if VECTOR_BYTES == 64 else "avxvnni") in FEATURES
LARGEST_BYTE = 255 if HAS_VNNI else 127 if "avx2" in FEATURES else 0

# NUMBA_BOUNDSCHECK=1 also covers spans and vector accesses, which Numba cannot see.
CHECKED = CHECKS_BOUNDS
