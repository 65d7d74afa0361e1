"""Copies between arrays and a caller's textures, on the device. Rows of texels are padded on the way."""

import re
from typing import Any, NamedTuple

import numpy as np

from .._errors import WgpoolError
from .._execute.resident import R, transformed
from .._execute.storage import Resident
from .._form import DType, Form, supported
from .._gpu.device import Device
from .._interrupts import interrupt_deferred
from .._ir import Axis, Value, Window
from .._primitives.copy.nodes import in_order
from .._primitives.window.padding import Pad
from .._program import Dispatch, round_up

ROW_ALIGNMENT = 256
# wgpu.TextureUsage
COPY_SRC, COPY_DST, TEXTURE_BINDING, STORAGE_BINDING = 1, 2, 4, 8
_CHANNELS = {1: "r", 2: "rg", 4: "rgba"}
_KINDS = {"float": "f", "uint": "u", "sint": "i", "unorm": "u", "unorm-srgb": "u", "snorm": "i"}


def layout(texture: Any, usage: int, needs: str) -> tuple[tuple[int, int, int, int], DType]:
    if not hasattr(texture, "create_view"):
        raise TypeError(f"texture must be a wgpu.GPUTexture, not {texture!r}")
    parts = re.fullmatch(r"(r|rg|rgba|bgra)(8|16|32)(.+)", texture.format)
    if not parts or parts[3] not in _KINDS or texture.sample_count != 1:
        raise ValueError(f"texture is {texture.format}; it must have one sample of 8-, 16- or 32-bit colour channels")
    if not texture.usage & usage:
        raise ValueError(f"texture must have the usage {needs}")
    width, height, depth = texture.size
    return (depth, height, width, len(parts[1])), np.dtype(f"{_KINDS[parts[3]]}{int(parts[2]) // 8}")


def from_texture(kind: type[R], texture: Any, device: Device) -> R:
    (depth, height, width, channels), dtype = layout(texture, COPY_SRC, "COPY_SRC")
    texel = channels * dtype.itemsize
    pitch = round_up(width * texel, ROW_ALIGNMENT) // texel
    padded = kind._allocated(device, Form.of((depth, height, pitch, channels), dtype))
    _copy(padded, texture, upward=False)
    return _with_width(padded, width)


def new_texture(device: Device, shape: tuple[int, ...], dtype: DType) -> Any:
    depth, height, width, channels = shape
    longest = device.limits["max-texture-dimension-3d"]
    if channels not in _CHANNELS or not all(0 < size <= longest for size in shape):
        raise ValueError(f"shape {shape} must have 1, 2 or 4 channels, and sizes from 1 to {longest}")
    if dtype.kind not in "fui" or dtype.itemsize == 8:
        raise TypeError(f"no texture format holds {dtype}")
    kind = {"f": "float", "u": "uint", "i": "sint"}[dtype.kind]
    storable = channels == 4 or (channels == 1 and dtype.itemsize == 4)
    runtime = device._runtime
    with runtime.lock, runtime, interrupt_deferred():
        format = f"{_CHANNELS[channels]}{8 * dtype.itemsize}{kind}"
        usage = COPY_SRC | COPY_DST | TEXTURE_BINDING | STORAGE_BINDING * storable
        return runtime.gpu.create_texture(size=(width, height, depth), dimension="3d", format=format, usage=usage)


def to_texture(array: Resident, texture: Any = None) -> Any:
    form = array._form
    supported(form.dtype)
    if form.ndim != 4:
        raise ValueError(f"the array must be (depth, height, width, channels), but has shape {form.shape}")
    texture = new_texture(array._device, form.shape, form.dtype) if texture is None else texture
    shape, dtype = layout(texture, COPY_DST, "COPY_DST")
    if (shape, dtype) != (form.shape, form.dtype):
        raise ValueError(f"texture holds {dtype} of shape {shape}, but the array is {form.dtype} of {form.shape}")
    texel = shape[3] * dtype.itemsize
    # Always a copy, so that the source is one of the pool's buffers.
    _copy(_with_width(array, round_up(shape[2] * texel, ROW_ALIGNMENT) // texel), texture, upward=True)
    return texture


def _with_width(array: R, width: int) -> R:
    def padded(x: Value) -> Value:
        axes = (Axis(size, width if i == 2 else size) for i, size in enumerate(x.shape))
        return Pad(Window(tuple(axes)))(in_order(x))

    return transformed("pad", padded, array)


def run_on_images(device: Device, dispatch: Dispatch, source: Any, sink: Any) -> None:
    runtime = device._runtime
    with runtime.lock, runtime:
        check_alive(device, source)
        runtime.dispatcher.run_on_images(dispatch, (_view(source), _view(sink)))


def _view(texture: Any) -> Any:
    with interrupt_deferred():
        return texture.create_view()


def check_alive(device: Device, texture: Any) -> None:
    """Submitting work on a destroyed texture aborts the process, whereas asking for a view of one raises."""
    if device._runtime.calls.is_foreign(texture):
        raise WgpoolError("texture belongs to another wgpu device")
    try:
        _view(texture)
    except Exception as error:
        if "destroyed" in str(error):
            raise WgpoolError("texture was destroyed") from None


class _TextureCopy(NamedTuple):
    rows: dict[str, Any]
    texels: dict[str, Any]
    upward: bool

    def encode(self, encoder: Any) -> None:
        if self.upward:
            encoder.copy_buffer_to_texture(self.rows, self.texels, self.texels["texture"].size)
        else:
            encoder.copy_texture_to_buffer(self.texels, self.rows, self.texels["texture"].size)


def _copy(padded: Resident, texture: Any, upward: bool) -> None:
    (depth, height, _, _), nbytes = padded._form.shape, padded._form.nbytes
    if not (buffer := padded._held.only):
        raise WgpoolError(f"the texture's {nbytes:,} bytes do not fit in one buffer")
    rows = {"buffer": buffer.raw, "offset": 0, "bytes_per_row": nbytes // depth // height, "rows_per_image": height}
    texels = {"texture": texture, "mip_level": 0, "origin": (0, 0, 0)}
    runtime = padded._device._runtime
    with runtime.lock, runtime:
        check_alive(padded._device, texture)
        runtime.dispatcher.run_on_texture(_TextureCopy(rows, texels, upward), padded._held, written=not upward)
