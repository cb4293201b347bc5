"""Pictures of fits, through Matplotlib (the "plot" extra)."""

from .interfaces.plots import clusters, cost, elbow, paths, scores, silhouettes
from .interfaces.profiles import profiles

__all__ = ["clusters", "cost", "elbow", "paths", "profiles", "scores", "silhouettes"]
