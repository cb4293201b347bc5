"""The catalogue of metrics, each with the centre that minimises its cost."""

from . import (
    angles,
    axes,
    divergences,
    dtw,
    hamming,
    mixed,
    norms,
    periodic,
    quadratic,
    ratios,
    rmsd,
)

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

# Users may have given these names to metrics of their own, which then win.
LATER_METRICS: dict[str, object] = {
    "absolute_correlation": axes.absolute_correlation,
    "braycurtis": ratios.braycurtis,
    "canberra": ratios.canberra,
    "rmsd": rmsd.rmsd,
    "dtw": dtw.dtw,
    "gower": mixed.gower,
    "prototypes": mixed.prototypes,
}
