"""Whether writing one array can change another.

Two handles of one store need not look alike, so there are three answers. `overlap` is true where the
arrays are known to share elements, and `distinct` where they are known not to. Often neither is.
"""

import mmap
import os
import posixpath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._form import NDArray
from .._store import Store, library_of
from .storage import Resident
from .temporary_file import TemporaryArray


def overlap(a: Any, b: Any) -> bool:
    return _shared(a, b) is True


def distinct(a: Any, b: Any) -> bool:
    return _shared(a, b) is False


def is_private(x: NDArray) -> bool:
    """Whether `x` lies in this process's ordinary memory, which has no second address and is in no file."""
    owner = _owners(x)[-1]
    return bool(owner.flags.owndata) if isinstance(owner, np.ndarray) else isinstance(owner, bytes | bytearray)


def can_change(x: NDArray) -> bool:
    """False if neither `x` nor any array that it is a view of can be written."""
    return any(isinstance(owner, np.ndarray) and owner.flags.writeable for owner in _owners(x))


def is_mapped(x: NDArray) -> bool:
    """Whether `x` lies in a file or in shared memory, and so may outlast the process."""
    return isinstance(_owners(x)[-1], mmap.mmap)


def _shared(a: Any, b: Any) -> bool | None:
    """Whether `a` and `b` share elements, or None if that cannot be told."""
    a, b = (x.source if isinstance(x, Store) else x for x in (a, b))
    if isinstance(a, Resident) and isinstance(b, Resident):
        return _on_device(a, b)
    if isinstance(a, Resident | TemporaryArray) or isinstance(b, Resident | TemporaryArray):
        return a is b
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return _numpy_with_numpy(a, b)
    if a is b:
        return True
    a, b = sorted((a, b), key=library_of)
    match library_of(a), library_of(b):
        case "h5py", "h5py":
            return _hdf5_with_hdf5(a, b)
        case "h5py", "numpy":
            return _hdf5_with_numpy(a, b)
        case "h5py", "zarr":
            return False if _zarr_folder(b) else None
        case ("netCDF4", "numpy") | ("numpy", "rasterio"):
            return False if any(isinstance(x, np.ndarray) and is_private(x) for x in (a, b)) else None
        case "rasterio", "rasterio":
            return _raster_with_raster(*(getattr(x, "ds", x) for x in (a, b)))
        case "numpy", "zarr":
            return _numpy_with_zarr(a, b)
        case "zarr", "zarr":
            return _zarr_with_zarr(a, b)
    return None


def share_storage(a: Resident, b: Resident) -> bool:
    return bool(a._storage and b._storage) and a._held.buffers[0].raw is b._held.buffers[0].raw


def _on_device(a: Resident, b: Resident) -> bool | None:
    """Views of one storage are never distinct, because no kernel can read one while it writes the other."""
    if not share_storage(a, b):
        return False
    if not (a._view and b._view):
        return True
    # numpy compares addresses and reads nothing, so these need no memory behind them.
    memory, views = as_strided(np.empty(1, np.uint8), (a._held.nbytes,), (1,)), []
    for x in a._view.placed, b._view.placed:
        size = x.form.dtype.itemsize
        strides = [stride * size for stride in x.strides]
        views.append(as_strided(memory[x.view.offset * size :], (*x.form.shape, size), (*strides, 1)))
    return _numpy_with_numpy(*views) or None


def _same_file(a: Any, b: Any) -> bool | None:
    """Sees through links. The answer is None if a path is gone, or its file system does not number its files."""
    try:
        first, second = os.stat(a), os.stat(b)
    except OSError:
        return None
    return os.path.samestat(first, second) if first.st_ino and second.st_ino else None


def _owners(x: NDArray) -> list[Any]:
    """`x`, what it is a view of, and so on to the object that owns the memory."""
    chain: list[Any] = [x]
    while (base := getattr(chain[-1], "obj" if isinstance(chain[-1], memoryview) else "base", None)) is not None:
        if any(base is each for each in chain):
            break
        chain.append(base)
    return chain


class _Mapped(NamedTuple):
    """The bytes of a file from `low` up to `high`."""

    path: Any
    low: int
    high: int


def _mapped(x: NDArray) -> _Mapped | None:
    """What `x` spans, if it views a `numpy.memmap`. Other memory maps do not tell which file they are of."""
    for root in _owners(x):
        if isinstance(root, np.memmap) and isinstance(root.base, mmap.mmap) and root.filename:
            low = root.offset + _lowest_address(x) - _lowest_address(root)
            span = x.itemsize + sum((n - 1) * abs(stride) for n, stride in zip(x.shape, x.strides, strict=True))
            return _Mapped(root.filename, low, low + span)
    return None


