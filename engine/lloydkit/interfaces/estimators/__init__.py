"""scikit-learn estimators, which translate its vocabulary to that of the functions."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError('the estimators need scikit-learn: install the "sklearn" extra') from error

from .bisecting import BisectingKMeans
from .family import FuzzyCMeans, KMedoids
from .kmeans import KMeans
from .minibatch import MiniBatchKMeans

__all__ = ["BisectingKMeans", "FuzzyCMeans", "KMeans", "KMedoids", "MiniBatchKMeans"]
