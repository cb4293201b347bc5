"""Calls go one way, and the built-in plugins have no privileges."""

import ast
import graphlib
import importlib.util
import re
from pathlib import Path

import lloydkit as lk

ROOT = Path(__file__).parent.parent
ENGINE = ROOT / "engine/lloydkit"
LAYERS = [
    *("errors", "files", "machine", "aliases", "public", "thresholds", "deadline"),
    *("simd", "compiler", "kernels"),
    *("contract", "data", "sampling", "assign", "centers", "algorithms", "selection"),
    *("interfaces", "plot", "testing", "__main__"),
]
COMPILED_HALF = {"simd", "compiler", "kernels"}
# Each module of the engine but the package itself, which only lists the public names.
MODULES = {
    ".".join(path.relative_to(ENGINE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ENGINE.glob("**/*.py")
    if path != ENGINE / "__init__.py"
}


def imports(path, package):
    """Wherever they stand: inside a function or behind TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield f"{base}.{alias.name}" if f"{base}.{alias.name}" in MODULES else base


IMPORTS = {
    name: set(imports(path, ".".join(path.relative_to(ENGINE.parent).parts[:-1])))
    for name, path in MODULES.items()
}


def layer(module):
    return module.split(".")[1]


def test_each_layer_imports_only_those_below_it():
    assert len(MODULES) > 100
    for module, names in IMPORTS.items():
        for name in names:
            assert not name.startswith("lloydkit_builtin"), module
            assert not name.startswith("llvmlite") or layer(module) == "simd", module
            assert name != "lloydkit" or layer(module) == "interfaces", module
            if name in MODULES:
                assert LAYERS.index(layer(name)) <= LAYERS.index(layer(module)), (module, name)


def test_there_is_no_import_cycle():
    graph = {module: names & MODULES.keys() for module, names in IMPORTS.items()}
    for module in MODULES:  # importing a module first runs the package that holds it
        for name in list(graph[module]):
            package = name.rpartition(".")[0]
            if package in MODULES and not f"{module}.".startswith(f"{package}."):
                graph[module].add(package)
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_contract_compiles_nothing():
    """`Metric.explain` asks for a plan, which only traces the term."""
    used = set().union(*(names for module, names in IMPORTS.items() if layer(module) == "contract"))
    compiling = {
        name for name in used if re.match(r"numba|lloydkit\.(simd|compiler|kernels)", name)
    }
    assert compiling == {"lloydkit.compiler.planning"}


def test_types_are_real_above_the_kernels():
    files = [path for name, path in MODULES.items() if layer(name) not in COMPILED_HALF]
    files += ROOT.glob("plugins/lloydkit_builtin/**/*.py")
    assert sum(len(re.findall(r"\bAny\b", path.read_text("utf-8"))) for path in files) < 100


def test_plugins_use_only_public_names():
    files = list(ROOT.glob("plugins/lloydkit_builtin/**/*.py"))
    assert len(files) > 10
    for path in files:
        assert not [name for name in imports(path, "plugin.a.b") if name.startswith("lloydkit.")], (
            path
        )
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Attribute):
                assert not node.attr.startswith("_"), path
                assert getattr(node.value, "id", "") != "lk" or node.attr in lk.__all__, path


def test_only_one_module_uses_the_private_parts_of_numba_and_none_uses_typed_pointers():
    for path in ROOT.glob("engine/lloydkit/**/*.py"):
        source, package = (
            path.read_text("utf-8"),
            ".".join(path.relative_to(ROOT / "engine").parts[:-1]),
        )
        assert not re.search(r"as_pointer|\.pointee|CPointer|voidptr", source), path
        if path.name != "internals.py":
            assert not re.search(
                r"call_conv|\.overloads|\.py_func|targetoptions|numba\.config", source
            ), path
            deep = {
                name for name in imports(path, package) if name.startswith(("numba.", "llvmlite."))
            }
            assert deep <= {"numba.extending"}, path
