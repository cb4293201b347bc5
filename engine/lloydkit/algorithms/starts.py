"""Where a run's first centres come from."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import HasShape, Points
from ..contract.lookup import get_initializer
from ..contract.signatures import require_arguments
from ..data.completion import completed
from ..data.given_centers import embed_centers
from ..data.inputs import FLOAT64, whole_number
from ..data.memory import require_memory
from ..errors import PluginError
from ..sampling.view import Data
from .problem import Problem
from .support import softened, within_reach

Initializer = Callable[[Data, int, np.random.Generator], ArrayLike]
InitLike = str | Initializer | ArrayLike | HasShape
DEFAULT_INIT = "k-means++"


def is_given(init: object) -> bool:
    """Whether `init` is the centres themselves."""
    return not isinstance(init, str) and not callable(init)


def is_default(init: object) -> bool:
    return isinstance(init, str) and init == DEFAULT_INIT


def start_count(n_init: int, init: InitLike) -> int:
    """Given centres would only repeat themselves, so they get one run."""
    count = whole_number("n_init", n_init)
    return 1 if is_given(init) else count


def start(problem: Problem, init: InitLike) -> Points:
    """k centres, in the table's space, with any fixed ones first."""
    require_memory("the centres and their sums", (4, problem.k, problem.table.space.width), FLOAT64)
    n_fixed = problem.constraints.n_fixed
    if isinstance(init, str):
        name, initializer = init, get_initializer(init)
    elif callable(init):
        require_arguments("init", init, ["data", "k", "rng"])
        name, initializer = getattr(init, "__name__", "init"), init
    else:
        return within_reach(problem, _checked(problem, "init", init))
    if n_fixed == problem.k:
        return problem.with_fixed(problem.table.space.anchor[:0])
    unlimited = problem.without_limits()
    centers = initializer(Data(unlimited), problem.k - n_fixed, problem.rng)
    try:
        points = _checked(problem, f"the result of initializer {name!r}", centers)
    except ValueError as error:
        raise PluginError(str(error)) from None
    return softened(unlimited, points)


def _checked(problem: Problem, name: str, centers: object) -> Points:
    """They may be all k, of which the fixed ones take the first places; or only the others."""
    table, source, constraints = problem.table, problem.table.source, problem.constraints
    complete = functools.partial(completed, table)
    points = embed_centers(table.space, name, centers, source.columns, complete)
    if len(points) == problem.k:
        return constraints.holding(points)
    if len(points) != problem.k - constraints.n_fixed:
        wanted = problem.k - constraints.n_fixed, source.shape[1]
        raise ValueError(f"{name} must have shape {wanted}, not {np.asarray(centers).shape}")
    return problem.with_fixed(points)
