"""Rewrites the graph of a call, which was translated with `STAND_IN`, to leave out what is `nodata` or masked.

Each array of the new graph has a mask. Where an array holds `nodata` exactly under its mask, the next kernel compares
with that value, and the mask is never computed. Otherwise the kernel reads the mask, and the mask of its result comes
from a second reduction.
"""

import cmath
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from .._execute.masked import OutputNodata
from .._form import DType, is_scalar, kind_of
from .._ir import ElementType, Graph, Missing, Node, Value, Window
from .._primitives.check import Check
from .._primitives.complex_numbers import part_dtype
from .._primitives.copy import indexing
from .._primitives.copy.complex_views import ViewAsComplex, ViewAsReal
from .._primitives.copy.nodes import Concatenate, Reorder, in_order
from .._primitives.copy.views import Take, Transpose
from .._primitives.map.elementwise import apply
from .._primitives.map.node import Map
from .._primitives.rank.node import Select
from .._primitives.rank.selections import selected_among
from .._primitives.window.nodes import Reduce
from .._primitives.window.reductions import count_unmasked, reduced
from .._primitives.window.wrappers import Omitting
from .arguments import flag, omits_nan, real_number
from .nodata import element_of, holding, is_nodata, one_step_from, scalar_of, with_extreme_as

# The names of reducers and picks: those that give one of the window's own elements, and those that round integers.
_PICKING = {"min", "max", "rank", "middle", "percentile", "mode"}
_ROUNDING = {"mean", "rms", "weighted mean", "median", "quantile"}

_TOO_FEW = (
    "a window has too few elements that are not missing, and its result has no value to say so; "
    "lower min_count, ask for a float dtype, pass a nodata that the result can hold, or pass a masked array"
)
_READS_AS_NODATA = (
    "a valid result is exactly {}, and would read as nodata; pass a masked array, "
    "such as numpy.ma.masked_equal(x, nodata), which keeps its mask apart from its values"
)


class MissingOptions(NamedTuple):
    """What a call says of its missing elements."""

    nodata: Any = None
    hides_constant: bool = False  # whether `cval` is `nodata`
    keeps_holes: bool = False  # whether a result is missing wherever the input is
    gives_masks: bool = False  # whether masks follow the results
    matches: bool = True  # whether elements of the value `nodata` are missing, or it only marks the results

    @staticmethod
    def of(x: Value, given: dict[str, Any], can_keep_holes: bool, gives_masks: bool) -> "MissingOptions":
        """From the arguments that a caller has given, by name."""
        omits_nan(given.get("nan_policy", "propagate"))
        keeps_holes = can_keep_holes and not flag("fill_missing", given.get("fill_missing", False))
        if (nodata := given.get("nodata")) is None:
            return MissingOptions(None, False, keeps_holes, gives_masks)
        if isinstance(nodata, OutputNodata):
            return MissingOptions(float(nodata), False, keeps_holes, gives_masks, matches=False)
        nodata, cval = real_number("nodata", nodata, complex_too=x.dtype.kind == "c"), given.get("cval", 0)
        hides_constant = is_scalar(cval) and bool(cval == nodata or (cval != cval and nodata != nodata))
        return MissingOptions(nodata, hides_constant, keeps_holes, gives_masks)


class _Masked(NamedTuple):
    value: Value
    mask: Value | None  # None if no element can be missing
    is_marked: bool = False  # whether the value is `nodata` exactly where the mask is true


def may_give_false_zeros(graph: Graph) -> bool:
    """Whether a graph without `nodata` or a mask has a result that has no NaN for a window with too few elements."""
    return any(kind_of(form.dtype) not in "fc" for form in graph.results) and any(
        (missing := _missing(node))
        and missing.may_have_too_few(ElementType.of(graph.forms[args[0]].dtype), node.window)
        for node, args, _ in graph.steps
        if isinstance(node, Reduce | Select)
    )


