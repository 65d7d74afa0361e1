"""Turns each node of a graph into dispatches."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .._errors import WgpoolError
from .._ir.axis import Axis
from .._ir.element_types import U32
from .._ir.graph import Graph
from .._ir.window import pieces
from .._primitives.check import Check
from .._primitives.copy.nodes import Alias, Concatenate, Reorder, Shift, Take
from .._primitives.fixed_point.lowering import settle
from .._primitives.fixed_point.node import Settle
from .._primitives.map.lowering import apply_formula
from .._primitives.map.node import Map, Zeros
from .._primitives.rank.choice import select
from .._primitives.rank.node import Select
from .._primitives.roi.lowering import pool_bins, spread_bins
from .._primitives.roi.nodes import FractionalMax, RoiPool, SpreadBins
from .._primitives.shift import shift
from .._primitives.unpool.lowering import move_by_index
from .._primitives.unpool.nodes import Gather, Scatter
from .._primitives.window.borders import fold_border
from .._primitives.window.choice import reduce
from .._primitives.window.indices import offsets_to_indices
from .._primitives.window.nodes import FoldBorder, Pad, Reduce
from .._primitives.window.passes import Pass
from .._primitives.window.reducers import Extreme, Move
from .._primitives.window.wrappers import Indexed, Wrapped
from .._program import Limits, Program
from .builder import Builder, Placed
from .describe import describe
from .fusion import Folded, fused
from .kernels import KERNELS
from .strided import Strided, copy_box, rearrange, zero

Arrays = Sequence[Placed]


def lower(graph: Graph, limits: Limits, family: str = "auto") -> Program:
    """The program's slots are the graph's inputs, then its outputs unless it works in place, then scratch."""
    count = len(graph.inputs)
    builder = Builder(limits, family, graph.inputs + (() if graph.in_place else graph.results))
    placed, outputs = (
        dict(enumerate(builder.arrays[:count])),
        list(zip(graph.outputs, builder.arrays[count:], strict=False)),
    )
    homes = _homes(graph, dict(outputs))
    for node, args, numbers in fused(graph, limits, family):
        inputs = [placed[i] for i in args]
        if isinstance(node, Check):
            _check(node, builder, inputs[1])
        if isinstance(node, Alias):
            placed[numbers[0]] = inputs[0].read_as(graph.forms[numbers[0]])
            continue
        results = inputs[:1] if node.in_place else [homes.get(i) or builder.array(graph.forms[i]) for i in numbers]
        builder.stage = describe(node) if len(graph.steps) > 1 else ""
        _LOWERINGS[type(node)](node, builder, inputs, results)
        placed.update(zip(numbers, results, strict=True))
    # An output that is also an input, or that is given twice, has not been written yet.
    builder.stage = "copy"
    for number, output in outputs:
        if placed[number].view != output.view:
            rearrange(builder, placed[number], output)
    if builder.dispatches and not any(KERNELS[family].shader in each.shader.name for each in builder.dispatches):
        raise WgpoolError(f"the {family!r} kernels cannot serve this call")
    return builder.program(len(outputs))


def _homes(graph: Graph, outputs: dict[int, Placed]) -> dict[int, Placed]:
    """The arrays that are computed straight into an output's slot: outputs, and what is relabelled as one."""
    for node, args, numbers in reversed(graph.steps):
        if isinstance(node, Alias) and numbers[0] in outputs:
            outputs.setdefault(args[0], outputs[numbers[0]].read_as(graph.forms[args[0]]))
    return outputs


def _check(node: Check, builder: Builder, faults: Placed) -> None:
    if faults.form.size:
        builder.stage, any_true = describe(node), Wrapped(Extreme(faults.view.cell, U32))
        reduce(
            builder, Pass((Axis.whole(faults.form.size),), any_true), [faults.view], [builder.fault_flag(node.message)]
        )


def _zeros(node: Zeros, builder: Builder, inputs: Arrays, results: Arrays) -> None:
    zero(builder, results[0].view, node.form.size)


def _reorder(node: Reorder, builder: Builder, inputs: Arrays, results: Arrays) -> None:
    rearrange(builder, inputs[0], results[0])


def _take(node: Take, builder: Builder, inputs: Arrays, results: Arrays) -> None:
    laid_out = results[0].form.laid_out
    source, sink = (Strided(each.view, laid_out(each.form.strides)) for each in (inputs[0], results[0]))
    for box, place in pieces(laid_out(node.region)):
        copy_box(builder, list(map(len, box)), source.box(box), sink.box(place))


def _concatenate(node: Concatenate, builder: Builder, inputs: Arrays, results: Arrays) -> None:
    (sink, whole), starts = results[0], node.starts(*(each.form for each in inputs))
    for (source, form), start in zip(inputs, starts, strict=False):
        place = Strided(sink.skip(start * whole.strides[node.axis]), whole.laid_out(whole.strides))
        copy_box(builder, whole.laid_out(form.shape), Strided(source, whole.laid_out(form.strides)), place)


def _pad(node: Pad, builder: Builder, inputs: Arrays, results: Arrays) -> None:
    source, form = inputs[0]
    pass_ = Pass(form.laid_out(node.window.axes), Wrapped(Move(source.cell, source.cell)), fill=node.window.fill)
    reduce(builder, pass_, [source], [results[0].view])


def _reduce(node: Reduce, builder: Builder, inputs: Arrays, results: Arrays) -> None:
    _folded(Folded(node), builder, inputs, results)


def _folded(folded: Folded, builder: Builder, inputs: Arrays, results: Arrays) -> None:
    node = folded.reduce
    axes, wrapped, sinks = node.window.axes, node.wrapped, [each.view for each in results]
    if node.locates:
        axes, offset = node.located_axes()
        wrapped = Indexed(wrapped.reducer, offset)
        sinks[1:] = [results[-1].view if node.keeps_offsets else builder.scratch(offset, results[0].form.size)]
    laid_out = inputs[0].form.laid_out
    window = replace(node.window, axes=axes).laid_out(inputs[0].form.order)
    reads, writes = (wrapped.partials() if partial else () for partial in (node.reads_partial, node.writes_partial))
    pass_ = Pass(
        window.axes,
        wrapped,
        node.divisor,
        node.window.fill,
        node.fill_count,
        reads,
        writes,
        folded.before,
        folded.after,
        window.footprint,
        window.weights,
    )
    views, count = [each.view for each in inputs], len(pass_.sources)
    reduce(builder, pass_, views[:count], sinks + views[count:])
    if node.index_strides is not None:
        offsets_to_indices(
            builder, pass_.axes, laid_out(node.index_strides), node.index_base, sinks[1], results[1].view
        )


_LOWERINGS: dict[type, Callable[[Any, Builder, Arrays, Arrays], None]] = {
    Map: apply_formula,
    Concatenate: _concatenate,
    Zeros: _zeros,
    Reorder: _reorder,
    Take: _take,
    Shift: shift,
    Pad: _pad,
    Reduce: _reduce,
    Folded: _folded,
    FoldBorder: fold_border,
    Select: select,
    Settle: settle,
    Gather: move_by_index,
    Scatter: move_by_index,
    FractionalMax: pool_bins,
    RoiPool: pool_bins,
    SpreadBins: spread_bins,
}
