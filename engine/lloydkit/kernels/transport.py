"""Meets size limits at the least cost, by successive shortest paths on a graph of the clusters.

Each cluster has a quota between its limits, and an excess over that. One more node, the reserve,
trades quota between clusters at no cost. Every row always lies where cost plus price is least,
which proves the result the cheapest (Ahuja, Magnanti and Orlin, "Network flows", 1993, ch. 9).

Rows are never split. A cluster passes a row on only if it then still has its quota, so no new
shortage arises and the search ends; shortages are then filled by the same rule in reverse (as in
Gairing, Monien and Woclaw's unsplittable flows, 2007). So an excess stays below one row's weight.
"""

from typing import NamedTuple

import numpy as np

from ..compiler.kernel import serial
from ..simd.lanes import bits, first_bit, greater, largest, lesser, splat, where
from ..simd.memory import load, store
from .arrays import Doubles, Indices, Operands, weight_of
from .transfers import NONE, Pool, Shortlists, Transfers, link, move, renew

WIDTH = 8  # nodes at a time; arrays of nodes are padded to a multiple of this


class Network(NamedTuple):
    prices: Doubles  # these two are for each node, with the reserve last
    excess: Doubles
    quotas: Doubles
    least: Doubles
    most: Doubles
    negligible: float  # an excess that is only rounding


class Paths(NamedTuple):
    """Scratch for Dijkstra's search, with a place for each node."""

    tentative: Doubles  # NaN once a node is settled
    previous: Indices
    settled: Indices  # in order, and beside them their distances
    distances: Doubles
    line: Doubles
    is_resting: Indices  # whether the node has given up, until a row reaches it


@serial
def link_members(pool: Pool) -> None:
    for member in range(len(pool.labels) - 1, -1, -1):
        link(pool, member, pool.labels[member])


def _arc(u: int, v: int, sign: int) -> tuple[int, int]:
    """A search from a shortage, whose sign is -1, goes against the way that rows move."""
    return (u, v) if sign > 0 else (v, u)


def _relax(
    transfers: Transfers, prices: Doubles, paths: Paths, u: int, distance: float, sign: int
) -> None:
    rises = transfers.rises[u]
    if sign < 0:
        rises = paths.line
        for v in range(len(transfers.rises)):
            rises[v] = transfers.rises[v][u]
    for at in range(0, len(prices), WIDTH):
        step = load(rises, at, WIDTH) + (load(prices, at, WIDTH) - prices[u]) * np.float64(sign)
        found, known = greater(step, 0) + distance, load(paths.tentative, at, WIDTH)
        store(paths.tentative, at, where(found < known, found, known))
        before = load(paths.previous, at, WIDTH)
        store(paths.previous, at, where(found < known, splat(np.int32(u), WIDTH), before))


def _nearest_open(paths: Paths, excess: Doubles, sign: int) -> int:
    """Of those that tie, one that ends the search."""
    lowest, found = splat(np.inf, WIDTH), NONE
    for at in range(0, len(excess), WIDTH):
        lowest = lesser(load(paths.tentative, at, WIDTH), lowest)
    distance = -largest(0 - lowest)
    for at in range(0, len(excess) if distance < np.inf else 0, WIDTH):
        ties = bits(load(paths.tentative, at, WIDTH) == distance)
        ends = ties & bits(load(excess, at, WIDTH) * np.float64(sign) < 0)
        if ends:
            return at + first_bit(ends)
        if ties and found == NONE:
            found = at + first_bit(ties)
    return found


def _reconsider(
    transfers: Transfers, prices: Doubles, paths: Paths, count: int, v: int, sign: int
) -> None:
    paths.tentative[v] = np.inf
    for i in range(count):
        u = paths.settled[i]
        a, b = _arc(u, v, sign)
        found = max(transfers.rises[a][b] + (prices[b] - prices[a]), 0.0) + paths.distances[i]
        if found < paths.tentative[v]:
            paths.tentative[v], paths.previous[v] = found, u


