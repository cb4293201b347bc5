"""Many small runs in one launch. A task is one run, and calls the kernels that a large run does."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import parallel, real
from ..simd.allocation import heap, release
from ..simd.calls import call
from ..simd.spans import as_flat, as_matrix, stack
from .arrays import (
    BATCH,
    BLOCK,
    Counts,
    DoubleMatrix,
    Doubles,
    Indices,
    Operands,
    Rows,
    block_for,
    padded,
    tasks_for,
    weight_of,
)
from .bounds import FIELDS, Bounds, Groups, Search
from .iteration import Stages
from .measure import count_from, measure_pairs
from .seeding import Seeding, offer
from .spans import copy, fill
from .sums import DOUBLES, HEADER, Tally


class Runs(NamedTuple):
    """Their centres lie end to end in the operands, and their labels end to end here."""

    starts: Counts  # of each one's rows; runs may share rows
    edges: Counts  # of their labels
    center_edges: Counts
    weights: Doubles  # of all the rows, or none
    labels: Indices
    iterations: Counts
    has_rested: Counts  # whether no row moved in the last of those
    costs: Doubles


class Steps(NamedTuple):
    """The addresses of kernels."""

    stages: Stages
    iterate: int
    move_rows: int
    extend: int
    seeding: Seeding


def _part(operands: Operands, runs: Runs, run: int) -> Any:
    """The run's own operands, weights and labels."""
    start, centers = runs.starts[run], operands.centers[runs.center_edges[run] :]
    centers = centers[: runs.center_edges[run + 1] - runs.center_edges[run]]
    labels = runs.labels[runs.edges[run] : runs.edges[run + 1]]
    rows = Rows(
        operands.rows.values[start:][: len(labels)], operands.rows.columns, operands.rows.starts
    )
    own = Operands(operands.metric, rows, centers, operands.transposed)
    return own, runs.weights[start if len(runs.weights) else 0 :][: len(labels)], labels


@parallel
def seed(
    task: int,
    thread: int,
    steps: Steps,
    operands: Operands,
    runs: Runs,
    n_kept: int,
    places: DoubleMatrix,
    cap: float,
    masses: Doubles,
) -> int:
    """Greedy k-means++ for all but the first centres.

    `places` has the draws for each centre, and `masses` gets the cost before each was added.
    """
    own, weights, labels = _part(operands, runs, task)
    n, k = len(labels), len(own.centers)
    memory, chosen, heaviest = heap(real, 3 * n), heap(np.int64, k), 0.0
    costs, shares, line = fill(memory[:n], real(np.inf)), memory[n : 2 * n], memory[2 * n :]
    for row in range(n):
        heaviest = max(heaviest, weight_of(weights, row))
    for row in range(n):
        shares[row] = weight_of(weights, row) / heaviest
    for center in range(n_kept):
        kept = Operands(own.metric, own.rows, own.centers[center:][:1], own.transposed)
        offer(steps.seeding, kept, as_matrix(line, n), shares, cap, costs, chosen[center:][:1])
    first = runs.center_edges[task] + n_kept
    draws, masses = places[first:][: k - n_kept], masses[first:][: k - n_kept]
    call(steps.extend, (steps.seeding, own, draws, shares, cap, costs, chosen[n_kept:], masses))
    for center in range(n_kept, k):
        copy(own.rows.values[chosen[center]], own.centers[center])
        masses[center - n_kept] *= heaviest
    release(memory)
    release(chosen)
    return 0


def _cost(own: Operands, weights: Doubles, labels: Indices) -> float:
    costs, rows, total = stack(np.float64, BLOCK), stack(np.int32, BLOCK), 0.0
    for start in range(0, len(labels), BLOCK):
        listed = count_from(start, len(labels), rows)
        measure_pairs(own, listed, labels[start:], costs)
        for i in range(len(listed)):
            weight = weight_of(weights, start + i)
            total += weight * costs[i] if weight > 0 else 0.0
    return total