def without_missing(graph: Graph, x: Value, mask: Value | None, asked: MissingOptions) -> list[Value]:
    """The results, and then their masks if those are asked for."""
    matched = asked.nodata if asked.matches else None
    x = with_extreme_as(matched, x)
    holes = _either(mask, is_nodata(x, matched))
    arrays = [_Masked(x, holes, mask is None)]
    # The windows of a complex array see its parts, and no part is `nodata` by itself.
    for_windows = asked._replace(nodata=None if x.dtype.kind == "c" else matched)
    # An element that a window leaves out, such as an omitted NaN, is also missing for any arithmetic on that array.
    # A top-hat's subtraction is an example.
    left_out: dict[int, Value | None] = {}
    for node, args, _ in graph.steps:
        if isinstance(node, Reduce | Select):
            left_out[args[0]], result = _windowed(node, arrays[args[0]], for_windows)
            if asked.keeps_holes and len(graph.steps) == 1 and left_out[0] == holes and _needs_only_itself(node):
                result = result._replace(mask=holes)  # this saves the second reduction
        else:
            value = node(*(arrays[i].value for i in args))
            masks = [left_out.get(i, arrays[i].mask) for i in args]
            result = arrays[args[0]]._replace(value=value) if isinstance(node, Check) else _carried(node, masks, value)
        arrays.append(result)

    windowed = [node for node, _, _ in graph.steps if isinstance(node, Reduce | Select)]
    holes = holes if asked.keeps_holes else None
    results = [arrays[i] for i in graph.outputs]
    # A count, say, that is 0 for a window of no elements is never missing. No value of it means `nodata`.
    may_be_missing = holes is not None or any((missing := _missing(node)) and missing.min_count for node in windowed)
    for result in results:
        if may_be_missing and element_of(asked.nodata, x.dtype) and not element_of(asked.nodata, result.value.dtype):
            raise ValueError(
                f"nodata is {asked.nodata!r}, which the result's dtype {result.value.dtype} cannot hold; "
                "ask for a dtype that can"
            )
    if asked.gives_masks:
        return _with_masks(results, holes, asked.nodata)
    rounds = any(kind_of(form.dtype) in "fc" for form in graph.forms) or any(_name(n) in _ROUNDING for n in windowed)
    return [_marked(each, holes, asked.nodata, rounds) if may_be_missing else each.value for each in results]


def _with_masks(results: list[_Masked], holes: Value | None, nodata: Any) -> list[Value]:
    values, masks = [], []
    for value, own, _ in results:
        mask = _either(own, holes)
        holds_it = element_of(nodata, value.dtype)
        values.append(holding(nodata, mask, value) if holds_it else holding(_blank(value.dtype), holes, value))
        masks.append(mask or _no_mask(value))
    return [*values, *masks]


def _blank(dtype: DType) -> Any:
    """What a kernel gives for a window with too few elements, if there is no `nodata`."""
    return {"f": np.nan, "c": complex(np.nan, np.nan)}.get(kind_of(dtype), 0)


def _marked(result: _Masked, holes: Value | None, nodata: Any, rounds: bool) -> Value:
    """The result alone, in which no missing element reads as a number, and no valid one as `nodata`."""
    value, mask = result.value, _either(result.mask, holes)
    if not (same := is_nodata(value, nodata)):
        if kind_of(value.dtype) in "fc":
            return holding(_blank(value.dtype), holes, value)
        return value if mask is None else Check(_TOO_FEW)(value, mask)
    if result.is_marked or not cmath.isfinite(nodata):
        return holding(nodata, holes if result.is_marked else mask, value)
    if not rounds:
        same = is_nodata(value := holding(nodata, mask, value), nodata)
        assert same
        valid_but_same = same if mask is None else apply("logical_and", same, apply("logical_not", mask))
        return Check(_READS_AS_NODATA.format(nodata))(value, valid_but_same)
    if value.dtype.kind == "c":
        beside = complex(one_step_from(nodata.real, part_dtype(value.dtype)), nodata.imag)
    else:
        beside = one_step_from(nodata, value.dtype).item()
    return holding(nodata, mask, holding(beside, same, value))


def _windowed(node: Reduce | Select, x: _Masked, asked: MissingOptions) -> tuple[Value | None, _Masked]:
    """What the node leaves out of `x`, and its result. It still computes in the types that were chosen for it."""
    elements, window, nodata, missing = x.value, node.window, asked.nodata, _missing(node)
    assert missing and missing.masked
    source, sink = elements.dtype, node.results(elements.form)[0].dtype
    missing = missing._replace(nan=kind_of(source) == "f" and (missing.nan or nodata != nodata), masked=False)
    own = element_of(nodata, source) if nodata == nodata else b""
    constant = np.frombuffer(window.fill, source)
    hides_border = bool(window.fill) and (asked.hides_constant or bool(own and constant == scalar_of(nodata, source)))

    # The kernel itself writes `nodata`, if it can keep every valid result from being that.
    empty = b"" if asked.gives_masks else element_of(nodata, sink)
    differs = not (empty and cmath.isfinite(nodata) and _may_give(nodata, _name(node), x, sink))
    rounds = "f" in (kind_of(source), kind_of(sink)) or _name(node) in _ROUNDING
    is_marked = bool(empty) and (differs or (rounds and missing.min_count > 0))
    if is_marked and missing.min_count:
        missing = missing._replace(empty=empty, beside=b"" if differs else one_step_from(nodata, sink).tobytes())

    if x.is_marked and (own or not hides_border):
        window = replace(window, fill=own if hides_border else window.fill)
        value = _applied(replace(node, window=window), elements, missing._replace(nodata=own), None, False)
    else:
        mask = x.mask or (_no_mask(elements) if hides_border else None)
        value = _applied(node, elements, missing, mask, hides_border)

    left_out = _either(x.mask, apply("isnan", elements) if missing.nan else None)
    hides_border = hides_border or bool(missing.nan and (constant != constant).any())
    counted = missing._replace(masked=left_out is not None or hides_border)
    if not counted.may_have_too_few(ElementType.of(source), window):
        return left_out, _Masked(value, None, is_marked)
    if is_marked:
        return left_out, _Masked(value, is_nodata(value, nodata), True)
    return left_out, _Masked(value, _too_few(left_out or _no_mask(elements), window, hides_border, missing.min_count))


