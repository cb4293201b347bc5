"""Where a picture puts rows that have any number of columns."""

import numpy as np

from ..algorithms.fit import Fit
from ..aliases import Doubles, Labels, Points, RowNumbers


def amounts(fit: Fit) -> RowNumbers:
    """The columns that can be drawn along an axis."""
    layout, is_drawn = fit._space.layout, ~np.isnan(fit._numbers[0])
    if layout.has_text or fit.metric.categorical:
        is_drawn[list(layout.categories or ())] = False
    if not is_drawn.any():
        raise ValueError("all columns hold categories; draw plot.profiles(fit.summary(X)) instead")
    return np.flatnonzero(is_drawn)


class Plane:
    """Two coordinates for each row: its own columns, or its first two principal components."""

    def __init__(self, fit: Fit, rows: Doubles) -> None:
        self._fit, space, kept = fit, fit._space, amounts(fit)
        self._kept = kept
        # A metric of matrices may align them first, so their own values need show no clusters.
        self._shows_distances = bool(fit.metric.shape) and not fit.metric.axes
        rows = self._values(rows)
        if self._shows_distances:
            unit = np.ones(len(fit.centers))
            names = [f"distance to centre {j}" for j in range(len(fit.centers))]
        else:
            unit = np.ones(len(kept)) if space.scaling is None else space.scaling[1, kept]
            names = [str(fit.columns[j]) if fit.columns else f"column {j}" for j in kept]
        self.axes, self.origin, self.names = np.eye(rows.shape[1], 2), 0.0, [*names, "cluster"][:2]
        if fit.metric.axes:
            order = np.arange(rows.shape[1]) if space.order is None else space.order
            self.axes = np.eye(rows.shape[1])[:, order[list(fit.metric.axes.values())]]
            self.names = list(fit.metric.axes)
        elif rows.shape[1] > 2:
            if fit.metric.categorical:  # it has scaled the columns itself
                unit = np.where(rows.std(axis=0) > 0, rows.std(axis=0), 1)
            self._find_components(rows, unit)

    def _find_components(self, rows: Doubles, unit: Doubles) -> None:
        self.origin = rows.mean(axis=0)
        some = (rows[: max(20, min(2000, (1 << 19) // rows.shape[1]))] - self.origin) / unit
        _, lengths, directions = np.linalg.svd(np.vstack([some, 0 * unit]), full_matrices=False)
        shares = lengths**2 / ((lengths**2).sum() or 1)
        self.axes = (directions[:2] / unit).T
        whose = " of distances" if self._shows_distances else ""
        self.names = [
            f"principal component {i + 1}{whose} ({shares[i]:.0%} of variance)" for i in (0, 1)
        ]

    def _values(self, rows: Points) -> Doubles:
        if not self._shows_distances:
            return rows[..., self._kept].astype(np.float64)
        space = self._fit._space
        points = space.embed("X", rows.reshape(-1, rows.shape[-1]), is_center=True)
        distances = space.between(points, self._fit._points, as_distances=True)
        return distances.T.reshape(*rows.shape[:-1], -1).astype(np.float64)

    def __call__(self, rows: Points, labels: Labels | RowNumbers) -> Doubles:
        points = (self._values(rows) - self.origin) @ self.axes
        if len(self.axes) == 1:
            points[..., 1] = labels
        return points
