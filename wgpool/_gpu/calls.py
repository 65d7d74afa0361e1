"""The calls to wgpu that have a quicker form in native.py. These use its public interface alone."""

from collections.abc import Callable, Iterable
from typing import Any

from .._interrupts import interrupt_deferred
from .._program import Shader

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


class Mapping:
    """A range of a buffer that is mapped, or will be. Until it is closed, submitting work on the buffer aborts."""

    __slots__ = ("_memory", "buffer", "mode", "offset", "size")

    def __init__(self, buffer: Any, mode: int, offset: int, size: int) -> None:
        self.buffer, self.mode, self.offset, self.size = buffer, mode, offset, size

    def memory(self) -> memoryview | None:
        """None until a poll has found the GPU finished with the buffer. Touching it after `close` would crash."""
        if self.mode == MAP_READ:
            return memoryview(self.buffer.read_mapped(self.offset, self.size, copy=False))
        self._memory = memoryview(bytearray(self.size))
        return self._memory

    def close(self) -> None:
        if self.mode == MAP_WRITE:
            self.buffer.write_mapped(self._memory, self.offset)
        self.buffer.unmap()


class PublicCalls:
    def __init__(self, gpu: Any) -> None:
        self.gpu = gpu

    def shader_module(self, shader: Shader) -> Any:
        # wgpu reads the stage of GLSL from the label.
        return self.gpu.create_shader_module(label="compute", code=shader.binary or shader.code)

    def new_encoder(self) -> Any:
        return self.gpu.create_command_encoder()

    def finish(self, encoder: Any) -> Any:
        return encoder.finish()

    def write(self, buffer: Any, offset: int, data: bytes | memoryview) -> None:
        self.gpu.queue.write_buffer(buffer, offset, data)

    def encode_pass(self, encoder: Any, commands: Iterable[Compute]) -> None:
        """One compute pass. wgpu reports any fault in it when the encoder is finished."""
        record_pass(encoder, commands)

    def poll(self) -> bool:
        """Completes the maps that can be, without waiting. It says whether all submitted work is known to be done."""
        return False

    def finishes_within(self, seconds: float) -> bool:
        """Whether polling for that long showed all submitted work to be done."""
        return False

    def wait_for(self, begin: Callable[[], Any]) -> None:
        """Blocks until the promise that `begin` makes is kept.

        Promises rest on `threading.Event`s. Ctrl-C can leave one locked, and every later wait would hang.
        """
        with interrupt_deferred():
            begin().sync_wait()

    def map(self, buffer: Any, mode: int, offset: int, size: int) -> Mapping:
        """Begins to map a buffer that no unsubmitted work uses. A promise cannot be polled, so this one waits."""
        self.wait_for(lambda: buffer.map_async(mode, offset, size))
        return Mapping(buffer, mode, offset, size)

    def read(self, staging: Any, size: int, spin_seconds: float, copy: Callable[[Any], Any]) -> Any:
        """The start of a mappable buffer, once all submitted work is done. If this raises, never use it again."""
        self.wait_for(lambda: staging.map_async(MAP_READ, 0, size))
        data = copy(staging.read_mapped(0, size))
        staging.unmap()
        return data

    def tick_seconds(self) -> float:
        """The length of a timestamp's tick, or 0 if that is unknown."""
        return 0.0

    def is_foreign(self, texture: Any) -> bool:
        """Whether a texture is known to belong to another device. If it is not known, wgpu refuses it later."""
        return False
