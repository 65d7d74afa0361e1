"""Users' own shaders."""

import contextlib
import os
import warnings
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ._errors import ShaderError, WgpoolError, named
from ._execute.mode import Planned, mode
from ._execute.operands import common_device
from ._execute.sharing import overlap
from ._form import supported
from ._frontend.arguments import Ints, choice, integer, is_sequence
from ._frontend.array import Array
from ._frontend.core import RECORDING, ArrayCore
from ._gpu.adapters import STORAGE_BUFFERS
from ._gpu.batch import is_loss
from ._gpu.runtime import Runtime
from ._program import PARAMS_BYTES, Binding, Dispatch, Limits, Program, Shader, Step, round_up
from ._shaders.deep_stack import call_on_deep_stack
from ._shaders.loader.source import Source
from ._shown import Shown

# A kernel remembers this many combinations of array sizes that it has passed with.
_MAX_REHEARSED = 256
# A kernel that has met no device shows its text for one that has room for any push constants.
_ANY_DEVICE = Limits(immediate_bytes=1 << 30)


@dataclass
class _OnDevice:
    """What a kernel knows of itself on one device."""

    shader: Shader
    pipelines_created: int = -1  # the device's count when the kernel's pipeline was last seen in its cache
    rehearsed: set[tuple[Binding, ...]] = field(default_factory=set)


class Kernel(Shown):
    """Your own compute shader, run on `Array`s through wgpool's pools and caches.

    Args:
        source: The shader's text, or the path of its file. Both languages may use `#include`, `#define`
            and `#if`.
        language: "glsl" or "wgsl".
        defines: Macros, by name.
        constants: GLSL specialization constants or WGSL overrides, by name or by number.
        include_dirs: Where `#include` looks, after the including file's own directory.
    """

    _last_shader: Shader | None = None

    def __init__(
        self,
        source: str | os.PathLike[str],
        *,
        language: Literal["glsl", "wgsl"],
        defines: Mapping[str, Any] | None = None,
        constants: Mapping[Any, float] | None = None,
        include_dirs: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        with named("Kernel"):
            choice("language", language, ("glsl", "wgsl"))
            for name, value in ("defines", defines), ("constants", constants):
                if value is not None and not isinstance(value, Mapping):
                    raise TypeError(f"{name} must be a mapping, not {value!r}")
            directories = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
            options = language, defines or {}, [Path(directory) for directory in directories]
            if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_path(source, defines or {})):
                self._source = Source.read(Path(source), *options)
            elif isinstance(source, str):
                self._source = Source(source, *options)
            else:
                raise TypeError(f"source must be text or a path, not {type(source).__name__}")
            self._constants = dict(self._source.resolve(constants or {}))
        self._element_types = self._source.element_types()
        self._devices: weakref.WeakKeyDictionary[Runtime, _OnDevice] = weakref.WeakKeyDictionary()

    @property
    def code(self) -> str:
        """The text that the compiler is given: with includes and macros expanded, and GLSL mended for naga.

        Some devices get a uniform block in place of push constants. This is the text for the device of the last call.
        """
        return (self._last_shader or self._source.shader(self._constants, _ANY_DEVICE)).code

    def __repr__(self) -> str:
        source = self._source
        return f"<wgpool.Kernel {source.name!r}, {source.language.upper()}, storage buffers: {len(source.buffers)}>"

    def __getstate__(self) -> dict[str, Any]:
        """A kernel can be pickled and copied, but what it knows of devices stays behind."""
        return {name: value for name, value in self.__dict__.items() if name not in ("_devices", "_last_shader")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _devices=weakref.WeakKeyDictionary())

    def __call__(self, *arrays: Array, workgroups: Ints, params: Any = None) -> None:
        """Queues one dispatch. The shader is compiled on its first call on each device.

        Args:
            arrays: One for each storage buffer, in the order of their binding numbers. The shader sees
                each array's memory as it lies (see `Array.strides`), padded to whole 32-bit words. One
                that is not in C order, or not of the declared type, draws a warning.
            workgroups: One, two or three counts.
            params: The push constants, or the one uniform block: numbers in order, a mapping by member
                name, or raw bytes or a numpy array.
        """
        with named("Kernel"):
            if all(type(array) is Array and not array._view for array in arrays) and not RECORDING.get():
                self._call(arrays, workgroups, params)
                return
            if not all(isinstance(array, ArrayCore) for array in arrays):
                raise TypeError("arrays must be wgpool.Arrays; use wgpool.to_device")
            written = [flag for _, flag in sorted(self._source.buffers.items())] + [False] * len(arrays)
            with contextlib.ExitStack() as copies:
                exposed = [x._exposed(None, flag) for x, flag in zip(arrays, written, strict=False)]
                self._call(list(map(copies.enter_context, exposed)), workgroups, params)

    def _call(self, arrays: Sequence[Array], workgroups: Any, params: Any) -> None:
        for array in arrays:
            supported(array.dtype)
        device = common_device(arrays, None)
        if device is None:
            raise ValueError("a kernel needs at least one array")
        runtime = device._runtime
        if (known := self._devices.get(runtime)) is None:
            shader = self._source.shader(self._constants, runtime.limits)
            if len(shader.buffers) > (most := device.limits[STORAGE_BUFFERS]):
                raise ShaderError(f"{shader.name}: {len(shader.buffers)} storage buffers exceed the limit of {most}")
            known = self._devices.setdefault(runtime, _OnDevice(shader))
        shader = known.shader
        counts = list(workgroups) if is_sequence(workgroups) else [workgroups]
        if not 1 <= len(counts) <= 3:
            raise ValueError(f"workgroups must be one, two or three counts, not {workgroups!r}")
        x, y, z = (integer("workgroups", count, 0, runtime.limits.groups) for count in [*counts, 1, 1][:3])
        if (planned := mode.get().planned) is not None:
            dispatch = self._dispatch(shader, arrays, runtime, params, (x, y, z))
            self._warn_of_misreading(arrays)
            forms = [array._form for array in arrays]
            planned.append(Planned("Kernel", device, Program((Step((), dispatch, ()),)), forms, (), "kernel"))
            return
        self._last_shader = shader
        with runtime.lock, runtime:
            self._compile(runtime, known)
            dispatch = self._dispatch(shader, arrays, runtime, params, (x, y, z))
            if not x * y * z:
                return
            program, storages = Program((Step((), dispatch, ()),)), [array._held for array in arrays]
            # wgpu finds some faults only when it encodes a batch, and then refuses other calls' work with ours.
            if dispatch.bindings not in known.rehearsed:
                _rehearse(runtime, program, arrays)
                if len(known.rehearsed) >= _MAX_REHEARSED:
                    known.rehearsed.clear()
                known.rehearsed.add(dispatch.bindings)
            self._warn_of_misreading(arrays)
            # The program has no results, so the dispatcher holds Ctrl-C back until all of it is queued.
            runtime.dispatcher.run(program, storages)

    def _dispatch(
        self, shader: Shader, arrays: Sequence[Array], runtime: Runtime, params: Any, grid: tuple[int, int, int]
    ) -> Dispatch:
        return Dispatch(shader, _bindings(arrays, shader, runtime), self._packed(params, shader), grid)

    def _compile(self, runtime: Runtime, known: _OnDevice) -> None:
        """Makes sure that the pipeline is in the device's cache, which drops one only to make room for another."""
        if known.pipelines_created == runtime.counters.pipelines_created:
            return
        shader = known.shader
        if (shared := self._source.shared_bytes) > runtime.limits.shared_bytes:
            raise ShaderError(f"{shader.name}: {shared} bytes of workgroup memory exceed {runtime.limits.shared_bytes}")
        try:
            call_on_deep_stack(lambda: runtime.dispatcher.pipelines.get(shader))
        except Exception as error:
            if not type(error).__module__.startswith("wgpu") or is_loss(error):
                raise
            raise self._source.located(shader, str(error)) from None
        known.pipelines_created = runtime.counters.pipelines_created

    def _warn_of_misreading(self, arrays: Sequence[Array]) -> None:
        for i, (array, types) in enumerate(zip(arrays, self._element_types, strict=True)):
            if not array._form.in_c_order:
                warnings.warn(
                    f"Kernel: array {i} is not in C order, and the shader sees its memory as it lies, with strides "
                    f"{array.strides}; x.copy() is a copy in C order",
                    stacklevel=4,
                )
            if not types.suit(array.dtype):
                warnings.warn(
                    f"Kernel: array {i} has dtype {array.dtype}, but the shader declares {' and '.join(types.declared)}"
                    " and sees its bytes unconverted; cast it with astype",
                    stacklevel=4,
                )

    def _packed(self, params: Any, shader: Shader) -> bytes:
        block = self._source.block
        if block is None:
            if params is not None:
                raise ValueError("params was given, but the shader has no push constants or uniform block")
            return b""
        if params is None:
            raise ValueError("the shader has push constants or a uniform block, so it needs params")
        data = block.pack(params)
        if len(data) > (most := shader.immediate_bytes or PARAMS_BYTES):
            raise ValueError(f"params has {len(data)} bytes, but there is room for {most}")
        return data


