"""Runs a user's shader on arrays."""

import contextlib
import os
import warnings
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .._errors import ShaderError, WgpoolError, named
from .._execute.mode import Planned, mode
from .._execute.operands import common_device
from .._execute.sharing import overlap
from .._form import supported
from .._frontend.arguments import Ints, choice, integer, is_sequence
from .._frontend.array import Array
from .._frontend.core import RECORDING, ArrayCore
from .._gpu.adapters import STORAGE_BUFFERS
from .._gpu.batch import is_loss
from .._gpu.device import Device, resolve
from .._gpu.runtime import Runtime
from .._program import PARAMS_BYTES, Binding, Dispatch, Limits, Program, Shader, Step, round_up
from .._shaders.deep_stack import call_on_deep_stack
from .._shaders.loader.glsl import GlslSource
from .._shaders.loader.limits import MAX_SPIRV_BYTES
from .._shaders.loader.preprocess import read_source
from .._shaders.loader.source import Build, Source
from .._shaders.loader.spirv import SpirvSource
from .._shaders.loader.wgsl import WgslSource
from .._shown import Shown
from .compiling import compilable, refusal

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
        source: The shader's text, the bytes of a SPIR-V module, or the path of either. Text may use `#include`,
            `#define` and `#if`.
        language: "glsl", "wgsl" or "spirv". Bytes are SPIR-V by default.
        defines: Macros, by name.
        constants: GLSL specialization constants or WGSL overrides, by name or by number.
        include_dirs: Where `#include` looks, after the including file's own directory.
        workgroup_size: One, two or three sides, in the place of those that the shader states.
    """

    _last_shader: Shader | None = None

    def __init__(
        self,
        source: str | bytes | os.PathLike[str],
        *,
        language: Literal["glsl", "wgsl", "spirv"] | None = None,
        defines: Mapping[str, Any] | None = None,
        constants: Mapping[Any, float] | None = None,
        include_dirs: Sequence[str | os.PathLike[str]] = (),
        workgroup_size: Ints | None = None,
    ) -> None:
        with named("Kernel"):
            language = "spirv" if language is None and isinstance(source, bytes) else language
            choice("language", language, ("glsl", "wgsl", "spirv"))
            for name, value in ("defines", defines), ("constants", constants):
                if value is not None and not isinstance(value, Mapping):
                    raise TypeError(f"{name} must be a mapping, not {value!r}")
            directories = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
            sides = None if workgroup_size is None else _three("workgroup_size", workgroup_size, 1, 1 << 16)
            build = Build(dict(defines or {}), dict(constants or {}), list(map(Path, directories)), sides)
            self._source = _loaded(source, str(language), build)
        self._devices: weakref.WeakKeyDictionary[Runtime, _OnDevice] = weakref.WeakKeyDictionary()

    @property
    def code(self) -> str:
        """The text that the compiler is given: with includes and macros expanded, and GLSL mended for naga.

        Some devices get a uniform block in place of push constants. This is the text for the device of the last call.
        For SPIR-V it is only a summary.
        """
        return (self._last_shader or self._source.shader(_ANY_DEVICE)).code

    def __repr__(self) -> str:
        source = self._source
        return f"<wgpool.Kernel {source.name!r}, {source.language.upper()}, storage buffers: {len(source.buffers)}>"

    def __reduce__(self) -> Any:
        """A kernel can be pickled and copied, but what it knows of devices stays behind."""
        return _restored, (type(self), self._source)

    def compile(self, device: Device | None = None) -> None:
        """Compiles the shader now, and raises the `ShaderError` that its first call on that device would."""
        with named("Kernel"):
            known = self._on(device := resolve(device))
            with (runtime := device._runtime).lock, runtime:
                self._compile(runtime, known)

    def _on(self, device: Device) -> _OnDevice:
        if (known := self._devices.get(runtime := device._runtime)) is None:
            source, most = self._source, device.limits[STORAGE_BUFFERS]
            if len(source.places) > most:
                raise ShaderError(f"{source.name}: {len(source.places)} storage buffers exceed the limit of {most}")
            known = self._devices.setdefault(runtime, _OnDevice(compilable(source, runtime.gpu, runtime.limits)))
        self._last_shader = known.shader
        return known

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
        x, y, z = _three("workgroups", workgroups, 0, runtime.limits.groups)
        if (planned := mode.get().planned) is not None:
            shader = known.shader if (known := self._devices.get(runtime)) else self._source.shader(runtime.limits)
            dispatch = self._dispatch(shader, arrays, runtime, params, (x, y, z))
            self._warn_of_misreading(arrays)
            forms = [array._form for array in arrays]
            planned.append(Planned("Kernel", device, Program((Step((), dispatch, ()),)), forms, (), "kernel"))
            return
        shader = (known := self._on(device)).shader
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
        return Dispatch(shader, _bindings(arrays, self._source, runtime), self._packed(params, shader), grid)

    def _compile(self, runtime: Runtime, known: _OnDevice) -> None:
        """Makes sure that the pipeline is in the device's cache, which drops one only to make room for another."""
        if known.pipelines_created == runtime.counters.pipelines_created:
            return
        shader = known.shader
        try:
            call_on_deep_stack(lambda: runtime.dispatcher.pipelines.get(shader))
        except Exception as error:
            if not type(error).__module__.startswith("wgpu") or is_loss(error):
                raise
            raise refusal(self._source, shader, str(error)) from None
        known.pipelines_created = runtime.counters.pipelines_created

    def _warn_of_misreading(self, arrays: Sequence[Array]) -> None:
        for i, (array, types) in enumerate(zip(arrays, self._source.element_types, strict=True)):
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


