"""Applies a selection by rank, with what its kernels need to tell the missing elements from the others."""

from dataclasses import replace

import numpy as np

from ..._form import DType, kind_of
from ..._ir import Missing, Value, Window
from ..copy.nodes import in_order
from ..map.elementwise import apply
from ..window.reductions import count_unmasked, reduced
from .node import Select


def selection(
    x: Value, window: Window, pick: str, dtype: DType, missing: Missing | None = None, rank: int = 0, share: float = 0.0
) -> Value:
    """If `missing` are `masked`, this is only the outline of the work, which `_frontend/masks.py` completes."""
    missing = missing or Missing(min_count=0)
    node = Select(window, pick, dtype, rank, share, missing)
    if kind_of(x.dtype) == "f" and not missing.nan and (missing.masked or window.has_cut_footprint):
        # The kernels sort NaN among the missing elements, so the windows that hold one are found apart.
        greatest = reduced(x, "max", window, missing=missing._replace(empty=bytes(x.dtype.itemsize)))
        others = replace(node, missing=missing._replace(nan=True))(x)
        return apply("where", apply("isnan", greatest), dtype.type(np.nan if kind_of(dtype) == "f" else 0), others)
    return node(x) if missing.masked else selected_among(node, x, None, False)


def selected_among(node: Select, x: Value, mask: Value | None, hides_border: bool) -> Value:
    """The node's result without the masked elements. On floats it must leave out NaN, unless nothing is masked."""
    # The keys of integers that fill a word have no spare one for what lies beyond the edge of a footprint.
    lacks_key = x.dtype.kind in "iu" and x.dtype.itemsize >= 4 and node.window.has_cut_footprint
    if mask is None and (node.missing.nodata or not lacks_key):
        return node(x)
    # A masked element becomes one that sorts last: NaN, or the greatest integer of a wider type if there is one.
    if kind_of(x.dtype) == "f":
        last, missing = x.dtype.type(np.nan), node.missing
    elif x.dtype.itemsize < 8:
        wider = np.dtype(np.uint8 if x.dtype.kind == "b" else f"{x.dtype.kind}{2 * x.dtype.itemsize}")
        last = wider.type(np.iinfo(wider).max)
        missing = node.missing._replace(nodata=last.tobytes())
    else:
        # That is a value like any other here, so the kernels are told how many elements each window has.
        last, missing = x.dtype.type(np.iinfo(x.dtype).max), node.missing._replace(masked=True)
    mask = apply("logical_and", x, False) if mask is None else mask
    elements, constant = apply("where", mask, last, x), np.frombuffer(node.window.fill, x.dtype).astype(last.dtype)
    fill = np.full_like(constant, last) if hides_border else constant
    node = replace(node, window=replace(node.window, fill=fill.tobytes()), missing=missing)
    if not missing.masked:
        return node(elements)
    counts = count_unmasked(mask, node.window, hides_border)
    return node(elements, in_order(counts, node.results(elements.form)[0].order))
