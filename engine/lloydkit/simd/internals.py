"""Every use of a name that Numba or llvmlite does not promise to keep.

A new release of either is most likely to break lloydkit here. The rest of the engine imports only
`numba`, `numba.extending` and `llvmlite.ir`, and the architecture test keeps it so.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import llvmlite
import numba
from llvmlite import ir
from numba import types
from numba.extending import is_jitted

INCOMPATIBLE = (
    f"lloydkit cannot compile its own code with Numba {numba.__version__}; the fault is not in "
    "your metric or data. Install a version of Numba that lloydkit declares"
)

try:
    from numba.core import caching, cgutils, codegen, compiler, config
    from numba.core import ir as numba_ir
    from numba.core.base import BaseContext as Context
    from numba.core.compiler_lock import global_compiler_lock as compiler_lock
    from numba.core.runtime import rtsys
    from numba.core.serialize import dumps
    from numba.core.typing import BaseContext as TypingContext
    from numba.core.typing.templates import Signature, builtin_registry
    from numba.np.arrayobj import populate_array
    from numba.np.ufunc import parallel
    from numba.np.ufunc.dufunc import DUFunc
except ImportError as error:
    raise ImportError(f"{INCOMPATIBLE} ({error})") from error

__all__ = [
    "Context",
    "Signature",
    "TypingContext",
    "cgutils",
    "compiler_lock",
    "dumps",
    "numba_ir",
    "populate_array",
]

Values = Sequence[ir.Value]  # the arguments that an intrinsic is given
POINTER = ir.PointerType()  # opaque: each access says what it points at

LLVMLITE_VERSION: str = llvmlite.__version__
IS_JIT_DISABLED = bool(config.DISABLE_JIT)
CHECKS_BOUNDS = bool(config.BOUNDSCHECK)
MOST_THREADS: int = config.NUMBA_NUM_THREADS
CORES: int = config.NUMBA_DEFAULT_NUM_THREADS  # those that this process may run on
CPU_NAME: str = config.CPU_NAME or codegen.ll.get_host_cpu_name()
CPU_FEATURES: str = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
# The settings that change the machine code that Numba makes.
CODE_SETTINGS = tuple(
    repr(getattr(config, name, None))
    for name in (
        *("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX"),
        *("DISABLE_INTEL_SVML", "DEBUGINFO_DEFAULT", "DEBUG_NRT"),
    )
)


# Calls and exceptions, in Numba's calling convention.


class Callee(ir.Value):
    """A pointer, with the type of the function at it. llvmlite reads that only from typed ones."""

    def __init__(self, pointer: Any, function_type: Any) -> None:
        self.type, self.function_type = POINTER, function_type
        self.get_reference = pointer.get_reference


def call_address(
    context: Context, builder: ir.IRBuilder, target: Any, kinds: Any, args: Any
) -> Any:
    """Call a compiled function that returns an integer. Give its status and its result."""
    function_type = context.call_conv.get_function_type(types.int64, kinds)
    callee = Callee(builder.inttoptr(target, POINTER), function_type)
    return context.call_conv.call_function(builder, callee, types.int64, kinds, args)


def define_function(context: Context, module: ir.Module, name: str, kinds: Any) -> tuple[Any, Any]:
    """A new, empty function that returns an integer, and its arguments."""
    function_type = context.call_conv.get_function_type(types.int64, kinds)
    function = ir.Function(module, function_type, module.get_unique_name(name))
    function.linkage = "internal"
    return function, context.call_conv.get_arguments(function)


def return_value(context: Context, builder: ir.IRBuilder, value: Any) -> None:
    context.call_conv.return_value(builder, value)


def raise_error(
    context: Context, builder: ir.IRBuilder, kind: type[Exception], message: str
) -> None:
    context.call_conv.return_user_exc(builder, kind, (message,))


def raise_if_failed(context: Context, builder: ir.IRBuilder, status: Any) -> None:
    with builder.if_then(status.is_error, likely=False):
        context.call_conv.return_status_propagate(builder, status)


def status_of(context: Context, builder: ir.IRBuilder, code: Any, exception: Any) -> Any:
    """The status that has this `code` and `excinfoptr`."""
    return context.call_conv._get_return_status(builder, code, exception)


def store_unordered(builder: ir.IRBuilder, value: Any, pointer: Any, size: int) -> None:
    """`builder.store_atomic` still insists on a typed pointer."""
    builder._insert(ir.StoreAtomicInstr(builder.block, value, pointer, "unordered", size))


def array_value(array: Any) -> Any:
    return array._getvalue()


# Compiling, and the parts of Numba's cache that turn machine code into bytes and back.


class MachineCode(NamedTuple):
    """One function, compiled for one signature."""

    result: Any  # Numba's own record, which keeps the code loaded

    @property
    def entry(self) -> Callable[..., Any]:
        """What Python calls, with no dispatch on types."""
        return self.result.entry_point

    @property
    def address(self) -> int:
        return self.result.library.get_pointer_to_function(self.result.fndesc.llvm_func_name)

    def portable(self) -> Any:
        """A form to pickle; None if the code holds addresses of this process."""
        is_bound = self.result.library.has_dynamic_globals or self.result.lifted
        return None if is_bound else self.result._reduce()


def compile_for(dispatcher: Any, signature: Signature) -> MachineCode:
    dispatcher.compile(signature)
    return MachineCode(dispatcher.overloads[signature.args])


def load_portable(dispatcher: Any, portable: Any) -> MachineCode:
    """Only a plugin's code may need Numba's library, which takes a quarter second to import."""
    if dispatcher.targetoptions.get("_nrt", True):
        dispatcher.targetctx.refresh()
    else:
        rtsys.initialize(dispatcher.targetctx)
    return MachineCode(compiler.CompileResult._rebuild(dispatcher.targetctx, *portable))


def cache_folder(function: FunctionType) -> Path | None:
    """Where Numba would cache the function; None if it can write nowhere."""
    try:
        return Path(caching.CompileResultCacheImpl(function).locator.get_cache_path())
    except RuntimeError:
        return None


def have_threads_started() -> bool:
    return bool(parallel._is_initialized)


def blocks_of(function: FunctionType) -> dict[int, Any]:
    """The function as Numba reads it from any Python's bytecode: basic blocks of `numba_ir`."""
    return compiler.run_frontend(function).blocks


