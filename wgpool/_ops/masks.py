"""Turns the graph of a call into one that leaves out masked cells, and that gives a mask for each result.

The call is translated as if it had a `nodata`, so each of its windows is ready to leave cells out. Before each window,
the masked cells are replaced by a marker that no real cell equals, which becomes that window's `nodata`. The mask of
its result comes from counting the cells that were left.
"""

from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from .._form import DType, kind_of
from .._ir import indexing
from .._ir.cells import Cell
from .._ir.elementwise import apply
from .._ir.gaps import MARKER_64, Gaps
from .._ir.graph import Graph, Node, Value
from .._ir.nodes.maps import Map, cast
from .._ir.nodes.parts import FromParts, Parts
from .._ir.nodes.reduce import Reduce
from .._ir.nodes.select import Select
from .._ir.nodes.views import Concatenate, Reorder, Take, Transpose
from .._ir.reductions import reduced
from .._ir.statistics import IntegerVariance
from .._ir.window import Window
from .._ir.wrappers import Omitting
from .missing import cell_of, holding, is_nodata

# NaNs that no arithmetic makes, by their size in bytes. The first is one both as a float16 and as a bfloat16.
_MARKING_NANS = {2: 0x7FD5, 4: 0x7FCA7C15, 8: 0x7FF979B97F4A7C15}


def with_masks(
    graph: Graph, x: Value, mask: Value, nodata: Any = None, hides_constant: bool = False
) -> tuple[list[Value], list[Value]]:
    """The results and their masks. `graph` was traced with `STAND_IN` as its nodata.

    Cells of the value `nodata` count as masked, and masked results hold it. Constant borders count as masked if they
    are of that value, or with `hides_constant`.
    """
    values, masks = [x], [_either(mask, is_nodata(x, nodata))]
    # What a window leaves out of an array is no use to the arithmetic beside it either, as in a top-hat.
    left_out: dict[int, Value] = {}
    for node, args, _ in graph.steps:
        inputs = [values[i] for i in args]
        if isinstance(node, Reduce | Select):
            (i,), (cells,), gaps = args, inputs, _gaps(node)
            nans = apply("isnan", cells) if gaps.nan and kind_of(cells.dtype) == "f" else None
            left_out[i] = _either(masks[i], nans, is_nodata(cells, nodata) if i else None)
            no_border = hides_constant or _is_missing(node.window.fill, cells.dtype, gaps, nodata)
            values.append(_without(node, cells, left_out[i], no_border, nodata))
            masks.append(_too_few(left_out[i], node.window, no_border, gaps.min_count, values[-1]))
        else:
            values.append(node(*inputs))
            masks.append(_carried(node, [left_out.get(i, masks[i]) for i in args], values[-1]))
    results, masks = [values[i] for i in graph.outputs], [masks[i] for i in graph.outputs]
    return results if nodata is None else list(map(partial(holding, nodata), masks, results)), masks


def _either(mask: Value, *others: Value | None) -> Value:
    return reduce(partial(apply, "logical_or"), dict.fromkeys([mask, *filter(None, others)]))


def _gaps(node: Reduce | Select) -> Gaps:
    if isinstance(node, Select):
        return node.gaps
    assert isinstance(node.wrapped, Omitting)
    return node.wrapped.gaps


def _is_missing(fill: bytes, dtype: DType, gaps: Gaps, nodata: Any) -> bool:
    if not fill:
        return False
    cell = np.frombuffer(fill, dtype)[0]
    if cell != cell:
        return bool(gaps.nan or nodata != nodata)
    own = b"" if nodata is None else cell_of(nodata, dtype)
    return bool(own and cell == np.frombuffer(own, dtype)[0])


def _marker(dtype: DType) -> Any:
    """A cell that none of this dtype is. For integers it is one of the next wider type, if there is one."""
    if kind_of(dtype) == "f":
        return np.array(_MARKING_NANS[dtype.itemsize], f"u{dtype.itemsize}").view(dtype)[()]
    if dtype.itemsize == 8:
        return dtype.type(MARKER_64)
    wider = np.dtype(np.uint8 if dtype.kind == "b" else f"{dtype.kind}{2 * dtype.itemsize}")
    return wider.type(np.iinfo(wider).max)


def _without(node: Reduce | Select, x: Value, hidden: Value, no_border: bool, nodata: Any) -> Value:
    """The node's result without the hidden cells. It still computes in the types that were chosen for `x`."""
    gaps, fill = _gaps(node), np.frombuffer(node.window.fill, x.dtype)
    if nodata is not None and (cell := cell_of(nodata, x.dtype)):
        marker = np.frombuffer(cell, x.dtype)[0]
    elif x.dtype.kind == "i" and isinstance(node, Reduce) and isinstance(node.wrapped.reducer, IntegerVariance):
        # That reducer moves signed cells up by half their range, and half of the wider range would be too much.
        least, unsigned = np.iinfo(x.dtype).min, np.dtype(f"u{x.dtype.itemsize}")
        x, fill = cast(apply("bitwise_xor", x, int(least)), unsigned), (fill ^ least).astype(unsigned)
        marker = _marker(unsigned)
    else:
        marker = _marker(x.dtype)
        if kind_of(x.dtype) == "f" and not gaps.nan:
            x = apply("where", apply("isnan", x), np.nan, x)  # so that no real NaN is the marker
    marked = apply("where", hidden, marker, x)
    window = replace(node.window, fill=(marker if no_border and fill.size else fill.astype(marked.dtype)).tobytes())
    gaps = gaps._replace(nodata=marker.tobytes())
    if isinstance(node, Select):
        return replace(node, window=window, gaps=gaps)(marked)
    reducer = replace(node.wrapped.reducer, source=Cell.of(marked.dtype))
    return replace(node, window=window, wrapped=Omitting(reducer, gaps))(marked)


def _too_few(hidden: Value, window: Window, no_border: bool, min_count: int, result: Value) -> Value:
    if not min_count:
        return apply("logical_and", result, False)
    window = replace(window, axes=tuple(replace(axis, weights=b"") for axis in window.axes), weights=None)
    if min_count == 1:
        return reduced(hidden, "min", replace(window, fill=window.fill and bytes([no_border])))
    window = replace(window, fill=window.fill and bytes([not no_border]))
    return apply("less", reduced(apply("logical_not", hidden), "sum", window, dtype=np.dtype(np.uint32)), min_count)


def _carried(node: Node, masks: list[Value], result: Value) -> Value:
    """The mask of the result of a node that has no window."""
    if isinstance(node, Map):
        # Translators use `where` to overrule a result, on a condition that they find from the same cells.
        overrules = node.formula.terms[-1].op == "where" and masks[0].shape == result.shape
        return masks[0] if overrules else _either(*masks)
    if isinstance(node, Parts):
        return indexing.stack(masks * 2, -1)
    if isinstance(node, FromParts):
        return indexing.entry(masks[0], 0)
    assert isinstance(node, Concatenate | Reorder | Take | Transpose)
    return node(*masks)
