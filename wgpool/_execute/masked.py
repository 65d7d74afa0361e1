"""Runs a graph of elements and their mask on anything that carries both, and joins its results into masked arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._form import DType, Form, NDArray, kind_of, supported
from .._host import as_host, dask_elements_and_mask, has_mask, hides_elements, is_dask, mask_of, unmasked
from .._ir import BF16
from .._store import Store, as_store
from .call import Options, execute
from .mode import mode
from .operands import operand
from .plans import Prepared
from .storage import Resident
from .stores import Side
from .stream import LEAST_BYTES

_NO_PLACE = "out has no mask to hide the windows with too few unmasked elements; pass a masked array, or a nodata"


class OutputNodata(float):
    """The nodata of a raster that is written. It marks the masked results, but matches no element of the input."""


def nodata_for(options: Options, nodata: Any) -> Any:
    """The caller's, or else that of the rasters that are to be filled."""
    stores = filter(None, (as_store(out, written=True) for out in _listed(options)))
    declared = {str(store.nodata): store.nodata for store in stores if store.nodata is not None}
    for own in declared.values():
        if nodata is None:
            nodata = OutputNodata(own)
        elif not np.isclose(own, nodata, rtol=1e-6, atol=0, equal_nan=True):
            raise ValueError(f"the holes of the result are {nodata}, but a raster of the output has the nodata {own}")
    return nodata


def with_its_mask(x: Any, options: Options, nodata: Any) -> tuple[Any, bool]:
    """`x` converted, and whether the call is to run on its elements and their mask.

    What has a mask but is no masked array, such as a netCDF variable, counts as plain if no element is masked.
    """
    if isinstance(x, Resident):
        return x, False
    if is_dask(x):
        return x, has_mask(getattr(x, "_meta", None))
    outs = _listed(options)
    x = _converted(x, streams=not any(isinstance(out, Resident) for out in outs), asked=options.streaming is not None)
    if outs and all(map(has_mask, outs)):
        return x, True
    if not outs or nodata is not None:
        return x, has_mask(x) or _has_masked_slices(x)
    return as_plain(x, _refuse_masked), False


def as_plain(x: Any, check: Callable[[Any], Any] = unmasked) -> Any:
    """For a call that cannot leave out masked elements after all. One is then refused when it is read."""
    return Side(x, check, x.dtype) if _has_masked_slices(x) else check(x) if has_mask(x) else x


def _has_masked_slices(x: Any) -> bool:
    return isinstance(x, Store) and x.is_masked


def _listed(options: Options) -> list[Any]:
    out = options.out
    return [] if out is None else list(out) if options.several and isinstance(out, tuple | list) else [out]


def _converted(x: Any, streams: bool, asked: bool) -> Any:
    if not (store := as_store(x)):
        return as_host(x, masks=True)
    form = Form.of(store.shape, supported(store.dtype, complex=True))
    if not store.is_masked or (streams and form.ndim and (asked or form.nbytes > LEAST_BYTES)):
        return store
    elements = store[...]
    return elements if hides_elements(elements) else np.asarray(elements)


def _refuse_masked(x: NDArray) -> NDArray:
    if hides_elements(x):
        raise TypeError(_NO_PLACE)
    return np.asarray(x)


def execute_masked(
    plan: Callable[[tuple[Form, ...], bool], Prepared],
    given: Any,
    x: Any,
    options: Options,
    nodata: Any,
    define: Callable[[NDArray], Sequence[NDArray]],
) -> list[Any]:
    """`x` is what `with_its_mask` made of `given`, and `define` computes masked arrays from one without an adapter.

    `plan` takes the forms of the elements and the mask. Its graph gives the results, and if asked to, then their masks.
    """
    outs = _listed(options)
    gives_masks = all(map(has_mask, outs))
    inputs, forms = zip(*map(operand, sides(x)), strict=True)
    prepared = plan(forms, gives_masks)
    count = len(prepared.results) // (1 + gives_masks)
    if outs and options.several and not (isinstance(options.out, tuple | list) and len(outs) == count):
        raise ValueError(f"out must be a sequence of {count} arrays, one for each result")

    def on_cpu(elements: NDArray, mask: NDArray) -> list[NDArray]:
        is_plain = not gives_masks and _is_in_range(elements.dtype, nodata)
        results = define(
            np.where(mask, elements.dtype.type(nodata), elements) if is_plain else np.ma.masked_array(elements, mask)
        )
        return [*map(np.asarray, results), *(map(mask_of, results) if gives_masks else ())]

    sinks = [*map(np.asarray, outs), *map(_own_mask, outs)] if gives_masks else outs
    found = execute(prepared, [given, given], inputs, options._replace(out=sinks or None, several=True), on_cpu)
    results, masks = found[:count], found[count:]
    if mode.get().planned is not None and not is_dask(x):
        return results
    if outs:
        return outs
    if isinstance(x, Store) and not x.hid_elements:
        return results
    fill_value = nodata if nodata is not None else _own_fill_value(x)
    return [_joined(elements, mask, fill_value) for elements, mask in zip(results, masks, strict=True)]


def sides(x: Any) -> tuple[Any, Any]:
    """The elements and the mask, each as an array of its own."""
    if is_dask(x):
        return dask_elements_and_mask(operand(x)[0])
    if isinstance(x, Store):
        return Side(x, np.asarray, x.dtype), Side(x, mask_of, np.dtype(bool))
    supported(x.dtype, complex=True)
    return np.asarray(x), mask_of(x)


def _own_mask(out: Any) -> NDArray:
    if out.mask is np.ma.nomask:
        out.mask = False  # this makes an array of it
    return np.asarray(out.mask)


def _is_in_range(dtype: DType, value: Any) -> bool:
    """Whether the dtype has this number, or rounds it without overflow."""
    if value is None:
        return False
    with np.errstate(all="ignore"):
        element = np.array(value).astype(dtype)
    if kind_of(dtype) in "fc":
        return bool(np.isfinite(element) >= np.isfinite(np.complex128(value)))
    return bool(element.item() == value)


def _own_fill_value(x: Any) -> Any:
    """The input's fill value, unless it is numpy's default. rasterio and netCDF keep the file's nodata there."""
    value = getattr(x._meta if is_dask(x) else x, "_fill_value", None)
    if value is None or value.dtype.kind == "S":
        return None
    with np.errstate(all="ignore"):
        return None if value == np.array(_default_fill_value(value.dtype)).astype(value.dtype) else value


def _default_fill_value(dtype: DType) -> Any:
    """numpy's fill value for bfloat16 is a string, which no element can hold, so it gets that of other floats."""
    return np.ma.default_fill_value(np.dtype(float) if kind_of(dtype) == "f" else dtype)


def _joined(elements: Any, mask: Any, fill_value: Any) -> Any:
    if not _is_in_range(elements.dtype, fill_value):
        fill_value = _default_fill_value(elements.dtype) if elements.dtype.name == BF16.name else None
    join = functools.partial(_masked_array, fill_value=fill_value)
    if not is_dask(elements):
        return join(elements, mask)
    return elements.map_blocks(join, mask, meta=join(elements._meta, mask._meta))


def _masked_array(elements: NDArray, mask: NDArray, fill_value: Any) -> NDArray:
    return np.ma.masked_array(elements, mask, fill_value=fill_value)
