"""Ways to choose the first centres."""

from . import parallel, plusplus, simple

INITIALIZERS: dict[str, object] = {
    "k-means++": plusplus.kmeans_plusplus,
    "k-means||": parallel.kmeans_parallel,
    "tree": plusplus.tree,
    "random": simple.random_rows,
    "first": simple.first_rows,
    "bounds": simple.in_bounds,
    "farthest": simple.farthest,
}