# What an author has told Numba about a function.


class Declaration(NamedTuple):
    source: FunctionType
    options: dict[str, Any]  # for compiling a copy of the source to the same effect
    result: Any  # the type that its result is converted to, or None
    is_sealed: bool  # whether only the function itself, and no copy, does what was declared
    changes_types: bool  # whether it converts any value to a type other than float64


def declaration_of(value: Any) -> Declaration | None:
    """For an `@njit` or `@vectorize` function; None for anything else."""
    if is_ufunc := isinstance(value, DUFunc):
        dispatcher, is_fixed = value._dispatcher, value._frozen
    elif is_jitted(value):
        dispatcher, is_fixed = value, not value._can_compile
    else:
        return None
    signatures = [code.signature for code in dispatcher.overloads.values()] if is_fixed else []
    arguments = [kind for signature in signatures for kind in signature.args]
    results = {signature.return_type for signature in signatures}
    declared = [*dispatcher.locals.values(), *arguments, *results]
    # Rows are read-only, which no declared array type accepts, so such a function is copied.
    takes_arrays = any(isinstance(kind, types.Array) for kind in arguments)
    result = results.pop() if len(results) == 1 else None
    return Declaration(
        dispatcher.py_func,
        dict(fastmath=dispatcher.targetoptions.get("fastmath", False), locals=dispatcher.locals),
        result if isinstance(result, types.Number | types.Boolean) else None,
        is_ufunc or (is_fixed and not takes_arrays),
        any(getattr(kind, "dtype", kind) != types.float64 for kind in declared),
    )


_overloaded: set[FunctionType] = set()
_overloads_seen = 0


def is_overloaded(function: FunctionType) -> bool:
    """Whether `@overload` gives Numba other code for it. `@register_jitable` gives the same."""
    global _overloads_seen
    if _overloads_seen == len(builtin_registry.globals):
        return function in _overloaded
    fresh = builtin_registry.globals[_overloads_seen:]
    for value, kind in fresh:
        for template in getattr(kind, "templates", ()) if isinstance(value, FunctionType) else ():
            chooser = getattr(template, "_overload_func", None)
            if chooser and not chooser.__module__.startswith("numba."):
                _overloaded.add(value)
    _overloads_seen += len(fresh)
    return function in _overloaded


def process_address(context: Context, builder: ir.IRBuilder, address: int) -> Any:
    """A pointer that holds in this process only. Numba will not cache a function that has one."""
    return context.add_dynamic_addr(builder, address, info="lloydkit")
