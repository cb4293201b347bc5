"""What a metric's functions are given: rows, weights and parameters all come as float64."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
