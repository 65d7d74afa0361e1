"""ncnn's global pooling on 3-D images, from texture to texture."""

from typing import Any

from .._errors import named
from .._execute.mode import mode
from .._execute.resident import transformed
from .._execute.storage import Resident
from .._frontend import textures
from .._frontend.arguments import choice, integer
from .._gpu.device import Device, resolve
from .._ir import F32, Axis, Value
from .._primitives.copy.reshaping import reshape
from .._primitives.window.kernels.image import MAX_TEXELS, pool_texels
from .._primitives.window.reductions import reduction
from .._primitives.window.statistics import STATISTICS
from .._program import ceil_div


def global_pool_image(texture: Any, pooling_type: int = 1, size: int | None = None, *, device: Device) -> Any:
    """Global pooling of a packed blob in a 3-D texture of size (W, H, C/4), into a new one of size (C/4, 1, 1).

    Args:
        texture: A 3-D `wgpu.GPUTexture` of format rgba32float or rgba16float, which the result shares.
            It needs the usage TEXTURE_BINDING if it is one row of at most 32 texels, else COPY_SRC.
        pooling_type: 0 for the maximum, 1 for the average.
        size: What an average divides by; by default W * H. Give it when the texels are partial sums.
        device: `Device.from_wgpu` of the texture's device.
    """
    with named("compat.ncnn.global_pool_image"):
        op = ("max", "mean")[choice("pooling_type", pooling_type, (0, 1))]
        return _pool(texture, op, size, resolve(device))


def _pool(texture: Any, op: str, size: int | None, device: Device) -> Any:
    usages = textures.TEXTURE_BINDING | textures.COPY_SRC
    (packs, height, width, _), dtype = textures.layout(texture, usages, "TEXTURE_BINDING or COPY_SRC")
    if texture.dimension != "3d" or texture.format not in ("rgba32float", "rgba16float"):
        raise ValueError(f"texture must be 3d and rgba32float or rgba16float, not {texture.dimension} {texture.format}")
    elements = width * height if size is None else integer("size", size, 1, None)
    result = textures.new_texture(device, (1, 1, packs, 4), dtype)

    def one_short_row(x: Value) -> Value:
        window = ceil_div(width * height, MAX_TEXELS)
        parts = Axis.sliding(width * height, ceil_div(width * height, window), window, window)
        row = reshape(x, (packs, 1, width * height, 4))
        return reduction(row, "sum" if op == "mean" else op, {2: parts}, dtype=F32.dtype)

    if height > 1 or width > MAX_TEXELS or not texture.usage & textures.TEXTURE_BINDING:
        texture = textures.to_texture(transformed(op, one_short_row, textures.from_texture(Resident, texture, device)))
    reducer, limits = STATISTICS[op].reducer(F32, F32, elements), device._runtime.limits
    dispatch = pool_texels(reducer, texture.size[0], packs, elements, dtype.itemsize == 2, limits, mode.get().family)
    textures.run_on_images(device, dispatch, texture, result)
    return result
