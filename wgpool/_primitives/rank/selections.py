"""Applies a selection by rank, with what its kernels need to tell the missing cells from the others."""

from dataclasses import replace

import numpy as np

from ..._form import DType, kind_of
from ..._ir.graph import Value
from ..._ir.missing import Gaps
from ..._ir.window import Window
from ..copy.nodes import in_order
from ..map.elementwise import apply
from ..window.reductions import count_unmasked, reduced
from .node import Select


def selection(
    x: Value, window: Window, pick: str, dtype: DType, *, gaps: Gaps | None = None, rank: int = 0, share: float = 0.0
) -> Value:
    """If `gaps` are `masked`, this is only the outline of the work, which `_ops/masks.py` completes."""
    gaps = gaps or Gaps(min_count=0)
    node = Select(window, pick, dtype, rank, share, gaps)
    if kind_of(x.dtype) == "f" and not gaps.nan and (gaps.masked or window.has_cut_footprint):
        # The kernels sort NaN among the missing cells, so the windows that hold one are found apart.
        greatest = reduced(x, "max", window, gaps=gaps._replace(empty=bytes(x.dtype.itemsize)))
        others = replace(node, gaps=gaps._replace(nan=True))(x)
        return apply("where", apply("isnan", greatest), dtype.type(np.nan if kind_of(dtype) == "f" else 0), others)
    return node(x) if gaps.masked else selected_among(node, x, None, False)


def selected_among(node: Select, x: Value, mask: Value | None, hides_border: bool) -> Value:
    """The node's result without the masked cells. On floats it must leave out NaN, unless nothing is masked."""
    # The keys of integers that fill a word have no spare one for what lies beyond the edge of a footprint.
    lacks_key = x.dtype.kind in "iu" and x.dtype.itemsize >= 4 and node.window.has_cut_footprint
    if mask is None and (node.gaps.nodata or not lacks_key):
        return node(x)
    # A masked cell becomes one that sorts last: NaN, or the greatest integer of a wider type if there is one.
    if kind_of(x.dtype) == "f":
        last, gaps = x.dtype.type(np.nan), node.gaps
    elif x.dtype.itemsize < 8:
        wider = np.dtype(np.uint8 if x.dtype.kind == "b" else f"{x.dtype.kind}{2 * x.dtype.itemsize}")
        last = wider.type(np.iinfo(wider).max)
        gaps = node.gaps._replace(nodata=last.tobytes())
    else:
        # That is a value like any other here, so the kernels are told how many cells each window has.
        last, gaps = x.dtype.type(np.iinfo(x.dtype).max), node.gaps._replace(masked=True)
    mask = apply("logical_and", x, False) if mask is None else mask
    cells, constant = apply("where", mask, last, x), np.frombuffer(node.window.fill, x.dtype).astype(last.dtype)
    fill = np.full_like(constant, last) if hides_border else constant
    node = replace(node, window=replace(node.window, fill=fill.tobytes()), gaps=gaps)
    if not gaps.masked:
        return node(cells)
    return node(cells, in_order(count_unmasked(mask, node.window, hides_border), node.results(cells.form)[0].order))
