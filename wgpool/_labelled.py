"""Takes the values out of a pandas or xarray object, and puts its labels on a result of its shape."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._host import is_dask
from ._store import Store


def _is(x: Any, package: str, *classes: str) -> bool:
    """An object of a package that has not been imported cannot exist."""
    module = sys.modules.get(package)
    return module is not None and isinstance(x, tuple(getattr(module, name) for name in classes))


def is_frame(x: Any) -> bool:
    return _is(x, "pandas", "DataFrame")


def is_xarray(x: Any) -> bool:
    return _is(x, "xarray", "DataArray", "Variable")


def is_labelled(x: Any) -> bool:
    return is_xarray(x) or _is(x, "pandas", "DataFrame", "Series")


def unlabelled(x: Any) -> Any:
    """The array within an xarray object, with nothing read or computed. Any other is given back, for numpy."""
    if not is_xarray(x):
        return x
    variable = getattr(x, "variable", x)
    # Asking for the data of a variable that is still in its file would load it all.
    is_in_file = type(variable._data).__module__.startswith("xarray.") and not variable._in_memory
    if not is_in_file or not isinstance(variable.dtype, np.dtype) or not variable.ndim:
        return variable.data
    store, chunks = Store(variable), variable.encoding.get("preferred_chunks", {})
    store.chunks = store.one_for_each_axis([chunks.get(dim) for dim in variable.dims])
    return store


def with_labels(result: Any, inputs: Sequence[Any]) -> Any:
    """The result, as the first labelled input of its shape is: of that type, and with those labels."""
    labelled = [x for x in inputs if is_labelled(x)]
    like = next((x for x in labelled if x.shape == getattr(result, "shape", None)), None)
    if like is None or not (isinstance(result, np.ndarray) or is_dask(result) or is_xarray(like)):
        return result
    check_aligned([like, *labelled])
    if is_xarray(like):
        found = like.copy(deep=False, data=result)
        found.encoding = {}  # the input's packing may not hold the result
        return found
    if is_dask(result):
        return result
    if is_frame(like):
        return sys.modules["pandas"].DataFrame(result, like.index, like.columns, copy=False)
    return sys.modules["pandas"].Series(result, like.index, name=like.name, copy=False)


def check_aligned(inputs: Sequence[Any]) -> None:
    labelled = [x for x in inputs if is_labelled(x)]
    for other in labelled[1:]:
        if not all(map(_agree, reversed(_axes(labelled[0])), reversed(_axes(other)))):
            raise ValueError(
                "the inputs have different labels, but are not aligned here; align them, or pass their values"
            )


def _axes(x: Any) -> list[tuple[Any, Any]]:
    """The name and the index of each axis, or None for what it does not have."""
    if is_xarray(x):
        return [(dim, getattr(x, "indexes", {}).get(dim)) for dim in x.dims]
    return [(None, index) for index in x.axes]


def _agree(one: tuple[Any, Any], other: tuple[Any, Any]) -> bool:
    (name, index), (other_name, other_index) = one, other
    same_name = name is None or other_name is None or name == other_name
    return same_name and (index is None or other_index is None or index.equals(other_index))
