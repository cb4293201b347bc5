"""One plugin of each kind."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

import lloydkit as lk


def _pinball(x: float, c: float, q: float) -> float:
    return q * (x - c) if x > c else (1 - q) * (c - x)


def _quantiles(
    q: float, points: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    return np.quantile(points, q, axis=0, weights=weights, method="inverted_cdf")


def quantile(*, q: float = 0.5) -> lk.Metric:
    """Each centre is its cluster's q-quantile. It is not symmetric, so it claims no triangle."""
    return lk.Metric(term=_pinball, params={"q": q}, center=partial(_quantiles, q))


def diagonal(data: lk.Data, k: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Evenly spaced along the diagonal of the bounding box."""
    return np.linspace(*data.bounds(), 2 * k + 1)[1::2]


def few_moved(step: lk.Iteration, *, rows: int = 10) -> bool:
    return step.moved < rows


@lk.hookimpl
def lloydkit_metrics() -> dict[str, object]:
    return {"quantile": quantile}


@lk.hookimpl
def lloydkit_initializers() -> dict[str, object]:
    return {"diagonal": diagonal}


@lk.hookimpl
def lloydkit_stopping_rules() -> dict[str, object]:
    return {"few_moved": few_moved}
