"""Between Dask arrays and lists of their chunks, for both of Dask's kinds of array.

The scheduler warns, and may deadlock, if one key comes to it with two meanings, as it does when the
same graph is optimised in two ways. So a user's array is optimised once, and ours never are.
"""

import uuid
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task

T = TypeVar("T")
Graph = dict[Hashable, object]


def compute(tasks: Sequence[Delayed]) -> list[Any]:
    return list(dask.compute(*tasks, optimize_graph=False))


def persist(array: da.Array) -> da.Array:
    return dask.persist(array, optimize_graph=False)[0]


def chunks_of(array: da.Array, *, optimize: bool = False) -> list[Delayed]:
    keys, graph = list(flatten(array.__dask_keys__())), array.__dask_graph__()
    if optimize and isinstance(graph, HighLevelGraph):
        futures = {key: value for key, value in graph.items() if hasattr(value, "client")}
        graph = dict(array.__dask_optimize__(graph, keys)) | futures
        graph, keys = _with_private_keys(graph, keys)
    layer = f"lloydkit-{uuid.uuid4().hex}"
    graph = HighLevelGraph.from_collections(layer, dict(graph))
    return [Delayed(key, graph, layer=layer) for key in keys]


def _with_private_keys(graph: Graph, keys: list[Hashable]) -> tuple[Graph, list[Hashable]]:
    """The user may submit the same tasks too. Aliases go, as a later `compute` would fuse them."""
    suffix = uuid.uuid4().hex

    def private(key: Hashable) -> Hashable:
        node = graph.get(key)
        if isinstance(node, Alias) and node.target != key:
            return private(node.target)
        if not isinstance(node, Task):
            return key  # data, or a result that the cluster holds, has only one meaning
        return (f"{key[0]}-{suffix}", *key[1:]) if isinstance(key, tuple) else f"{key}-{suffix}"

    renamed = {}
    for key, node in graph.items():
        if isinstance(node, Task):
            names = {source: private(source) for source in node.dependencies}
            renamed[private(key)] = node.substitute(names, key=private(key))
        elif not isinstance(node, Alias):
            renamed[key] = node
    return renamed, [private(key) for key in keys]


def joined(
    chunks: Sequence[Delayed],
    sizes: Sequence[int],
    tail: tuple[int, ...],
    dtype: np.dtype[np.generic],
) -> da.Array:
    """One array of these chunks, each of which has its size in rows."""
    name, zeros = f"lloydkit-{uuid.uuid4().hex}", (0,) * len(tail)
    layer = {(name, at, *zeros): (np.asarray, chunk.key) for at, chunk in enumerate(chunks)}
    graph = HighLevelGraph.from_collections(name, layer, dependencies=chunks)
    shapes, meta = (tuple(sizes), *((size,) for size in tail)), np.empty((0, *zeros), dtype)
    if hasattr(da.Array, "to_delayed"):
        return da.Array(graph, name, shapes, meta=meta)
    # With array.query-planning on, Dask has no public way to make an array from tasks.
    from dask.array._array_expr._collection import from_graph

    return from_graph(dict(graph), meta, shapes, list(layer), "lloydkit")


def map_and_compute(function: Callable[..., T], *arrays: da.Array | None) -> list[T]:
    """For arrays with the same chunks. The first may not be None."""
    count = len(chunks_of(arrays[0]))
    by_chunk = ([None] * count if array is None else chunks_of(array) for array in arrays)
    return compute([dask.delayed(function)(*chunks) for chunks in zip(*by_chunk, strict=True)])
