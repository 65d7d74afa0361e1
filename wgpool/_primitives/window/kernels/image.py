"""The last stage of global pooling on 3-D images, which reads a row of texels for each pack of four channels."""

from ...._program import Dispatch, Limits, ceil_div
from ...._shaders.params import pack
from ...._shaders.templates import wgsl
from ..reducers import Reducer
from . import glsl

# The longest row that it takes.
MAX_TEXELS = glsl.LAST_PARTIALS


def pool_texels(
    reducer: Reducer, width: int, packs: int, size: int, half: bool, limits: Limits, family: str
) -> Dispatch:
    """`reducer` is of float32, and `size` is what a mean divides by."""
    bits = 16 if half else 32
    if family == "glsl":
        defines = {"IMAGE": 1, "FORMAT": f"rgba{bits}f", "OP": glsl.op_number(reducer), "OUT_HALF": half}
        kernel = glsl.compiled("global_pool.comp", limits._replace(immediate_bytes=0), (("w", width),), **defines)
        shader = kernel.shader
        params = kernel.pack({"w": 0, "c": packs, "cstep": 0, "channels": 4 * packs, "size": size})
    else:
        shader = wgsl("window/global_pool_image", limits, reducer=reducer, format=f"rgba{bits}float")
        params = pack(shader, {"width": width, "packs": packs, "size": size})
    grid = ceil_div(packs, limits.workgroup), 1, 1
    return Dispatch(shader._replace(sink_format=f"rgba{bits}float"), (), params, grid)
