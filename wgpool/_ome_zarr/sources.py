"""The arrays that are to be written: their axes, their dtypes, and whether their chunks are still there."""

import functools
import gc
from collections.abc import Iterator, Sequence
from typing import Any

import zarr

from .._execute.operands import operand
from .._form import Form
from .._host import is_dask
from .._labelled import is_xarray, unlabelled
from .._store import Store, library_of

ORDER = "tczyx"
_LETTERS = {"time": "t", "channel": "c", "band": "c"} | {letter: letter for letter in ORDER}
# Only the objects of these packages are searched for the Zarr arrays behind a lazy one.
_WRAPPERS = "dask", "xarray", "wgpool"


def letters_of(x: Any) -> list[str | None]:
    """For each dimension of an xarray object, its letter in OME-Zarr if its name gives one."""
    return [_LETTERS.get(str(dim).lower()) for dim in x.dims] if is_xarray(x) else []


def chosen_axes(x: Any, axes: Any) -> Any:
    """The caller's, in lower case, or else those that the dimensions of `x` name."""
    if axes is not None:
        is_text = isinstance(axes, Sequence) and all(isinstance(each, str) for each in axes)
        return [each.lower() for each in axes] if is_text else axes
    if not (letters := letters_of(x)) or None in letters:
        raise TypeError('axes is needed, as in axes="czyx", unless x is a DataArray whose dimensions are named so')
    return sorted(letters, key=lambda letter: ORDER.index(str(letter)))


def source(name: str, x: Any, axes: Any) -> tuple[Any, Form]:
    """`x` as `operand` gives it. The dimensions of an xarray object are first put in the order of `axes`."""
    if any(letters := letters_of(x)) and isinstance(axes, Sequence):
        wanted = [axis for axis in axes if len(letters) == len(axes) or axis in letters or None in letters]
        if sorted(map(str, letters)) == sorted(wanted):
            x = x.transpose(*(x.dims[letters.index(axis)] for axis in wanted))
        elif any(own not in (None, axis) for own, axis in zip(letters[::-1], wanted[::-1], strict=False)):
            raise ValueError(f"{name} has the dimensions {x.dims}, but axes is {''.join(axes)!r}; rename or transpose")
    elements, form = operand(unlabelled(x))
    if form.dtype.name == "bfloat16":
        raise TypeError(f"{name} is bfloat16, which OME-Zarr does not have; cast it with astype('float32')")
    if form.dtype.kind not in "biuf":
        raise TypeError(f"{name} must have bools, integers or floats, not {form.dtype}")
    for array in _zarr_arrays(elements):
        _check_still_there(name, array)
    return elements, form


def has_no_chunks(x: Any) -> bool:
    """Whether `x` comes from Zarr arrays that hold nothing, and so reads as their fill value."""
    arrays = list(_zarr_arrays(x))
    return bool(arrays) and all(each.store.supports_listing and not each.nchunks_initialized for each in arrays)


def _check_still_there(name: str, array: Any) -> None:
    """Zarr reads a chunk that is gone as the fill value. A handle outlives its array, as in a notebook."""
    try:
        now = zarr.open_array(array.store_path, mode="r", zarr_format=array.metadata.zarr_format)
    except (FileNotFoundError, ValueError):
        now = None
    if now is None or _layout(now) != _layout(array):
        raise ValueError(
            f"{name} reads the Zarr array {array.store_path}, which was deleted or replaced; open it again"
        )


def _layout(array: Any) -> str:
    return repr({key: value for key, value in array.metadata.to_dict().items() if key != "attributes"})


def _zarr_arrays(x: Any) -> Iterator[Any]:
    """`x` itself, or those within Dask's graph or behind xarray's lazy indexing."""
    waiting, seen = [x] if is_dask(x) or isinstance(x, Store) else [], set()
    while waiting:
        if id(x := waiting.pop()) in seen:
            continue
        seen.add(id(x))
        if isinstance(x, zarr.Array):
            yield x
        elif isinstance(x, tuple | list | dict | functools.partial) or library_of(x) in _WRAPPERS:
            waiting += gc.get_referents(x)
