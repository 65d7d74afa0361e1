"""Erosions and dilations of bools, which stay packed 32 to a word from one to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._form import Form, NDArray, dense_strides
from .._ir import U32, Graph, Node, Step, Value, Window
from .._plan.builder import Arrays, Builder, Placed
from .._plan.fusion import FusionRule
from .._plan.lower import lower_as
from .._program import Limits, ceil_div
from .._shaders.templates import wgsl
from .pack_bits import WORD, PackBits
from .window.choice import SMALL_WORK
from .window.reductions import reduced
from .window.windowed import Windowed

# Old Mesa drivers silently end an invocation's loops after 65,535 trips, and a run takes up to seven.
MAX_RUNS = 4096


def _joined(graph: Graph, first: Step, second: Step, limits: Limits) -> Step | None:
    if not isinstance(first.node, BitWindow | _Chain) or not isinstance(second.node, BitWindow | _Chain):
        return None
    return Step(_Chain((*first.node.steps, *second.node.steps)), first.args, second.results)


@dataclass(frozen=True)
class BitWindow(Windowed):
    """Its windows slide by one element, and have a constant border."""

    grows: bool  # whether it asks for any element of a window, or for all
    fusion_rules = (FusionRule(0, _joined),)

    @property
    def steps(self) -> tuple["BitWindow"]:
        return (self,)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.window.result(inputs[0], inputs[0].dtype),)

    def describe(self) -> str:
        return f"{'max' if self.grows else 'min'} {super().describe()}"

    def as_reduction(self, x: Value) -> Value:
        return reduced(x, "max" if self.grows else "min", self.window)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        _Chain(self.steps).lower(builder, inputs, results)


@dataclass(frozen=True)
class _Chain(Node):
    steps: tuple[BitWindow, ...]

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        for step in self.steps:
            inputs = step.results(*inputs)
        return inputs

    def describe(self) -> str:
        return ", ".join(dict.fromkeys(step.describe() for step in self.steps))

    def _as_reductions(self, x: Value) -> list[Value]:
        for step in self.steps:
            x = step.as_reduction(x)
        return [x]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        (x,), (result,), limits = inputs, results, builder.limits
        windows = [step.window.laid_out(x.form.order) for step in self.steps]
        if not _suit_bits(builder, windows):
            lower_as(self._as_reductions, builder, inputs, results)
            return
        form, pack = Form.of(x.form.laid_out(x.form.shape), x.form.dtype), PackBits(x.form.ndim - 1)
        pack.lower(builder, [x.read_as(form)], [words := builder.array(*pack.results(form))])
        for step, window in zip(self.steps, windows, strict=True):
            words = _stepped(builder, words, window, step.grows)
        items = ceil_div(result.form.size, 16)
        params = {"items": items, "width": windows[-1].axes[-1].count, "row_words": words.form.shape[-1]}
        bound = [(each.view, each.form.size) for each in (words, result)]
        shader = wgsl("bit_windows/unpack_bits", limits)
        builder.dispatch(shader, bound, params | {"last_word": words.form.size - 1}, ceil_div(items, limits.workgroup))


def _suit_bits(builder: Builder, windows: Sequence[Window]) -> bool:
    """The arrays must fit their bindings, and have rows that fill a word."""
    size = max(math.prod(max(axis.size, axis.count) for axis in window.axes) for window in windows)
    is_wanted = builder.family == "tuned" or (builder.family in ("auto", "wgsl") and 4 * size >= SMALL_WORK)
    fits = 0 < size <= min(builder.capacity(U32) * 2, builder.max_groups * builder.limits.workgroup)
    return (
        is_wanted
        and fits
        and all(window.axes and min(window.axes[-1].size, window.axes[-1].count) >= WORD // 2 for window in windows)
        and all(window.taps <= WORD * MAX_RUNS and len(_runs(window)) <= MAX_RUNS for window in windows)
    )


def _runs(window: Window) -> NDArray:
    """The table of bit_window.wgsl."""
    box = [axis.extent for axis in window.axes]
    places = np.argwhere(np.frombuffer(window.footprint, bool).reshape(box) if window.footprint else np.ones(box))
    is_next = (np.diff(places, axis=0) == np.eye(len(box), dtype=int)[-1]).all(1) & (places[1:, -1] % WORD != 0)
    starts = np.flatnonzero(np.append(True, ~is_next))
    offsets = places[starts] + [axis.first for axis in window.axes]
    runs = np.column_stack([offsets, np.diff(starts, append=len(places))]).astype(np.int32)
    runs = runs[np.lexsort(runs.T[-2:])]
    runs[:-1, -1] *= np.diff(runs[:, -2:], axis=0).any(1)
    return np.asarray(runs)


def _stepped(builder: Builder, words: Placed, window: Window, grows: bool) -> Placed:
    *outer, inner = window.axes
    result = builder.array(Form.of([*(axis.count for axis in outer), ceil_div(inner.count, WORD)], U32.dtype))
    strides, runs, items = (
        [*dense_strides(words.form.shape)[:-1], words.form.shape[-1]],
        _runs(window),
        result.form.size,
    )
    sides = zip(window.axes, result.form.shape, strides, strict=True)
    axes = [{"size": axis.size, "count": count, "stride": stride} for axis, count, stride in sides]
    params = {"items": items, "runs": len(runs), "inverted": grows - 1, "border": -any(window.fill), "axes": axes}
    shader = wgsl("bit_windows/bit_window", builder.limits, rank=len(axes))._replace(loops_end=True)
    bound = [*((each.view, each.form.size) for each in (words, result)), *builder.table(runs.tobytes())]
    builder.dispatch(shader, bound, params, ceil_div(items, builder.limits.workgroup), 8 * items * len(runs))
    return result
