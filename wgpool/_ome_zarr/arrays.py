"""The Zarr arrays and groups of a store.

Zarr creates them, but TensorStore moves the cells. It does so on every core, whereas Zarr spends about a millisecond
on each chunk while it holds the GIL.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore
import zarr
from zarr.codecs import BloscCodec

from .._form import DType, NDArray
from .._interrupts import interrupt_deferred
from .boxes import Shape
from .layout import Chunking

# Those of Zarr's specification. TensorStore knows no others, and nor do most viewers.
COMPRESSORS = {"blosc", "zstd", "gzip", "crc32c"}


class Stored:
    """An array in a folder. Boxes of whole chunks or shards may be written from many threads at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # No reader sees the folder until it is whole, so its files need no locks and no waits for the disk.
        context = {"file_io_sync": False, "file_io_locking": {"mode": "none"}}
        spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(folder)}, "context": context}
        with _waiting():
            self._array: Any = tensorstore.open(spec).result()
        self.shape: Shape = self._array.shape
        self.dtype: DType = self._array.dtype.numpy_dtype

    def __getitem__(self, index: Any) -> NDArray:
        with _waiting():
            return np.asarray(self._array[index].read().result())

    def __setitem__(self, index: Any, cells: NDArray) -> None:
        # A bool is true whatever its byte, but must be stored as 1.
        cells = np.asarray(cells.view(np.uint8) != 0 if cells.dtype == bool else cells, self.dtype)
        with _waiting():
            self._array[index].write(cells, can_reference_source_data_indefinitely=True).result()


@contextlib.contextmanager
def _waiting() -> Iterator[None]:
    """Around a wait for TensorStore. It would go on writing after Ctrl-C, and calls a full disk a `ValueError`."""
    with interrupt_deferred():
        try:
            yield
        except ValueError as error:
            # Its versions give the system's error number in two ways.
            if found := re.search(r"\[(?:OS error |os_error_code=')(\d+)", str(error)):
                raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
            raise


def check_compressors(compressors: Any) -> None:
    wanted = 'compressors must be "auto", None, or Blosc, Zstd or Gzip codecs such as zarr.codecs.ZstdCodec()'
    try:
        trial = _create({}, (1, 1), np.dtype("u1"), "yx", Chunking((1, 1), None), compressors)
    except (TypeError, ValueError, KeyError) as error:
        raise TypeError(f"{wanted}, not {compressors!r}") from error
    if not {codec.to_dict()["name"] for codec in trial.compressors} <= COMPRESSORS:
        raise ValueError(f"{wanted}, not {compressors!r}")


def create(folder: Path, shape: Shape, dtype: DType, axes: str, chunking: Chunking, compressors: Any) -> Stored:
    with interrupt_deferred():  # Zarr's own thread would go on
        _create(folder, shape, dtype, axes, chunking, compressors)
    return Stored(folder)


def _create(store: Any, shape: Shape, dtype: DType, axes: str, chunking: Chunking, compressors: Any) -> Any:
    if isinstance(compressors, str) and compressors == "auto":
        compressors = BloscCodec(cname="zstd", clevel=1, shuffle="shuffle", typesize=dtype.itemsize)
    return zarr.create_array(
        store,
        shape=shape,
        dtype=dtype,
        chunks=chunking.chunks,
        shards=chunking.shards,
        compressors=compressors,
        fill_value=0,
        dimension_names=list(axes),
        zarr_format=3,
    )


def create_group(folder: Path, attributes: dict[str, Any]) -> None:
    with interrupt_deferred():
        zarr.create_group(folder, zarr_format=3, attributes=attributes)
