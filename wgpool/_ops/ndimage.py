"""The functions of `wgpool.ndimage`."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from .._draws import images as draws
from .._gpu.device import Device
from .._ir.graph import Value
from .arguments import Ints
from .decorators import operation
from .ndimage_convention import Filter, translate
from .operation import RANKING, SLIDING

_FILTER: dict[str, Any] = {"module": "ndimage", "kind": Filter, "overwrites": True}


@operation(partial(draws.box_filter, footprints=True), kernels=(*SLIDING, "taps", "runs"), **_FILTER)
def maximum_filter(
    input: Value,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    nan_policy: Literal["propagate", "omit"] = "propagate",
    min_count: int = 1,
    device: Device | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Value:
    """The maximum of the window around each cell.

    Args:
        input: An array of any rank.
        size: The box: one size, or one for each of `axes`.
        footprint: In place of `size`, an array whose true cells are the window.
        output: The result's dtype, or the array to fill and return, which may be `input`.
        mode: What lies beyond the edge: "reflect", "constant", "nearest", "mirror", "wrap" or one of
            scipy's "grid-" names; one for all of `axes`, or one for each.
        cval: The constant of "constant".
        origin: Shifts the window toward lower indices.
        axes: The axes to filter along; by default all.
        nan_policy: With "omit", NaN is left out of its windows.
        min_count: A window with fewer cells that are not NaN gives NaN.
        device: Where to run; by default the `Array`'s device, or `default_device()`.
        memory_budget: Bytes for the tiles in flight; by default 1 GiB at most.
        progress: Show a progress bar over those tiles.
    """
    return translate("max", **locals())


@operation(partial(draws.box_filter, footprints=True), kernels=(*SLIDING, "taps", "runs"), **_FILTER)
def minimum_filter(
    input: Value,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    nan_policy: Literal["propagate", "omit"] = "propagate",
    min_count: int = 1,
    device: Device | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Value:
    """The minimum of the window around each cell. See `maximum_filter`."""
    return translate("min", **locals())


@operation(partial(draws.box_filter, footprints=True, ranks=True), kernels=RANKING, **_FILTER)
def median_filter(
    input: Value,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    nan_policy: Literal["propagate", "omit"] = "propagate",
    min_count: int = 1,
    device: Device | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Value:
    """The middle cell of each window in sorted order, or the upper of two. See `maximum_filter`."""
    return translate("median", **locals())


@operation(draws.box_filter, kernels=SLIDING, **_FILTER)
def uniform_filter(
    input: Value,
    size: Ints = 3,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    nan_policy: Literal["propagate", "omit"] = "propagate",
    min_count: int = 1,
    device: Device | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Value:
    """The mean of the box around each cell. Integers round toward zero, once. See `maximum_filter`."""
    return translate("mean", **locals())


@operation(draws.filter1d, kernels=SLIDING, **_FILTER)
def maximum_filter1d(
    input: Value,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    *,
    nan_policy: Literal["propagate", "omit"] = "propagate",
    min_count: int = 1,
    device: Device | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Value:
    """`maximum_filter` along one axis."""
    return translate("max", **locals())


@operation(draws.filter1d, kernels=SLIDING, **_FILTER)
def minimum_filter1d(
    input: Value,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    *,
    nan_policy: Literal["propagate", "omit"] = "propagate",
    min_count: int = 1,
    device: Device | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Value:
    """`minimum_filter` along one axis."""
    return translate("min", **locals())


@operation(draws.filter1d, kernels=SLIDING, **_FILTER)
def uniform_filter1d(
    input: Value,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    *,
    nan_policy: Literal["propagate", "omit"] = "propagate",
    min_count: int = 1,
    device: Device | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Value:
    """`uniform_filter` along one axis."""
    return translate("mean", **locals())
