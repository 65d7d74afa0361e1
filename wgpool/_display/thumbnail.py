"""Small pictures of arrays. An `Array` is reduced on its device, and only the picture is downloaded."""

import math
import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._array import Array
from .._execute.mode import changed
from .._form import NDArray
from .._ops.blocks import downsample
from .._ops.padding import pad
from .._program import ceil_div

NOT_FINITE = 255, 0, 255  # the colour of NaN and the infinities


class Layout(NamedTuple):
    """The axes that make a picture. Of every other axis, the first entry is shown."""

    rows: int | None
    columns: int | None
    colours: int | None = None

    @staticmethod
    def of(shape: Sequence[int]) -> "Layout":
        """(..., H, W, 3 or 4) and (..., 3, H, W) are in colour; (..., H, W, 1) and (..., H, W) are grey."""
        n = len(shape)
        if n >= 3 and shape[-1] in (1, 3, 4) and min(shape[-3:-1]) > 4:
            return Layout(n - 3, n - 2, n - 1 if shape[-1] > 1 else None)
        if n >= 3 and shape[-3] == 3:
            return Layout(n - 2, n - 1, n - 3)
        return Layout(n - 2 if n >= 2 else None, n - 1 if n else None)


class Thumbnail(NamedTuple):
    values: NDArray  # float64, (height, width, 1 or 3)
    block: tuple[int, int]  # the rows and columns of which each value is the mean


def thumbnail(x: Array | NDArray, side: int, layout: Layout) -> Thumbnail:
    """At most `side` values each way. `x` must not be empty."""
    kept = [size if i in layout[:2] else 3 if i == layout.colours else 1 for i, size in enumerate(x.shape)]
    step = ceil_div(max((x.shape[i] for i in layout[:2] if i is not None), default=1), side)
    factors = [min(step, size) if i in layout[:2] else 1 for i, size in enumerate(x.shape)]
    with changed(family="auto", planned=None):
        if not isinstance(x, Array):
            x = np.asarray(x[tuple(map(slice, kept))])
        elif math.prod(kept) < x.size:
            x = pad(x, [(0, keep - size) for keep, size in zip(kept, x.shape, strict=True)])
        if step > 1:
            x = downsample(x, factors, dtype=np.float64 if x.dtype == np.float64 else np.float32)
    values = np.asarray(x).astype(np.float64)
    if layout.colours is not None:
        values = np.moveaxis(values, layout.colours, -1)
    height, width = (1 if i is None else x.shape[i] for i in layout[:2])
    rows, columns = (1 if i is None else factors[i] for i in layout[:2])
    return Thumbnail(values.reshape(height, width, -1), (rows, columns))


def value_range(values: NDArray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def pixels(values: NDArray, low: float, high: float) -> NDArray:
    """8-bit RGB, from black at `low` to white at `high`."""
    with np.errstate(all="ignore"):
        # Halved, since the difference of two float64 may overflow.
        span = high / 2 - low / 2
        shares = (values / 2 - low / 2) / span if span else np.full(values.shape, 0.5)
        levels = np.rint(255 * np.nan_to_num(shares).clip(0, 1))
    rgb = np.broadcast_to(levels, (*values.shape[:2], 3)).astype(np.uint8, order="C")
    rgb[~np.isfinite(values).all(axis=-1)] = NOT_FINITE
    return rgb


def png(rgb: NDArray) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width, _ = rgb.shape
    header = struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.tobytes() for row in rgb)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
