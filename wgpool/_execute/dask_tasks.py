"""The Dask tasks of one pass. Each chunk of a result is a tile, run on its worker's own device.

A tile takes the chunks that it needs much of as they are. For the halos, one more task for each large chunk cuts out
all that its neighbours need, so that it does not travel whole for the sake of its rim.
"""

import bisect
import functools
import itertools
import math
import operator
import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._form import DType, Form, NDArray
from .._gpu.device import resolve
from .._host import unmasked
from .._ir import Box, Graph, Region, Runs, shape_of
from .._plan.host_merge import HostMerge
from .._store import as_declared
from .._tiling.regions import Needs
from .mode import changed
from .plans import prepare
from .routes import choose_route, follow
from .stores import index, turned

# A tile takes a whole chunk if it needs at least this share of it, or if the rest has so few bytes that sending
# them costs less than a task that cuts them off.
WHOLE_SHARE = 0.25
SPARE_BYTES = 256 << 10


class _ChunkBox(NamedTuple):
    """A box of one chunk, on its way into a tile's input."""

    argument: int  # of the task
    box: Box  # in the chunk
    place: Box  # in the tile's input
    in_rims: bool  # whether the argument holds the chunk's rims by their boxes, and not the chunk


class _Rims:
    def __init__(self) -> None:
        self.boxes: set[Box] = set()

    def __call__(self, chunk: Any) -> dict[Box, NDArray]:
        elements = unmasked(chunk)
        return {box: elements[index(box)].copy() for box in self.boxes}


class _ChunkTask:
    """What a worker is sent. It holds no device, and nothing that grows with the number of chunks."""

    __name__ = "wgpool"

    def __init__(self, graph: bytes, box: Box, parts: list[list[_ChunkBox]], family: str) -> None:
        self.graph, self.box, self.parts, self.family = graph, box, parts, family

    def __call__(self, *arguments: Any) -> Any:
        whole: Graph = pickle.loads(self.graph)
        needs = Needs(whole, [self.box] * len(whole.outputs))
        pieces = zip(self.parts, needs.inputs, whole.inputs, strict=True)
        inputs = [_assembled(arguments, parts, region, form.dtype) for parts, region, form in pieces]
        orders = [sorted(range(x.ndim), key=lambda i: -abs(x.strides[i])) for x in inputs]
        with changed(family=self.family, planned=None):
            route = choose_route(prepare(needs.cut(orders=orders).graph), inputs, [], resolve(None), None)
            results = follow("chunk", route, inputs, [])
        return results[0] if len(results) == 1 else results


def _assembled(arguments: Sequence[Any], parts: Sequence[_ChunkBox], region: Region, dtype: DType) -> NDArray:
    def elements(part: _ChunkBox) -> NDArray:
        given = arguments[part.argument]
        found = given[part.box] if part.in_rims else unmasked(given)[index(part.box)]
        return turned(as_declared(found, dtype, list(map(len, part.box))), part.box)

    if len(parts) == 1:
        return elements(parts[0])
    whole = np.empty(shape_of(region), dtype)
    for part in parts:
        whole[index(part.place)] = elements(part)
    return whole


def one_task_a_chunk(graph: Graph, arrays: Sequence[Any], edges: Sequence[Sequence[int]], family: str) -> list[Any]:
    """The results of a graph whose outputs have one shape, as Dask arrays with chunks between these edges."""
    from dask.base import tokenize
    from dask.core import flatten

    packed = pickle.dumps(graph)
    # The keys of an array expression need not start with its name.
    names = [next(flatten(x.__dask_keys__()))[0] if hasattr(x, "expr") else x.name for x in arrays]
    name = "wgpool-" + tokenize(packed, names, edges, family)
    starts = [[[0, *itertools.accumulate(sizes)] for sizes in x.chunks] for x in arrays]
    spans = [[range(*pair) for pair in itertools.pairwise(along)] for along in edges]
    tasks: dict[Any, Any] = {}
    rims: defaultdict[tuple[int, tuple[int, ...]], _Rims] = defaultdict(_Rims)
    for number in itertools.product(*(range(len(along)) for along in spans)):
        box = tuple(along[i] for along, i in zip(spans, number, strict=True))
        keys: dict[Any, int] = {}
        parts: list[list[_ChunkBox]] = []
        for n, region in enumerate(Needs(graph, [box] * len(graph.outputs)).inputs):
            parts.append([])
            pieces = list(_pieces(region, starts[n]))
            sizes = {chunk: math.prod(arrays[n].chunks[i][at] for i, at in enumerate(chunk)) for chunk, _, _ in pieces}
            spare = SPARE_BYTES // arrays[n].dtype.itemsize
            least = {chunk: min(WHOLE_SHARE * size, size - spare) for chunk, size in sizes.items()}
            whole = {chunk for chunk, own, _ in pieces if math.prod(map(len, own)) >= least[chunk]}
            for chunk, own, place in pieces:
                if chunk not in whole:
                    rims[n, chunk].boxes.add(own)
                key = (names[n], *chunk) if chunk in whole else (f"halos-{name}", n, *chunk)
                parts[n].append(_ChunkBox(keys.setdefault(key, len(keys)), own, place, chunk not in whole))
        tasks[(name, *number)] = (_ChunkTask(packed, box, parts, family), *keys)
    tasks |= {(f"halos-{name}", n, *chunk): (cut, (names[n], *chunk)) for (n, chunk), cut in rims.items()}

    chunks, forms = tuple(tuple(map(len, each)) for each in spans), graph.results
    if len(forms) == 1:
        return [_dask_array({name: tasks}, arrays, chunks, forms[0].dtype)]
    results = []
    for i, form in enumerate(forms):
        picks = {(f"result{i}-{name}", *key[1:]): (operator.getitem, key, i) for key in tasks if key[0] == name}
        results.append(_dask_array({name: tasks, f"result{i}-{name}": picks}, arrays, chunks, form.dtype))
    return results


