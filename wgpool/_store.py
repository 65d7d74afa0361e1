"""Arrays that are read and written a box at a time: Zarr, HDF5, netCDF, TensorStore, rasterio, FITS and the like."""

import contextlib
import numbers
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._form import DType, NDArray

# libnetcdf must not be entered by two threads at once, even for different files or only for a shape, and a wrapper
# may hide it. So this lock guards every use of a store, unless its library is known to be safe.
_one_at_a_time = threading.RLock()
_THREAD_SAFE = "zarr", "h5py", "tensorstore"
# An object with one of these is an array in memory, which numpy can take whole.
_IN_MEMORY = "__array_interface__", "__array_struct__", "__array_ufunc__", "__array_function__", "__dlpack__"

Slices = tuple[slice, ...]


def library_of(x: Any) -> str:
    """The package that defines the class of `x`. A caller's own subclass may keep its elements anywhere."""
    return "numpy" if isinstance(x, np.ndarray) else type(x).__module__.partition(".")[0]


def as_declared(found: NDArray, dtype: DType, shape: Sequence[int]) -> NDArray:
    """A slice or a chunk, in the dtype that its array declares. It is cast only if that can change no value."""
    if found.shape != tuple(shape):
        raise ValueError(f"a part of the array that should have shape {tuple(shape)} has {found.shape}")
    real, declared = found.dtype.newbyteorder("="), dtype.newbyteorder("=")
    if found.dtype == dtype or real == declared:
        return found
    # numpy calls the cast from a 64-bit integer to float64 safe, though it rounds.
    if np.can_cast(real, declared) and not (real.kind in "iu" and real.itemsize == 8):
        return found.astype(declared)
    raise TypeError(
        f"the array declares the dtype {declared}, but a part of it has the dtype {real}; declare that one, "
        f"for a Dask array as in x.map_blocks(numpy.asanyarray, dtype='{real}')"
    )


