"""Fast, exact k-means under any metric.

Names load on first use, so that importing the package, or asking the command line for help, does
not wait for Numba or scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "algorithms.kmeans": ["kmeans"],
    "algorithms.kmedoids": ["kmedoids", "MedoidFit"],
    "algorithms.fuzzy": ["fuzzy_cmeans", "FuzzyFit"],
    "algorithms.minibatch": ["minibatch_kmeans", "Stream"],
    "algorithms.choose_k": ["choose_k", "Choice"],
    "algorithms.silhouette": ["silhouette", "silhouette_samples"],
    "algorithms.saving": ["load"],
    "interfaces.estimators": ["KMeans", "MiniBatchKMeans", "KMedoids", "FuzzyCMeans"],
    "algorithms.fit": ["Fit"],
    "algorithms.history": ["Iteration"],
    "contract.metric": ["Metric"],
    "contract.stopping": ["StoppingRule"],
    "contract.hooks": ["hookimpl"],
    "contract.lookup": ["get_metric", "get_initializer", "get_stopping_rule"],
    "contract.registry": ["register", "list_plugins"],
    "data.view": ["Data", "Cover"],
    "errors": ["ClusteringWarning", "PluginError", "PluginWarning"],
}
# The estimators need scikit-learn, so `import *` leaves them out.
__all__ = [name for home, names in _HOMES.items() if "interfaces" not in home for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f".{home}", __name__), name)
            return globals()[name]
    if name in ("plot", "testing"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