def merged_by_one_task(node: HostMerge, partial: Any, result: Form) -> Any:
    """A task for each chunk digests it, one merges the digests, and a task for each chunk of the result reads that."""
    from dask.array.core import normalize_chunks, slices_from_chunks
    from dask.base import tokenize
    from dask.core import flatten

    def boxes(chunks: Any) -> Iterator[Box]:
        return (tuple(range(each.start, each.stop) for each in box) for box in slices_from_chunks(chunks))

    keys, chunks = list(flatten(partial.__dask_keys__())), normalize_chunks(node.grain(result), result.shape)
    name = "wgpool-" + tokenize(pickle.dumps(node), keys[0])
    tasks: dict[Any, Any] = {
        (f"digest-{name}", *key[1:]): (functools.partial(node.digest, box), key)
        for key, box in zip(keys, boxes(partial.chunks), strict=True)
    }
    tasks[f"merge-{name}"] = node.merge, list(tasks)
    for number, box in zip(np.ndindex(*map(len, chunks)), boxes(chunks), strict=True):
        tasks[(name, *number)] = functools.partial(node.elements, box=box), f"merge-{name}"
    return _dask_array({name: tasks}, [partial], chunks, result.dtype)


def _dask_array(layers: dict[str, dict[Any, Any]], inputs: Sequence[Any], chunks: Any, dtype: DType) -> Any:
    """The array whose chunks are the last layer's. The first layer reads the `inputs`, and any other the first."""
    import dask.array as da
    from dask.highlevelgraph import HighLevelGraph

    (first, *others), meta = layers, np.empty((0,) * len(chunks), dtype)
    name = others[-1] if others else first
    if hasattr(inputs[0], "expr"):
        # With array expressions on, Dask has no public way to make an array of tasks.
        from dask.array._array_expr._collection import from_graph

        graphs = *(x.__dask_graph__() for x in inputs), *layers.values()
        tasks = {key: task for graph in graphs for key, task in graph.items()}
        return from_graph(tasks, meta, chunks, [key for key in layers[name] if key[0] == name], "wgpool")
    base = HighLevelGraph.from_collections(first, layers[first], inputs)
    dependencies = base.dependencies | {n: {first} for n in others}
    graph = HighLevelGraph({**base.layers, **{n: layers[n] for n in others}}, dependencies)
    return da.Array(graph, name, chunks, meta=meta)


def _pieces(region: Region, starts: Sequence[Sequence[int]]) -> Iterator[tuple[tuple[int, ...], Box, Box]]:
    """For each box of a chunk that is in a region: the chunk's number, the box, and its place in the region."""
    for piece in itertools.product(*map(_along, region, starts)):
        yield tuple(each[0] for each in piece), tuple(each[1] for each in piece), tuple(each[2] for each in piece)


def _along(runs: Runs, starts: Sequence[int]) -> list[tuple[int, range, range]]:
    found, done = [], 0
    for run in runs:
        while run:
            chunk = bisect.bisect_right(starts, run.start) - 1
            low, high = starts[chunk], starts[chunk + 1]
            own = run[: high - run.start if run.step > 0 else run.start - low + 1]
            found.append((chunk, range(own.start - low, own.stop - low, own.step), range(done, done + len(own))))
            run, done = run[len(own) :], done + len(own)
    return found