def _has_empty(weights: Doubles, labels: Indices, sizes: Counts, n_fixed: int) -> bool:
    fill(sizes, 0)
    for row in range(len(labels)):
        sizes[labels[row]] += weight_of(weights, row) > 0
    has_empty = False
    for cluster in range(n_fixed, len(sizes)):
        has_empty |= sizes[cluster] == 0
    return has_empty


def _assign(steps: Steps, own: Operands, search: Search, labels: Indices) -> None:
    for block in range(tasks_for(len(labels), block_for(own.centers.width))):
        call(steps.stages.assign_directly, (block, 0, own, search, labels))


@parallel
def label_each(
    task: int,
    thread: int,
    steps: Steps,
    operands: Operands,
    runs: Runs,
    search: Search,
    moved: Counts,
) -> int:
    """One assignment for each run that has not come to rest. Labels count on from run to run."""
    own, weights, labels = _part(operands, runs, task)
    if moved[task]:
        found, first, moved[task] = heap(np.int32, len(labels)), runs.center_edges[task], 0
        order, edges, group, moves, drifts = search.groups
        groups = Groups(order[: len(own.centers)], edges, group, moves, drifts)
        _assign(steps, own, Search(search.margin, groups, search.bounds, search.is_fresh), found)
        for row in range(len(labels)):
            moved[task] += labels[row] != first + found[row] and weight_of(weights, row) > 0
            labels[row] = first + found[row]
        release(found)
    return 0


class Plan(NamedTuple):
    n_fixed: int
    max_iter: int
    settled_share: float  # a run ends when no more than this share of its rows moves
    sweeps: int  # the most, of single-row moves that follow


@parallel
def run_whole(
    task: int, thread: int, steps: Steps, operands: Operands, runs: Runs, blind: Search, plan: Plan
) -> int:
    """Lloyd's iteration with Hamerly's bounds, for centres that are plain means."""
    own, weights, labels = _part(operands, runs, task)
    n, k, width = len(labels), len(own.centers), own.centers.width
    room, columns = padded(n, BATCH), HEADER + 2 * padded(width, DOUBLES)
    reals = fill(heap(real, 2 * room + k * (width + FIELDS) + 1), real(0))
    doubles = fill(heap(np.float64, k * columns + 2), 0.0)
    counts, counted = heap(np.int64, 2 * k), fill(heap(np.int32, n), np.int32(-1))
    bounds, rest = Bounds(reals[:room], as_matrix(reals[room : 2 * room], room)), reals[2 * room :]
    means, moves = as_matrix(rest[: k * width], width), as_matrix(rest[k * width :], FIELDS)[:k]
    order, edges, group, _, _ = blind.groups
    groups = Groups(order[:k], edges, group, moves, rest[len(rest) - 1 :])
    report = doubles[k * columns :]
    ledgers = as_matrix(doubles[: k * columns], columns)
    tally = Tally(ledgers, counts[:k], counts[k:], 0, plan.n_fixed)
    copy(as_flat(own.centers), as_flat(means))
    moved, iterations = n, 0
    while moved > plan.settled_share * n and iterations < plan.max_iter:
        search = Search(blind.margin, groups, bounds, int(iterations == 0))
        moved = call(
            steps.iterate,
            (steps.stages, own, search, labels, weights, counted, tally, means, report),
        )
        copy(as_flat(means), as_flat(own.centers))
        iterations += 1
    if moved >= 0 and plan.sweeps:
        call(steps.move_rows, (own, weights, labels, plan.n_fixed, plan.sweeps))
    elif moved > 0:
        _assign(steps, own, Search(blind.margin, groups, bounds, 0), labels)
    has_failed = moved < 0 or (moved > 0 and _has_empty(weights, labels, counts[:k], plan.n_fixed))
    runs.iterations[task], runs.has_rested[task] = iterations, moved == 0
    runs.costs[task] = math.inf if has_failed else _cost(own, weights, labels)
    release(reals)
    release(doubles)
    release(counts)
    release(counted)
    return 0
