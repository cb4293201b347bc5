"""Calls go one way, and the built-in plugins have no privileges."""

import ast
import importlib.util
import re
from pathlib import Path

import lloydkit as lk

ROOT = Path(__file__).parent.parent
LAYERS = [
    "errors",
    "files",
    "machine",
    "simd",
    "compiler",
    "kernels",
    "contract",
    "data",
    "algorithms",
    "interfaces",
]


def imports(path, package):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield importlib.util.resolve_name("." * node.level + (node.module or ""), package)


def test_each_layer_imports_only_those_below_it():
    files = list(ROOT.glob("engine/lloydkit/*/**/*.py"))
    assert len(files) > 50
    for path in files:
        parts = path.relative_to(ROOT / "engine").parts
        for name in imports(path, ".".join(parts[:-1])):
            top, layer, *_ = [*name.split("."), "interfaces"]
            assert top != "lloydkit_builtin", path
            assert top != "llvmlite" or parts[1] == "simd", path
            assert top != "lloydkit" or LAYERS.index(layer) <= LAYERS.index(parts[1]), (path, name)
            assert (parts[1], top, layer) != ("algorithms", "lloydkit", "kernels"), (path, name)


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