def _restored(kind: type[Kernel], source: Source) -> Kernel:
    kernel = kind.__new__(kind)
    kernel._source, kernel._devices = source, weakref.WeakKeyDictionary()
    return kernel


def _three(name: str, value: Any, least: int, most: int) -> tuple[int, ...]:
    counts = list(value) if is_sequence(value) else [value]
    if not 1 <= len(counts) <= 3:
        raise ValueError(f"{name} must be one, two or three counts, not {value!r}")
    return tuple([integer(name, count, least, most) for count in [*counts, 1, 1][:3]])


def _loaded(source: Any, language: str, build: Build) -> Source:
    if language == "spirv":
        if build.defines:
            raise ValueError("SPIR-V has no macros to define; see constants")
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                return SpirvSource(file.read(MAX_SPIRV_BYTES + 1), build, Path(source).name)
        return SpirvSource(bytes(memoryview(source)), build)
    kind = GlslSource if language == "glsl" else WgslSource
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_path(source, build.defines)):
        return kind(read_source(Path(source)), build, Path(source))
    if not isinstance(source, str):
        raise TypeError(f"source must be text or a path, not {type(source).__name__}")
    return kind(source, build)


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


def _bindings(arrays: Sequence[Array], source: Source, runtime: Runtime) -> tuple[Binding, ...]:
    flags = [written for _, written in sorted(source.buffers.items())]
    if len(arrays) != len(flags):
        raise ValueError(f"the shader has {len(flags)} storage buffers, but got {len(arrays)} arrays")
    for i, (array, written) in enumerate(zip(arrays, flags, strict=True)):
        if not 0 < array.nbytes <= runtime.limits.binding_bytes:
            raise ValueError(
                f"array {i} has {array.nbytes:,} bytes; a binding takes 1 to {runtime.limits.binding_bytes:,}"
            )
        if any(overlap(array, other) and written != flags[j] for j, other in enumerate(arrays[:i])):
            raise ValueError(f"array {i} is bound twice, once read-only and once writable, which wgpu does not allow")
    return tuple(Binding(i, 0, round_up(arrays[i].nbytes, 4)) for i in source.places)
