"""Fast k-means under any metric.

Names load on first use, so that importing the package, or asking the command line for help, does
not wait for Numba or scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import plot as plot
    from . import testing as testing
    from .algorithms.bisecting import TreeFit as TreeFit
    from .algorithms.bisecting import bisecting_kmeans as bisecting_kmeans
    from .algorithms.fit import Fit as Fit
    from .algorithms.from_centers import from_centers as from_centers
    from .algorithms.fuzzy import FuzzyFit as FuzzyFit
    from .algorithms.fuzzy import FuzzyModel as FuzzyModel
    from .algorithms.fuzzy import fuzzy_cmeans as fuzzy_cmeans
    from .algorithms.history import Iteration as Iteration
    from .algorithms.kmeans import kmeans as kmeans
    from .algorithms.kmedoids import MedoidFit as MedoidFit
    from .algorithms.kmedoids import MedoidModel as MedoidModel
    from .algorithms.kmedoids import kmedoids as kmedoids
    from .algorithms.loading import load as load
    from .algorithms.many import Fits as Fits
    from .algorithms.many import kmeans_many as kmeans_many
    from .algorithms.minibatch import minibatch_kmeans as minibatch_kmeans
    from .algorithms.model import Model as Model
    from .algorithms.stream import Stream as Stream
    from .algorithms.summary import Summary as Summary
    from .contract.hooks import hookimpl as hookimpl
    from .contract.lookup import get_initializer as get_initializer
    from .contract.lookup import get_metric as get_metric
    from .contract.lookup import get_stopping_rule as get_stopping_rule
    from .contract.metric import Metric as Metric
    from .contract.registry import list_plugins as list_plugins
    from .contract.registry import register as register
    from .contract.stopping import StoppingRule as StoppingRule
    from .errors import ClusteringWarning as ClusteringWarning
    from .errors import PluginError as PluginError
    from .errors import PluginWarning as PluginWarning
    from .interfaces.estimators import BisectingKMeans as BisectingKMeans
    from .interfaces.estimators import FuzzyCMeans as FuzzyCMeans
    from .interfaces.estimators import KMeans as KMeans
    from .interfaces.estimators import KMedoids as KMedoids
    from .interfaces.estimators import MiniBatchKMeans as MiniBatchKMeans
    from .sampling.cover import Cover as Cover
    from .sampling.view import Data as Data
    from .selection.choose_k import Choice as Choice
    from .selection.choose_k import choose_k as choose_k
    from .selection.silhouette import silhouette as silhouette
    from .selection.silhouette import silhouette_samples as silhouette_samples

__version__ = "0.2.0"

_HOMES = {
    "algorithms.kmeans": ["kmeans"],
    "algorithms.many": ["kmeans_many", "Fits"],
    "algorithms.kmedoids": ["kmedoids", "MedoidFit", "MedoidModel"],
    "algorithms.bisecting": ["bisecting_kmeans", "TreeFit"],
    "algorithms.fuzzy": ["fuzzy_cmeans", "FuzzyFit", "FuzzyModel"],
    "algorithms.minibatch": ["minibatch_kmeans"],
    "algorithms.stream": ["Stream"],
    "selection.choose_k": ["choose_k", "Choice"],
    "selection.silhouette": ["silhouette", "silhouette_samples"],
    "algorithms.loading": ["load"],
    "interfaces.estimators": [
        "KMeans",
        "MiniBatchKMeans",
        "BisectingKMeans",
        "KMedoids",
        "FuzzyCMeans",
    ],
    "algorithms.from_centers": ["from_centers"],
    "algorithms.model": ["Model"],
    "algorithms.fit": ["Fit"],
    "algorithms.summary": ["Summary"],
    "algorithms.history": ["Iteration"],
    "contract.metric": ["Metric"],
    "contract.stopping": ["StoppingRule"],
    "contract.hooks": ["hookimpl"],
    "contract.lookup": ["get_metric", "get_initializer", "get_stopping_rule"],
    "contract.registry": ["register", "list_plugins"],
    "sampling.view": ["Data"],
    "sampling.cover": ["Cover"],
    "errors": ["ClusteringWarning", "PluginError", "PluginWarning"],
}
# The estimators need scikit-learn, so `import *` leaves them out.
__all__ = [name for home, names in _HOMES.items() if "interfaces" not in home for name in names]


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f".{home}", __name__), name)
            return globals()[name]
    if name in ("plot", "testing"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
