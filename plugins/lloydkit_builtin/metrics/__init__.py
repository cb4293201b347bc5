"""The catalogue of metrics, each with the centre that minimises its cost."""

from . import angles, divergences, hamming, norms, periodic, quadratic

METRICS: dict[str, object] = {
    "euclidean": quadratic.euclidean,
    "weighted_euclidean": quadratic.weighted_euclidean,
    "mahalanobis": quadratic.mahalanobis,
    "manhattan": norms.manhattan,
    "chebyshev": norms.chebyshev,
    "minkowski": norms.minkowski,
    "cosine": angles.cosine,
    "correlation": angles.correlation,
    "haversine": angles.haversine,
    "periodic": periodic.periodic,
    "hamming": hamming.hamming,
    "kullback_leibler": divergences.kullback_leibler,
    "jensenshannon": divergences.jensen_shannon,
}
