"""How hard, and where to, the rows of each cluster pull on its centre."""

from typing import NamedTuple

import numpy as np

from ..aliases import Counts, Doubles, Labels, Points
from ..compiler.planning import Form
from ..compiler.threads import Threads
from ..data.interpreted import python_pull
from ..data.space import PYTHON_HINT, Space
from ..data.table import ONE_THREAD, LocalTable
from ..errors import PluginError
from ..kernels import pulls
from ..kernels.arrays import NO_WEIGHTS, Operands, Rows, padded, parts_for
from ..kernels.binding import CompileError
from ..kernels.lanewise import ScratchError
from ..kernels.members import sorted_rows
from ..kernels.pull_binding import compile_pull
from ..thresholds import DISTANCE_OVERHEAD, PULL_EFFORT, PYTHON_PULLS, ROWS_PER_SORTED_PART

IN_ORDER = np.empty(0, np.int32)


class Pulls(NamedTuple):
    """Sums for each centre. A row that lies on its centre shows no way to go, so it is apart."""

    vectors: Doubles
    strengths: Doubles  # the vectors' own weights, for each column
    weights: Doubles  # of the rows that pull
    resting: Doubles  # the weight of those on the centre

    @classmethod
    def of(cls, sums: Doubles, width: int) -> "Pulls":
        half = padded(width, pulls.DOUBLES)
        return cls(sums[:, :width], sums[:, half : half + width], *sums[:, 2 * half :].T[:2])


class Entries(NamedTuple):
    """Which rows of a block pull on which centres, and with what weight."""

    rows: Labels  # `IN_ORDER` if each row has one entry
    labels: Labels
    weights: Doubles


def _no_sums(count: int, width: int) -> Doubles:
    return np.zeros((count, 2 * padded(width, pulls.DOUBLES) + pulls.NOTES))


def _compiled_sums(
    space: Space, loop: int, threads: Threads, operands: Operands, entries: Entries, active: Counts
) -> Doubles:
    k = len(operands.centers)
    parts = parts_for(len(entries.labels), ROWS_PER_SORTED_PART * k)
    sums = _no_sums(parts * k, space.width)
    sorting = sorted_rows(entries.labels, entries.weights, active, parts, threads)
    team = threads.for_work(len(entries.labels) * PULL_EFFORT * (space.width + DISTANCE_OVERHEAD))
    space.run(pulls.sum_pulls, len(sums), team, operands, loop, entries.rows, sorting, sums)
    if parts == 1:
        return sums
    with np.errstate(all="ignore"):  # the padding holds anything
        return sums.reshape(parts, k, -1).sum(axis=0)


def _python_sums(space: Space, operands: Operands, entries: Entries, active: Counts) -> Doubles:
    sums = _no_sums(len(operands.centers), space.width)
    totals = Pulls.of(sums, space.width)
    for at in np.flatnonzero((entries.labels >= 0) & (active[entries.labels] > 0)):
        label, weight = entries.labels[at], entries.weights[at] if len(entries.weights) else 1.0
        point = operands.rows.values[entries.rows[at] if len(entries.rows) else at]
        if np.all((point == operands.centers[label]) | np.isnan(point)):
            totals.resting[label] += weight
        elif weight > 0:
            vector, strength = python_pull(space.metric, point, operands.centers[label])
            totals.vectors[label] += weight * vector
            totals.strengths[label] += weight * strength
            totals.weights[label] += weight
    return sums


def _find_loop(space: Space, points: Points, centers: Points) -> int:
    """The fastest loop that agrees with the pull's Python on a few rows; 0 for Python itself."""
    metric, count = space.metric, len(points)
    pairs = centers[
        np.arange(-1, count - 1) % len(centers)
    ]  # the first row is often the first centre
    operands, active = Operands(space.routines, Rows(points), pairs), np.ones(count, np.int64)
    entries = Entries(IN_ORDER, np.arange(count, dtype=np.int32), NO_WEIGHTS)
    for as_simd in (True, False) if metric.compile else ():
        try:
            loop = compile_pull(metric.pull, Form(*metric._form), space.dtype, as_simd=as_simd)
            if as_simd and space.case_of(loop) in space.compiled.confirmed:
                return loop
            expected = Pulls.of(_python_sums(space, operands, entries, active), space.width)
            sums = _compiled_sums(space, loop, ONE_THREAD, operands, entries, active)
        except CompileError as error:
            _python_sums(space, operands, entries, active)  # a result of the wrong form is named
            message = f"Numba cannot compile the pull of metric {metric.name!r}: {error}."
            raise PluginError(message + PYTHON_HINT) from None
        except ScratchError:
            continue
        precision = 1e-6 if space.dtype == np.float64 else 1e-4
        if all(
            np.allclose(
                found, wanted, 0, precision * np.nan_to_num(abs(wanted)).max(), equal_nan=True
            )
            for found, wanted in zip(Pulls.of(sums, space.width), expected, strict=True)
        ):
            if expected.weights.any():
                space.compiled.confirmed.add(space.case_of(loop))
            return loop
    return 0


def sum_block(
    table: LocalTable, rows: Rows, centers: Points, entries: Entries, active: Counts
) -> Doubles:
    """What `Pulls.of` reads. The sums of several blocks may be added."""
    space, operands = table.space, table.operands(rows, centers)
    if space.pull_loop is None:
        some = rows.values[:: -(-len(rows.values) // PYTHON_PULLS)].copy()
        space.pull_loop = _find_loop(space, some, centers)
    if not space.pull_loop:
        return _python_sums(space, operands, entries, active)
    return _compiled_sums(space, space.pull_loop, table.threads, operands, entries, active)


def sum_clusters(table: LocalTable, centers: Points, labels: Labels, active: Counts) -> Doubles:
    sums: list[Doubles] = []
    for span, rows in table.blocks():
        if len(rows.values):
            entries = Entries(IN_ORDER, labels[span], table.weights_of(span))
            sums = [added([*sums, sum_block(table, rows, centers, entries, active)])]
    return sums[0] if sums else _no_sums(len(centers), table.space.width)


def added(parts: list[Doubles]) -> Doubles:
    if len(parts) == 1:
        return parts[0]
    with np.errstate(all="ignore"):
        return np.sum(parts, axis=0)
