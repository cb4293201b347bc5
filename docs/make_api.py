"""Writes api.md from the docstrings: python docs/make_api.py. A test keeps the two in step."""

import functools
import inspect
import re
from pathlib import Path

import lloydkit as lk

ESTIMATORS = ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "KMedoids", "FuzzyCMeans"]


def signature(value):
    if isinstance(value, property | functools.cached_property):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("<factory>", "{}")


def markdown(docstring):
    """From numpydoc: sections become bold lines, entries a list, and examples a code block."""
    summary, *sections = re.split(r"(?m)^(\w+)\n-+\n", docstring + "\n")
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
            continue
        entries = re.findall(r"(?m)^(\S.*)\n((?: .*\n)*)", body)
        items = (
            f"- `{head.replace('``', '')}` {' '.join(text.split())}".strip()
            for head, text in entries
        )
        parts.append(f"**{title}**\n\n" + "\n".join(items))
    return "\n\n".join(parts)


def entry(name, value, level="##"):
    is_made_by_users = (
        not inspect.isclass(value)
        or name in ("lk.Metric", "lk.StoppingRule", "lk.Stream")
        or name[3:] in ESTIMATORS
    )
    yield f"{level} {name}"
    if is_made_by_users and signature(value):
        yield f"`{name}{signature(value)}`"
    yield markdown(inspect.getdoc(value))
    for member, attribute in vars(value).items() if inspect.isclass(value) else ():
        is_ours = isinstance(attribute, property | functools.cached_property) or (
            inspect.isfunction(attribute) and attribute.__module__.startswith("lloydkit")
        )
        if member[0] != "_" and is_ours and attribute.__doc__:
            yield from entry(f"{name[3:]}.{member}", attribute, "###")


def page():
    parts = ["# API reference", "Generated from the docstrings by `python docs/make_api.py`."]
    for name in [*lk.__all__, *ESTIMATORS]:
        if name == "hookimpl":
            parts += ["## lk.hookimpl", "Marks a plugin's hooks; see [plugins](plugins.md)."]
        else:
            parts += entry(f"lk.{name}", getattr(lk, name))
    for module in "plot", "testing":
        for name in getattr(lk, module).__all__:
            parts += entry(f"lk.{module}.{name}", getattr(getattr(lk, module), name))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), "utf-8")
