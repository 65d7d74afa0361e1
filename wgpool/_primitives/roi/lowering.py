"""roi_place.wgsl, and then roi_pool.wgsl or roi_spread.wgsl, for each pass."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._form import dense_strides
from ..._ir import BF16, F16, I32, U32, ElementType
from ..._plan.builder import Builder, Placed, View
from ..._plan.strided import Strided, copy_box, zero
from ..._program import ceil_div
from ..._shaders.templates import wgsl
from .sizing import FARTHEST, Problem, Sizes, pass_sizes

if TYPE_CHECKING:
    from .nodes import PlacedPool

Ranges = tuple[range, ...]

_BAD_SAMPLE = "_random_samples of a fractional pool must lie between 0 and 1"
_BAD_BOX = f"a box is in no image of the batch, or has a corner that is not within {FARTHEST:,} of 0 when it is scaled"


class _BoundBox(NamedTuple):
    """A box of an array, which one binding holds."""

    bound: tuple[View, int]
    start: int
    strides: tuple[int, ...]
    copy: tuple[list[int], Strided, Strided] | None  # unless it is bound where it lies: its shape, there and here


class Passes:
    """Here the axes of an array are always the images or boxes, the channels, and the spatial ones."""

    def __init__(
        self,
        node: "PlacedPool",
        builder: Builder,
        elements: Placed,
        bins: Placed,
        placing: Sequence[Placed],
        indices: Sequence[Placed],
        backward: bool,
    ) -> None:
        self.node, self.builder, self.placing = node, builder, placing
        self.result, self.source = (elements, bins) if backward else (bins, elements)
        self.elements, self.bins, *self.indices = (
            Strided(view, tuple(0 if i is None else form.strides[i] for i in node.axes))
            for view, form, _ in (elements, bins, *indices)
        )
        images, channels, *plane = (1 if i is None else elements.form.shape[i] for i in node.axes)
        boxes = 1 if node.rule == "fractions" else bins.form.shape[0]
        whole = Sizes(images, boxes, channels, tuple(plane), node.counts)
        types = elements.view.element, bins.view.element, placing[0].view.element
        interleaved = channels > 1 and self.elements.strides[1] == 1
        self.problem = Problem(node, whole, backward, interleaved, *types, builder.limits)
        self.passes = 0  # that are still to be planned

    def run(self) -> None:
        builder, problem, whole = self.builder, self.problem, self.problem.whole
        if not self.result.form.size or not self.source.form.size:
            zero(builder, self.result.view, self.result.form.size)
            return
        self.fault = builder.fault_flag(_BAD_SAMPLE if problem.is_fractional else _BAD_BOX)
        zero(builder, self.fault, 1)
        step = pass_sizes(problem, builder)
        images, boxes, channels = (_cuts(size, length) for size, length in zip(whole[:3], step[:3], strict=True))
        planes, grids = (list(map(_cuts, sizes, lengths)) for sizes, lengths in zip(whole[3:], step[3:], strict=True))
        self.passes = math.prod(map(len, (images, boxes, channels, *planes, *grids)))
        builder.expect(2 * self.passes)
        # The bins of a fractional pool lie in their own image. Those of a box may lie in any.
        for own_images in [[each] for each in images] if problem.is_fractional else [images]:
            for run in channels:
                element_tiles = list(itertools.product(own_images, [run], *planes))
                bin_tiles = list(itertools.product(own_images if problem.is_fractional else boxes, [run], *grids))
                for tile in element_tiles if problem.backward else bin_tiles:
                    self._make(tile, bin_tiles if problem.backward else element_tiles)

    def _make(self, tile: Ranges, sources: Sequence[Ranges]) -> None:
        """One tile of the results, by a pass over each tile of what they are made from."""
        builder, problem, backward = self.builder, self.problem, self.problem.backward
        written = [self.elements] if backward else [self.bins, *self.indices]
        results = [self._bound_box(each, tile, False) for each in written]
        states = None
        for number, other in enumerate(sources):
            elements, bins = (tile, other) if backward else (other, tile)
            sizes, before = self._sizes(elements, bins), len(builder.dispatches)
            items = math.prod(problem.grid(sizes))
            count = problem.states(sizes) if len(sources) > 1 else 1
            states = states or (builder.scratch(problem.state, count), count)
            tables = self._place(elements, bins)
            arrays = [self.bins, *self.indices] if backward else [self.elements]
            read = [self._bound_box(each, other, True) for each in arrays]
            indices = [*read[1:], *results[1:]]
            params = self._params(elements, sizes, read[0], results[0], indices[0] if indices else results[0])
            params |= {"items": items, "is_first": number == 0, "is_last": number == len(sources) - 1}
            bound = [results[0].bound, states, read[0].bound, *tables, *(each.bound for each in indices)]
            groups = ceil_div(items * problem.lanes, problem.workgroup)
            builder.dispatch(self._shader(), bound, params, groups, problem.effort(sizes))
            # The other passes need about as many copies and tables, so a call that is too long is refused at once.
            self.passes -= 1
            builder.expect(self.passes * (len(builder.dispatches) - before))
        for part in results:
            if part.copy:
                shape, there, here = part.copy
                copy_box(builder, shape, here, there)

    def _sizes(self, elements: Ranges, bins: Ranges) -> Sizes:
        boxes = 1 if self.problem.is_fractional else len(bins[0])
        images, channels, *sides = map(len, elements)
        return Sizes(images, boxes, channels, tuple(sides), tuple(map(len, bins[2:])))

    def _bound_box(self, array: Strided, ranges: Sequence[range], reads: bool) -> _BoundBox:
        """A box that reaches too far for a binding is copied to scratch."""
        builder, shape, there = self.builder, list(map(len, ranges)), array.box(ranges)
        here = there
        if there.reach(shape)[1] > builder.room(there.view.element):
            here = Strided.dense(builder.scratch(there.view.element, math.prod(shape)), shape)
            if reads:
                copy_box(builder, shape, there, here)
        view, excess = builder.aligned(here.view)
        copy = None if here is there else (shape, there, here)
        return _BoundBox((view, excess + here.reach(shape)[1]), excess, here.strides, copy)

    def _shader(self) -> Any:
        problem, limits, result = self.problem, self.builder.limits, self.result.view.element
        variant = {"rule": self.node.rule, "rank": len(self.node.counts), "channels": problem.together}
        variant |= {"result": result, "halves": result in (F16, BF16) and limits.native_f16}
        variant |= {"work": problem.work, "index": self.node.index, "workgroup": problem.workgroup}
        if problem.backward:
            shader = wgsl("roi/roi_spread", limits, grad=problem.bin, rows=problem.stacked, **variant)
        else:
            lowest = result.bits(float(np.finfo(np.float32).min)) if self.node.rule == "elements" else 0
            variant |= {"merges": problem.merges, "lanes": problem.lanes, "block": problem.block}
            shader = wgsl("roi/roi_pool", limits, lowest=lowest, **variant)
        return shader._replace(loops_end=True)

    def _params(
        self, elements: Ranges, sizes: Sizes, source: _BoundBox, result: _BoundBox, index: _BoundBox
    ) -> dict[str, Any]:
        problem, grid = self.problem, self.problem.grid(sizes)
        # Neighbouring invocations write neighbouring results. But all the boxes of a few channels come together,
        # so that those channels stay in the cache.
        order, interleaved = sorted(range(len(grid)), key=result.strides.__getitem__), problem.interleaved
        if not (interleaved or problem.is_fractional or problem.backward):
            order.sort(key=lambda i: i == 1)
        plane = sizes.elements if problem.backward else sizes.bins
        counts, entries = [*grid[:2], *plane], [0, 0, *itertools.accumulate(plane, initial=0)]
        plane_strides = 0, 0, *dense_strides(problem.whole.elements)
        axes = [
            {"count": counts[i], "digit": order.index(i), "radix": grid[order[i]], "first_entry": entries[i]}
            | {"source_stride": source.strides[i], "result_stride": result.strides[i], "index_stride": index.strides[i]}
            | {"first_element": elements[i].start, "plane_stride": plane_strides[i]}
            for i in range(len(grid))
        ]
        params = {"tables": self._tables(sizes), "axes": axes, "boxes": sizes.boxes, "channels": sizes.channels}
        params |= {"source_start": source.start, "result_start": result.start, "index_start": index.start}
        group_step, channel_step = (1, grid[1]) if interleaved else (problem.together, 1)
        return params | {"group_step": group_step, "channel_step": channel_step}

    def _tables(self, sizes: Sizes) -> dict[str, int]:
        placed, spans, covers = self.problem.placed(sizes), sum(sizes.bins), sum(sizes.elements)
        totals = {"spans": placed * spans, "covers": placed * covers}
        return totals | {"box_spans": spans, "box_covers": covers, "masks": self.problem.masks(sizes)}

    def _place(self, elements: Ranges, bins: Ranges) -> list[tuple[View, int]]:
        """Fills the tables of one pass."""
        builder, problem, node, sizes = self.builder, self.problem, self.node, self._sizes(elements, bins)
        tables = [(builder.scratch(U32, words), words) for words in problem.table_words(sizes) if words]
        if problem.backward:
            for table in tables:
                zero(builder, *table)
        real = node.real(problem.element, problem.given)
        given, params = self._samples(bins) if problem.is_fractional else self._boxes(bins[0])
        params |= {"zero": 0, "tables": self._tables(sizes), "most_taps": max(problem.taps(sizes))}
        params |= {"image_count": problem.whole.images, "first_image": elements[0].start, "images": sizes.images}
        params |= {"scale": real.bits(node.scale), "aligned": node.aligned, "ratio": node.ratio}
        params["farthest"] = real.bits(FARTHEST)
        params["axes"] = [self._axis(i, elements, bins, real) for i in range(len(sizes.bins))]
        work = problem.work if node.rule == "samples" else real
        types = {"given": problem.given, "numbered": self.placing[-1].view.element, "real": real, "work": work}
        variant = {"rule": node.rule, "rank": len(sizes.bins), "merges": problem.merges, "transposed": problem.backward}
        shader = wgsl("roi/roi_place", builder.limits, whole=I32, **types, **variant)
        spans = problem.placed(sizes) * sum(sizes.bins)
        bound = [tables[0], *(each.bound for each in given), *tables[1:], (self.fault, 1)]
        builder.dispatch(shader, bound, params, ceil_div(spans, builder.limits.workgroup), 200 * spans)
        return tables

    def _samples(self, bins: Ranges) -> tuple[list[_BoundBox], dict[str, Any]]:
        ((view, form, _),) = self.placing
        part = self._bound_box(Strided(view, form.strides), [*bins[:2], range(form.shape[2])], True)
        params = dict(zip(("outer_stride", "inner_stride", "column_stride"), part.strides, strict=True))
        return [part], params | {"start": part.start, "inner": len(bins[1]), "number_start": 0, "number_stride": 0}

    def _boxes(self, boxes: range) -> tuple[list[_BoundBox], dict[str, Any]]:
        (view, form, _), numbered = self.placing[0], self.placing[-1]
        corners = self._bound_box(Strided(view, form.strides), [boxes, range(form.shape[1])[-4:]], True)
        numbers = self._bound_box(Strided(numbered.view, numbered.form.strides[:1]), [boxes], True)
        params = dict(zip(("outer_stride", "column_stride"), corners.strides, strict=True))
        params |= {"number_start": numbers.start, "number_stride": numbers.strides[0]}
        return [corners, numbers], params | {"start": corners.start, "inner": 1, "inner_stride": 0}

    def _axis(self, i: int, elements: Ranges, bins: Ranges, real: ElementType) -> dict[str, int]:
        node, given, sizes = self.node, self.problem.given, self._sizes(elements, bins)
        size, count, window, pitch = self.problem.whole.elements[i], node.counts[i], 0, 0.0
        if self.problem.is_fractional:
            window = node.window[i]
            room, steps = np.array([size - window, max(count - 1, 1)], np.float64).astype(given.dtype)
            pitch = float(room / steps)
        axis = {"size": size, "first_element": elements[2 + i].start, "elements": sizes.elements[i]}
        axis |= {"count": count, "first_bin": bins[2 + i].start, "window": window, "pitch": real.bits(pitch)}
        axis |= {"first_span": sum(sizes.bins[:i]), "first_cover": sum(sizes.elements[:i])}
        axis["first_mask"] = sizes.images * sizes.elements[0] if i else 0
        axis["image_masks"] = 0 if i else sizes.elements[0]
        ends = {"least": elements[2 + i].start - 1, "greatest": elements[2 + i].stop, "last": size - 1}
        axis |= {name: real.bits(end) for name, end in ends.items()}
        # With two axes, the number for the width comes first.
        return axis | {"column": 1 - i if len(node.counts) == 2 else i}


def _cuts(size: int, step: int) -> list[range]:
    return [range(size)[start : start + step] for start in range(0, size, step)]