def _search(
    operands: Operands,
    pool: Pool,
    transfers: Transfers,
    lists: Shortlists,
    net: Network,
    paths: Paths,
    v: int,
    sign: int,
) -> int:
    """From node v to the nearest of the opposite excess. Give the nodes settled, or 0."""
    reserve, count = len(pool.first), 0
    for node in range(len(net.prices)):
        paths.tentative[node] = np.inf if node <= reserve else np.nan
    paths.tentative[v], paths.previous[v] = 0.0, NONE
    while v != NONE:
        a, b = _arc(paths.previous[v], v, sign)
        if count and max(a, b) < reserve and pool.labels[transfers.movers[a][b]] != a:
            renew(operands, pool, transfers, lists, a, b)
            _reconsider(transfers, net.prices, paths, count, v, sign)
        else:
            paths.settled[count], paths.distances[count] = v, paths.tentative[v]
            paths.tentative[v], count = np.nan, count + 1
            if sign * net.excess[v] < 0:
                return count
            _relax(transfers, net.prices, paths, v, paths.distances[count - 1], sign)
        v = _nearest_open(paths, net.excess, sign)
    return 0


def _reprice(prices: Doubles, paths: Paths, count: int, sign: int) -> None:
    """Make the path free. Only differences matter, so most prices keep their size and digits."""
    length = paths.distances[count - 1]
    offset = length if 2 * count > len(prices) else 0.0
    for node in range(len(prices) if offset else 0):
        if paths.tentative[node] == paths.tentative[node]:
            prices[node] -= sign * offset
    for i in range(count):
        prices[paths.settled[i]] += sign * ((length - offset) - paths.distances[i])


def _reverse(paths: Paths, end: int) -> None:
    """Let `previous` lead from the path's start to its end."""
    after = NONE
    while end != NONE:
        before = paths.previous[end]
        paths.previous[end], after, end = after, end, before


def _amount(pool: Pool, transfers: Transfers, net: Network, u: int, v: int, sign: int) -> float:
    """What node u can pass along this arc, and not be left with an excess of the other sign."""
    (a, b), reserve, excess = _arc(u, v, sign), len(pool.first), sign * net.excess[u]
    if b == reserve:
        return min(net.most[a] - net.quotas[a], excess)
    if a == reserve:
        return min(net.quotas[b] - net.least[b], excess)
    weight = weight_of(pool.weights, transfers.movers[a][b])
    return weight if weight <= excess + net.negligible else 0.0


def _trade(transfers: Transfers, net: Network, cluster: int, change: float) -> None:
    reserve, least, most = len(net.quotas), net.least[cluster], net.most[cluster]
    net.quotas[cluster] = quota = min(max(net.quotas[cluster] + change, least), most)
    transfers.rises[cluster][reserve] = 0.0 if quota < most - net.negligible else np.inf
    transfers.rises[reserve][cluster] = 0.0 if quota > least + net.negligible else np.inf


def _push(
    operands: Operands,
    pool: Pool,
    transfers: Transfers,
    lists: Shortlists,
    net: Network,
    paths: Paths,
    u: int,
    sign: int,
) -> None:
    reserve = len(pool.first)
    while paths.previous[u] != NONE:
        v = paths.previous[u]
        amount = _amount(pool, transfers, net, u, v, sign)
        if amount <= 0:
            paths.is_resting[u] = True
            return
        a, b = _arc(u, v, sign)
        if max(a, b) == reserve:
            _trade(transfers, net, min(a, b), amount if b == reserve else -amount)
        else:
            move(operands, pool, transfers, lists, transfers.movers[a][b], b, paths.line)
        net.excess[u] = sign * max(sign * net.excess[u] - amount, 0.0)
        net.excess[v] += sign * amount
        paths.is_resting[v], u = False, v


@serial
def balance(
    operands: Operands,
    pool: Pool,
    transfers: Transfers,
    lists: Shortlists,
    net: Network,
    paths: Paths,
    sign: int,
    most_searches: int,
) -> int:
    """Pass excess of this sign on, from each node in turn. Give the searches that were made."""
    searches = idle = source = 0
    nodes = len(transfers.rises)
    while idle < nodes and searches < most_searches:
        source, idle = (source + 1) % nodes, idle + 1
        if paths.is_resting[source] or sign * net.excess[source] <= net.negligible:
            continue
        searches, idle = searches + 1, 0
        count = _search(operands, pool, transfers, lists, net, paths, source, sign)
        if count:
            _reverse(paths, paths.settled[count - 1])
        if count and _amount(pool, transfers, net, source, paths.previous[source], sign):
            _reprice(net.prices, paths, count, sign)
            _push(operands, pool, transfers, lists, net, paths, source, sign)
        else:
            paths.is_resting[source] = True
    return searches
