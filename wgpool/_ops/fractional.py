"""PyTorch's fractional max pools."""

import inspect
import math
import numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._form import NDArray
from .._frontend.arguments import Ints, flag, integers, per_axis, require_float
from .._frontend.operation import Arguments, Operation, operation
from .._ir import I64, MAX_REACH, ElementType, Value
from .._primitives.copy.views import Take
from .._primitives.roi.nodes import FractionalMax
from .._store import as_store
from .torch_convention import spatial_axes

# `_random_samples` is the last of the positional parameters.
_SAMPLES_PLACE = 5


class _Fractional(Operation):
    """Its second array is `_random_samples`, which is drawn here if it is not given."""

    def plain_arguments(self) -> int:
        return 0

    def arrays_apart(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        if len(args) > _SAMPLES_PLACE:
            inspect.signature(self.translate).bind(*args, **kwargs)  # this refuses surplus arguments
            args, kwargs["_random_samples"] = args[:_SAMPLES_PLACE], args[_SAMPLES_PLACE]
        samples = kwargs.pop("_random_samples", None)
        (x,), args, kwargs = super().arrays_apart(args, kwargs)
        if samples is None:
            samples = self._drawn(x, flag("channels_last", kwargs.get("channels_last", False)))
        return (x, samples), args, kwargs

    def _drawn(self, x: Any, channels_last: bool) -> NDArray:
        x = as_store(x) or x
        shape, n = np.shape(x) if not hasattr(x, "shape") else x.shape, int(self.name[-2])
        if len(shape) not in (n + 1, n + 2):
            return np.zeros(0, np.float32)  # the translator refuses the input
        images, channels = shape[0] if len(shape) == n + 2 else 1, shape[-1 if channels_last else -n - 1]
        return np.random.random_sample((images, channels, n)).astype(np.float32)

    def call(self, function: Any, arrays: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return function(arrays[0], *args, **kwargs, _random_samples=arrays[1])


def check_plane(x: Value, spatial: range) -> None:
    if math.prod(x.shape[i] for i in spatial) >> 31 or max(x.shape[i] for i in spatial) > MAX_REACH:
        raise ValueError(
            f"input has shape {x.shape}, but a plane must have under 2^31 elements, and a side at most 2^29"
        )


def _counts(sizes: Sequence[int], output_size: Any, output_ratio: Any) -> list[int]:
    if output_size is None:
        if output_ratio is None:
            raise ValueError("either output_size or output_ratio must be given")
        ratios = per_axis("output_ratio", output_ratio, len(sizes))
        if not all(isinstance(ratio, numbers.Real) and 0 < float(ratio) <= 1 for ratio in ratios):
            raise ValueError(f"output_ratio must be above 0 and at most 1, but is {output_ratio!r}")
        output_size = [int(size * ratio) for size, ratio in zip(sizes, ratios, strict=True)]
    return integers("output_size", output_size, len(sizes), 0)


def _pool(n: int, like: Callable[[], None]) -> Callable[..., Any]:
    """The pool along `n` axes, with the name and the docstring of `like`."""

    @operation(kind=_Fractional, like=like, differentiable=True)
    def translate(
        input: Value,
        kernel_size: Ints,
        output_size: Ints | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Any = None,
        *,
        channels_last: bool = False,
    ) -> Sequence[Value]:
        x, samples = input, _random_samples
        spatial = spatial_axes(x, n, channels_last)
        check_plane(x, spatial)
        sizes, window = [x.shape[i] for i in spatial], integers("kernel_size", kernel_size, n, 1, repeat_single=True)
        counts = _counts(sizes, output_size, output_ratio)
        for i, k, count in zip(spatial, window, counts, strict=True):
            # PyTorch wants one element more in three dimensions.
            if (needed := max(count, 1) + k - (n == 2)) > x.shape[i]:
                raise ValueError(
                    f"{count} windows of {k} need {needed} elements along axis {i}, but input has shape {x.shape}"
                )
        batch, channels = 0 if x.ndim == n + 2 else None, x.ndim - 1 if channels_last else spatial.start - 1
        shape = 1 if batch is None else x.shape[0], x.shape[channels], n
        require_float(samples, "_random_samples")
        if samples.shape[1:] != shape[1:] or samples.shape[0] < shape[0]:
            raise ValueError(f"_random_samples must have shape {shape}, but has {samples.shape}")
        if samples.shape != shape:
            samples = Take(tuple((range(size),) for size in shape))(samples)
        if ElementType.of(samples.dtype).exponent == 5 and max(sizes) > np.finfo(np.float16).max:
            raise ValueError(f"float16 _random_samples cannot place windows in shape {x.shape}; cast them to float32")
        index = I64 if flag("return_indices", return_indices) else None
        return FractionalMax((batch, channels, *spatial), tuple(counts), index, tuple(window)).apply(x, samples)

    return translate


@partial(_pool, 2)
def fractional_max_pool2d() -> None:
    """The maximum of windows at uneven, random steps over a (N, C, H, W) or (C, H, W) array. NaN propagates.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        input: A numpy array or anything like one, or an `Array`.
        kernel_size: The window: one size, or one for each axis.
        output_size: The windows along each axis.
        output_ratio: The same as a share of the input's size, rounded down, if `output_size` is not given.
        return_indices: Also return, as int64, where each maximum lies in its plane.
        _random_samples: Floats from 0 to 1 of shape (N, C, 2), which place the windows of each plane. The first of
            each pair is for the width. By default they come from `numpy.random`, which `numpy.random.seed` seeds.
        channels_last: Take and return (N, H, W, C).
    """


@partial(_pool, 3)
def fractional_max_pool3d() -> None:
    """The same for a (N, C, D, H, W) or (C, D, H, W) array. See `fractional_max_pool2d`.

    `_random_samples` has shape (N, C, 3), for the depth, the height and the width.
    """
