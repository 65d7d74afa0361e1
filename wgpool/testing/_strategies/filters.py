"""Valid arguments for the filters of `wgpool.ndimage`, and for `rolling` and `focal`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._form import NDArray, kind_of
from ..._primitives.named_statistics import NAMES
from .images import nan_policy, nodata, own_arguments
from .maker import FLOATS, Arguments, Maker, given, short

MODES = "reflect", "constant", "nearest", "mirror", "wrap"


def borders(m: Maker, x: NDArray, sizes: list[int], one_mode: bool) -> dict[str, Any]:
    modes = [m.pick(*MODES) for _ in sizes] if not one_mode and m.sometimes(4) else [m.pick(*MODES)]
    origins = [m.integer(-(k // 2), (k - 1) // 2) if m.sometimes(3) else 0 for k in sizes]
    cval = m.pick(0, 1, *[-2.5, 100] * (kind_of(x.dtype) == "f")) if "constant" in modes else 0
    return given(mode=(modes[0] if len(modes) == 1 else tuple(modes), "reflect"), origin=(origins, 0), cval=(cval, 0))


def omitting(m: Maker, x: NDArray) -> dict[str, Any]:
    options = {} if m.options.finite else nan_policy(m) | nodata(m, x)
    if options and (kind_of(x.dtype) == "f" or "nodata" in options) and m.sometimes():
        options["min_count"] = m.integer(1, 4)
    return options | filling(m, options)


def filling(m: Maker, options: dict[str, Any]) -> dict[str, Any]:
    return {"fill_missing": True} if "nodata" in options and m.sometimes() else {}


def some_axes(m: Maker, x: NDArray) -> tuple[list[int], dict[str, Any]]:
    axes = [axis for axis in range(x.ndim) if not m.sometimes(5)] or [0]
    return axes, given(axes=(tuple(axes), tuple(range(x.ndim))))


def sizes_along(m: Maker, x: NDArray, axes: Sequence[int], taps_per_element: float = math.inf) -> list[int]:
    """Windows that may be longer than their axes, with a limit on the taps for each element of the largest array."""
    sizes = [m.window(2 * x.shape[axis] + 2) for axis in axes]
    while math.prod(sizes) * x.size > taps_per_element * m.options.max_elements and max(sizes) > 1:
        sizes[sizes.index(max(sizes))] //= 2
    return sizes


def footprint(m: Maker, sizes: Sequence[int]) -> NDArray:
    elements = np.random.default_rng(m.integer(0, 99)).random(sizes) < 0.6
    elements.flat[m.integer(0, elements.size - 1)] = True
    return elements


def box_filter(m: Maker, footprints: bool = False, ranks: bool = False) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    axes, options = some_axes(m, x)
    holes = footprints and m.sometimes(3)
    sizes = sizes_along(m, x, axes, 100 if holes or ranks else math.inf)
    options = borders(m, x, sizes, holes or ranks) | omitting(m, x) | options
    return ((x,), {"footprint": footprint(m, sizes)} | options) if holes else ((x, short(sizes)), options)


def filter1d(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(1, 2, 3)))
    axis = m.integer(0, x.ndim - 1)
    size = m.window(2 * x.shape[axis] + 2)
    return (x, size), given(axis=(axis, x.ndim - 1)) | borders(m, x, [size], True) | omitting(m, x)


def rank_filter(m: Maker) -> Arguments:
    (x, *size), options = box_filter(m, footprints=True, ranks=True)
    n = len(options.get("axes", x.shape))
    taps = int(np.broadcast_to(size[0], n).prod() if size else options["footprint"].sum())
    return (x, m.integer(-taps, taps - 1), *size), options


def percentile_filter(m: Maker) -> Arguments:
    (x, *size), options = box_filter(m, footprints=True, ranks=True)
    return (x, m.pick(25, 90, 100, 12.5, m.integer(-100, 100), m.integer(0, 100)), *size), options


def _output(m: Maker, x: NDArray, nodata: float = 0) -> dict[str, Any]:
    """A float may be NaN, which no integer can stand for. The output must also hold any `nodata`."""
    if not m.sometimes(4):
        return {}
    output = m.pick("float32", "float64", *["int32"] * (kind_of(x.dtype) != "f"))
    with np.errstate(all="ignore"):
        held = np.array(nodata).astype(output).item()
    return {"output": output} if held == nodata or math.isnan(nodata) else {}


def _weights(m: Maker, sizes: Sequence[int]) -> NDArray:
    """Whole ones, fractions that are exact, or any; the first two have zeros."""
    rng, kind = np.random.default_rng(m.integer(0, 99)), m.pick("whole", "quarters", "any")
    whole = rng.integers(-3, 5, sizes)
    return whole if kind == "whole" else whole / 4 if kind == "quarters" else rng.standard_normal(sizes)


def _weighing(m: Maker, x: NDArray, sizes: Sequence[int]) -> tuple[NDArray, dict[str, Any]]:
    """Weights and an output. Only weights that are not negative can leave elements out."""
    weights, options = _weights(m, sizes), omitting(m, x) if m.sometimes(3) else {}
    if options:
        weights = np.abs(weights) + (not weights.any())
    return weights, options | _output(m, x, options.get("nodata", 0))


def correlate(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    axes, options = some_axes(m, x)
    sizes = sizes_along(m, x, axes, 100)
    weights, own = _weighing(m, x, sizes)
    return (x, weights), borders(m, x, sizes, True) | own | options


def correlate1d(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(1, 2, 3)))
    axis = m.integer(0, x.ndim - 1)
    sizes = sizes_along(m, x, [axis], 300)
    weights, own = _weighing(m, x, sizes)
    return (x, weights), given(axis=(axis, x.ndim - 1)) | borders(m, x, sizes, True) | own


def _bells(m: Maker, n: int, zero: bool) -> tuple[Any, dict[str, Any]]:
    """Sigmas, and where their windows end. No weight is so small that a float32 cannot hold it."""
    sigmas = [m.pick(1, 0.5, 1.5, 2.5, 7, *[0] * zero, m.integer(5, 40) / 10) for _ in range(n)]
    sigmas = sigmas if m.sometimes() else sigmas[:1] * n
    end = m.pick({}, {}, {"truncate": m.pick(2, 0.3, 5.5)}, {"radius": m.integer(0, 3)})
    return sigmas[0] if len(set(sigmas)) == 1 else tuple(sigmas), end


def gaussian_filter(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    axes, options = some_axes(m, x)
    sigma, end = _bells(m, len(axes), zero=True)
    orders = [m.integer(0, 3) for _ in axes] if m.sometimes(3) else [0]
    options |= given(order=(orders, 0)) if any(orders) else omitting(m, x)
    options |= end | borders(m, x, [1] * len(axes), False)
    return (x, sigma), options | _output(m, x, options.get("nodata", 0))


def gaussian_filter1d(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(1, 2, 3)))
    sigma, end = _bells(m, 1, zero=False)
    options = {"order": m.integer(1, 4)} if m.sometimes(3) else omitting(m, x)
    options |= given(axis=(m.integer(0, x.ndim - 1), x.ndim - 1))
    return (x, sigma), end | borders(m, x, [1], True) | _output(m, x, options.get("nodata", 0)) | options


def gaussian_compound(m: Maker) -> Arguments:
    (x,), options = laplace(m)
    sigma, end = _bells(m, len(options.get("axes", x.shape)), zero=False)
    return (x, sigma), end | options


def edge_filter(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    return (x,), given(axis=(m.integer(0, x.ndim - 1), x.ndim - 1)) | borders(m, x, [1] * x.ndim, False) | _output(m, x)


def laplace(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    axes, options = some_axes(m, x)
    return (x,), borders(m, x, [1] * len(axes), False) | _output(m, x) | options


def rolled_difference(x: Any, axis: int, output: Any, mode: str, cval: float) -> Any:
    """A derivative that works on numpy's arrays, on Dask's and in a trace. It always wraps round."""
    before = (slice(None),) * axis
    with np.errstate(invalid="ignore"):
        return (np.concatenate([x[(*before, slice(1, None))], x[(*before, slice(1))]], axis) - x).astype(output)


def generic(m: Maker) -> Arguments:
    # In these dtypes every step is exact, or rounds as numpy's does.
    x = m.array(m.shape(m.pick(2, 1, 3)), m.dtype([*FLOATS, np.int8, np.uint8, np.int16]), tame=True)
    return (x, rolled_difference), some_axes(m, x)[1]


# The reference lists every element of every window.
_TAPS_PER_ELEMENT = 40


def rolling(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(1, 2, 3)))
    op, axis = m.pick(*NAMES), m.integer(0, x.ndim - 1)
    (window,) = sizes_along(m, x, [axis], _TAPS_PER_ELEMENT)
    fewest = m.integer(0, window) if m.sometimes() else None
    options = given(axis=(axis, x.ndim - 1), min_count=(fewest, None), center=(m.sometimes(3), False))
    return (x, op, window), options | own_arguments(m, x, op) | nodata(m, x, op)


def focal(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    op, axes = m.pick(*NAMES), [axis for axis in m.permutation(x.ndim) if not m.sometimes(5)] or [0]
    sizes = sizes_along(m, x, axes, _TAPS_PER_ELEMENT)
    elements = footprint(m, sizes) if m.sometimes() else None
    # "shrink" and "constant" do not go together.
    names = [name for name in ("shrink", *MODES) if name != "constant"] if m.sometimes() else MODES
    modes = [m.pick(*names) for _ in axes] if m.sometimes(4) else [m.pick("shrink", "shrink", m.pick(*MODES))]
    taps = math.prod(sizes) if elements is None else int(np.sum(elements))
    options = given(
        axes=(tuple(axes), tuple(range(x.ndim))),
        mode=(modes[0] if len(modes) == 1 else tuple(modes), "shrink"),
        cval=(m.pick(0, 1, *[-2.5, 100] * (kind_of(x.dtype) == "f")) if "constant" in modes else 0, 0),
        min_count=(m.integer(0, taps) if m.sometimes(3) else 1, 1),
    )
    options |= nan_policy(m) | own_arguments(m, x, op) | nodata(m, x, op)
    options |= filling(m, options)
    return ((x, op, short(sizes)), options) if elements is None else ((x, op), {"footprint": elements} | options)
