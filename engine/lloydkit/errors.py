"""The errors and warnings that lloydkit adds to Python's own."""

import contextlib
import contextvars
import inspect
import warnings
from collections.abc import Iterator


class PluginError(ValueError):
    """A metric, initialiser or stopping rule cannot be found or compiled, or it misbehaved."""


class UnsupportedError(TypeError, ValueError):
    """A job cannot be done on this container, or under this metric."""


class PluginWarning(UserWarning):
    """An installed plugin failed to load, or a centre rule raised the cost."""


class ClusteringWarning(UserWarning):
    """The result is valid but not what was asked for, such as fewer clusters than `k`."""


_muted: contextvars.ContextVar[type[Warning] | None] = contextvars.ContextVar("muted", default=None)


@contextlib.contextmanager
def muting(category: type[Warning]) -> Iterator[None]:
    """For a caller that reports these itself. `warnings.catch_warnings` is not thread-safe."""
    token = _muted.set(category)
    try:
        yield
    finally:
        _muted.reset(token)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the first caller outside the engine."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("lloydkit."):
        frame, level = frame.f_back, level + 1
    if category is not _muted.get():
        warnings.warn(message, category, stacklevel=level)
