"""A metric's own function of one cluster's rows and weights."""

import numpy as np

from ..aliases import Points, RowNumbers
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
        table, metric = local(clusters.table), self.space.metric
        assert callable(metric.center)
        center, blocks = np.empty(self.space.width, self.space.dtype), [slice(0, self.space.width)]
        if "columns" in metric._asked["center"] and not metric.shape:
            blocks = list(column_blocks(table, len(rows)))
        present = clusters.centers[cluster]
        for columns in blocks:
            current = for_functions(metric, present[columns].astype(FLOAT64))
            keywords = metric._keywords("center", columns=columns, current=current)
            points = gather(table, rows, columns, FLOAT64)
            given = for_functions(metric, points)
            result = metric.center(given, table.all_weights[rows], **keywords)
            center[columns] = self._checked(result, points.shape[1])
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
