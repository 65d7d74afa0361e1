"""Streams host arrays through a device in tiles, on several threads so that transfers overlap."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from .. import _threads
from .._gpu import transfer
from .._gpu.device import Device
from .._interrupts import interrupt_deferred
from .._ir import Box
from .._plan.host_merge import HostMerge
from .._tiling.regions import Needs
from .._tiling.stream_schedule import Schedule, Stage, schedule
from .._tiling.tile_choice import Setting
from .mode import Planned, mode
from .plans import Prepared, prepare
from .progress import progress_bar
from .resident import run
from .storage import Resident
from .stores import Merging, Writer, chunks_of, index, read_tile
from .temporary_file import BandedArray

# Smaller arrays in stores go whole.
LEAST_BYTES = 32 << 20
DEFAULT_BUDGET = 1 << 30
# These parts of the budget may hold the keys of a sort, and the arrays between stages. Larger such arrays are files.
SORT_SHARE = TEMPORARY_SHARE = 16
LEAST_BAND = 64


class Streaming(NamedTuple):
    budget: int | None = None
    progress: bool = False


def streaming(memory_budget: Any, progress: Any) -> Streaming | None:
    if memory_budget is None:
        return Streaming(None, True) if progress else None
    if isinstance(memory_budget, bool) or not isinstance(memory_budget, int | float | np.number):
        raise TypeError(f"memory_budget must be a number of bytes, not {memory_budget!r}")
    if not 0 < memory_budget < float("inf"):
        raise ValueError(f"memory_budget must be a positive number of bytes, not {memory_budget}")
    return Streaming(int(memory_budget), bool(progress))


class Stream:
    """The route in tiles."""

    def __init__(self, prepared: Prepared, stores: Sequence[Any], device: Device, streaming: Streaming) -> None:
        """`stores` are the inputs, and then the outputs unless those are still to be allocated."""
        self.prepared, self.device, (budget, self.progress) = prepared, device, streaming
        count, family = len(prepared.inputs), mode.get().family
        chunks = [chunks_of(store, written=i >= count) for i, store in enumerate(stores)]
        chunks += [None] * (count + len(prepared.results) - len(chunks))
        limits, total = device._runtime.limits, budget or DEFAULT_BUDGET
        limits = limits._replace(sort_bytes=min(limits.sort_bytes, total // SORT_SHARE))
        self.setting = Setting(limits, family, total, min(_threads.cores(), transfer.MAX_THREADS))
        self._key = self.setting, chunks, budget is not None

    @property
    def schedule(self) -> Schedule:
        (setting, chunks, strict), (last_key, found) = self._key, self.prepared.schedule
        if self._key != last_key:
            self.prepared.schedule = self._key, (found := schedule(self.prepared.graph, chunks, setting, strict))
        return cast(Schedule, found)

    def planned(self, name: str, inputs: Sequence[Any]) -> Iterator[Planned]:
        for tiles, _, _ in self.schedule.stages:
            first = prepare(tiles.grid.needs(next(tiles.boxes())).cut().graph)
            program = first.program(self.device, self.setting.family, self.setting.limits)
            yield Planned(name, self.device, program, first.inputs, first.results, "tiles", tiles.count, tiles.rereads)

    def run(self, inputs: Sequence[Any], outs: Sequence[Any]) -> Sequence[Resident]:
        stores, (stages, temporaries), room = [*inputs, *outs], self.schedule, self.setting.budget // TEMPORARY_SHARE
        with (
            progress_bar(sum(stage.tiles.count for stage in stages), self.progress) as advance,
            contextlib.ExitStack() as files,
        ):
            # Each temporary is cut into bands as wide as the tiles that write it.
            first_tiles = {
                i: box
                for tiles, _, sinks in stages
                for i, box in zip(sinks, tiles.grid.boxes(next(tiles.boxes())), strict=True)
            }
            for form in temporaries:
                if isinstance(form, HostMerge):
                    stores.append(Merging(form))
                    continue
                if form.nbytes <= max(room, 4096):
                    stores.append(form.empty())
                    room -= form.nbytes
                    continue
                with interrupt_deferred():
                    band = min(max(len(first_tiles[len(stores)][-1]), LEAST_BAND), form.shape[-1])
                    stores.append(file := BandedArray(form.shape, form.dtype, band))
                    files.callback(file.close, keep=False)
            last_reads = {i: stage for stage in stages for i in stage.sources if i >= len(inputs) + len(outs)}
            for stage in stages:
                self._run_stage(stage, stores, advance)
                for i in stage.sources:
                    if last_reads.get(i) is stage and isinstance(stores[i], BandedArray):
                        stores[i].close(keep=False)
        return []

    def _run_stage(self, stage: Stage, stores: Sequence[Any], advance: Callable[[], Any]) -> None:
        grid, device, (limits, family, budget, threads) = stage.tiles.grid, self.device, self.setting
        sources, sinks = ([stores[i] for i in numbers] for numbers in (stage.sources, stage.sinks))
        writers = [Writer(sink, form.dtype) for sink, form in zip(sinks, grid.graph.results, strict=True)]
        threads = min(threads, stage.tiles.count, budget // max(stage.tiles.nbytes, 1))
        copiers = 1 if threads > 1 else transfer.MAX_THREADS

        def run_tile(box: Box, needs: Needs) -> None:
            graph, regions = needs.cut()
            prepared = prepare(graph)
            program = prepared.program(device, family, limits)
            tile = zip(read_tile(sources, regions, prepared.inputs), prepared.inputs, strict=True)
            inputs = [Resident._uploaded(elements, form, device, copiers) for elements, form in tile]
            del tile
            results = run(prepared, program, inputs)
            del inputs
            for result, sink, writer, own in zip(results, sinks, writers, grid.boxes(box), strict=True):
                if isinstance(sink, np.ndarray):
                    result._read_into(sink[index(own)], copiers)
                elif result._form.size:
                    writer.write(own, result._read_into(result._form.empty(), copiers))

        def work(boxes: Iterator[Box]) -> None:
            for box in boxes:
                for part in stage.tiles.parts(box, budget // max(threads, 1)):
                    run_tile(*part)
                advance()

        _threads.share(stage.tiles.boxes(), work, threads)