def _lowest_address(x: NDArray) -> int:
    back = sum((n - 1) * stride for n, stride in zip(x.shape, x.strides, strict=True) if stride < 0)
    return int(x.__array_interface__["data"][0] + back)


def _numpy_with_numpy(a: NDArray, b: NDArray) -> bool | None:
    try:
        if np.shares_memory(a, b, max_work=100_000):  # type: ignore[arg-type, unused-ignore]
            return True
    except np.exceptions.TooHardError:
        return None
    if not a.size or not b.size or is_private(a) or is_private(b) or _owners(a)[-1] is _owners(b)[-1]:
        return False
    # Two maps of one file, or of one block of shared memory, have the same elements at different addresses.
    first, second = _mapped(a), _mapped(b)
    if not first or not second:
        return None
    return _same_file(first.path, second.path) and first.low < second.high and second.low < first.high


def _holds_its_elements(dataset: Any) -> bool:
    """A virtual or external dataset keeps its elements in other datasets or files."""
    return not dataset.is_virtual and not dataset.external


def _is_in_plain_file(dataset: Any) -> bool:
    return _holds_its_elements(dataset) and dataset.file.driver in ("sec2", "windows")


def _hdf5_with_hdf5(a: Any, b: Any) -> bool | None:
    # HDF5 itself recognizes a plain file that is opened twice, under whatever name.
    if a.id == b.id:
        return True
    in_one_file = a.id.fileno == b.id.fileno and _holds_its_elements(a) and _holds_its_elements(b)
    return False if in_one_file or (_is_in_plain_file(a) and _is_in_plain_file(b)) else None


def _hdf5_with_numpy(dataset: Any, x: NDArray) -> bool | None:
    if is_private(x):
        return False
    mapped = _mapped(x)
    if mapped and _is_in_plain_file(dataset) and _same_file(mapped.path, dataset.file.filename) is False:
        return False
    return None


def _raster_with_raster(a: Any, b: Any) -> bool | None:
    """A virtual raster lists the files that it is made of, but not those that they are made of."""
    are_plain_files = all(each.driver != "VRT" for each in (a, b))
    return False if are_plain_files and _same_file(a.name, b.name) is False else None


def _zarr_folder(x: Any) -> Path | None:
    """Where a Zarr array is, if it is in a plain folder. Other stores do not say where they keep their chunks."""
    is_local = (library_of(x.store), type(x.store).__name__) == ("zarr", "LocalStore")
    return Path(x.store.root, x.path) if is_local else None


def _zarr_address(x: Any) -> str | None:
    """Where a Zarr array is, if it is in memory or in an object store. Those have no links, so two addresses differ."""
    kind = type(x.store).__name__ if library_of(x.store) == "zarr" else None
    if kind == "FsspecStore" and {"s3", "gs", "abfs", "memory"} & {*np.ravel(x.store.fs.protocol)}:
        return posixpath.normpath(f"{x.store.path.rpartition('://')[2]}/{x.path}").strip("/")
    return str(x.store_path) if kind == "MemoryStore" else None


def _numpy_with_zarr(x: NDArray, stored: Any) -> bool | None:
    folder, mapped = _zarr_folder(stored), _mapped(x)
    if is_private(x):
        # A store in memory may hold views of the numpy array that was written to it, unless it compresses them.
        return False if folder or stored.compressors else None
    return False if folder and mapped and not Path(mapped.path).resolve().is_relative_to(folder.resolve()) else None


def _zarr_with_zarr(a: Any, b: Any) -> bool | None:
    first, second = _zarr_folder(a), _zarr_folder(b)
    if not first or not second:
        if a.store is b.store:
            return bool(a.path == b.path)
        if len({_zarr_address(a), _zarr_address(b)} - {None}) == 2:
            return False
        # Handles of one array have read the same metadata, through whatever stores.
        return None if (a.shape, a.dtype, Store(a).chunks) == (b.shape, b.dtype, Store(b).chunks) else False
    # A copy that is made of links has a folder of its own, but the original's files.
    same, names = _same_file(first, second), ("zarr.json", ".zarray", "c")
    return None if same is False and any(_same_file(first / name, second / name) for name in names) else same
