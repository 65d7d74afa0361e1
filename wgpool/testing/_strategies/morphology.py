"""Valid arguments for the morphology of `wgpool.ndimage`."""

from typing import Any

import numpy as np

from ..._form import NDArray
from .filters import borders, footprint, omitting, sizes_along, some_axes
from .maker import ALL_DTYPES, Arguments, Maker, given, short


def grey(m: Maker, bools: bool = True) -> Arguments:
    # Elements and heights are added and subtracted, so floats are tame: none of the results is subnormal.
    dtype = m.dtype([name for name in ALL_DTYPES if bools or name != "?"])
    x = m.array(m.shape(m.pick(2, 1, 3)), dtype, tame=True)
    axes, options = some_axes(m, x)
    kind = m.pick("size", "footprint", "structure", "both")
    sizes = sizes_along(m, x, axes, 30)
    options |= borders(m, x, sizes, kind != "size")
    if kind in ("footprint", "both"):
        options["footprint"] = footprint(m, sizes)
    if kind in ("structure", "both"):
        heights = np.random.default_rng(m.integer(0, 99)).integers(-4, 9, sizes)
        return (x,), options | {"structure": heights / 4 if m.sometimes(3) else heights}
    return (x, short(sizes)) if kind == "size" else (x,), options | omitting(m, x)


def shapes(m: Maker, shape: list[int]) -> NDArray:
    """Mostly bools, few or many of which are true."""
    if m.sometimes(4) or np.dtype(bool) not in m.options.dtypes:
        return m.array(shape, tame=True)
    return np.random.default_rng(m.integer(0, 99)).random(shape) < float(m.pick(0.5, 0.9, 0.1, 0.7))


def _structure(m: Maker, x: NDArray, suffix: str = "", holds_origin: bool = False) -> dict[str, Any]:
    """With its axes and its origin."""
    axes, options = some_axes(m, x)
    kind = m.pick("cross", "holes", "holes", "box")
    sizes = [3 if kind == "cross" else m.integer(1, 5) for _ in axes]
    origins = [m.integer(-(k // 2), (k - 1) // 2) if kind != "cross" and m.sometimes(3) else 0 for k in sizes]
    if kind != "cross":
        elements = options[f"structure{suffix}"] = footprint(m, sizes) | (kind == "box")
        elements[tuple(k // 2 + shift for k, shift in zip(sizes, origins, strict=True))] |= holds_origin
    return options | given(**{f"origin{suffix}": (origins, 0)})


def _surroundings(m: Maker, x: NDArray, masked: bool) -> dict[str, Any]:
    mask = {"mask": shapes(m, list(x.shape))} if masked else {}
    return mask | given(border_value=(m.pick(0, 0, 1), 0))


def binary(m: Maker) -> Arguments:
    x = shapes(m, m.shape(m.pick(2, 1, 3)))
    return (x,), _structure(m, x) | given(iterations=(m.pick(1, 1, 2, 3), 1)) | _surroundings(m, x, m.sometimes(3))


def hit_or_miss(m: Maker) -> Arguments:
    x = shapes(m, m.shape(m.pick(2, 1, 3)))
    options = _structure(m, x, "1")
    if m.sometimes():
        sizes = [m.integer(1, 3) for _ in range(len(options["axes"]) if "axes" in options else x.ndim)]
        options |= {"structure2": footprint(m, sizes), "origin2": 0}
    return (x,), options


def propagation(m: Maker) -> Arguments:
    x = shapes(m, m.shape(m.pick(2, 1, 3)))
    # Under a structure that lacks its origin, elements could change for ever.
    return (x,), _structure(m, x, holds_origin=True) | _surroundings(m, x, not m.sometimes(5))


def fill_holes(m: Maker) -> Arguments:
    x = shapes(m, m.shape(m.pick(2, 1, 3)))
    return (x,), _structure(m, x)
