"""Keeps the engine's own layout out of pickles."""

import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def public(definition: T) -> T:
    """Have pickle name it as `lloydkit.NAME`, so that its module is free to move."""
    definition.__module__ = "lloydkit"
    return definition


def formerly_here(*names: str) -> Callable[[str], object]:
    """A `__getattr__` for a module in which pickles of format version 1 look for these classes."""

    def find(name: str) -> object:
        if name not in names:
            raise AttributeError(name)
        return getattr(sys.modules["lloydkit"], name)

    return find