def _needs_only_itself(node: Reduce | Select) -> bool:
    """Whether a sliding window has enough elements if the one in its own place is valid."""
    window, missing = node.window, _missing(node)
    shape, own = [axis.extent for axis in window.axes], tuple(-axis.first for axis in window.axes)
    holds_it = window.footprint is None or np.frombuffer(window.footprint, bool).reshape(shape)[own]
    return bool(holds_it and missing and missing.min_count <= 1)


def _may_give(nodata: Any, name: str, x: _Masked, sink: DType) -> bool:
    """False if the statistic of no valid elements of `x` can be `nodata`."""
    source = x.value.dtype
    if name in _PICKING:
        return not (x.is_marked and (source == sink or (np.can_cast(source, sink) and source.itemsize < 8)))
    if name == "sum" and source.kind in "ub" and sink.itemsize == 8:
        return bool(nodata > 0 or (nodata == 0 and not x.is_marked))
    return bool(nodata >= 0 or name not in ("range", "count", "var", "std", "rms"))


def _applied(node: Reduce | Select, x: Value, missing: Missing, mask: Value | None, hides_border: bool) -> Value:
    if isinstance(node, Select):
        return selected_among(replace(node, missing=missing), x, mask, hides_border)
    if mask is None:
        return replace(node, wrapped=Omitting(node.wrapped.reducer, missing))(x)
    wrapped = Omitting(node.wrapped.reducer, missing._replace(masked=True, border_masked=hides_border))
    return replace(node, wrapped=wrapped)(x, in_order(mask, x.form.order))


def _too_few(mask: Value, window: Window, hides_border: bool, min_count: int) -> Value:
    window = replace(window, axes=tuple(replace(axis, weights=b"") for axis in window.axes), weights=None)
    if min_count == 1:
        return reduced(mask, "min", replace(window, fill=window.fill and bytes([hides_border])))
    return apply("less", count_unmasked(mask, window, hides_border), min_count)


def _carried(node: Node, masks: list[Value | None], result: Value) -> _Masked:
    """The result of a node that has no window, with its mask."""
    if isinstance(node, Map):
        # Translators use `where` to overrule a result, on a condition that they find from the same elements.
        first = masks[0]
        overrules = node.formula.terms[-1].op == "where" and (first is None or first.shape == result.shape)
        return _Masked(result, first if overrules else _either(*masks))
    if not (known := [mask for mask in masks if mask is not None]):
        return _Masked(result, None)
    if isinstance(node, ViewAsReal):
        return _Masked(result, indexing.stack(known * 2, -1))
    if isinstance(node, ViewAsComplex):
        return _Masked(result, indexing.entry(known[0], 0))
    assert isinstance(node, Concatenate | Reorder | Take | Transpose)
    return _Masked(result, node(*(mask or _no_mask(x) for mask, x in zip(masks, result.source.args, strict=True))))


def _either(*masks: Value | None) -> Value | None:
    known = dict.fromkeys(filter(None, masks))
    return reduce(partial(apply, "logical_or"), known) if known else None


def _no_mask(x: Value) -> Value:
    """False for each element."""
    return apply("logical_and", is_nodata(x, 0), False)


def _missing(node: Reduce | Select) -> Missing | None:
    if isinstance(node, Select):
        return node.missing
    return node.wrapped.missing if isinstance(node.wrapped, Omitting) else None


def _name(node: Reduce | Select) -> str:
    return node.pick if isinstance(node, Select) else node.wrapped.reducer.name
