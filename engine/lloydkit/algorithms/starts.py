"""Where a run's first centres come from."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract.lookup import get_initializer
from ..contract.signatures import require_arguments
from ..data.inputs import FLOAT64, whole_number
from ..data.memory import require_memory
from ..data.sources import column_names, from_frame
from ..data.support import within_reach
from ..data.view import Data, embed_centers
from ..errors import PluginError


def cluster_count(k: Any, n: int) -> int:
    if (k := whole_number("k", k)) > n:
        raise ValueError(f"k is {k}, but X has only {n} rows")
    return k


def as_generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a seed or a numpy.random.Generator: {error}") from None


def is_given(init: Any) -> bool:
    """Whether `init` is the centres themselves."""
    return not isinstance(init, str) and not callable(init)


def start(table: Any, k: int, init: Any, rng: Any) -> NDArray[Any]:
    """k centres, in the table's space."""
    require_memory("the centres and their sums", (4, k, table.space.width), FLOAT64)
    if is_given(init):
        return within_reach(table, _checked(table, k, "init", init), sparingly=True)
    if callable(init):
        require_arguments("init", init, ["data", "k", "rng"])
    initializer: Callable[..., Any] = get_initializer(init) if isinstance(init, str) else init
    centers = initializer(Data(table), k, rng)
    name = init if isinstance(init, str) else getattr(init, "__name__", "init")
    try:
        points = _checked(table, k, f"the result of initializer {name!r}", centers)
    except ValueError as error:
        raise PluginError(str(error)) from None
    return within_reach(table, points)


def _checked(table: Any, k: int, name: str, centers: Any) -> NDArray[Any]:
    if table.source.columns and column_names(centers):
        centers = from_frame(name, centers, table.source.columns).pieces[0]
    points = embed_centers(table.space, name, centers)
    if len(points) != k:
        wanted = k, table.source.shape[1]
        raise ValueError(f"{name} must have shape {wanted}, not {np.shape(centers)}")
    return points
