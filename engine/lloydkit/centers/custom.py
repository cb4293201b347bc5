"""A metric's own function of one cluster's rows and weights."""

import numpy as np

from ..aliases import Doubles, Points, RowNumbers
from ..data.inputs import FLOAT64
from ..data.shapes import for_functions
from ..data.space import Space
from ..data.table import local
from ..errors import PluginError
from .clusters import Clusters
from .guard import Guarded
from .repeated import Repeated
from .rule import CenterRule, MemberRule, column_blocks, gather


def guarded_function(space: Space) -> CenterRule:
    """The metric's function, with the wrappers that it needs unless it is heuristic."""
    rule = Guarded(Custom(space))
    return Repeated(rule) if "current" in space.metric._asked["center"] else rule


class Custom(MemberRule):
    def center_of(self, clusters: Clusters, cluster: int, rows: RowNumbers) -> Points:
        table, metric = local(clusters.for_centers), self.space.metric
        center, blocks = clusters.centers[cluster].copy(), [slice(0, self.space.width)]
        if "columns" in metric._asked["center"] and not metric.shape:
            blocks = list(column_blocks(table, len(rows)))
        find = self._around_gaps if self.space.has_gaps and not metric.missing else self._call
        for columns in blocks:
            points, current = gather(table, rows, columns, FLOAT64), center[columns].astype(FLOAT64)
            center[columns] = find(points, table.all_weights[rows], columns, current)
        return center

    def _call(self, points: Points, weights: Doubles, columns: slice, current: Points) -> Points:
        metric = self.space.metric
        assert callable(metric.center)
        keywords = metric._keywords(
            "center", columns=columns, current=for_functions(metric, current)
        )
        result = metric.center(for_functions(metric, points), weights, **keywords)
        return self._checked(result, points.shape[1])

    def _around_gaps(
        self, points: Points, weights: Doubles, columns: slice, current: Points
    ) -> Points:
        """Each column's value comes from a call on the rows that have that column.

        A function that cannot take one column at a time sees the present centre in other gaps.
        """
        center, gaps, metric = current.copy(), np.isnan(points), self.space.metric
        takes_one = "columns" in metric._asked["center"] and not metric.shape
        points, is_whole = np.where(gaps, current, points), ~gaps.any(axis=0)
        if is_whole.any():
            center[is_whole] = self._call(points.copy(), weights.copy(), columns, current)[is_whole]
        for j in np.flatnonzero(~is_whole & ~gaps.all(axis=0)).tolist():
            has = ~gaps[:, j]
            if takes_one:
                one = slice(columns.start + j, columns.start + j + 1)
                (center[j],) = self._call(points[has, j, None], weights[has], one, current[j, None])
            else:
                center[j] = self._call(points[has], weights[has], columns, current)[j]
        return center

    def _checked(self, result: object, width: int) -> Points:
        values = np.asarray(result)
        if values.dtype.kind in "biuf" and values.size == width:
            with np.errstate(over="ignore"):
                center = values.astype(self.space.dtype).ravel()
            if np.isfinite(center).all():
                return center
        raise PluginError(
            f"the centre rule of metric {self.space.metric.name!r} must return {width} finite "
            f"numbers, but gave {result!r:.80}"
        )
