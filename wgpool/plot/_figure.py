"""What the pictures share."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from .._array import Array
from .._errors import renamed
from .._form import NDArray, supported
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


@contextlib.contextmanager
def named(function: str) -> Iterator[None]:
    """Puts the public function's name at the front of any error."""
    try:
        yield
    except Exception as error:
        raise renamed(error, f"plot.{function}") from error.__cause__


def checked_image(name: str, x: Any) -> Array | NDArray:
    image = x if isinstance(x, Array) else as_host(x)
    supported(image.dtype)
    if image.ndim < 2 or not image.size:
        raise ValueError(f"{name} must have at least two axes and one cell, but has shape {image.shape}")
    return image