class Store:
    """Anything with a shape and slicing. Its boxes are `...`, or a forward slice for each axis and perhaps `...`."""

    shape: tuple[int, ...]
    dtype: DType  # of its slices, which for a packed netCDF variable is not its own
    chunks: tuple[int, ...] | None = None  # what is best read at once,
    shards: tuple[int, ...] | None = None  # and what must be written at once, if that is more
    is_masked = False  # whether its slices may be masked arrays
    nodata: float | None = None  # the value that marks a hole in what is written to it
    hid_elements = False  # whether an element that has been read was masked
    _fill_value: Any = None  # that of such a slice, under the name that a masked array has for it

    def __init__(self, source: Any, empty: NDArray | None = None) -> None:
        """`empty` is a slice of the source, if its slices need not be as it declares."""
        self.source, self.library = source, library_of(source)
        with self._guard():
            self._describe(empty)

    def _describe(self, empty: NDArray | None) -> None:
        source = self.source
        self.shape = tuple(map(int, source.shape))
        self.dtype = np.dtype(source.dtype if empty is None else empty.dtype)
        # netCDF4 can be set to give a masked array only for a slice that has a masked element.
        self.is_masked = hasattr(empty, "mask") or (self.library == "netCDF4" and bool(source.mask))
        # Zarr has neither attribute for chunks of several sizes.
        with contextlib.suppress(NotImplementedError):
            chunks = source.chunking() if hasattr(source, "chunking") else getattr(source, "chunks", None)
            self.chunks = self.one_for_each_axis(chunks)
            self.shards = self.one_for_each_axis(getattr(source, "shards", None))

    def one_for_each_axis(self, sizes: Any) -> tuple[int, ...] | None:
        """The sizes of a chunk, or None if they are anything else."""
        fits = isinstance(sizes, Sequence) and len(sizes) == self.ndim > 0
        regular = fits and all(isinstance(size, numbers.Integral) for size in sizes)
        return tuple(max(1, int(size)) for size in sizes) if regular else None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_writable(self) -> bool:
        with self._guard():
            source = self.source
            file_mode = getattr(getattr(source, "file", None), "mode", "")
            is_read_only = getattr(source, "read_only", False) or file_mode == "r"
            return hasattr(source, "__setitem__") and not is_read_only

    @property
    def writes_in_parallel(self) -> bool:
        """Whether several threads may write at once, if each writes whole chunks."""
        return bool(self.chunks) and self.library == "zarr" and type(self.source.store).__name__ == "LocalStore"

    def __getitem__(self, box: Any) -> NDArray:
        slices = self._slices(box)
        with self._guard():
            found = np.asanyarray(self._read(slices))
        if np.any(getattr(found, "mask", False)):
            self.hid_elements, self._fill_value = True, getattr(found, "_fill_value", None)
            # netCDF4 gives a lone masked element as a constant, which is a float64.
            found = np.ma.masked_array(np.zeros((), self.dtype), True) if found is np.ma.masked else found
        return as_declared(found, self.dtype, [each.stop - each.start for each in slices])

    def __setitem__(self, box: Any, elements: NDArray) -> None:
        with self._guard():
            self._write(self._slices(box), elements)

    def flush(self) -> bool:
        """Hands what was written to the system if it can, and says whether that would now outlast the process."""
        if self.library == "h5py":
            self.source.file.flush()
        return self.library in _THREAD_SAFE

    def _read(self, slices: Slices) -> Any:
        return self.source[*slices, ...]

    def _write(self, slices: Slices, elements: NDArray) -> None:
        self.source[*slices, ...] = elements

    def _slices(self, box: Any) -> Slices:
        given = [slice(None)] * self.ndim if box is ... else box[: self.ndim]
        return tuple(slice(*each.indices(size)[:2]) for each, size in zip(given, self.shape, strict=True))

    def _guard(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext() if self.library in _THREAD_SAFE else _one_at_a_time


class _TensorStore(Store):
    def _describe(self, empty: NDArray | None) -> None:
        source, layout = self.source, self.source.chunk_layout
        self.shape, self.dtype = source.shape, source.dtype.numpy_dtype
        self.chunks = self.one_for_each_axis(layout.read_chunk.shape)
        self.shards = self.one_for_each_axis(layout.write_chunk.shape)
        self._from_zero = source.translate_to[0] if self.ndim else source  # its own indices may start anywhere

    @property
    def is_writable(self) -> bool:
        return bool(self.source.writable)

    @property
    def writes_in_parallel(self) -> bool:
        return True

    def _read(self, slices: Slices) -> Any:
        return self._from_zero[slices].read().result()

    def _write(self, slices: Slices, elements: NDArray) -> None:
        self._from_zero[slices] = elements


class _Raster(Store):
    """An open dataset of rasterio, or one `Band` of it. One band has two axes, and several have the bands first."""

    def _describe(self, empty: NDArray | None) -> None:
        dataset = self.dataset = getattr(self.source, "ds", self.source)
        self._bands = np.atleast_1d(getattr(self.source, "bidx", dataset.indexes)).tolist()
        dtypes, nodatas = ({str(each[i - 1]) for i in self._bands} for each in (dataset.dtypes, dataset.nodatavals))
        if len(dtypes) != 1:
            raise TypeError(f"the raster's bands have the dtypes {sorted(dtypes)}; pass one, as rasterio.band(x, 1)")
        leading = (len(self._bands),) * (len(self._bands) > 1)
        self.shape, self.dtype = (*leading, *dataset.shape), np.dtype(dtypes.pop())
        self.chunks = (*leading, *dataset.block_shapes[self._bands[0] - 1])
        self.nodata = dataset.nodatavals[self._bands[0] - 1] if len(nodatas) == 1 else None
        flags = (flag.name for i in self._bands for flag in dataset.mask_flag_enums[i - 1])
        self.is_masked = any(name != "all_valid" for name in flags)

    @property
    def is_writable(self) -> bool:
        return bool(self.dataset.mode != "r")

    def _read(self, slices: Slices) -> Any:
        return self.dataset.read(**self._place(slices), masked=self.is_masked)

    def _write(self, slices: Slices, elements: NDArray) -> None:
        self.dataset.write(elements, **self._place(slices))

    def _place(self, slices: Slices) -> dict[str, Any]:
        *bands, rows, columns = slices
        window = (rows.start, rows.stop), (columns.start, columns.stop)
        return {"indexes": self._bands[bands[0]] if bands else self._bands[0], "window": window}


def as_store(x: Any, written: bool = False) -> Store | None:
    """None for an array in memory, a Dask array, and whatever is no array. One that is to be `written` is not read."""
    if isinstance(x, Store | np.ndarray | type) or type(x) in (list, tuple):
        return x if isinstance(x, Store) else None
    if (library := library_of(x)) == "rasterio" and hasattr(getattr(x, "ds", x), "block_shapes"):
        return _Raster(x)
    if library == "tensorstore" and hasattr(x, "chunk_layout"):
        return _TensorStore(x)
    if library in _THREAD_SAFE:
        return Store(x) if hasattr(x, "shape") else None
    if not hasattr(x, "__getitem__") or hasattr(x, "__dask_graph__"):
        return None
    with _one_at_a_time:
        if not hasattr(x, "shape") or (any(hasattr(x, name) for name in _IN_MEMORY) and not hasattr(x, "chunks")):
            return None
        if written and library != "netCDF4":
            return Store(x) if hasattr(x, "dtype") else None
        # What cannot give an empty slice is left to numpy, if it has a way for numpy to convert it.
        if (empty := _empty_slice(x)) is None and (hasattr(x, "__array__") or not hasattr(x, "dtype")):
            return None
        return Store(x, empty)


def _empty_slice(x: Any) -> NDArray | None:
    """It reads nothing, but shows the dtype of the slices, and whether they are masked."""
    # What cannot be sliced like an array may raise anything.
    with contextlib.suppress(Exception):
        if len(x.shape):
            found = np.asanyarray(x[(slice(0, 0),) * len(x.shape)])
            return found if found.ndim == len(x.shape) else None
    return None
