"""Random filters of the kinds that image pipelines call, to find regimes that are slow."""

import math
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._form import NDArray
from .workload import RANKS, Workload, ball, dense_weights, filter_call

MILLIONS_OF_ELEMENTS = 8, 12, 16, 24, 32
DTYPES = "uint8", "uint8", "uint16", "uint16", "int16", "float32", "float32", "float32", "float64"
MODES = "reflect", "reflect", "reflect", "nearest", "constant", "mirror", "wrap"
GREY = (
    *("grey_erosion", "grey_dilation", "grey_opening", "grey_closing"),
    *("white_tophat", "black_tophat", "morphological_gradient", "morphological_laplace"),
)
BINARY = "binary_erosion", "binary_dilation", "binary_opening", "binary_closing", "binary_hit_or_miss"
# The peers have no `nodata`, and are timed without it.
WITH_NODATA = "gaussian_filter", "grey_erosion", "grey_dilation", "median_filter", "percentile_filter"

Call = tuple[str, dict[str, Any]]


class _Image(NamedTuple):
    ndim: int  # without the axis of colours
    colours: int  # 0 if there is no such axis
    dtype: str

    def each_axis(self, value: float, for_colours: int) -> Any:
        return (*[value] * self.ndim, for_colours) if self.colours else value

    def on_each_colour(self, window: NDArray) -> NDArray:
        return window[..., None] if self.colours else window

    def as_float(self) -> dict[str, str]:
        """The keyword that keeps the negative results of a derivative of integers."""
        return {} if self.dtype.startswith("float") else {"output": "float32"}


def _footprint(rng: random.Random, image: _Image, radii: tuple[int, ...]) -> NDArray:
    radius = rng.choice(radii if image.ndim == 2 else (1, 2, 3))
    offsets = np.abs(np.indices((2 * radius + 1,) * image.ndim) - radius)
    disk = ball(radius, image.ndim)
    diamond, cross, ring = offsets.sum(0) <= radius, (offsets > 0).sum(0) <= 1, disk & (offsets.max(0) > radius // 2)
    scattered = (np.random.default_rng(rng.getrandbits(32)).random(disk.shape) < 0.5) | (offsets.sum(0) == 0)
    return image.on_each_colour(rng.choice((disk, disk, disk, diamond, cross, ring, scattered)))


def _window(rng: random.Random, image: _Image, radii: tuple[int, ...]) -> dict[str, Any]:
    if rng.random() < 0.5:
        return {"footprint": _footprint(rng, image, radii)}
    sides = [2 * rng.choice(radii if image.ndim == 2 else (1, 1, 2)) + 1 for _ in range(image.ndim)]
    if rng.random() < 0.75:
        return {"size": image.each_axis(sides[0], 1)}
    return {"size": (*sides, *[1] * bool(image.colours))}


def _weights(rng: random.Random, image: _Image) -> Call:
    function = rng.choice(("correlate", "convolve"))
    if rng.random() < 0.3:
        weights = dense_weights((rng.choice((3, 5, 9, 21, 51)),))
        return f"{function}1d", {"weights": weights, "axis": rng.randrange(image.ndim)}
    sides = [rng.choice((3, 3, 5, 7, 9, 13) if image.ndim == 2 else (3, 3, 5)) for _ in range(image.ndim)]
    shape = (sides[0],) * image.ndim if rng.random() < 0.75 else tuple(sides)
    return function, {"weights": image.on_each_colour(dense_weights(shape))}


def _gaussian(rng: random.Random, image: _Image) -> Call:
    sigma = rng.choice((0.7, 1, 1.5, 2, 3, 5, 8) if image.ndim == 2 else (0.7, 1, 1.5, 2, 3))
    if rng.random() < 0.75:
        return "gaussian_filter", {"sigma": image.each_axis(sigma, 0)}
    order = rng.choice((0, 1, 2))
    kwargs = {"sigma": sigma, "axis": rng.randrange(image.ndim), "order": order}
    return "gaussian_filter1d", kwargs | (image.as_float() if order else {})


def _derivative(rng: random.Random, image: _Image) -> Call:
    function = rng.choice(("sobel", "sobel", "prewitt", "laplace", "gaussian_laplace", "gaussian_gradient_magnitude"))
    if function.startswith("gaussian"):
        return function, {"sigma": rng.choice((1, 1.5, 2, 3)), **image.as_float()}
    return function, ({} if function == "laplace" else {"axis": rng.randrange(image.ndim)}) | image.as_float()


def _grey(rng: random.Random, image: _Image) -> Call:
    function = rng.choice(GREY)
    if rng.random() < 0.7:
        return function, _window(rng, image, (1, 1, 2, 3, 5, 7, 10, 15))
    footprint = _footprint(rng, image, (1, 2, 3, 5, 7))
    heights = np.random.default_rng(rng.getrandbits(32)).integers(0, 8, footprint.shape)
    return function, {"footprint": footprint, "structure": heights.astype(image.dtype)}


def _binary(rng: random.Random, image: _Image) -> Call:
    function = rng.choice(BINARY)
    if function == "binary_hit_or_miss":
        # It finds the corners of shapes.
        places = np.indices((3,) * image.ndim)
        return function, {"structure1": places.min(0) >= 1, "structure2": places.max(0) == 0}
    if rng.random() < 0.4:
        return function, {"iterations": rng.choice((1, 2, 3, 5, 10))}
    box = np.ones((rng.choice((3, 5, 7)),) * image.ndim, bool)
    structure = box if rng.random() < 0.3 else _footprint(rng, image, (1, 2, 3, 5, 7, 10))
    return function, {"structure": structure, "border_value": rng.choice((0, 0, 1))}


def _rank(rng: random.Random, image: _Image) -> Call:
    function, kwargs = rng.choice((RANKS[0], *RANKS)), _window(rng, image, (1, 1, 2, 2, 3, 4, 5, 7))
    if function == "percentile_filter":
        kwargs["percentile"] = rng.choice((5, 10, 25, 75, 90, 99))
    elif function == "rank_filter":
        kwargs["rank"] = rng.choice((1, 2, -2))
    return function, kwargs


def random_shape(rng: random.Random, ndim: int, colours: int = 0) -> tuple[int, ...]:
    inner = [rng.choice((1920, 2048, 3001, 4096, 5000) if ndim == 2 else (200, 256, 301, 512)) for _ in range(ndim - 1)]
    inner += [colours] * bool(colours)
    return math.ceil(rng.choice(MILLIONS_OF_ELEMENTS) * 1e6 / math.prod(inner)), *inner


def _call(rng: random.Random, name: str) -> Workload:
    draw = rng.choice((_weights, _gaussian, _derivative, _grey, _grey, _binary, _rank, _rank))
    ndim = rng.choice((2, 2, 2, 3))
    has_colours = ndim == 2 and draw not in (_derivative, _binary) and rng.random() < 0.3
    image = _Image(ndim, rng.choice((3, 3, 4)) * has_colours, "bool" if draw is _binary else rng.choice(DTYPES))
    shape = random_shape(rng, ndim, image.colours)
    function, kwargs = draw(rng, image)
    if draw is not _binary and (mode := rng.choice(MODES)) != "reflect":
        kwargs["mode"] = mode
    if function in WITH_NODATA and "structure" not in kwargs and rng.random() < 0.4:
        kwargs["nodata"] = 0
    return filter_call(name, shape, image.dtype, function, **kwargs)


def sweep(seed: int, count: int) -> Iterator[Workload]:
    rng = random.Random(f"ndimage {seed}")
    return (_call(rng, f"#{i}") for i in range(count))
