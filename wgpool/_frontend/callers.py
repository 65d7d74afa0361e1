"""Libraries that can only work with numpy's arrays, and are therefore given those.

scikit-image makes `out = numpy.empty_like(image)` and hands that to scipy as `output`. If it were an `Array`, scipy
would fill a download of it, or take it for a dtype, and the result would be lost without an error. No protocol of
numpy's tells that such code is asking, so the caller's module does.
"""

import dis
import sys
from types import FrameType
from typing import Any

from .core import ArrayCore, on_host

_NEED_NUMPY = "scipy.", "skimage.", "sklearn.", "zarr."
_OWN = {f"{__package__}.{name}" for name in ("dispatch", "methods", "operators")}


def _numpy_only_caller() -> FrameType | None:
    frame = sys._getframe(2)
    while (module := frame.f_globals.get("__name__") or "") in _OWN and frame.f_back:
        frame = frame.f_back
    return frame if module.startswith(_NEED_NUMPY) else None


def for_caller(result: Any) -> Any:
    """The result of a function, downloaded if the caller needs that. A view stays one, so that a write to it lands."""
    if _numpy_only_caller() and not (isinstance(result, ArrayCore) and result._is_alias):
        return on_host(result)
    return result


def refuse_as_output(x: ArrayCore) -> None:
    """scipy converts its `output` just as it does its input."""
    if (frame := _numpy_only_caller()) and frame.f_locals.get("output") is x:
        raise TypeError("scipy cannot write into an Array; use wgpool.ndimage, or assign its result with x[...] = y")


def refuse_shuffle(key: Any, value: Any) -> None:
    """numpy's `shuffle` swaps the rows of anything but an ndarray through views, which would lose some.

    It is compiled and has no frame. So it is known by a caller that is neither assigning nor naming `setitem`.
    """
    if type(key) is int and isinstance(value, ArrayCore) and value._is_alias and value.ndim:
        frame = sys._getframe(2)
        is_calling = "CALL" in dis.opname[frame.f_code.co_code[frame.f_lasti]]
        if is_calling and not {"setitem", "__setitem__"} & set(frame.f_code.co_names):
            raise TypeError("numpy cannot shuffle the rows of an Array; write x[...] = x[rng.permutation(len(x))]")
