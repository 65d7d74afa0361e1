"""ROI and fractional pooling. Positions are rounded step by step, in the type and order that the peers use."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _windows as w
from ._windows import NDArray, definition, each

__all__ = ["fractional_max_pool2d", "fractional_max_pool3d", "roi_align", "roi_pool"]


def _channels_first(x: NDArray, axis: int, channels_last: bool) -> NDArray:
    if not channels_last:
        return x
    w.record(lambda grad: np.moveaxis(grad, axis, -1))
    return np.moveaxis(x, -1, axis)


def _channels_back(y: NDArray, axis: int, channels_last: bool) -> NDArray:
    if not channels_last:
        return y
    w.record(lambda grad: np.moveaxis(grad, -1, axis))
    return np.moveaxis(y, axis, -1)


def _starts(sample: NDArray, size: int, window: int, count: int) -> NDArray:
    """`sample` has one element, since numpy 1 widens arithmetic between scalars."""
    room, steps = np.array([[size - window], [max(count - 1, 1)]], np.float64).astype(sample.dtype)
    pitch, numbers = room / steps, np.arange(count, dtype=np.float64).astype(sample.dtype)
    before, skipped = (np.minimum((at * pitch).astype(np.float64), size) for at in (numbers + sample, sample))
    starts: NDArray = np.minimum(before.astype(np.int64) - skipped.astype(np.int64), size - window)
    starts[-1:] = size - window
    return starts


def _fractional(n: int) -> Callable[..., Any]:
    def pool(
        input: Any,
        kernel_size: Any,
        output_size: Any = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Any = None,
        *,
        channels_last: bool = False,
    ) -> Any:
        x = _channels_first(w.array(input), -n - 1, channels_last)
        sizes, window = x.shape[-n:], each(kernel_size, n)
        if output_size is None:
            output_size = [int(size * ratio) for size, ratio in zip(sizes, each(output_ratio, n), strict=True)]
        counts, planes = each(output_size, n), x.reshape(-1, *sizes)
        if _random_samples is None:
            _random_samples = np.random.random_sample((len(planes), n)).astype(np.float32)
        samples = w.array(_random_samples).reshape(-1, n, 1)[:, :: -1 if n == 2 else 1]
        indices = np.zeros((len(planes), *counts), np.int64)
        for plane, own, found in zip(planes, samples, indices, strict=False):
            starts = map(_starts, own, sizes, window, counts)
            elements = [first[:, None] + np.arange(k) for first, k in zip(starts, window, strict=True)]
            found[...] = w.locate(plane, {i: w.Windows(rows, rows[:, 0]) for i, rows in enumerate(elements)}, "max")
        firsts = np.arange(len(planes), dtype=np.int64).reshape(-1, *[1] * n) * math.prod(sizes)
        places = (indices + firsts).reshape(*x.shape[:-n], *counts)
        w.record(lambda grad: w.routed(grad, places, x.shape))
        values = _channels_back(x.ravel()[places], -n - 1, channels_last)
        indices = indices.reshape(places.shape)
        return (values, np.moveaxis(indices, -n - 1, -1) if channels_last else indices) if return_indices else values

    pool.__name__ = pool.__qualname__ = f"fractional_max_pool{n}d"
    return definition(pool)


fractional_max_pool2d, fractional_max_pool3d = _fractional(2), _fractional(3)


def _boxes(x: NDArray, boxes: Any, scale: float) -> Iterator[tuple[int, NDArray]]:
    """The image of each box, and its scaled corners as [[y1, y2], [x1, x2]]."""
    if isinstance(boxes, list | tuple) and (not boxes or np.ndim(boxes[0]) == 2):
        numbers = [image for image, own in enumerate(boxes) for _ in own]
        lists = [w.array(own) for own in boxes] or [np.zeros((0, 4))]
        corners = np.concatenate([own.astype(np.float32) if own.itemsize < 4 else own for own in lists])
    else:
        numbers, corners = list(w.array(boxes)[:, 0]), w.array(boxes)[:, 1:]
    real = np.float64 if (x if corners.dtype.kind in "iu" else corners).itemsize == 8 else np.float32
    for image, box in zip(numbers, corners.astype(real) * np.array([scale], real), strict=True):
        yield int(image), box[[[1, 3], [0, 2]]]


def _whole_bins(ends: NDArray, size: int, count: int) -> list[slice]:
    first, last = (int(math.copysign(math.floor(abs(end)) + (abs(end) % 1 >= 0.5), end)) for end in ends.tolist())
    pitch = np.array([max(last - first + 1, 1)], ends.dtype) / np.array([count], ends.dtype)
    edges = (np.arange(count + 1).astype(ends.dtype) * pitch).tolist()
    return [
        slice(*(min(max(first + edge, 0), size) for edge in (math.floor(edges[i]), math.ceil(edges[i + 1]))))
        for i in range(count)
    ]


def located_roi_pool(input: Any, boxes: Any, output_size: Any, spatial_scale: float = 1.0) -> tuple[NDArray, NDArray]:
    """The maxima, and where each lies in its plane or else -1."""
    x, counts = w.array(input), each(output_size, 2)
    placed, (channels, height, width) = list(_boxes(x, boxes, spatial_scale)), x.shape[1:]
    values = np.zeros((len(placed), channels, *counts), x.dtype)
    indices, places = np.full(values.shape, -1, np.int64), np.full(values.shape, -1, np.int64)
    numbers = np.arange(height * width, dtype=np.int64).reshape(height, width)
    with np.errstate(all="ignore"):
        lowest = np.array(np.finfo(np.float32).min).astype(x.dtype)
        candidates = np.where(x > lowest, x, lowest)
    for box, (image, ends) in enumerate(placed):
        rows, columns = map(_whole_bins, ends, (height, width), counts)
        for i, j in np.ndindex(*counts):
            if (own := numbers[rows[i], columns[j]].ravel()).size:
                elements = candidates[image, :, rows[i], columns[j]].reshape(channels, own.size)
                best = elements.argmax(1)
                values[box, :, i, j] = elements[np.arange(channels), best]
                indices[box, :, i, j] = np.where(values[box, :, i, j] > lowest, own[best], -1)
        planes = (image * channels + np.arange(channels, dtype=np.int64))[:, None, None] * numbers.size
        places[box] = np.where(indices[box] < 0, -1, planes + indices[box])
    w.record(lambda grad: w.routed(grad, places, x.shape))
    return values, indices


@definition
def roi_pool(
    input: Any, boxes: Any, output_size: Any, spatial_scale: float = 1.0, *, channels_last: bool = False
) -> NDArray:
    x = _channels_first(w.array(input), 1, channels_last)
    return _channels_back(located_roi_pool(x, boxes, output_size, spatial_scale)[0], 1, channels_last)


class _Bin(NamedTuple):
    """Along one axis."""

    elements: NDArray  # the two of each sample, but for those of weight 0, which are not read
    weights: NDArray
    samples: int


def _sampled(ends: NDArray, size: int, count: int, ratio: int, aligned: bool) -> Iterator[_Bin]:
    real = ends.dtype.type
    start, end = ends[:, None] - real(0.5 * aligned)
    pitch = (end - start if aligned else np.maximum(end - start, real(1))) / real(count)
    samples = ratio if ratio > 0 else max(math.ceil(pitch[0]), 0)
    offsets = (np.arange(samples).astype(real) + real(0.5)) * pitch / real(max(samples, 1))
    for origin in start + np.arange(count).astype(real) * pitch:
        at = origin + offsets
        at = np.clip(at[(at >= -1) & (at <= size)], real(0), real(size - 1))
        low, beyond = np.floor(at).astype(np.int64), at - np.floor(at)
        elements, weights = np.append(low, low + 1), np.append(real(1) - beyond, beyond).astype(np.longdouble)
        yield _Bin(elements[weights != 0], weights[weights != 0], max(samples, 1))


def _pooled(x: NDArray, bin: _Bin, greatest: bool) -> Any:
    """One bin of the last axis. A term that is not read counts as 0."""
    terms = x[..., bin.elements] * bin.weights
    if greatest:
        return terms.max(-1, initial=0 if len(bin.elements) < 2 * bin.samples else -np.inf)
    return terms.sum(-1) / bin.samples


def sampled_rois(
    x: NDArray, boxes: Any, output_size: Any, scale: float, ratio: int, aligned: bool, greatest: bool = False
) -> NDArray:
    """The mean of each bin's samples, or else the `greatest` of their terms."""
    counts = each(output_size, 2)
    placed = [
        (image, [list(_sampled(*along, ratio, aligned)) for along in zip(ends, x.shape[2:], counts, strict=True)])
        for image, ends in _boxes(x, boxes, scale)
    ]
    result, wide = np.zeros((len(placed), x.shape[1], *counts), x.dtype), w.wide(x)
    for box, (image, axes) in enumerate(placed):
        y = wide[image]
        for bins in reversed(axes):
            y = np.stack([_pooled(y, bin, greatest) for bin in bins], 1)
        result[box] = y.astype(np.float64)

    def backward(grad: NDArray) -> NDArray:
        sums = np.zeros(x.shape, grad.dtype)
        for own, (image, axes) in zip(grad, placed, strict=True):
            for bins, size in zip(axes, x.shape[2:], strict=True):
                spread = np.zeros((size, len(own), own.shape[2]), grad.dtype)
                for i, bin in enumerate(bins):
                    np.add.at(spread, bin.elements, np.multiply.outer(bin.weights / bin.samples, own[:, i]))
                own = np.moveaxis(spread, 0, -1)
            sums[image] += own
        return sums

    w.record(backward)
    return result


@definition
def roi_align(
    input: Any,
    boxes: Any,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    channels_last: bool = False,
) -> NDArray:
    x = _channels_first(w.array(input), 1, channels_last)
    return _channels_back(sampled_rois(x, boxes, output_size, spatial_scale, sampling_ratio, aligned), 1, channels_last)
