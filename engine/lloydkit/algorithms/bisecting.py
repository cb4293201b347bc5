"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000), under any metric."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import thresholds
from ..aliases import Doubles, Labels, RowNumbers, Seed, TableLike
from ..centers.catalogue import rule_for
from ..centers.clusters import Clusters
from ..contract.lookup import MetricLike
from ..data.completion import centers_at
from ..data.features import FeaturesLike
from ..data.inputs import whole_number
from ..data.layout import Missing
from ..data.scaling import Scale
from ..data.space import Space
from ..public import public
from ..sampling.coresets import guided_sample
from ..sampling.draws import draw_rows
from . import archive
from .assembly import assemble
from .control import Control, Verdict
from .fit import Fit
from .fit_fields import fit_fields
from .history import read_only
from .numbering import relabelled
from .problem import Needs, open_problem
from .splitting import grow_tree
from .support import within_reach

_NEEDS = Needs("bisecting_kmeans")
_VERDICT = Verdict("tree", converged=False)


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TreeFit(Fit):
    """The result of `bisecting_kmeans`: a `Fit` whose clusters are the leaves of a tree.

    Attributes
    ----------
    linkage : ndarray of shape (k - 1, 4)
        For SciPy's `dendrogram` and `fcluster`. A height is the cost of the cluster that was cut.
    """

    linkage: Doubles

    _kind: ClassVar[str] = "bisecting"

    def cut(self, k: int) -> "TreeFit":
        """The fit with only the first k - 1 cuts. It needs X as it was.

        Its centres are those of the merged clusters, and each row then goes to its nearest.
        """
        count = len(self._points)
        if whole_number("k", k) > count:
            raise ValueError(f"k is {k}, but the tree has only {count} leaves")
        if k == count:
            return self
        labels, linkage = _pruned(self.linkage, k)
        table, firsts = self._own_table(), np.unique(labels, return_index=True)[1]
        rule = rule_for(table.space)
        clusters = Clusters(table, k, rule.keeps_sums)
        clusters.impose(table.keep(relabelled(self._rows.labels, labels)), self._points[firsts])
        state = assemble(table, rule.exact(clusters), repeats=False)
        state.label()
        fields = fit_fields(state.outcome(), (), _VERDICT)
        fields.update(_reopen=self._reopen, columns=self.columns)
        return TreeFit(**fields, linkage=read_only(linkage))

    def _changes_for(self, order: RowNumbers) -> dict[str, Any]:
        names = np.append(np.argsort(order), len(order) + np.arange(len(self.linkage)))
        linkage = np.c_[names[self.linkage[:, :2].astype(np.intp)], self.linkage[:, 2:]]
        return super()._changes_for(order) | dict(linkage=read_only(linkage))

    @classmethod
    def _fields_from(cls, contents: archive.Contents, space: Space) -> dict[str, Any]:
        linkage = np.array(contents.header["linkage"], np.float64).reshape(-1, 4)
        return super()._fields_from(contents, space) | dict(linkage=read_only(linkage))


def _pruned(linkage: Doubles, k: int) -> tuple[Labels, Doubles]:
    """Each leaf's label in a tree of k leaves, in order of their first leaves; and that tree."""
    count, pairs = len(linkage) + 1, linkage[:, :2].astype(np.intp)
    tops = np.arange(2 * count - 1)
    for step in reversed(range(count - k)):
        tops[pairs[step]] = tops[count + step]
    names = {top: at for at, top in enumerate(dict.fromkeys(tops[:count].tolist()))}
    labels, sizes, rows = np.array([names[top] for top in tops[:count]], np.int32), [1] * k, []
    for step in range(count - k, count - 1):
        a, b = (names[node] for node in pairs[step])
        names[count + step] = len(sizes)
        sizes.append(sizes[a] + sizes[b])
        rows.append((a, b, linkage[step, 2], sizes[-1]))
    return labels, np.array(rows, np.float64).reshape(-1, 4)


def bisecting_kmeans(
    X: TableLike,
    k: int,
    *,
    metric: MetricLike = "euclidean",
    n_init: int = 1,
    weights: ArrayLike | None = None,
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
    scale: Scale | None = None,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
) -> TreeFit:
    """Cut the costliest cluster in two by k-means, until there are k.

    On large data the tree grows on a weighted sample. One iteration on all rows follows, and each
    row's label is its nearest centre. Arguments that are not described here are as in `kmeans`.

    Parameters
    ----------
    n_init : int
        The tries at each cut.

    Examples
    --------
    >>> import lloydkit as lk
    >>> fit = lk.bisecting_kmeans([0, 1, 10, 11, 50, 51], 3, rng=0)
    >>> fit.cost, fit.cut(2).cost
    (1.5, 101.5)
    """
    control, tries = Control.of([], 1, None, progress), whole_number("n_init", n_init)
    problem = open_problem(
        _NEEDS,
        X,
        k,
        control,
        metric=metric,
        weights=weights,
        rng=rng,
        threads=threads,
        scale=scale,
        missing=missing,
        features=features,
    )
    table, smaller = problem.table, problem
    size = thresholds.BISECTED_ROWS + thresholds.BISECTED_ROWS_PER_CENTER * problem.k
    if table.n > 2 * size or not table.is_local:
        guide = centers_at(table, draw_rows(problem, thresholds.GUIDING_ROWS, problem.rng, None))
        smaller = problem.on_sample(guided_sample(problem, size, problem.rng, guide).table)
    with control.progress:
        centers, linkage = grow_tree(smaller, tries)
        state, history, _ = problem.solve(within_reach(problem, centers))
    state.confirm()
    return TreeFit(**fit_fields(state.outcome(), history, _VERDICT), linkage=read_only(linkage))
