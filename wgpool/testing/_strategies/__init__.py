"""Valid arguments for each operation, and the kinds of work on which its kernels can be forced."""

from functools import partial
from typing import NamedTuple

from ..._plan.kernels import KERNELS
from . import compat, elementwise, filters, images, morphology, objects, pooling, resampling
from .maker import Strategy


class Fuzzed(NamedTuple):
    strategy: Strategy
    regimes: set[str]  # as `kernel` in _plan/kernels.py names them


STRATEGIES: dict[str, Fuzzed] = {}


def _add(names: str, strategy: Strategy, regimes: str = "", module: str = "") -> None:
    STRATEGIES.update({module + name: Fuzzed(strategy, set(regimes.split())) for name in names.split()})


def families(name: str) -> list[str]:
    """The families of kernels that can serve at least some calls of an operation."""
    return ["auto", *sorted(family for family, kernel in KERNELS.items() if kernel.regimes & STRATEGIES[name].regimes)]


for n in 1, 2, 3:
    planes, glsl = ("planes", "glsl") if n == 2 else ("", "")
    _add(f"max_pool{n}d", partial(pooling.max_pool, n), f"blocks boxes {planes} {glsl}")
    _add(f"avg_pool{n}d", partial(pooling.avg_pool, n), f"blocks boxes {planes} {glsl}")
    _add(f"lp_pool{n}d", partial(pooling.lp_pool, n), f"blocks boxes {planes}")
    _add(f"adaptive_max_pool{n}d", partial(pooling.adaptive, n, True), f"blocks {planes}")
    _add(f"adaptive_avg_pool{n}d", partial(pooling.adaptive, n, False), f"blocks {planes}")
    _add(f"max_unpool{n}d", partial(pooling.max_unpool, n))
_add("fractional_max_pool2d", partial(pooling.fractional, 2))
_add("fractional_max_pool3d", partial(pooling.fractional, 3))
_add("roi_pool", pooling.roi_pool)
_add("roi_align", pooling.roi_align)
_add("global_avg_pool global_max_pool", pooling.global_pool, "blocks glsl")
_add("reduce_window", pooling.reduce_window, "blocks boxes planes")
_add("pad", pooling.pad, "blocks padding")
_add("tensor_shift", pooling.tensor_shift, "glsl")
_add("downsample", images.downsample, "blocks ranks")
_add("pyramid", images.pyramid, "blocks ranks")
_add("rolling", filters.rolling, "blocks boxes variances ranks sliding-ranks")
_add("focal", filters.focal, "blocks boxes footprints variances ranks sliding-ranks")
_add("abs sqrt exp log isnan", elementwise.unary)
_add("minimum maximum", elementwise.binary)
_add("where", elementwise.where)
_add("clip", elementwise.clip)
_add("concatenate", elementwise.concatenate)
_add("stack", elementwise.stack)

_compat = partial(_add, module="compat.")
_compat("ggml.pool_1d", partial(compat.ggml, 1), "blocks boxes")
_compat("ggml.pool_2d", partial(compat.ggml, 2), "blocks boxes planes glsl")
_compat("ggml.pool_2d_back", compat.ggml_back, "blocks boxes planes")
_compat("ncnn.pooling1d", partial(compat.ncnn, "w"), "blocks boxes")
_compat("ncnn.pooling", partial(compat.ncnn, "hw"), "blocks boxes planes")
_compat("ncnn.pooling3d", partial(compat.ncnn, "dhw"), "blocks boxes")
_compat("ncnn.pack4", compat.pack4)
_compat("ncnn.unpack4", compat.unpack4)
_compat("onnx.run", compat.onnx, "blocks boxes")

# A filter without regimes only arranges the nodes of others, so the kernels need not be forced on it again.
_filter = partial(_add, module="ndimage.")
_filter("uniform_filter", filters.box_filter, "blocks boxes")
_filter("uniform_filter1d maximum_filter1d minimum_filter1d", filters.filter1d, "blocks boxes")
_filter("maximum_filter minimum_filter", partial(filters.box_filter, footprints=True), "blocks boxes footprints")
_filter("median_filter", partial(filters.box_filter, footprints=True, ranks=True), "ranks sliding-ranks")
_filter("percentile_filter", filters.percentile_filter, "ranks sliding-ranks")
_filter("rank_filter", filters.rank_filter)
_filter("gaussian_filter", filters.gaussian_filter, "weights")
_filter("gaussian_filter1d", filters.gaussian_filter1d)
_filter("gaussian_laplace gaussian_gradient_magnitude", filters.gaussian_compound)
_filter("correlate", filters.correlate, "weights")
_filter("convolve", filters.correlate)
_filter("correlate1d convolve1d", filters.correlate1d)
_filter("sobel prewitt", filters.edge_filter)
_filter("laplace", filters.laplace)
_filter("generic_laplace generic_gradient_magnitude", filters.generic)
_filter("grey_erosion", morphology.grey, "blocks boxes footprints")
_filter("grey_dilation grey_opening grey_closing white_tophat black_tophat", morphology.grey)
_filter("morphological_gradient morphological_laplace", partial(morphology.grey, bools=False))
_filter("binary_erosion binary_dilation binary_opening binary_closing", morphology.binary)
_filter("binary_hit_or_miss", morphology.hit_or_miss)
_filter("binary_propagation", morphology.propagation)
_filter("binary_fill_holes", morphology.fill_holes)
_filter("label", objects.label)
_filter("distance_transform_edt", objects.euclidean)
_filter("distance_transform_cdt", objects.steps)
_filter("distance_transform_bf", objects.any_metric)
_filter("spline_filter", resampling.spline_filter)
_filter("spline_filter1d", partial(resampling.spline_filter, along_one=True))
for name in "shift", "zoom", "rotate", "affine_transform", "map_coordinates":
    _filter(name, getattr(resampling, name))