def _is_path(source: str, defines: Mapping[str, Any]) -> bool:
    """Whether a string names a file. One that cannot be a shader does, even if the file is missing."""
    if "{" in source or not source.strip():
        return False
    return os.path.isfile(source) or not (source.strip() in defines or any(mark in source for mark in "#;\n"))


def _rehearse(runtime: Runtime, program: Program, arrays: Sequence[Array]) -> None:
    storages = [array._held for array in arrays]
    for storage in storages:
        if not storage.pool:
            runtime.dispatcher.check(storage)
    try:
        runtime.dispatcher.rehearse(program, storages)
    except WgpoolError as error:
        sizes = ", ".join(f"{array.nbytes:,}" for array in arrays)
        raise type(error)(f"the shader cannot run on arrays of {sizes} bytes: {error}") from error.__cause__


def _bindings(arrays: Sequence[Array], shader: Shader, runtime: Runtime) -> tuple[Binding, ...]:
    if len(arrays) != len(shader.buffers):
        raise ValueError(f"the shader has {len(shader.buffers)} storage buffers, but got {len(arrays)} arrays")
    for i, (array, (_, written)) in enumerate(zip(arrays, shader.buffers, strict=True)):
        if not 0 < array.nbytes <= runtime.limits.binding_bytes:
            raise ValueError(
                f"array {i} has {array.nbytes:,} bytes; a binding takes 1 to {runtime.limits.binding_bytes:,}"
            )
        if any(overlap(array, other) and written != shader.buffers[j][1] for j, other in enumerate(arrays[:i])):
            raise ValueError(f"array {i} is bound twice, once read-only and once writable, which wgpu does not allow")
    return tuple(Binding(i, 0, round_up(array.nbytes, 4)) for i, array in enumerate(arrays))
