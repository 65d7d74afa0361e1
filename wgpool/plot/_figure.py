"""What the pictures share."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .._form import NDArray, supported
from .._frontend.array import Array
from .._host import as_host

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"


class _Shown(Figure):
    """A notebook shows a plain `Figure` only once pyplot has set up its backend."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def new_figure(width: float, height: float) -> Figure:
    return _Shown(figsize=(width, height), layout="constrained")


def checked_image(name: str, x: Any) -> Array | NDArray:
    """Masked elements become NaN."""
    image = x if isinstance(x, Array) else as_host(x, masks=True)
    supported(image.dtype)
    if isinstance(image, np.ma.MaskedArray):
        image = (
            np.where(image.mask, np.float32(np.nan), image.data.astype(np.promote_types(image.dtype, "f4")))
            if image.mask.any()
            else image.data
        )
    if image.ndim < 2 or not image.size:
        raise ValueError(f"{name} must have at least two axes and one element, but has shape {image.shape}")
    return image


def checked_ends(vmin: float | None, vmax: float | None) -> tuple[float | None, float | None]:
    given = [end for end in (vmin, vmax) if end is not None]
    if not all(map(math.isfinite, given)) or given != sorted(set(given)):
        raise ValueError(f"vmin and vmax must be finite, and vmin the lesser, but they are {vmin} and {vmax}")
    return vmin, vmax


def same_place(entry: Sequence[int], shape: Sequence[int], other: Sequence[int]) -> tuple[int, ...]:
    """Where an entry of an array of `shape` lies in a smaller or larger version of it."""
    return tuple(at * new // old for at, old, new in zip(entry, shape, other, strict=True))
