"""Turns a name, an object or a plain function into a metric, an initialiser or a stopping rule."""

import copy
import copyreg
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..errors import PluginError
from ..public import public
from .labels import aligned, is_labelled
from .metric import Metric
from .registry import registry
from .signatures import require_arguments
from .stopping import StoppingRule

MetricLike = str | Metric | Callable[..., float]


def _configure(
    kind: str, name: str, entry: object, operands: int, parameters: Mapping[str, object]
) -> object:
    """Give the parameters to a function that also takes `operands` values, or call a factory."""
    if isinstance(entry, Metric | StoppingRule):
        if parameters:
            raise PluginError(f"the {kind} {name!r} takes no parameters")
        return entry
    if not callable(entry):
        raise PluginError(f"the {kind} {name!r} is a {type(entry).__name__}, not a plugin")
    # A function's answer is remembered; an object, such as a dataclass, may have no hash.
    ask = _is_factory if isinstance(entry, FunctionType) else _is_factory.__wrapped__
    if ask(kind, name, entry, operands, tuple(parameters)):
        return entry(**parameters)
    return functools.partial(entry, **parameters) if parameters else entry


@functools.lru_cache(maxsize=256)
def _is_factory(
    kind: str, name: str, entry: Callable[..., object], operands: int, given: tuple[str, ...]
) -> bool:
    """A plugin's own function has the operands left over as required, positional arguments."""
    signature = inspect.signature(entry)
    positional = [p for p in signature.parameters.values() if p.kind < p.VAR_POSITIONAL]
    is_factory = sum(p.default is p.empty and p.name not in given for p in positional) != operands
    try:
        signature.bind(*[None] * (0 if is_factory else operands), **dict.fromkeys(given))
    except TypeError as error:
        names = ", ".join(list(signature.parameters)[0 if is_factory else operands :]) or "none"
        getter = f"get_{kind.replace(' ', '_')}({name!r}, ...)"
        raise PluginError(f"{getter}: {error}; its parameters are: {names}") from None
    return is_factory


@public
def get_metric(name: str, /, **parameters: object) -> Metric:
    """Look up a registered metric, and give it its parameters.

    One named `w` may be an xarray array, which is then spread over the `features` by name.

    Examples
    --------
    >>> import lloydkit as lk
    >>> compass = lk.get_metric("periodic", period=360)
    >>> lk.kmeans([359, 1], 1, metric=compass).centers
    array([[0.]])
    """
    plugins = registry()
    entry, columns = plugins.find("metric", name), None
    grid = parameters.get("w") if is_labelled(parameters.get("w")) else None
    if grid is not None:
        parameters = parameters | dict(w=np.ravel(cast(ArrayLike, grid)))
    if parameters:
        parameters, columns = aligned(parameters)
    if isinstance(entry, Metric) and parameters and parameters.keys() <= entry.params.keys():
        metric: object = dataclasses.replace(entry, params={**entry.params, **parameters})  # type: ignore[dict-item]
    else:
        metric = _configure("metric", name, entry, 2, parameters)
    if callable(metric):  # a plain distance
        metric = Metric(distance=metric)
    if not isinstance(metric, Metric):
        raise PluginError(f"the metric {name!r} gave a {type(metric).__name__}, not a Metric")
    named = object.__new__(Metric)
    vars(named).update(vars(metric), name=name, _arguments=parameters and copy.deepcopy(parameters))
    vars(named).update(_is_installed=plugins.is_installed("metric", name), _labelled_w=grid)
    if columns and not metric.columns:
        vars(named)["columns"] = columns
    return named


def _pickled_by_name(metric: Metric) -> tuple[Callable[..., Metric], tuple[object, ...]]:
    """An installed plugin's metric is pickled as it is saved, so its functions are free to move."""
    if metric._is_installed:
        make = functools.partial(get_metric, metric.name, **(metric._arguments or {}))
        if metric._labelled_w is not None:
            make.keywords["w"] = metric._labelled_w
        found = {name: getattr(metric, name) for name in ("_row_shape", "_learned", "params")}
        if isinstance(metric.columns, tuple):
            found["columns"] = metric.columns
        return make, (), found if metric._row_shape or metric._learned else None  # type: ignore[return-value]
    return object.__reduce_ex__(metric, 2)  # type: ignore[return-value]


copyreg.pickle(Metric, _pickled_by_name)


def get_initializer(name: str, /, **parameters: object) -> Callable[..., ArrayLike]:
    """Look up a registered initialiser, and give it its parameters.

    Examples
    --------
    >>> import lloydkit as lk
    >>> plain = lk.get_initializer("k-means++", trials=1)
    >>> lk.kmeans([0, 1, 10, 11], 2, init=plain, rng=0).cost
    1.0
    """
    return _configured("initializer", name, 3, parameters)  # type: ignore[return-value]


def get_stopping_rule(name: str, /, **parameters: object) -> StoppingRule:
    """Look up a registered stopping rule, and give it its parameters.

    Examples
    --------
    >>> import lloydkit as lk
    >>> still = lk.get_stopping_rule("shift", tol=1e-6)
    >>> lk.kmeans([0, 1, 10, 11], 2, stop=still, rng=0).stop_reason
    'shift'
    """
    rule = _configured("stopping rule", name, 1, parameters)
    if isinstance(rule, StoppingRule):
        return rule if rule.name == name else dataclasses.replace(rule, name=name)
    return StoppingRule(rule, name=name)


def _configured(
    kind: str, name: str, operands: int, parameters: Mapping[str, object]
) -> Callable[..., object]:
    plugin = _configure(kind, name, registry().find(kind, name), operands, parameters)
    if not callable(plugin):
        raise PluginError(f"the {kind} {name!r} gave a {type(plugin).__name__}, not a function")
    return plugin


def as_metric(metric: MetricLike) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str):
        return get_metric(metric)
    if callable(metric):
        return Metric(distance=metric)
    raise TypeError(f"metric must be a name, a Metric or a function of two rows, not {metric!r}")


def as_stopping_rules(stop: object) -> list[StoppingRule]:
    if isinstance(stop, str):
        return [get_stopping_rule(stop)]
    if isinstance(stop, list | tuple):
        return [rule for item in stop for rule in as_stopping_rules(item)]
    if isinstance(stop, StoppingRule):
        return [stop]
    if callable(stop):
        require_arguments("stop", stop, ["iteration"])
        return [StoppingRule(stop)]
    raise TypeError(f"stop must be a name, a function or a list of them, not {stop!r}")
