"""Applies a selection by rank, with what its kernels need to tell the missing elements from the others."""

from dataclasses import replace

import numpy as np

from ..._form import DType, kind_of
from ..._ir import Missing, Value, Window
from ..copy.nodes import in_order
from ..map.elementwise import apply
from ..window.reductions import count_unmasked
from .node import Select


def selection(
    x: Value, window: Window, pick: str, dtype: DType, missing: Missing | None = None, rank: int = 0, share: float = 0.0
) -> Value:
    """If `missing` are `masked`, this is only the outline of the work, which `_frontend/masks.py` completes."""
    missing = missing or Missing(min_count=0)
    node = Select(window, pick, dtype, rank, share, missing)
    return node(x) if missing.masked else selected_among(node, x, None, False)


def selected_among(node: Select, x: Value, mask: Value | None, hides_border: bool) -> Value:
    """The node's result without the masked elements."""
    # The keys of integers that fill a word have no spare one for what lies beyond the edge of a footprint.
    lacks_key = x.dtype.kind in "iu" and x.dtype.itemsize >= 4 and node.window.has_cut_footprint
    if mask is None and (node.missing.nodata or not lacks_key):
        return node(x)
    # A masked element becomes one that sorts last: NaN, or the greatest integer of a wider type if there is one.
    constant = np.frombuffer(node.window.fill, x.dtype)
    if kind_of(x.dtype) == "f":
        # A negative NaN marks the masked floats, so the array's own NaNs are made positive.
        nan, last = np.array([np.nan, -np.nan]).astype(x.dtype)
        missing = node.missing._replace(nodata=last.tobytes())
        x, constant = apply("where", apply("isnan", x), nan, x), np.where(constant == constant, constant, nan)
    elif x.dtype.itemsize < 8:
        wider = np.dtype(np.uint8 if x.dtype.kind == "b" else f"{x.dtype.kind}{2 * x.dtype.itemsize}")
        last = wider.type(np.iinfo(wider).max)
        missing = node.missing._replace(nodata=last.tobytes())
    else:
        # That is a value like any other here, so the kernels are told how many elements each window has.
        last, missing = x.dtype.type(np.iinfo(x.dtype).max), node.missing._replace(masked=True)
    mask = apply("logical_and", x, False) if mask is None else mask
    elements, constant = apply("where", mask, last, x), constant.astype(last.dtype)
    fill = np.full_like(constant, last) if hides_border else constant
    node = replace(node, window=replace(node.window, fill=fill.tobytes()), missing=missing)
    if not missing.masked:
        return node(elements)
    counts = count_unmasked(mask, node.window, hides_border)
    return node(elements, in_order(counts, node.results(elements.form)[0].order))
