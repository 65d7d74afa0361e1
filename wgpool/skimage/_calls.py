"""Makes a public function of numpy code: it is fused, and what it cannot serve is handed to scikit-image."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._errors import named
from .._execute.operands import is_writable
from .._execute.sharing import is_mapped
from .._form import is_scalar, supported
from .._frontend.core import ArrayCore
from .._frontend.fuse import call_fused
from .._frontend.operation import RUN_OPTIONS
from .._frontend.peers import handed_to
from .._frontend.stand_ins import is_array
from .._gpu.device import has_usable_adapter
from .._host import as_host, hides_elements
from .._labelled import check_aligned, is_labelled, unlabelled, with_labels

F = TypeVar("F", bound=Callable[..., Any])

# The parameters that have an element for each of the image's. Other arrays, such as footprints, stay on the host.
IMAGES = "image rgb ar labels label_image label_img label_field intensity_image seed mask markers low high H_elems"
_UNCHANGED = object()


class OnlyOnCpu(Exception):
    """Only scikit-image serves these arguments."""


def on_gpu(function: F) -> F:
    """The function is given our arrays. If it has an `out`, that is only for it to check."""
    signature, module = inspect.signature(function), function.__module__.split(".")[2]
    name, peer = f"skimage.{module}.{function.__name__}", handed_to(f"skimage.{module}", function.__name__)
    images = [each for each in signature.parameters if each in IMAGES.split()]
    added = [each for each in RUN_OPTIONS if each.name not in signature.parameters]

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        options = {each.name: kwargs.pop(each.name) for each in added if each.name in kwargs}
        with named(name):
            given = signature.bind(*args, **kwargs).arguments
            own = {each: given[each] for each in images if given.get(each) is not None and not is_scalar(given[each])}
            try:
                if options.get("device") is None and not has_usable_adapter():
                    raise OnlyOnCpu
                check_aligned(list(own.values()))
                return _run(function, name, given, own, {"out": given.get("out")} | options)
            except OnlyOnCpu:
                return _delivered(peer(*args, **kwargs), options.get("out"))

    public.__dict__["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *added])
    public.__module__ = f"wgpool.skimage.{module}"
    return public  # type: ignore[return-value]


def _run(function: Any, name: str, given: dict[str, Any], images: dict[str, Any], options: dict[str, Any]) -> Any:
    arrays = [
        list(map(_taken, x)) if each == "H_elems" and isinstance(x, list | tuple) else _taken(x)
        for each, x in images.items()
    ]
    # As in scikit-image, a result is cast to an `out` in memory, which may be the input.
    out = options["out"]
    in_memory = isinstance(out, ArrayCore) or (isinstance(out, np.ndarray) and not is_mapped(out))
    if in_memory and not isinstance(out, ArrayCore) and not is_writable(out):
        raise ValueError("out is read-only, or has elements that share memory")

    def steps(*own: Any) -> Any:
        result = function(**given | dict(zip(images, own, strict=True)))
        return _UNCHANGED if own and result is own[0] and out is None else result

    result = call_fused(steps, name, arrays, options | {"out": None if in_memory else out})
    if result is _UNCHANGED:
        result = arrays[0]
    return with_labels(result, list(images.values())) if out is None else _delivered(result, out) if in_memory else out


def _taken(x: Any) -> Any:
    x = unlabelled(x)
    x = x if not is_labelled(x) and is_array(x) else as_host(x)
    if isinstance(x, np.ndarray):
        if hides_elements(x):
            raise OnlyOnCpu
        try:
            supported(x.dtype)
        except TypeError:
            raise OnlyOnCpu from None
    return x


def _delivered(result: Any, out: Any) -> Any:
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has {result.shape}")
    out[...] = result
    return out
