"""The functions of `wgpool.ndimage`."""

import functools
from collections.abc import Sequence
from typing import Any, Literal

from .._gpu.device import Device
from .._run.call import Operation
from . import ndimage_rules as rules
from .arguments import Ints
from .operation import typed


@functools.cache
def _operation(name: str, op: str) -> Operation:
    return Operation(f"ndimage.{name}", functools.partial(rules.translate, op), overwrites=True)


@typed
def maximum_filter(
    input: Any,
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
) -> Any:
    """The maximum of the window around each cell. A box costs the same whatever its size.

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
    return rules.run(_operation("maximum_filter", "max"), **locals())


@typed
def minimum_filter(
    input: Any,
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
) -> Any:
    """The minimum of the window around each cell. See `maximum_filter`."""
    return rules.run(_operation("minimum_filter", "min"), **locals())


@typed
def median_filter(
    input: Any,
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
) -> Any:
    """The middle cell of each window in sorted order, or the upper of two. See `maximum_filter`."""
    return rules.run(_operation("median_filter", "median"), **locals())


@typed
def uniform_filter(
    input: Any,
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
) -> Any:
    """The mean of the box around each cell. Integers round toward zero, once. See `maximum_filter`."""
    return rules.run(_operation("uniform_filter", "mean"), **locals())


@typed
def maximum_filter1d(
    input: Any,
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
) -> Any:
    """`maximum_filter` along one axis."""
    return rules.run(_operation("maximum_filter1d", "max"), **locals())


@typed
def minimum_filter1d(
    input: Any,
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
) -> Any:
    """`minimum_filter` along one axis."""
    return rules.run(_operation("minimum_filter1d", "min"), **locals())


@typed
def uniform_filter1d(
    input: Any,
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
) -> Any:
    """`uniform_filter` along one axis."""
    return rules.run(_operation("uniform_filter1d", "mean"), **locals())
