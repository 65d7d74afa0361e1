"""Gradients. Each is a sum over the transposed windows, so it gathers and repeats bit for bit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._form import Form
from .axis import PERIODIC, Axis
from .builder import Builder, Value, View
from .cells import Cell, accumulator
from .kernels.copy import Strided, copy_box, zero
from .passes import Pass
from .reduce import reduce
from .rules import Rule
from .spec import Spec, require_powers
from .task import Task, laid_like


@dataclass(frozen=True)
class Gradient(Task):
    """Inputs: the result's gradient, then the offsets if `spec` keeps them, then `x` for a norm."""

    spec: Spec
    x: Form

    @staticmethod
    def needs_input(spec: Spec) -> bool:
        return spec.absolute or spec.power is not None

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.x,)

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        spec, (sink, _) = self.spec, results[0]
        grad, y = laid_like(plan, inputs[0], spec.results(self.x)[0])
        if not y.size or not self.x.size:
            zero(plan, sink, self.x.size)
            return
        work = accumulator(grad.cell, sink.cell, 1, True)
        if spec.op == "move":
            self._unpad(plan, grad, work, sink)
        elif not self.needs_input(spec):
            self._spread(plan, [grad, *(value.view for value in inputs[1:])], work, sink)
        else:
            require_powers(plan, work)
            x, power, sources = inputs[-1], spec.power or 1.0, [grad, *(value.view for value in inputs[1:-1])]
            if spec.power is not None:
                # d(norm)/dx = gain / divisor * norm ** (1 - p) * x ** (p - 1), and 0 where the norm is.
                norms = replace(spec, dtype=np.dtype(work.code)).into_scratch(plan, x)[0].view
                sources[0] = plan.scratch(work, y.size)
                _weigh(plan, y.size, [grad, norms], sources[0], work, 1 - power, spec.gain, zero_at_zero=True)
            spread = plan.scratch(work, self.x.size)
            self._spread(plan, sources, work, spread)
            _weigh(plan, self.x.size, [spread, x.view], sink, work, power - 1, signs=spec.absolute)

    def _spread(self, plan: Builder, sources: list[View], work: Cell, sink: View) -> None:
        spec = self.spec
        axes = self.x.laid_out(spec.located_axes()[0] if spec.keep_offsets else spec.axes)
        rule, divisor = Rule("sum", sources[0].cell, work, sink.cell), 1
        if spec.keep_offsets:
            rule = replace(rule, tag="route", tag_source=sources[1].cell)
        elif spec.divisor is not None:
            mean = replace(rule, rounding="even", negated=spec.divisor < 0)
            shares = tuple(Axis.plain(axis.count, axis.tally) for axis in axes)
            share = Pass(shares, replace(mean, sink=work), abs(spec.divisor)).simplified()
            if any(axis.tally for axis in share.axes) or not share.divisor:
                shared = [plan.scratch(work, share.outputs)]
                reduce(plan, share, sources, shared)
                rule, sources = replace(rule, source=work), shared
            else:
                rule, divisor = mean, share.divisor
        back = tuple(axis.transposed(spec.keep_offsets) for axis in axes)
        reduce(plan, Pass(back, rule, divisor), sources, [sink])

    def _unpad(self, plan: Builder, grad: View, work: Cell, sink: View) -> None:
        """Folds the borders back onto the cells that they were read from, an axis at a time."""
        axes = list(self.x.laid_out(self.spec.axes))
        for i, axis in enumerate(axes):
            if axis.border not in ("skip", "constant") and any(axis.overhang):
                grad = _fold(plan, [each.count for each in axes], i, axis, grad, work)
                axes[i] = Axis.plain(axis.size)
        back = tuple(axis.transposed(False) for axis in axes)
        reduce(plan, Pass(back, Rule("sum", grad.cell, work, sink.cell)), [grad], [sink])


def _weigh(
    plan: Builder,
    cells: int,
    sources: Sequence[View],
    sink: View,
    work: Cell,
    power: float,
    gain: float = 1.0,
    zero_at_zero: bool = False,
    signs: bool = False,
) -> None:
    """sink = sources[0] * sources[1] ** power * gain, or times the `signs` of sources[1]."""
    rule = Rule("sum", sources[0].cell, work, sink.cell, tag="weight", tag_source=sources[1].cell)
    rule = replace(rule, zero_at_zero=zero_at_zero or signs, absolute=signs)
    reduce(plan, Pass((Axis.plain(cells),), rule, power=power, gain=gain), sources, [sink])


def _fold(plan: Builder, shape: list[int], i: int, axis: Axis, grad: View, work: Cell) -> View:
    size, low, length = axis.size, -axis.first, axis.count

    def summed(along: Axis) -> Strided:
        step = Pass((*map(Axis.plain, shape[:i]), along, *map(Axis.plain, shape[i + 1 :])), rule)
        sums = plan.scratch(work, step.outputs)
        reduce(plan, step, [grad], [sums])
        return Strided.dense(sums, [each.count for each in step.axes])

    def add(source: Strided, cells: range, sink: Strided, onto: range) -> None:
        whole = list(map(range, shape))
        boxes = [[*whole[:i], run, *whole[i + 1 :]] for run in (cells, onto)]
        copy_box(plan, list(map(len, boxes[0])), source.box(boxes[0]), sink.box(boxes[1]), adds=True)

    rule = Rule("sum", grad.cell, work, work)
    if axis.border not in PERIODIC:
        result = summed(Axis.sliding(length, size, 1, low=-low))
        for first, last, onto in (0, low, 0), (low + size, length, size - 1):
            if first < last:
                add(summed(Axis(length, 1, first=first, last=last)), range(1), result, range(onto, onto + 1))
        return result.view

    period = {"wrap": size, "symmetric": 2 * size, "reflect": max(2 * size - 2, 1)}[axis.border]

    def phases(first: int, count: int) -> Strided:
        """For so many phases of the period from `first` on, the sum of all the positions in that phase."""
        start = (low + first) % period - period
        return summed(Axis.sliding(length, count, (length - start) // period + 1, low=-start, dilation=period))

    result = phases(0, size)
    if mirrored := max(period - size, 0):
        top = size - 1 - (axis.border == "reflect")
        add(phases(size, mirrored), range(mirrored), result, range(top, top - mirrored, -1))
    return result.view


@dataclass(frozen=True)
class Backward(Task):
    """The gradient of a maximum or a mean that has not been run. Inputs: the result's gradient, and `x`."""

    spec: Spec

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (inputs[1]._replace(dtype=self.spec.dtype),)

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        grad, x = inputs
        spec = replace(self.spec, keep_offsets=self.spec.op != "sum")
        offsets = spec.into_scratch(plan, x)[1:] if spec.keep_offsets else []
        Gradient(spec, results[0].form).build(plan, [grad, *offsets], results)
