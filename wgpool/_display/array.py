"""An `Array` in HTML."""

import numpy as np

from .._array import Array
from .._errors import WgpoolError
from .._ops.explain import format_bytes
from . import markup
from .thumbnail import Layout, pixels, png, thumbnail, value_range

SIDE = 256
LEAST_SIDE = 16  # on the screen, so that a single row can be seen
MAX_ZOOM = 24


def html(x: Array) -> str:
    try:
        preview = _preview(x) if x.size else [markup.note("empty")]
    except (WgpoolError, MemoryError, ValueError) as error:
        preview = [markup.note(f"no preview: {error}")]
    facts = f"{x.shape} {x.dtype}, {format_bytes(x.nbytes)}"
    return markup.card("wgpool.Array", facts, *preview, markup.note(f"on {x.device.adapter.summary}"))


def _preview(x: Array) -> list[markup.Html]:
    if x.size == 1:
        return [markup.tag("div", x.numpy().reshape(-1)[0])]
    if x.dtype.kind == "c":
        return [*_preview(x.real), markup.note("the real parts are shown")]
    layout = Layout.of(x.shape)
    values, block = thumbnail(x, SIDE, layout)
    low, high = value_range(values)
    zoom = min(SIDE // max(values.shape[:2]), MAX_ZOOM)
    height, width = (max(zoom * size, LEAST_SIDE) for size in values.shape[:2])
    remarks = [f"{low:.4g} (dark) to {high:.4g} (bright)"] if np.isfinite(values).any() else []
    if block != (1, 1):
        remarks.insert(0, f"means of {block[0]:,} x {block[1]:,} cells")
    index = [":" if i in layout[:2] else ":3" if i == layout.colours else "0" for i in range(x.ndim)]
    if values.shape[2] * np.prod([x.shape[i] for i in layout[:2] if i is not None]) < x.size:
        remarks.insert(0, f"[{', '.join(index)}]")
    if not np.isfinite(values).all():
        remarks.append("magenta is NaN or infinite")
    picture = markup.image(png(pixels(values, low, high)), width, height, "thumbnail of the array")
    return [picture, markup.note("; ".join(remarks))]
