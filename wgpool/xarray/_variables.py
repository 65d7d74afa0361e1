"""Takes the variables out of a `DataArray` or a `Dataset`, runs an operation on each, and puts the labels back."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr

from .._errors import named
from .._form import Form, supported
from .._frontend.operation import Operation
from .._labelled import unlabelled

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)


class Job(NamedTuple):
    """A call of an operation, but for its array."""

    operation: Operation
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def check(self, x: xr.Variable) -> None:
        """Translates the call, which reads no element."""
        request = self.operation.bind((x, *self.args), dict(self.kwargs))
        self.operation.prepare((Form.of(x.shape, supported(x.dtype)),), request.args, request.kwargs)

    def run(self, x: xr.Variable) -> Any:
        data = unlabelled(x)
        units = _units_of_result(data, self.args[0])
        request = self.operation.bind((getattr(data, "magnitude", data), *self.args), dict(self.kwargs))
        (result,) = self.operation.run(*request)
        return result if units is None else type(data)(result, units)


def _units_of_result(data: Any, op: Any) -> Any:
    """The units of a statistic of one of pint's quantities, if it has any. pint refuses a sum of temperatures."""
    if not hasattr(data, "magnitude"):
        if isinstance(data, np.ndarray) and (hasattr(data, "units") or hasattr(data, "unit")):
            raise TypeError(f"the units of a {type(data).__name__} would be lost; pass its values, or use pint")
        return None
    if not isinstance(op, str):
        raise TypeError("the units of a Reducer's result are not known; pass the magnitudes")
    if op in ("count", "any", "all"):
        return None
    one = type(data)(1.0, data.units)
    if op in ("range", "std", "var"):
        return ((one - one) ** (2 if op == "var" else 1)).units
    return (one + one if op in ("sum", "rms") else one).units


def holds_numbers(x: xr.Variable) -> bool:
    """Not times, strings, objects or pandas' own types."""
    return isinstance(x.dtype, np.dtype) and x.dtype.kind not in "mMSUTO"


def keeps_attrs(keep_attrs: bool | None) -> bool:
    return bool(xr.get_options()["keep_attrs"] if keep_attrs is None else keep_attrs)  # type: ignore[no-untyped-call, unused-ignore]


def reduced(
    obj: Labelled,
    dims: Collection[Hashable],
    job: Callable[[xr.Variable], Job],
    by_xarray: Callable[[xr.DataArray], xr.DataArray] | None,
    keep_attrs: bool,
) -> dict[Hashable, xr.Variable]:
    """The data variables by name. Those with none of `dims` are copied, and those without numbers go to `by_xarray`.

    All are checked before the first is read.
    """
    given = {obj.name: obj.variable} if isinstance(obj, xr.DataArray) else {k: obj.variables[k] for k in obj.data_vars}
    results, jobs = dict[Hashable, xr.Variable](), dict[Hashable, Job]()
    for name, x in given.items():
        with named("the array" if name is None else f"the variable {name!r}"):
            if not any(dim in dims for dim in x.dims):
                results[name] = x.copy()
            elif holds_numbers(x):
                jobs[name] = job(x)
                jobs[name].check(x)
            elif by_xarray is None:
                raise TypeError(f"this needs numbers, but the dtype is {x.dtype}; leave the variable out")
    for name, x in given.items():
        if by_xarray and name not in results and name not in jobs:
            results[name] = by_xarray(xr.DataArray(x)).variable
    for name, each in jobs.items():
        results[name] = xr.Variable(given[name].dims, each.run(given[name]))
    for name, x in given.items():
        results[name].attrs = x.attrs if keep_attrs else {}
    return {name: results[name] for name in given}


def labelled(obj: Labelled, variables: Mapping[Hashable, xr.Variable], coords: Any, keep_attrs: bool) -> Labelled:
    """Something like `obj`, with these variables and coordinates."""
    if isinstance(obj, xr.Dataset):
        return xr.Dataset(variables, coords, obj.attrs if keep_attrs else {})
    x = variables[obj.name]
    result = xr.DataArray(x, coords, x.dims, attrs=x.attrs)
    result.name = obj.name  # The constructor would name an unnamed array after its Dask graph.
    return result
