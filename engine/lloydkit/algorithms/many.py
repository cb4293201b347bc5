"""Many separate problems in one call."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Doubles, Points, Seed, TableLike
from ..data.inputs import whole_number
from ..errors import PluginError
from ..public import public
from .fit import Fit
from .history import read_only
from .kmeans import kmeans
from .problem import as_generator
from .stacked import solve_stacked
from .starts import DEFAULT_INIT, InitLike, is_given


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Fits(Sequence[Fit]):
    """What `kmeans_many` gives: a sequence with a `Fit` for each problem.

    Attributes
    ----------
    centers : ndarray of shape (m, k, d)
    costs : ndarray of shape (m,)
    """

    centers: Points
    costs: Doubles
    _fit: Callable[[int], Fit]

    def __len__(self) -> int:
        return len(self.costs)

    @overload
    def __getitem__(self, index: int) -> Fit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Fit]: ...
    def __getitem__(self, index: int | slice) -> Fit | list[Fit]:
        numbers = range(len(self))[index]
        return self._fit(numbers) if isinstance(numbers, int) else list(map(self._fit, numbers))

    def __iter__(self) -> Iterator[Fit]:
        return map(self._fit, range(len(self)))

    def __reduce__(self) -> tuple[type["Fits"], tuple[object, ...]]:
        return Fits, (self.centers, self.costs, list(self).__getitem__)

    def __repr__(self) -> str:
        m, k = self.centers.shape[:2]
        return f"<Fits: k={k} for each of {m} problems, total cost {self.costs.sum():.6g}>"


def kmeans_many(
    problems: Sequence[TableLike] | TableLike,
    k: int,
    *,
    init: InitLike = DEFAULT_INIT,
    weights: Sequence[ArrayLike] | ArrayLike | None = None,
    rng: Seed = None,
    **options: Any,
) -> Fits:
    """Run `kmeans` on each of m problems. Small arrays are solved together, which is far quicker.

    Parameters
    ----------
    problems : array-like of shape (m, n, d) or (m, n); or a list of m tables
        They may differ in length, but not in their columns.
    init : str, callable, or array-like of shape (m, k, d) or (k, d)
        From the same array, each result is that of `kmeans`, apart from the draws of "thorough".
    weights : array-like of shape (m, n), or a list of m arrays, optional
    k, rng, **options
        As in `kmeans`. The problems share what "auto" spends on further starts.

    Examples
    --------
    >>> import lloydkit as lk
    >>> fits = lk.kmeans_many([[0, 1, 10, 11], [5, 7, 50]], 2)
    >>> fits.costs, fits[1].labels
    (array([1., 2.]), array([0, 0, 1], dtype=int32))
    """
    tables = cast(Sequence[TableLike], problems)
    if hasattr(problems, "columns") or not hasattr(problems, "__len__") or not len(tables):
        raise ValueError("problems must be a list of tables, or an array with one in each entry")
    count, k, generator = len(tables), whole_number("k", k), as_generator(rng)
    weighings = cast(Sequence[ArrayLike] | None, weights)
    if weighings is not None and not hasattr(weighings, "__len__"):
        raise TypeError(f"weights must have an array for each problem, not {weights!r:.60}")
    if weighings is not None and len(weighings) != count:
        raise ValueError(f"weights has {len(weighings)} entries, but there are {count} problems")
    starts = _one_start_each(init, tables, k)

    def alone(number: int) -> Fit:
        own: dict[str, Any] = dict(
            init=init if starts is None else starts[number],
            weights=None if weighings is None else weighings[number],
        )
        try:
            return kmeans(tables[number], k, rng=generator, **own | options)
        except (ValueError, TypeError, PluginError) as error:
            error.args = (f"in problem {number}: {error}",)
            raise

    stacked = solve_stacked(
        tables, k, init if starts is None else starts, weighings, generator, options
    )
    if stacked is None:
        fits = list(map(alone, range(count)))
        return Fits(_stack(fits), read_only(np.array([fit.cost for fit in fits])), fits.__getitem__)
    centers, costs, fit_of = stacked
    unusual = {number: alone(number) for number in np.flatnonzero(~np.isfinite(costs)).tolist()}
    for number, fit in unusual.items():
        centers[number], costs[number] = fit.centers, fit.cost
    find = functools.cache(lambda number: unusual.get(number) or fit_of(number))
    return Fits(read_only(centers), read_only(costs), find)


def _one_start_each(
    init: InitLike, tables: Sequence[TableLike], k: int
) -> Sequence[TableLike] | None:
    """An array has one start for all if it has as many dimensions as a problem, or is a column."""
    if not is_given(init):
        return None
    given = cast(Sequence[TableLike], init)
    shape, ndim = np.shape(init), np.ndim(tables[0])  # type: ignore[arg-type]
    if len(shape) <= ndim or (k > 1 and shape == (k, 1)):
        return [cast(TableLike, init)] * len(tables)
    if len(given) != len(tables):
        raise ValueError(f"init has {len(given)} starts, but there are {len(tables)} problems")
    return given


def _stack(fits: list[Fit]) -> Points:
    first = fits[0]
    for number, fit in enumerate(fits):
        if fit.centers.shape != first.centers.shape or fit.columns != first.columns:
            raise ValueError(f"problem {number} has other columns than problem 0")
    return read_only(np.stack([np.asarray(fit.centers) for fit in fits]))
