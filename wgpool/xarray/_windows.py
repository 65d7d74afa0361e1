"""What `rolling` and `coarsen` give: windows by dimension name, with a method for each statistic."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Generic, cast

import xarray as xr

from .._errors import named
from .._frontend.arguments import choice, flag, integer
from . import _convention
from ._arguments import check_dims, lacking, per_dim
from ._variables import Job, Labelled, keeps_attrs, labelled, reduced

_NOT_IN_XARRAY = "range", "rms", "quantile", "mode"
# The members of xarray's own windows that are not here.
_ONLY_IN_XARRAY = "argmax", "argmin", "construct", "prod", "reduce"


class _Windows(ABC, Generic[Labelled]):
    _name: str  # of the method that makes them, here and in xarray
    _options: tuple[str, ...] = "device", "memory_budget", "progress"  # that each statistic takes beside xarray's

    def __init__(self, obj: Any, windows: Mapping[Hashable, int]) -> None:
        self._obj: Labelled = obj
        self._windows = dict(windows)

    def sum(self, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The sum of each window."""
        return self._reduce("sum", keep_attrs, options, skipna=skipna)

    def mean(self, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The mean of each window."""
        return self._reduce("mean", keep_attrs, options, skipna=skipna)

    def min(self, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The least element of each window."""
        return self._reduce("min", keep_attrs, options, skipna=skipna)

    def max(self, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The greatest element of each window."""
        return self._reduce("max", keep_attrs, options, skipna=skipna)

    def range(self, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The greatest element of each window less the least."""
        return self._reduce("range", keep_attrs, options, skipna=skipna)

    def count(self, keep_attrs: bool | None = None, **options: Any) -> Labelled:
        """How many elements of each window are not NaN."""
        return self._reduce("count", keep_attrs, options)

    def var(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, ddof: int = 0, **options: Any
    ) -> Labelled:
        """The variance of each window. It divides by the count less `ddof`."""
        return self._reduce("var", keep_attrs, options, skipna=skipna, ddof=ddof)

    def std(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, ddof: int = 0, **options: Any
    ) -> Labelled:
        """The square root of `var`."""
        return self._reduce("std", keep_attrs, options, skipna=skipna, ddof=ddof)

    def rms(self, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The root of the mean square of each window."""
        return self._reduce("rms", keep_attrs, options, skipna=skipna)

    def median(self, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The median of each window, as numpy's."""
        return self._reduce("median", keep_attrs, options, skipna=skipna)

    def quantile(
        self, q: float, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any
    ) -> Labelled:
        """One quantile of each window, from 0 to 1, interpolated as numpy's."""
        return self._reduce("quantile", keep_attrs, options, skipna=skipna, q=q)

    def mode(self, keep_attrs: bool | None = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The commonest value of each window, and the smallest among ties."""
        return self._reduce("mode", keep_attrs, options, skipna=skipna)

    def _reduce(self, op: str, keep_attrs: bool | None, options: dict[str, Any], **own: Any) -> Labelled:
        with named(f"{self._name}.{op}"):
            if unknown := [name for name in options if name not in self._options]:
                raise TypeError(f"there is no argument {unknown[0]!r}")
            keep = keeps_attrs(keep_attrs)

            def job(x: xr.Variable) -> Job:
                return self._job(x, op, own | options)

            def by_xarray(x: xr.DataArray) -> Any:
                if options.get("nodata") is not None:
                    raise TypeError(f"nodata needs numbers of numpy's, but the dtype is {x.dtype}")
                return self._by_xarray(x, op, {name: value for name, value in own.items() if value is not None})

            coords = self._coords(keep)
            variables = reduced(self._obj, self._windows, job, None if op in _NOT_IN_XARRAY else by_xarray, keep)
            return labelled(self._obj, variables, coords, keep)

    def _along(self, x: xr.Variable | xr.DataArray) -> dict[Hashable, int]:
        return {dim: self._windows[dim] for dim in x.dims if dim in self._windows}

    @abstractmethod
    def _job(self, x: xr.Variable, op: str, kwargs: dict[str, Any]) -> Job:
        """The call that reduces one variable."""

    @abstractmethod
    def _by_xarray(self, x: xr.DataArray, op: str, kwargs: dict[str, Any]) -> Any:
        """xarray's own result, for a variable that holds no numbers."""

    @abstractmethod
    def _coords(self, keep_attrs: bool) -> xr.Coordinates:
        """The coordinates of the result."""

    def __repr__(self) -> str:
        return f"<wgpool {self._name} {self._windows}>"

    def __iter__(self) -> Any:
        raise TypeError(f"wgpool does not hand out windows one by one; use xarray's own array.{self._name}(...)")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            raise lacking(self, name, name in _ONLY_IN_XARRAY, f"array.{self._name}(...)")


class Rolling(_Windows[Labelled]):
    """Moving windows, from `.wgpool.rolling`.

    Each method takes `keep_attrs`, and `device`, `memory_budget` and `progress` as `wgpool.downsample` does. NaN is
    left out. With `skipna=False` only full windows count, but as in xarray, `sum`, `mean`, `min` and `max` ignore that.
    """

    _name = "rolling"

    def __init__(
        self, obj: Labelled, windows: Mapping[Any, int], min_periods: int | None, center: bool | Mapping[Any, bool]
    ) -> None:
        super().__init__(obj, windows)
        if not windows:
            raise ValueError("give the window's size along at least one dimension, as in time=3")
        check_dims(obj, windows, KeyError)
        self._min_periods = None if min_periods is None else integer("min_periods", min_periods, 1)
        self._center = {dim: flag("center", each) for dim, each in per_dim(center, windows, False).items()}

    def _job(self, x: xr.Variable, op: str, kwargs: dict[str, Any]) -> Job:
        windows = {x.get_axis_num(dim): (size, self._center[dim]) for dim, size in self._along(x).items()}
        return _convention.rolling(x, op, windows, self._min_periods, **kwargs)

    def _by_xarray(self, x: xr.DataArray, op: str, kwargs: dict[str, Any]) -> Any:
        return getattr(x.rolling(self._along(x), self._min_periods, self._center), op)(**kwargs)

    def _coords(self, keep_attrs: bool) -> xr.Coordinates:
        return self._obj.coords


class Coarsen(_Windows[Labelled]):
    """Blocks, from `.wgpool.coarsen`.

    Each method takes `keep_attrs`, and `nodata`, `device`, `memory_budget` and `progress` as `wgpool.downsample` does.
    NaN and `nodata` are left out, unless `skipna=False`.
    """

    _name = "coarsen"
    _options = (*_Windows._options, "nodata")

    def __init__(
        self, obj: Labelled, windows: Mapping[Any, int], boundary: Any, side: Any, coord_func: Any, nodata: Any = None
    ) -> None:
        super().__init__(obj, windows)
        self._nodata = nodata
        check_dims(obj, windows)
        self._boundary, self._side = per_dim(boundary, windows, "exact"), per_dim(side, windows, "left")
        for dim, size in windows.items():
            choice("side", self._side[dim], ("left", "right"))
            if choice("boundary", self._boundary[dim], ("exact", "trim", "pad")) == "exact" and obj.sizes[dim] % size:
                raise ValueError(
                    f'blocks of {size} do not fit {dim!r} of length {obj.sizes[dim]}; pass boundary="trim" or "pad"'
                )
        self._coord_func = dict(coord_func) if isinstance(coord_func, Mapping) else dict.fromkeys(obj.dims, coord_func)

    def sum(
        self,
        keep_attrs: bool | None = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
        **options: Any,
    ) -> Labelled:
        """The sum of each block. Where NaN is left out, fewer than `min_count` other elements give NaN."""
        return self._reduce("sum", keep_attrs, options, skipna=skipna, min_count=min_count)

    def any(self, keep_attrs: bool | None = None, **options: Any) -> Labelled:
        """Whether any element of each block is true. As in xarray, NaN is true, and so is padding."""
        return self._reduce("any", keep_attrs, options)

    def all(self, keep_attrs: bool | None = None, **options: Any) -> Labelled:
        """Whether every element of each block is true."""
        return self._reduce("all", keep_attrs, options)

    def _reduce(self, op: str, keep_attrs: bool | None, options: dict[str, Any], **own: Any) -> Labelled:
        result: Any = super()._reduce(op, keep_attrs, {"nodata": self._nodata} | options, **own)
        if isinstance(result, xr.DataArray) and result.name in result.coords:
            # A coordinate that is coarsened as an array labels itself.
            result.coords[result.name] = result.variable
        return cast(Labelled, result)

    def _job(self, x: xr.Variable, op: str, kwargs: dict[str, Any]) -> Job:
        blocks = {
            x.get_axis_num(dim): (size, self._boundary[dim] == "pad", self._side[dim] == "right")
            for dim, size in self._along(x).items()
        }
        return _convention.coarsen(x, op, blocks, **kwargs)

    def _by_xarray(self, x: xr.DataArray, op: str, kwargs: dict[str, Any]) -> Any:
        # In some releases of xarray, the methods of blocks take no `skipna`.
        blocks = x.coarsen(self._along(x), self._boundary, self._side)  # type: ignore[arg-type, unused-ignore]
        return blocks.reduce(lambda elements, axis: getattr(xr.DataArray(elements), op)(axis=axis, **kwargs).data)

    def _coords(self, keep_attrs: bool) -> xr.Coordinates:
        """Coordinates are labels, often times, so xarray reduces them. The others keep their indexes."""
        given, changed = self._obj.coords.to_dataset().copy(), {}
        for name, x in given.variables.items():
            if self._along(x):
                function = self._coord_func.get(name, "mean")
                changed[name] = x.coarsen(self._windows, function, self._boundary, self._side, keep_attrs)  # type: ignore[no-untyped-call, unused-ignore]
            elif not keep_attrs and isinstance(self._obj, xr.Dataset):
                x.attrs = {}
        return given.drop_vars(changed).assign_coords(changed)[list(given.variables)].coords
