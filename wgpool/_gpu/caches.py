"""Pipelines, bind groups and small buffers, each kept until it is the least recently used of too many."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._interrupts import interrupt_deferred
from .._program import ALIAS_BINDING, PARAMS_BYTES, VECTOR_BYTES, Scratch, Shader, round_up
from .buffers import Buffer, Storage
from .calls import COPY_DST, COPY_SRC, STORAGE, PublicCalls
from .counters import Counters

MAX_PIPELINES = 256
MAX_BIND_GROUPS = 4096
MAX_SMALL_BUFFERS = 128
_COMPUTE = 4  # wgpu.ShaderStage.COMPUTE

Bound = tuple[Buffer, int, int]  # with an offset and a size


class BindGroupLayout:
    """Shared by all shaders with the same bindings, and so are its bind groups."""

    def __init__(self, gpu: Any, shader: Shader) -> None:
        self.uniform = shader.uniform
        # For each binding, the place of its range among those that a dispatch binds.
        self.places = {number: place for place, (number, _) in enumerate(shader.buffers)}
        kinds = {number: {"type": "storage" if written else "read-only-storage"} for number, written in shader.buffers}
        if shader.has_alias:
            result = next(number for number, written in shader.buffers if written)
            self.places[ALIAS_BINDING], kinds[ALIAS_BINDING] = self.places[result], kinds[result]
        entries = [{"binding": number, "visibility": _COMPUTE, "buffer": kind} for number, kind in kinds.items()]
        if shader.sink_format:
            source = {"sample_type": "unfilterable-float", "view_dimension": "3d"}
            sink = {"access": "write-only", "format": shader.sink_format, "view_dimension": "3d"}
            entries.append({"binding": 1, "visibility": _COMPUTE, "texture": source})
            entries.append({"binding": 2, "visibility": _COMPUTE, "storage_texture": sink})
        if self.uniform is not None:
            kind = {"type": "uniform", "has_dynamic_offset": True}
            entries.append({"binding": self.uniform, "visibility": _COMPUTE, "buffer": kind})
        self.raw = gpu.create_bind_group_layout(entries=entries)


class Pipeline(NamedTuple):
    raw: Any
    layout: BindGroupLayout


class Pipelines:
    def __init__(self, calls: PublicCalls, counters: Counters) -> None:
        self._calls, self._gpu, self._counters = calls, calls.gpu, counters
        self._pipelines: OrderedDict[Shader, Pipeline] = OrderedDict()
        self._layouts: dict[tuple[Any, ...], BindGroupLayout] = {}

    def __len__(self) -> int:
        return len(self._pipelines)

    def __iter__(self) -> Iterator[Shader]:
        return iter(self._pipelines)

    def get(self, shader: Shader) -> Pipeline:
        if pipeline := self._pipelines.get(shader):
            self._pipelines.move_to_end(shader)
            return pipeline
        key = shader.buffers, shader.uniform, shader.sink_format, shader.has_alias
        if key not in self._layouts:
            self._layouts[key] = BindGroupLayout(self._gpu, shader)
        layout = self._layouts[key]
        pipeline = self._pipelines[shader] = Pipeline(self._compile(shader, layout.raw), layout)
        while len(self._pipelines) > MAX_PIPELINES:
            self._pipelines.popitem(last=False)
        return pipeline

    def _compile(self, shader: Shader, layout: Any) -> Any:
        gpu, module = self._gpu, self._calls.shader_module(shader)
        raw = gpu.create_compute_pipeline(
            layout=gpu.create_pipeline_layout(bind_group_layouts=[layout], immediate_size=shader.immediate_bytes),
            compute={"module": module, "entry_point": shader.entry_point, "constants": dict(shader.constants)},
        )
        self._counters.pipelines_created += 1
        return raw

    def clear(self) -> None:
        self._pipelines.clear()


class BindGroups:
    """A bind group keeps its buffers alive, so it leaves the cache when any of them leaves the pool."""

    def __init__(self, gpu: Any, counters: Counters, params_buffer: Any) -> None:
        self._gpu, self._counters, self._params_buffer = gpu, counters, params_buffer
        self._groups: OrderedDict[tuple[BindGroupLayout, tuple[Bound, ...]], Any] = OrderedDict()

    def __len__(self) -> int:
        return len(self._groups)

    def get(self, layout: BindGroupLayout, bound: tuple[Bound, ...]) -> Any:
        key = layout, bound
        if group := self._groups.get(key):
            self._groups.move_to_end(key)
            self._counters.bind_groups_reused += 1
            return group
        group = self.create(layout, bound)
        for buffer, _, _ in bound:
            buffer.groups.add(key)
        self._groups[key] = group
        while len(self._groups) > MAX_BIND_GROUPS:
            self._drop(next(iter(self._groups)))
        return group

    def create(self, layout: BindGroupLayout, bound: tuple[Bound, ...], images: Sequence[Any] = ()) -> Any:
        ranges = [{"buffer": buffer.raw, "offset": offset, "size": size} for buffer, offset, size in bound]
        entries = [{"binding": number, "resource": ranges[place]} for number, place in layout.places.items()]
        entries += [{"binding": number, "resource": view} for number, view in enumerate(images, 1)]
        if layout.uniform is not None:
            params = {"buffer": self._params_buffer, "offset": 0, "size": PARAMS_BYTES}
            entries.append({"binding": layout.uniform, "resource": params})
        # Ctrl-C could leave wgpu with a group that Python never learns of, and its buffers would never be freed.
        with interrupt_deferred():
            group = self._gpu.create_bind_group(layout=layout.raw, entries=entries)
        self._counters.bind_groups_created += 1
        return group

    def forget(self, buffer: Buffer | None) -> None:
        """Drops the groups that hold a buffer, or all for None."""
        for key in list(buffer.groups if buffer else self._groups):
            self._drop(key)

    def _drop(self, key: tuple[BindGroupLayout, tuple[Bound, ...]]) -> None:
        self._groups.pop(key, None)
        for buffer, _, _ in key[1]:
            buffer.groups.discard(key)


class SmallBuffers:
    """Scratch that all programs share, by number, and tables that stay uploaded, by their contents.

    Sharing is safe because the GPU runs one program after another. It spares the host the pool's bookkeeping, and the
    submit that an upload into a used buffer needs, which cost more than a small dispatch does.
    """

    def __init__(self, calls: PublicCalls, groups: BindGroups) -> None:
        self._calls, self._groups = calls, groups
        self.storages: OrderedDict[bytes | int | None, Storage] = OrderedDict()

    def get(self, scratch: Scratch) -> Storage:
        if storage := self.storages.get(scratch.kept_as):
            self.storages.move_to_end(scratch.kept_as)
            return storage
        size, usage = round_up(scratch.size, VECTOR_BYTES), STORAGE | COPY_SRC | COPY_DST
        with interrupt_deferred():
            buffer = Buffer(self._calls.gpu.create_buffer(size=size, usage=usage), size)
            if scratch.contents:
                self._calls.write(buffer.raw, 0, scratch.contents.ljust(size, b"\0"))
            storage = self.storages[scratch.kept_as] = Storage(None, [buffer], size)
            storage.only = buffer
            self.keep(MAX_SMALL_BUFFERS)
        return storage

    def keep(self, count: int) -> None:
        while len(self.storages) > count:
            self._groups.forget(self.storages.popitem(last=False)[1].only)
