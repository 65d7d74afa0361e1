"""What `.wgpool` gives."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal

import numpy as np
import xarray as xr

from .._api import focal
from .._errors import named
from ._arguments import check_dims, lacking, per_dim, window_sizes
from ._variables import Job, Labelled, keeps_attrs, labelled, reduced
from ._windows import Coarsen, Rolling

Boundary = Literal["exact", "trim", "pad"]
Side = Literal["left", "right"]
_FOCAL = focal.__dict__["_operation"]
_FOCAL_OPTIONS = {*inspect.signature(focal).parameters} - {"x", "op", "size", "footprint", "axes", "mode", "out"}


class Accessor(Generic[Labelled]):
    """The `.wgpool` of a `DataArray` or a `Dataset`. Each result is of that same kind."""

    def __init__(self, obj: Labelled) -> None:
        self._obj: Labelled = obj

    def rolling(
        self,
        dim: Mapping[Any, int] | None = None,
        min_periods: int | None = None,
        center: bool | Mapping[Any, bool] = False,
        **window_kwargs: int,
    ) -> Rolling[Labelled]:
        """Moving windows, as xarray's `rolling`.

        Args:
            dim: The window's size along each of some dimensions. Keywords do the same.
            min_periods: A window with fewer elements that are not NaN gives NaN. By default, all of its elements.
            center: Whether a window is centred on its label, or ends there; for all dimensions, or for each.

        Examples:
            >>> rain = xr.DataArray(np.float32([1, 3, 5, 9]), dims="time")
            >>> rain.wgpool.rolling(time=2).mean().values.tolist()
            [nan, 2.0, 4.0, 7.0]
        """
        with named("rolling"):
            return Rolling(self._obj, window_sizes("dim", dim, window_kwargs), min_periods, center)

    def coarsen(
        self,
        dim: Mapping[Any, int] | None = None,
        boundary: Boundary | Mapping[Any, Boundary] = "exact",
        side: Side | Mapping[Any, Side] = "left",
        coord_func: str | Callable[..., Any] | Mapping[Any, str | Callable[..., Any]] = "mean",
        *,
        nodata: float | None = None,
        **window_kwargs: int,
    ) -> Coarsen[Labelled]:
        """Blocks, as xarray's `coarsen`.

        Args:
            dim: The block's size along each of some dimensions. Keywords do the same.
            boundary: If the blocks do not fit, "exact" raises, "trim" drops the excess, and "pad" fills up with NaN.
            side: The end at which the blocks start; for all dimensions, or for each.
            coord_func: Reduces the coordinates of the dimensions, or as a mapping any coordinates. Others are averaged.
            nodata: Elements of this value are left out, and a block of nothing else gives it (a count, 0).

        Examples:
            >>> rain = xr.DataArray(np.float32([1, 3, 5, 9]), {"time": [0, 1, 2, 3]})
            >>> rain.wgpool.coarsen(time=2).sum().to_series().to_dict()
            {0.5: 4.0, 2.5: 14.0}
        """
        with named("coarsen"):
            return Coarsen(self._obj, window_sizes("dim", dim, window_kwargs), boundary, side, coord_func, nodata)

    def focal(
        self,
        op: Any,
        size: Mapping[Any, int] | None = None,
        *,
        footprint: Any = None,
        dims: Sequence[Hashable] | None = None,
        mode: str | Mapping[Any, str] = "shrink",
        keep_attrs: bool | None = None,
        **kwargs: Any,
    ) -> Labelled:
        """`wgpool.focal` by dimension name, as in `focal("std", y=5, x=5)`.

        Args:
            op: A statistic.
            size: The window's size along each of some dimensions. Keywords do the same.
            footprint: The elements of the window, in place of sizes: a `DataArray`, or an array with `dims`.
            dims: The dimension of each axis of a footprint that is not a `DataArray`.
            mode: What lies beyond the edge, for all dimensions or for each, as in `{"lon": "wrap"}`.
            keep_attrs: Whether the result has the attributes. By default it does, unless xarray's option says not.
            **kwargs: Sizes, and the other options of `wgpool.focal` but for `axes` and `out`.

        Examples:
            >>> heat = xr.DataArray(np.float32([9, 1, 2, 3]), dims="lon")
            >>> heat.wgpool.focal("max", lon=3, mode={"lon": "wrap"}).values.tolist()
            [9.0, 9.0, 3.0, 9.0]
        """
        options = {name: kwargs.pop(name) for name in sorted(_FOCAL_OPTIONS & kwargs.keys())}
        with named("focal"):
            sizes = window_sizes("size", size, kwargs)
            if bool(sizes) == (footprint is not None) or (sizes and dims is not None):
                raise ValueError("give either sizes, as in y=3, x=3, or a footprint and its dims")
            elements = None if sizes else _named_footprint(footprint, dims)
            along = list(sizes if elements is None else elements.dims)
            check_dims(self._obj, along)
            if not isinstance(mode, str | Mapping):
                raise TypeError(f"mode must be one name, or a mapping from dimensions to names, not {mode!r}")
            check_dims(self._obj, () if isinstance(mode, str) else mode)
            modes = per_dim(mode, along, "shrink")

            def job(x: xr.Variable) -> Job:
                own = [dim for dim in x.dims if dim in along]
                window: dict[str, Any] = {"axes": x.get_axis_num(own), "mode": [modes[dim] for dim in own]}
                if elements is None:
                    window["size"] = [sizes[dim] for dim in own]
                elif len(own) == len(along):
                    window["footprint"] = elements.transpose(*own).values
                else:
                    raise ValueError(f"it has only {own} of the footprint's dimensions {along}; leave the variable out")
                return Job(_FOCAL, (op,), window | options)

            keep = keeps_attrs(keep_attrs)
            return labelled(self._obj, reduced(self._obj, along, job, None, keep), self._obj.coords, keep)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            raise lacking(self, name, not name.startswith("_") and hasattr(xr.DataArray, name), "array")


def _named_footprint(footprint: Any, dims: Sequence[Hashable] | None) -> xr.Variable:
    if isinstance(footprint, xr.DataArray) and dims is None:
        return footprint.variable
    names = [dims] if isinstance(dims, str) else list(dims or ())
    if not names or not len(set(names)) == len(names) == np.ndim(footprint):
        raise ValueError(f"dims must name each of the footprint's {np.ndim(footprint)} axes once, but is {dims!r}")
    return xr.Variable(names, np.asarray(footprint))
