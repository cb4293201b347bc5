"""Ways to choose the first centres."""

from typing import Any

from . import parallel, plusplus, simple

INITIALIZERS: dict[str, Any] = {
    "k-means++": plusplus.kmeans_plusplus,
    "k-means||": parallel.kmeans_parallel,
    "random": simple.random_rows,
    "first": simple.first_rows,
    "bounds": simple.in_bounds,
    "farthest": simple.farthest,
}
