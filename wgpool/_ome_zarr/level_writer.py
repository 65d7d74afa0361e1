"""Fills the levels of an image. One pass reads the input for levels 0 and 1; each further one reads the level before.

So a chunk or shard is written once and whole, by the thread that made it, and none waits for another's elements.
"""

import contextvars
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import _threads
from .._execute.stores import index, relative
from .._form import DType, NDArray
from .._gpu.device import Device
from .._host import unmasked
from .._ir import Box
from .._ops.blocks import downsample
from .._program import ceil_div
from .arrays import Stored
from .boxes import Shape, cut, whole
from .layout import Chunking, Level
from .reader import Reader
from .sizing import Sizing, Source, size_pass


class Pass(NamedTuple):
    level: int  # the one that it reads
    reads_input: bool  # and stores it as level 0; else it reads its level from the store
    factors: Shape | None  # None if it makes no further level
    sizing: Sizing


def plan(
    x: Source | None, itemsize: int, levels: Sequence[Level], chunkings: Sequence[Chunking], budget: int
) -> list[Pass]:
    """`x` is the input, or None if level 0 is written by other means."""
    passes = []
    for number, (level, chunking) in enumerate(zip(levels, chunkings, strict=True)):
        made = (levels[number + 1], chunkings[number + 1]) if number + 1 < len(levels) else None
        factors = made[0].factors if made else None
        if number == 0 and x:
            passes.append(Pass(number, True, factors, size_pass(x, chunking, made, budget)))
        elif made:
            source = Source(level.shape, itemsize, chunking.chunks, False)
            passes.append(Pass(number, False, factors, size_pass(source, None, made, budget)))
    return passes


def run(
    step: Pass,
    x: Any,
    dtype: DType,
    arrays: Sequence[Stored],
    op: str,
    device: Device | None,
    folder: Path,
    advance: Callable[[], Any],
) -> None:
    """`x` is the input, read as `dtype`, and `arrays` are its levels in the store. `folder` may hold scratch."""
    sizing, factors, own = step.sizing, step.factors, arrays[step.level]
    source, dtype = (x, dtype) if step.reads_input else (own, own.dtype)
    reader = sizing.piece and Reader(source, dtype, sizing.piece, sizing.waiting_bytes, folder)
    lanes, context = threading.Semaphore(sizing.lanes), contextvars.copy_context()

    def read(tile: Box) -> NDArray:
        elements = reader.read(tile) if reader else unmasked(source[index(tile)])
        if step.reads_input:
            own[index(tile)] = elements
        return elements

    def reduce(job: Box, factors: Shape) -> None:
        box = _reduced(job, factors)
        made = np.empty(list(map(len, box)), dtype)
        for tile in cut(job, sizing.tile):
            _threads.stop_if_abandoned()
            elements, out = read(tile), made[index(relative(_reduced(tile, factors), box))]
            with lanes:
                downsample(elements, factors, op, device=device, out=out, memory_budget=sizing.lane_bytes)
            del elements
            advance()
        arrays[step.level + 1][index(box)] = made

    def work(jobs: Iterator[Box]) -> None:
        for job in jobs:
            if factors:
                context.copy().run(reduce, job, factors)  # so that `use_kernels` holds in this thread too
                continue
            for tile in cut(job, sizing.tile):
                read(tile)
                advance()

    _threads.share(cut(whole(own.shape), sizing.job), work, sizing.threads)


def _reduced(box: Box, factors: Shape) -> Box:
    return tuple(range(run.start // n, ceil_div(run.stop, n)) for run, n in zip(box, factors, strict=True))
