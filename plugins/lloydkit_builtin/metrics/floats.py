"""What a metric's functions are given: rows, weights and parameters all come as float64."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def column_weights(w: ArrayLike) -> Floats:
    weights = np.asarray(w, np.float64)
    if weights.ndim > 1:
        raise ValueError(f"w must be flat, or an xarray array, but has shape {weights.shape}")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError("w must be finite and not negative, with one weight for each column")
    return weights
