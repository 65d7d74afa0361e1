"""Reads the demo's images, and draws its results."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from .._form import NDArray

# In pixels of the saved picture
WIDTH, GAP, CAPTION, RING = 1648, 8, 28, 6


class Panel(NamedTuple):
    title: str
    planes: NDArray  # (3, H, W) or (H, W), from 0 to 1
    marks: NDArray | None = None  # a row and a column for each ring that is drawn


def read(path: Path) -> NDArray:
    """The pixels of an image file, upright, as (H, W, 3). NaN and infinities become 0."""
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
        # Converting would clip deep images to white.
        if upright.mode.startswith(("I", "F")):
            return np.nan_to_num(np.asarray(upright, np.float32), posinf=0, neginf=0)[..., None].repeat(3, -1)
        return np.asarray(upright.convert("RGB"))


def _drawn(panel: Panel, size: tuple[int, int]) -> Image.Image:
    rows, columns = panel.planes.shape[-2:]
    pixels = np.rint(np.broadcast_to(panel.planes, (3, rows, columns)).clip(0, 1) * 255).astype(np.uint8)
    # A box filter averages an image that shrinks, and leaves square elements in one that grows.
    picture = Image.fromarray(pixels.transpose(1, 2, 0)).resize(size, Image.Resampling.BOX)
    if panel.marks is not None:
        pen = ImageDraw.Draw(picture)
        for y, x in (panel.marks + 0.5) * (size[1] / rows, size[0] / columns):
            pen.ellipse((x - RING, y - RING, x + RING, y + RING), outline="orange")
    return picture


def _strip(panels: Sequence[Panel]) -> Image.Image:
    """The panels side by side, each in the shape of the first."""
    step = (WIDTH - GAP) // len(panels)
    rows, columns = panels[0].planes.shape[-2:]
    scale = (step - GAP) / max(rows, columns)
    size = max(1, round(columns * scale)), max(1, round(rows * scale))
    strip = Image.new("RGB", (WIDTH, CAPTION + size[1] + GAP), "white")
    for i, panel in enumerate(panels):
        strip.paste(_drawn(panel, size), (GAP + i * step, CAPTION))
        ImageDraw.Draw(strip).text((GAP + i * step, 6), panel.title, "black", font_size=15)
    return strip


def save(rows: Sequence[Sequence[Panel]], path: Path) -> None:
    Image.fromarray(np.concatenate([np.asarray(_strip(panels)) for panels in rows])).save(path)
