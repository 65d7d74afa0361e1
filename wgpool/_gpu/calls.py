"""The calls to wgpu that have a quicker form in native.py. These use its public interface alone."""

from collections.abc import Callable, Iterable
from typing import Any

from .._interrupts import interrupt_deferred

# wgpu.BufferUsage, which is not worth importing wgpu for. The first two are also the modes of a map.
MAP_READ, MAP_WRITE, COPY_SRC, COPY_DST, STORAGE = 1, 2, 4, 8, 128


# A dispatch: its pipeline, its bind group, the offset of its parameters if they are in their buffer, its immediates
# and its grid. It is a plain tuple because a named one takes a twentieth of a small call to make.
Compute = tuple[Any, Any, tuple[int, ...], bytes, tuple[int, int, int]]


def record_pass(encoder: Any, commands: Iterable[Compute], timestamp_writes: Any = None) -> None:
    compute = encoder.begin_compute_pass(timestamp_writes=timestamp_writes)
    for pipeline, group, offsets, immediates, grid in commands:
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group, offsets)
        if immediates:
            compute.set_immediates(0, immediates, 0, len(immediates))
        compute.dispatch_workgroups(*grid)
    compute.end()


class PublicCalls:
    def __init__(self, gpu: Any) -> None:
        self.gpu = gpu

    def encode_pass(self, encoder: Any, commands: Iterable[Compute]) -> None:
        """One compute pass. wgpu reports any fault in it when the encoder is finished."""
        record_pass(encoder, commands)

    def finishes_within(self, seconds: float) -> bool:
        """Whether polling for that long showed all submitted work to be done."""
        return False

    def wait_for(self, begin: Callable[[], Any]) -> None:
        """Blocks until the promise that `begin` makes is kept.

        Promises rest on `threading.Event`s. Ctrl-C can leave one locked, and every later wait would hang.
        """
        with interrupt_deferred():
            begin().sync_wait()

    def map_for_reading(self, staging: Any, size: int) -> Any:
        """A promise to map a buffer whose writes have all been submitted."""
        return staging.map_async(MAP_READ, 0, size)

    def read(self, staging: Any, size: int, spin_seconds: float) -> bytes:
        """The start of a mappable buffer, once all submitted work is done. If this raises, never use it again."""
        self.wait_for(lambda: self.map_for_reading(staging, size))
        data = bytes(staging.read_mapped(0, size))
        staging.unmap()
        return data

    def memory_to_fill(self, staging: Any, size: int) -> Any:
        """Where to put the new contents of a buffer that is mapped for writing."""
        return bytearray(size)

    def unmap_filled(self, staging: Any, memory: Any) -> None:
        staging.write_mapped(memory)
        staging.unmap()

    def tick_seconds(self) -> float:
        """The length of a timestamp's tick, or 0 if that is unknown."""
        return 0.0

    def is_foreign(self, texture: Any) -> bool:
        """Whether a texture is known to belong to another device. If it is not known, wgpu refuses it later."""
        return False
