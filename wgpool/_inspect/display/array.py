"""An `Array` in HTML."""

from ..._errors import WgpoolError
from ..._frontend.array import Array
from ..explain import format_bytes
from . import markup
from .picture import Scale, caption, pixels, png
from .thumbnail import PictureAxes, telling_entry, thumbnail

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
    layout = PictureAxes.of(x.shape)
    small = thumbnail(x, SIDE, layout, telling_entry(x, layout))
    scale, sides = Scale.of([small]), small.values.shape[:2]
    zoom = min(SIDE // max(sides), MAX_ZOOM)
    height, width = (max(zoom * size, LEAST_SIDE) for size in sides)
    picture = markup.image(png(pixels(small.values, scale)), width, height, "thumbnail of the array")
    return [picture, markup.note(caption(small, scale))]
