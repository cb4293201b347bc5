"""Everything that speaks LLVM: the values and operations that kernels are written in."""
