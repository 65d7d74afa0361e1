"""The colours of a thumbnail, and the words that say what they mean."""

import math
import struct
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._form import NDArray, kind_of
from .thumbnail import Thumbnail

NOT_FINITE = 255, 0, 255  # the colour of a block that has only NaN and infinities
# A scale holds the values between these percentiles, and those that lie within as much again on either side.
PERCENTILES = 0.5, 99.5


class Scale(NamedTuple):
    black: float
    white: float

    @staticmethod
    def of(pictures: Sequence[Thumbnail], vmin: float | None = None, vmax: float | None = None) -> "Scale":
        """Grey is stretched over the values. That would change a hue, so colour starts at zero."""
        low, high = _without_outliers(np.concatenate([each.values.ravel() for each in pictures]))
        if (dtype := pictures[0].dtype) == np.bool_:
            low, high = 0, 1
        elif pictures[0].values.shape[2] > 1 and low >= 0:
            low, high = 0, max(high, 255 if dtype == np.uint8 else 1)
        low = min(low, math.inf if vmax is None else vmax) if vmin is None else vmin
        return Scale(low, max(high, low) if vmax is None else vmax)


def _without_outliers(values: NDArray) -> tuple[float, float]:
    """The range of the finite values, but for a few such as hot pixels, unless those are all that there is to see."""
    if not (finite := values[np.isfinite(values)]).size:
        return 0.0, 0.0
    low = float(np.percentile(finite, PERCENTILES[0], method="higher"))
    high = float(np.percentile(finite, PERCENTILES[1], method="lower"))
    return value_range(
        finite[(finite >= low - (high - low)) & (finite <= high + (high - low))] if low < high else finite
    )


def value_range(values: NDArray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def spelled(value: Any, low: float, high: float) -> str:
    """With the digits that it takes to tell apart numbers from `low` to `high`, and none that a whole one lacks."""
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value))
    size, span = max(abs(low), abs(high)), high / 2 - low / 2
    digits = 3 + math.floor(math.log10(size / span / 2) + 0.5) if span else 6
    whole = len(str(int(abs(value)))) if abs(float(value)) < 1e7 else 0
    return f"{float(value):.{min(max(digits, whole, 3), 17)}g}"


def _from_to(low: Any, high: Any, first: str = "", last: str = "") -> str:
    ends = [spelled(each, float(low), float(high)) for each in (low, high)]
    return f"{ends[0]}{first} to {ends[1]}{last}"


def legend(scale: Scale) -> str:
    if scale.black == scale.white:
        return f"grey is {spelled(scale.black, *scale)}"
    return _from_to(*scale, " (black)", " (white)")


def caption(picture: Thumbnail, scale: Scale) -> str:
    remarks, reduced = [picture.part], picture.block != (1, 1)
    if picture.not_finite == 1:
        remarks.append("every element is NaN or infinite")
    elif picture.low == picture.high:
        remarks.append(f"every {'finite ' * bool(picture.not_finite)}element is {picture.low!s}")
    elif picture.has_labels:
        remarks.append(f"labels up to {picture.high:,} in colours, and 0 in black")
    else:
        remarks.append(f"means of {picture.block[0]:,} x {picture.block[1]:,} elements" * reduced)
        remarks.append(legend(scale))
        wide_integers = kind_of(picture.dtype) in "iu" and max(map(abs, scale)) >= 1e7
        if wide_integers or (picture.low, picture.high) != scale:
            remarks.append(f"elements from {_from_to(picture.low, picture.high)}")
    if 0 < picture.not_finite < 1:
        share = f"{100 * picture.not_finite:.2g}%" if picture.not_finite < 0.99 else "over 99%"
        meaning = "and a block of nothing else is magenta" if reduced else "in magenta"
        kind = "NaN or infinite" if picture.nodata is None else f"{picture.nodata!s} or not finite"
        remarks.append(f"{share} are {kind}, {meaning}")
    return "; ".join(filter(None, remarks))


def _label_colours(labels: NDArray) -> NDArray:
    """Hues that step by the golden angle, so that neighbouring numbers differ most."""
    turns = labels * 0.6180339887 % 1 + np.array([0, 1 / 3, 2 / 3])
    return np.asarray((165 - 30 * (labels % 3) + 90 * np.cos(2 * np.pi * turns)) * (labels > 0)).astype(np.uint8)


def pixels(picture: Thumbnail, scale: Scale) -> NDArray:
    """8-bit RGB."""
    values = picture.values
    if picture.has_labels:
        return _label_colours(values)
    with np.errstate(all="ignore"):
        # Halved, since the difference of two float64 may overflow.
        span = scale.white / 2 - scale.black / 2
        shares = (values / 2 - scale.black / 2) / span if span else np.full(values.shape, 0.5)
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
