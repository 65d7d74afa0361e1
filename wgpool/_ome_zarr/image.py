"""One multiscale image of a store, which is the image itself or a label image."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._execute.stores import chunks_of
from .._form import DType, Form
from .._gpu.device import Device
from .._host import is_dask, unmasked_chunks
from . import arrays, from_dask, passes
from .layout import Layout, chunkings
from .sizing import Source


class Image:
    def __init__(self, x: Any, form: Form, dtype: DType, layout: Layout, op: str, budget: int) -> None:
        """`x` has this form, and is stored with cells of `dtype`."""
        self.x, self.form, self.dtype, self.layout, self.op, self.budget = x, form, dtype, layout, op, budget
        self.chunkings = chunkings(layout, dtype.itemsize, budget)
        self.dask_writes_level_0 = is_dask(x) and from_dask.has_whole_files(x, self.chunkings[0].file)
        self.passes = passes.plan(self._source(), dtype.itemsize, layout.levels, self.chunkings, budget)

    def _source(self) -> Source | None:
        x, shape, itemsize = self.x, self.form.shape, self.dtype.itemsize
        if is_dask(x):
            return None if self.dask_writes_level_0 else Source(shape, itemsize, x.chunksize, False)
        is_viewed = isinstance(x, np.ndarray) and x.dtype.isnative and x.flags.aligned and x.dtype != bool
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
        self, folder: Path, compressors: Any, device: Device | None, progress: bool, advance: Callable[[], Any]
    ) -> None:
        levels = [
            arrays.create(folder / str(number), level.shape, self.dtype, self.layout.axes, chunking, compressors)
            for number, (level, chunking) in enumerate(zip(self.layout.levels, self.chunkings, strict=True))
        ]
        x, dtype = unmasked_chunks(self.x) if is_dask(self.x) else self.x, self.form.dtype
        with contextlib.ExitStack() as stack:
            if self.dask_writes_level_0:
                from_dask.store(x, levels[0], self.budget, progress)
            elif is_dask(x):
                apart = from_dask.stored_apart(x, self.dtype, self.layout.axes, folder / "input", self.budget, progress)
                x, dtype = stack.enter_context(apart), self.dtype
            for step in self.passes:
                passes.run(step, x, dtype, levels, self.op, device, folder, advance)
