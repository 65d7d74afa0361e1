"""`wgpool demo`: three small kernels on a photograph, in WGSL and in GLSL."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import wgpool

from .._errors import missing_extra
from .._form import NDArray

PANEL = 320
CAPTION = 28


def _photograph(path: Path | None) -> NDArray:
    """As float32 of shape (1, 3, H, W), from 0 to 1."""
    from PIL import Image, ImageOps

    if path is None:
        with missing_extra("the demo's photograph", "demo"):
            from skimage import data
        pixels = data.astronaut()
    else:
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
            # Converting would clip deep images to white.
            deep = upright.mode.startswith(("I", "F"))
            pixels = (
                np.asarray(upright, np.float32)[..., None].repeat(3, -1) if deep else np.asarray(upright.convert("RGB"))
            )
    top = 255 if pixels.dtype == np.uint8 else max(float(pixels.max()), 1e-30)
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None] / top, np.float32)


def _save(pictures: dict[str, NDArray], path: Path) -> None:
    from PIL import Image, ImageDraw

    rows, columns = next(iter(pictures.values())).shape[-2:]
    size = max(1, PANEL * columns // max(rows, columns)), max(1, PANEL * rows // max(rows, columns))
    sheet = Image.new("RGB", (len(pictures) * (PANEL + 8) + 8, size[1] + CAPTION + 8), "white")
    for i, (title, planes) in enumerate(pictures.items()):
        pixels = np.rint(np.atleast_3d(planes[0]).reshape(3, *(planes.shape[2:] or (1, 1))).clip(0, 1) * 255)
        panel = Image.fromarray(pixels.transpose(1, 2, 0).astype(np.uint8)).resize(size, Image.Resampling.NEAREST)
        sheet.paste(panel, (8 + i * (PANEL + 8), CAPTION))
        ImageDraw.Draw(sheet).text((8 + i * (PANEL + 8), 6), title, "black", font_size=15)
    sheet.save(path)


def _timed(call: Callable[[Any], Any], x: wgpool.Array, repeats: int = 20) -> float:
    x.device.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        call(x)
    x.device.synchronize()
    return (time.perf_counter() - start) / repeats


def main(options: argparse.Namespace) -> int:
    with missing_extra("the demo", "demo"):
        import PIL  # noqa: F401
    x, device = _photograph(options.image), wgpool.Device(options.adapter)
    window, shift = min(8, *x.shape[2:]), x.shape[3] // 5
    steps: dict[str, tuple[str, tuple[Any, ...]]] = {
        f"max_pool2d(x, {window})": ("max_pool2d", (window,)),
        f"avg_pool2d(x, {window})": ("avg_pool2d", (window,)),
        "global_avg_pool(x)": ("global_avg_pool", ()),
        f"tensor_shift(x, {shift})": ("tensor_shift", (shift,)),
    }
    print(f"adapter: {device.adapter.summary}\nimage:   {options.image or 'astronaut, from scikit-image'}, {x.shape}\n")
    print(f"{'call':24}{'kernels':9}{'microseconds':>13}  against numpy")
    pictures, right = {"x": x}, True
    for title, (name, args) in steps.items():

        def call(array: Any, module: Any = wgpool, name: str = name, args: tuple[Any, ...] = args) -> Any:
            return getattr(module, name)(array, *args)

        expected = call(x.copy(), wgpool.reference)
        for family in "glsl", "wgsl":
            with wgpool.use_kernels(family):
                pictures[title] = call(wgpool.to_device(x, device)).numpy()
                seconds = _timed(call, wgpool.to_device(x, device))
            agrees = np.allclose(pictures[title], expected, rtol=1e-5 * ("avg" in name), atol=0)
            right &= agrees
            print(f"{title:24}{family:9}{seconds * 1e6:13.0f}  {'ok' if agrees else 'WRONG'}")
    _save(pictures, options.output)
    print(f"\nsaved {options.output}")
    return 0 if right else 1
