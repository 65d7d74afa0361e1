"""What the pictures share."""

import io
from collections.abc import Sequence
from typing import Any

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
    image = x if isinstance(x, Array) else as_host(x)
    supported(image.dtype)
    if image.ndim < 2 or not image.size:
        raise ValueError(f"{name} must have at least two axes and one element, but has shape {image.shape}")
    return image


def same_place(entry: Sequence[int], shape: Sequence[int], other: Sequence[int]) -> tuple[int, ...]:
    """Where an entry of an array of `shape` lies in a smaller or larger version of it."""
    return tuple(at * new // old for at, old, new in zip(entry, shape, other, strict=True))
