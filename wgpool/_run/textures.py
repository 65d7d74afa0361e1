"""Copies between arrays and a caller's textures, on the device. Rows of texels are padded on the way."""

import re
from typing import Any, NamedTuple

import numpy as np

from .._array import Array, empty
from .._errors import WgpoolError
from .._form import DType
from .._front.padding import pad
from .._gpu.device import Device
from .._program import round_up
from .mode import changed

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


def from_texture(texture: Any, device: Device) -> Array:
    (depth, height, width, channels), dtype = layout(texture, COPY_SRC, "COPY_SRC")
    texel = channels * dtype.itemsize
    pitch = round_up(width * texel, ROW_ALIGNMENT) // texel
    padded = empty((depth, height, pitch, channels), dtype, device)
    _copy(padded, texture, upward=False)
    return _with_width(padded, width)


def new_texture(device: Device, shape: tuple[int, ...], dtype: DType) -> Any:
    depth, height, width, channels = shape
    longest = device.limits["max-texture-dimension-3d"]
    if channels not in _CHANNELS or not all(0 < size <= longest for size in shape):
        raise ValueError(f"shape {shape} must have 1, 2 or 4 channels, and sizes from 1 to {longest}")
    if dtype.kind == "b" or dtype.itemsize == 8:
        raise TypeError(f"no texture format holds {dtype}")
    kind = {"f": "float", "u": "uint", "i": "sint"}[dtype.kind]
    storable = channels == 4 or (channels == 1 and dtype.itemsize == 4)
    runtime = device._runtime
    with runtime.lock, runtime:
        return runtime.gpu.create_texture(
            size=(width, height, depth),
            dimension="3d",
            format=f"{_CHANNELS[channels]}{8 * dtype.itemsize}{kind}",
            usage=COPY_SRC | COPY_DST | TEXTURE_BINDING | STORAGE_BINDING * storable,
        )


def to_texture(array: Array, texture: Any) -> Any:
    if array.ndim != 4:
        raise ValueError(f"the array must be (depth, height, width, channels), but has shape {array.shape}")
    texture = new_texture(array.device, array.shape, array.dtype) if texture is None else texture
    shape, dtype = layout(texture, COPY_DST, "COPY_DST")
    if (shape, dtype) != (array.shape, array.dtype):
        raise ValueError(f"texture holds {dtype} of shape {shape}, but the array is {array.dtype} of {array.shape}")
    texel = shape[3] * dtype.itemsize
    # Always a copy, so that the source is one of the pool's buffers.
    _copy(_with_width(array._in_c_order(), round_up(shape[2] * texel, ROW_ALIGNMENT) // texel), texture, upward=True)
    return texture


def _with_width(array: Array, width: int) -> Array:
    with changed(family="auto"):
        return pad(array, [(0, 0), (0, 0), (0, width - array.shape[2]), (0, 0)])


def check_alive(device: Device, texture: Any) -> None:
    """Submitting work on a destroyed texture aborts the process, whereas asking for a view of one raises."""
    if device._runtime.calls.is_foreign(texture):
        raise WgpoolError("texture belongs to another wgpu device")
    try:
        texture.create_view()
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


def _copy(padded: Array, texture: Any, upward: bool) -> None:
    if not (buffer := padded._held.only):
        raise WgpoolError(f"the texture's {padded.nbytes:,} bytes do not fit in one buffer")
    rows = {"buffer": buffer.raw, "bytes_per_row": padded.nbytes // padded.shape[0] // padded.shape[1]}
    rows |= {"offset": 0, "rows_per_image": padded.shape[1]}
    texels = {"texture": texture, "mip_level": 0, "origin": (0, 0, 0)}
    runtime = padded.device._runtime
    with runtime.lock, runtime:
        check_alive(padded.device, texture)
        runtime.dispatcher.run_on_texture(_TextureCopy(rows, texels, upward), padded._held, written=not upward)
