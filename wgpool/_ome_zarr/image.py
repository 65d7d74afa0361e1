"""One multiscale image of a store, which is the image itself or a label image."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._execute.stores import chunks_of
from .._form import Form
from .._gpu.device import Device
from .._host import is_dask
from . import arrays, from_dask, level_writer
from .layout import LAST_SIZE, ImageLayout, chunkings
from .sizing import Source


class Image:
    def __init__(self, x: Any, form: Form, layout: ImageLayout, op: str, budget: int, is_labels: bool = False) -> None:
        """`x` has this form. Viewers open neither bools nor int64 labels, so those are stored as unsigned integers."""
        is_unsigned = form.dtype == bool or (is_labels and form.dtype == np.int64)
        dtype = np.dtype(f"u{form.dtype.itemsize}") if is_unsigned else form.dtype
        self.x, self.form, self.dtype, self.layout, self.op, self.budget = x, form, dtype, layout, op, budget
        self.chunkings = chunkings(layout, dtype.itemsize, budget)
        self.dask_writes_level_0 = is_dask(x) and from_dask.has_whole_files(x, self.chunkings[0].file)
        self.passes = level_writer.plan(self._source(), dtype.itemsize, layout.levels, self.chunkings, budget)

    def _source(self) -> Source | None:
        x, shape, itemsize = self.x, self.form.shape, self.dtype.itemsize
        if is_dask(x):
            return None if self.dask_writes_level_0 else Source(shape, itemsize, from_dask.largest_chunk(x), False)
        is_viewed = isinstance(x, np.ndarray) and x.dtype.isnative and x.flags.aligned and x.dtype == self.dtype
        return Source(shape, itemsize, chunks_of(x, written=False), is_viewed)

    @property
    def tiles(self) -> int:
        return sum(each.sizing.tiles for each in self.passes)

    def check_budget(self) -> None:
        if (least := max((each.sizing.least_budget for each in self.passes), default=0)) > self.budget:
            chunks, shards = self.chunkings[0]
            raise ValueError(
                f"memory_budget is {self.budget:,}, but {f'shards of {shards}' if shards else f'chunks of {chunks}'} "
                f"need {least:,} bytes with these factors; raise it, or make them smaller"
            )

    def write(
        self, folder: Path, encoding: arrays.Encoding, device: Device | None, progress: bool, advance: Callable[[], Any]
    ) -> None:
        levels = [
            arrays.create(folder / str(number), level.shape, self.dtype, self.layout.axes, chunking, encoding)
            for number, (level, chunking) in enumerate(zip(self.layout.levels, self.chunkings, strict=True))
        ]
        x, dtype = self.x, self.form.dtype
        with contextlib.ExitStack() as stack:
            if self.dask_writes_level_0:
                from_dask.store(x, levels[0], self.budget, progress)
            elif is_dask(x):
                apart = from_dask.stored_apart(x, self.dtype, self.layout.axes, folder / "input", self.budget, progress)
                x, dtype = stack.enter_context(apart), self.dtype
            for step in self.passes:
                level_writer.run(step, x, dtype, levels, self.op, device, folder, advance)

    def display_ranges(self, folder: Path) -> list[tuple[float, float]]:
        """For each channel, the least and the greatest finite value in the middle of the last level's first time."""
        last, axes = arrays.Stored(folder / str(len(self.layout.levels) - 1)), self.layout.axes
        sizes = dict(zip(axes, last.shape, strict=True))
        middle = {
            axis: slice(max(size - LAST_SIZE, 0) // 2, min((size + LAST_SIZE) // 2, size))
            for axis, size in sizes.items()
        }
        ranges = []
        for channel in range(sizes.get("c", 1)):
            elements = last[tuple({"t": 0, "c": channel}.get(axis, middle[axis]) for axis in axes)]
            elements = elements[np.isfinite(elements)]
            ranges.append((float(elements.min()), float(elements.max())) if elements.size else (0.0, 1.0))
        return ranges
