"""The nodes that sample a spline, whose coefficients are their first input."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._form import DType, Form
from ..._ir import F64, SUM, Accuracy, Axis, Box, Link, Region, Split, Value
from ..._plan.bounded import Bounded
from ..._plan.builder import Arrays, Builder
from ..._plan.strided import in_c_order, zero
from ..._program import Limits, ceil_div
from ..._shaders.templates import wgsl
from ..blocks import Blocks, Blockwise, PerBlock
from ..window.kernels.launch import power_of_two_above
from ..window.reductions import reduction
from .positions import ONE, Track

# The results of one invocation, and the columns that they lie in if those share the taps of their rows.
RUN, COLUMNS = 16, 2
# The width of a workgroup if a row of results runs askew through the input. A warp then reads fewer cache lines.
ASKEW_WIDTH = 16
MOST_UNROLLED_TAPS = 64
# Old Mesa drivers silently end an invocation's loops after 65,535 trips.
MAX_TAPS = 1 << 15
# As `spline_terms`, for the cubic convolution of Keys (1981), which passes through the elements themselves.
KEYS_TERMS = [[-0.5, 1, -0.5, 0], [1.5, -2.5, 0, 1], [-1.5, 2, 0.5, 0], [0.5, -0.5, 0, 0]]
# Order 3 with those weights; and order 1 in float32, kept between the elements whatever the rounding.
CUBIC_CONVOLUTION, WITHIN_RANGE = "cubic convolution", "within range"


@functools.cache
def spline_terms(order: int) -> list[list[float]]:
    """For each tap, its weight as a polynomial of the position's fraction, from the highest power down.

    A B-spline is the difference of order n + 1 of the power x^n / n!, which is cut off below 0.
    """

    def term(piece: int, power: int) -> float:
        parts = ((-1) ** k * math.comb(order + 1, k) * (piece - k) ** (order - power) for k in range(piece + 1))
        return math.comb(order, power) * sum(parts) / math.factorial(order)

    return [[term(order - tap, power) for power in range(order, -1, -1)] for tap in range(order + 1)]


@dataclass(frozen=True)
class _Sampling(Bounded):
    tracks: tuple[Track, ...]  # one for each axis of the input
    shape: tuple[int, ...]  # of the result
    dtype: DType  # of the result: 32 or 64 bits, and a float unless every order is 0
    mode: str
    constant: bytes  # an element of that dtype
    precise: bool = True  # whether the positions need more than 32 bits after the point
    partial: bool = False
    variety: str = ""  # `CUBIC_CONVOLUTION` or `WITHIN_RANGE`, if it is not a plain spline

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(self.shape, self.dtype),)

    def describe(self) -> str:
        return f"resampling of order {max(track.order for track in self.tracks)}"

    @property
    def accuracy(self) -> Accuracy:
        return SUM

    def _layout(self, limits: Limits) -> dict[str, int]:
        """An invocation moves along the last axis that leaves enough results after it for neighbouring lanes."""
        shape, taps = self.shape, math.prod(track.order + 1 for track in self.tracks)
        down = max(
            (k for k in range(len(shape)) if math.prod(shape[k + 1 :]) >= ASKEW_WIDTH and shape[k] > 1), default=0
        )
        inner, run = math.prod(shape[down + 1 :]), RUN if RUN * taps <= MAX_TAPS else 1
        is_askew = any(sum(map(bool, track.steps)) > 1 for track in self.tracks)
        width = min(power_of_two_above(inner), ASKEW_WIDTH if is_askew else limits.workgroup)
        is_wide = any(track.steps for track in self.tracks) and not is_askew and inner >= 4 * COLUMNS * width
        columns = COLUMNS if is_wide and COLUMNS * taps <= MOST_UNROLLED_TAPS and not limits.compile_budget else 1
        run = ceil_div(run, columns)
        tiles, bands = ceil_div(inner, columns * width), ceil_div(shape[down], limits.workgroup // width * run)
        found = {
            "down": down,
            "run": run,
            "columns": columns,
            "inner": inner,
            "across_bits": width.bit_length() - 1,
            "tiles": tiles,
        }
        return found | {"bands": bands, "groups": math.prod(shape[:down]) * bands * tiles}

    def workgroups(self, limits: Limits, *inputs: Form) -> int:
        return self._layout(limits)["groups"]

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        (x, *given), (sink, form, _), limits = inputs, results[0], builder.limits
        coordinates = [in_c_order(builder, each) for each in given]
        orders, params = tuple(track.order for track in self.tracks), dict[str, Any](self._layout(limits))
        is_slow = limits.compile_budget or limits.software or (sink.element == F64 and not limits.native_f64)
        variant = {name: params.pop(name) for name in ("down", "run", "columns")}
        variant |= {"source": x.view.element, "result": sink.element, "orders": orders, "mode": self.mode}
        variant |= {
            "uses": ()
            if given
            else tuple(tuple(np.flatnonzero(list(map(bool, own.steps))).tolist()) for own in self.tracks)
        }
        variant |= {"coordinates": given[0].view.element if given else None, "precise": self.precise}
        variant |= {"partial": self.partial, "rank": form.ndim, "unrolled": 1 if is_slow else MOST_UNROLLED_TAPS}
        variant["is_bounded"] = self.variety == WITHIN_RANGE and not self.partial
        weights = KEYS_TERMS if self.variety == CUBIC_CONVOLUTION else spline_terms(max(orders))
        terms = [term for weight in weights for term in weight]
        params |= {"count": form.size, "zero": 0, "constant": {"value": int.from_bytes(self.constant, "little")}}
        params |= {
            "sides": [{"size": size} for size in form.shape],
            "terms": [{"value": sink.element.bits(own)} for own in terms],
        }
        params["axes"] = [
            {"size": own.size, "origin": own.origin, "held": held, "stride": stride, "offset": own.offset}
            | {"top": (own.size - 1) * ONE + own.slack, "steps": own.steps or [0] * form.ndim}
            for own, held, stride in zip(self.tracks, x.form.shape, x.strides, strict=True)
        ]
        bound = [(each.view, each.form.size) for each in (x, *coordinates, results[0])]
        shader = wgsl("resample/resample", limits, **variant)._replace(loops_end=True)
        if len(shader.buffers) > len(bound):
            bound.append((builder.fault_flag("a coordinate of a border that repeats reaches the limit of 2^30"), 1))
            zero(builder, *bound[-1])
        work = form.size * (math.prod(order + 1 for order in orders) + 8) * sink.element.words**2
        builder.dispatch(shader, bound, params, params["groups"], work)


@dataclass(frozen=True)
class Affine(_Sampling):
    def follows(self, *inputs: Form) -> list[Link]:
        """Each axis of the result is cut like that of the input along which it runs most."""
        links = []
        for k, count in enumerate(self.shape):
            i = max(range(len(self.tracks)), key=lambda i: abs(self.tracks[i].steps[k]))
            links.append(Link(k, 0, i, Axis.adaptive(inputs[0].shape[i], count)))
        return links

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        box = [run for (run,) in region]
        pairs = (track.cropped(box, self.mode, held) for track, held in zip(self.tracks, inputs[0].shape, strict=True))
        tracks, needed = zip(*pairs, strict=True)
        return replace(self, tracks=tracks, shape=tuple(map(len, box))), [needed]


@dataclass(frozen=True)
class AtCoordinates(_Sampling, Blockwise):
    """A second input of floats has the positions, with an entry of its first axis for each axis of the first input.

    A sample may lie anywhere. So if the first input is too large, each of its blocks gives the part of every sum that
    its own taps make.
    """

    takes_large_blocks = True

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(k, 1, k + 1, Axis.plain(size)) for k, size in enumerate(self.shape)]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        whole = tuple((range(size),) for size in inputs[0].shape)
        return replace(self, shape=tuple(len(run) for (run,) in region)), [whole, ((range(len(whole)),), *region)]

    def for_box(self, box: Box) -> Self:
        """Only the first block gives the constant."""
        tracks = tuple(
            track._replace(origin=track.origin + run.start) for track, run in zip(self.tracks, box, strict=True)
        )
        constant = bytes(len(self.constant)) if any(run.start for run in box) else self.constant
        return replace(self, tracks=tracks, constant=constant, partial=True)

    def global_axes(self, *inputs: Form) -> list[int]:
        """Each block gives a result of the full size, which does not pay if the input is small beside that."""
        return [i for i, size in enumerate(inputs[0].shape) if size > 1 and 4 * inputs[0].size > math.prod(self.shape)]

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        shape = inputs[0].shape
        partial = PerBlock(self, Blocks(shape, tuple(blocks.get(i, size) for i, size in enumerate(shape))))(*inputs)
        across = {i: Axis.whole(partial.shape[i]) for i in range(len(shape))}
        return Split((partial,), (reduction(partial, "sum", across, drop=tuple(across), dtype=self.dtype),))
