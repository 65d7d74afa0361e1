"""ncnn's global pooling on 3-D images, from texture to texture."""

import struct
from typing import Any

import numpy as np

from .._errors import renamed
from .._gpu.device import Device, resolve
from .._plan.cells import F32
from .._plan.kernels import glsl
from .._plan.rules import Rule
from .._program import ceil_div
from .._run import textures
from .._run.mode import changed, mode
from .._shaders.templates import wgsl
from .arguments import choice, integer
from .windows import reduce_window


def global_pool_image(texture: Any, pooling_type: int = 1, size: int | None = None, *, device: Device) -> Any:
    """Global pooling of a packed blob in a 3-D texture of size (W, H, C/4), into a new one of size (C/4, 1, 1).

    Args:
        texture: A 3-D `wgpu.GPUTexture` of format rgba32float or rgba16float, which the result shares.
            It needs the usage TEXTURE_BINDING if it is one row of at most 32 texels, else COPY_SRC.
        pooling_type: 0 for the maximum, 1 for the average.
        size: What an average divides by; by default W * H. Give it when the texels are partial sums.
        device: `Device.from_wgpu` of the texture's device.
    """
    try:
        op = ("max", "sum")[choice("pooling_type", pooling_type, (0, 1))]
        return _pool(texture, op, size, resolve(device))
    except Exception as error:
        raise renamed(error, "compat.ncnn.global_pool_image") from error.__cause__


def _pool(texture: Any, op: Any, size: int | None, device: Device) -> Any:
    usages = textures.TEXTURE_BINDING | textures.COPY_SRC
    (packs, height, width, _), dtype = textures.layout(texture, usages, "TEXTURE_BINDING or COPY_SRC")
    if texture.dimension != "3d" or texture.format not in ("rgba32float", "rgba16float"):
        raise ValueError(f"texture must be 3d and rgba32float or rgba16float, not {texture.dimension} {texture.format}")
    cells = width * height if size is None else integer("size", size, 1, None)
    result = textures.new_texture(device, (1, 1, packs, 4), dtype)
    if height > 1 or width > glsl.LAST_PARTIALS or not texture.usage & textures.TEXTURE_BINDING:
        with changed(family="auto"):
            planes = textures.from_texture(texture, device).astype(np.float32).reshape(packs, 1, width * height, 4)
            window = ceil_div(width * height, glsl.LAST_PARTIALS)
            partials = reduce_window(planes, op, window, padding=[(0, window - 1)], axes=2)
            texture, width = partials.to_texture(), partials.shape[2]

    runtime = device._runtime
    limits = runtime.limits._replace(immediate_bytes=0)
    if mode.get().family == "glsl":
        defines = {"IMAGE": 1, "FORMAT": f"rgba{8 * dtype.itemsize}f", "OP": glsl.OPS[op]}
        shader = glsl.shader("global_pool.comp", limits, (("w", width),), OUT_HALF=dtype.itemsize == 2, **defines)
    else:
        rule = Rule(op, F32, F32, F32, rounding="even")
        shader = wgsl("global_pool_image", limits, rule=rule, format=result.format)
    params = struct.pack("<5If", 0, width, packs, 0, 4 * packs, cells)
    with runtime.lock, runtime:
        textures.check_alive(device, texture)
        views = texture.create_view(), result.create_view()
        runtime.dispatcher.run_on_images(
            shader._replace(sink_format=result.format), views, params, ceil_div(packs, limits.workgroup)
        )
    return result
