"""Finds plugins through pluggy, and keeps one broken plugin from harming the others."""

import contextlib
import difflib
import threading
from collections.abc import Mapping
from importlib import metadata
from typing import NamedTuple

import pluggy

from ..errors import PluginError, PluginWarning, warn
from . import hooks

_HOOKS = {
    "metric": "lloydkit_metrics",
    "initializer": "lloydkit_initializers",
    "stopping rule": "lloydkit_stopping_rules",
}
RUN_TIME = "registered at run time"


class PluginInfo(NamedTuple):
    """One row of `list_plugins`."""

    kind: str  #: "metric", "initializer", "stopping rule", or "broken"
    name: str
    origin: str  #: the distribution and its version, or "registered at run time"
    error: str | None = None  #: why a broken plugin did not load


def _entry_points() -> list[metadata.EntryPoint]:
    """Package by package, as `metadata.entry_points` fails whole on one malformed file."""
    found: dict[str, list[metadata.EntryPoint]] = {}
    for package in metadata.distributions():
        with contextlib.suppress(Exception):
            if points := package.entry_points.select(group="lloydkit"):
                found.setdefault(package.name, list(points))  # the first on the path is imported
    return [point for points in found.values() for point in points]


class Registry:
    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], dict[str, object]] = {}  # by kind and name, then origin
        self.broken: list[PluginInfo] = []
        self._giving_way: set[tuple[str, str, str]] = set()  # from hooks marked `trylast`

    def load_installed(self) -> None:
        # pluggy's own loader stops at the first broken entry point and skips a repeated name.
        # Ours goes first, so that another plugin can build on it as it loads.
        for point in sorted(_entry_points(), key=lambda point: point.name != "builtin"):
            origin = f"{point.dist.name} {point.dist.version}" if point.dist else point.value
            try:
                self.add(point.load(), origin)
            except (Exception, SystemExit) as error:
                cause = f"{type(error).__name__}: {error}"
                self.broken.append(PluginInfo("broken", point.name, origin, cause))

    def add(self, plugin: object, origin: str) -> None:
        """Take all that a plugin's hooks offer or, if any of them fails, nothing."""
        manager = pluggy.PluginManager("lloydkit")
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()  # a misspelt hook is otherwise ignored
        offers = [
            (kind, offer, hook.trylast)
            for kind, name in _HOOKS.items()
            for hook in getattr(manager.hook, name).get_hookimpls()
            if (offer := hook.function()) is not None
        ]
        if not offers:
            raise PluginError(f"{plugin!r} offers nothing; mark its hooks with @lloydkit.hookimpl")
        for kind, offer, _ in offers:
            if not isinstance(offer, Mapping) or not all(isinstance(name, str) for name in offer):
                raise PluginError(f"{_HOOKS[kind]} must return a dict from names to plugins")
        for kind, offer, gives_way in offers:
            for name, value in offer.items():
                self.offer(kind, name, origin, value)
                if gives_way:
                    self._giving_way.add((kind, name, origin))

    def offer(self, kind: str, name: str, origin: str, value: object) -> None:
        self.entries.setdefault((kind, name), {})[origin] = value

    def is_installed(self, kind: str, name: str) -> bool:
        return RUN_TIME not in self.entries[kind, name]

    def find(self, kind: str, name: str) -> object:
        offers = self.entries.get((kind, name), {})
        if len(offers) > 1:
            firm = {at: v for at, v in offers.items() if (kind, name, at) not in self._giving_way}
            offers = firm or offers
        if len(offers) == 1:
            return next(iter(offers.values()))
        if offers:
            raise PluginError(
                f"the {kind} {name!r} is defined by both {' and '.join(offers)}; "
                "remove one of them, or pass the object itself"
            )
        names = sorted(known for of_kind, known in self.entries if of_kind == kind)
        near = difflib.get_close_matches(str(name).lower(), names)
        hint = f"did you mean {' or '.join(map(repr, near))}? " if near else ""
        failures = "".join(f"; {info.origin} failed to load ({info.error})" for info in self.broken)
        raise PluginError(f"unknown {kind} {name!r}; {hint}Installed: {', '.join(names)}{failures}")


_loading = threading.RLock()
_registry: Registry | None = None


def registry() -> Registry:
    """The process's registry, filled on first use. Plugins may use it while they load."""
    global _registry
    with _loading:
        if _registry is None:
            _registry = Registry()
            try:
                _registry.load_installed()
            except BaseException:  # such as Ctrl-C; the next use starts again
                _registry = None
                raise
            for info in _registry.broken:
                message = f"plugin {info.name!r} of {info.origin} did not load: {info.error}"
                warn(message, PluginWarning)
        return _registry


def register(
    plugin: object = None,
    *,
    metrics: Mapping[str, object] | None = None,
    initializers: Mapping[str, object] | None = None,
    stopping_rules: Mapping[str, object] | None = None,
) -> None:
    """Make plugins available by name in this process, with no packaging.

    Registering a name again replaces the earlier registration, so a notebook cell can be rerun.

    Parameters
    ----------
    plugin : module or object, optional
        Has hooks marked with `hookimpl`.
    metrics, initializers, stopping_rules : mapping, optional
        What the hook of that name would return.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.register(stopping_rules={"third": lambda step: step.number == 3})
    >>> lk.kmeans([0, 2, 3, 10], 2, init=[0, 2], stop="third").n_iter
    3
    """
    if plugin is not None:
        try:
            registry().add(plugin, RUN_TIME)
        except pluggy.PluginValidationError as error:
            raise PluginError(str(error)) from None
    for kind, offer in zip(_HOOKS, (metrics, initializers, stopping_rules), strict=True):
        if not isinstance(offer, Mapping | None):
            raise PluginError(f"give each {kind} in a dict from its name, not as {offer!r:.60}")
        for name, value in (offer or {}).items():
            registry().offer(kind, name, RUN_TIME, value)


def list_plugins() -> list[PluginInfo]:
    """List every plugin with where it came from, and then those that failed to load.

    Examples
    --------
    >>> import lloydkit as lk
    >>> "cosine" in [info.name for info in lk.list_plugins() if info.kind == "metric"]
    True
    """
    found = registry()
    listed = [
        PluginInfo(*key, origin) for key, offers in found.entries.items() for origin in offers
    ]
    return sorted(listed) + found.broken
