"""Morphology under a footprint, which may be given as a sequence of smaller ones and how often each is applied."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ndimage
from ..._form import NDArray
from ..._frontend.arguments import choice
from .._calls import on_gpu
from .._shared import ends, neighbourhood

# "min" and "max" are constants at the ends of the dtype, and "ignore" is whichever of them changes nothing.
EXTREME_MODES = "min", "max", "ignore"
MODES = "reflect", "constant", "nearest", "mirror", "wrap", *EXTREME_MODES


def _parts(footprint: Any, ndim: int) -> list[NDArray]:
    if footprint is None or hasattr(footprint, "shape"):
        return [neighbourhood(ndim, 1) if footprint is None else np.asarray(footprint, bool)]
    if not isinstance(footprint, Sequence) or not all(len(own) == 2 and hasattr(own[0], "shape") for own in footprint):
        raise ValueError("footprint must be an array, or a sequence of pairs of an array and a count")
    return [np.asarray(part, bool) for part, count in footprint for _ in range(count)]


def _steps(x: Any, footprint: Any, mode: str, cval: Any, *steps: tuple[bool, bool]) -> Any:
    """Each step says whether it takes the maximum, and whether its footprint is mirrored.

    Along an even side, the centre is the earlier of the two middle elements.
    """
    for grows, is_mirrored in steps:
        if choice("mode", mode, MODES) in EXTREME_MODES:
            cval = ends(x.dtype)[not grows if mode == "ignore" else mode == "max"]
        for part in _parts(footprint, x.ndim):
            origin = 0 if is_mirrored else [side % 2 - 1 for side in part.shape]
            x = (ndimage.maximum_filter if grows else ndimage.minimum_filter)(
                x,
                None,
                np.flip(part) if is_mirrored else part,
                None,
                "constant" if mode in EXTREME_MODES else mode,
                cval,
                origin,
            )
    return x


def _less(a: Any, b: Any) -> Any:
    return a ^ b if a.dtype == bool else a - b


ERODE, DILATE, ERODE_MIRRORED, DILATE_MIRRORED = (False, False), (True, False), (False, True), (True, True)


@on_gpu
def erosion(image: Any, footprint: Any = None, out: Any = None, *, mode: str = "reflect", cval: float = 0.0) -> Any:
    """The minimum under a footprint, by default a cross."""
    return _steps(image, footprint, mode, cval, ERODE)


@on_gpu
def dilation(image: Any, footprint: Any = None, out: Any = None, *, mode: str = "reflect", cval: float = 0.0) -> Any:
    """The maximum under a footprint, by default a cross."""
    return _steps(image, footprint, mode, cval, DILATE)


@on_gpu
def opening(image: Any, footprint: Any = None, out: Any = None, *, mode: str = "reflect", cval: float = 0.0) -> Any:
    """An erosion and then a dilation, which remove the bright spots that the footprint does not fit in."""
    return _steps(image, footprint, mode, cval, ERODE, DILATE_MIRRORED)


@on_gpu
def closing(image: Any, footprint: Any = None, out: Any = None, *, mode: str = "reflect", cval: float = 0.0) -> Any:
    """A dilation and then an erosion, which remove the dark spots that the footprint does not fit in."""
    return _steps(image, footprint, mode, cval, DILATE, ERODE_MIRRORED)


@on_gpu
def white_tophat(
    image: Any, footprint: Any = None, out: Any = None, *, mode: str = "reflect", cval: float = 0.0
) -> Any:
    """What `opening` removes."""
    return _less(image, opening(image, footprint, mode=mode, cval=cval))


@on_gpu
def black_tophat(
    image: Any, footprint: Any = None, out: Any = None, *, mode: str = "reflect", cval: float = 0.0
) -> Any:
    """What `closing` adds."""
    return _less(closing(image, footprint, mode=mode, cval=cval), image)


def _binary(x: Any, footprint: Any, mode: str, *steps: bool) -> Any:
    for grows in steps:
        border = not grows if choice("mode", mode, EXTREME_MODES) == "ignore" else mode == "max"
        for part in _parts(footprint, x.ndim):
            x = (ndimage.binary_dilation if grows else ndimage.binary_erosion)(x, part, border_value=border)
    return x


@on_gpu
def binary_erosion(image: Any, footprint: Any = None, out: Any = None, *, mode: str = "ignore") -> Any:
    """scipy's binary erosion, with a `mode` of "min", "max" or "ignore"."""
    return _binary(image, footprint, mode, False)


@on_gpu
def binary_dilation(image: Any, footprint: Any = None, out: Any = None, *, mode: str = "ignore") -> Any:
    """scipy's binary dilation, with a `mode` of "min", "max" or "ignore"."""
    return _binary(image, footprint, mode, True)


@on_gpu
def binary_opening(image: Any, footprint: Any = None, out: Any = None, *, mode: str = "ignore") -> Any:
    """scipy's binary opening, with a `mode` of "min", "max" or "ignore"."""
    return _binary(image, footprint, mode, False, True)


@on_gpu
def binary_closing(image: Any, footprint: Any = None, out: Any = None, *, mode: str = "ignore") -> Any:
    """scipy's binary closing, with a `mode` of "min", "max" or "ignore"."""
    return _binary(image, footprint, mode, True, False)
