"""The Zarr arrays and groups of a store.

Zarr works out their metadata, but TensorStore moves the elements. It does so on every core, whereas Zarr spends about a
millisecond on each chunk while it holds the GIL.
"""

import contextlib
import itertools
import json
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorstore
import zarr
from zarr.codecs import BloscCodec

from .._execute.stores import chunks_under, common, index, relative
from .._form import DType, NDArray
from .._interrupts import interrupt_deferred
from .boxes import Shape
from .layout import Chunking

# The compressors of Zarr's specification. TensorStore knows no others, and nor do most viewers.
COMPRESSORS = {"blosc", "zstd", "gzip", "crc32c"}
_SHUFFLES = "noshuffle", "shuffle", "bitshuffle"


class Encoding(NamedTuple):
    zarr_format: int
    compressors: Any  # as the caller gave them


class Stored:
    """An array in a folder. Boxes of whole chunks or shards may be written from many threads at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if os.sep == "/" and "\\" in str(folder):
            # TensorStore takes a backslash for a slash, so it is shown the folder through a link.
            links = tempfile.mkdtemp()
            weakref.finalize(self, shutil.rmtree, links, ignore_errors=True)
            (folder := Path(links, "array")).symlink_to(self.folder)
        # No reader sees the folder until it is whole, so its files need no locks and no waits for the disk.
        context = {"file_io_sync": False, "file_io_locking": {"mode": "none"}}
        driver = "zarr" if (folder / ".zarray").exists() else "zarr3"
        spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(folder)}, "context": context}
        with _waiting():
            self._array: Any = tensorstore.open(spec).result()
        self.shape: Shape = self._array.shape
        self.dtype: DType = self._array.dtype.numpy_dtype
        self._file: Any = self._array.chunk_layout.write_chunk.shape

    def __getitem__(self, slices: Any) -> NDArray:
        with _waiting():
            return np.asarray(self._array[slices].read().result())

    def __setitem__(self, slices: Any, elements: NDArray) -> None:
        if elements.dtype.kind == "i" and self.dtype.kind == "u" and (least := elements.min(initial=0)) < 0:
            raise ValueError(f"a label is {least}, but 64-bit labels are stored unsigned; cast them to int32")
        # A bool is true whatever its byte, but must be stored as 1.
        elements = np.asarray(elements.view(np.uint8) != 0 if elements.dtype == bool else elements, self.dtype)
        box = tuple(range(size)[each] for size, each in zip(self.shape, slices, strict=False))
        parts = [common(box, file) for file in itertools.product(*chunks_under(box, self._file, self.shape))]
        # A write of several files fails as soon as one does, while the others go on. So each file has its own.
        with _waiting():
            pieces = ((self._array[index(part)], elements[index(relative(part, box))]) for part in parts)
            writes = [sink.write(piece, can_reference_source_data_indefinitely=True) for sink, piece in pieces]
            if failures := [failure for write in writes if (failure := write.commit.exception())]:
                raise failures[0]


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


def check_compressors(encoding: Encoding) -> None:
    wanted = 'compressors must be "auto", None, or Blosc, Zstd or Gzip codecs such as zarr.codecs.ZstdCodec()'
    try:
        trial = _in_memory((1, 1), np.dtype("u1"), "yx", Chunking((1, 1), None), encoding.compressors)
    except (TypeError, ValueError, KeyError) as error:
        raise TypeError(f"{wanted}, not {encoding.compressors!r}") from error
    names = [codec.to_dict()["name"] for codec in trial.compressors]
    if not set(names) <= COMPRESSORS:
        raise ValueError(f"{wanted}, not {encoding.compressors!r}")
    if encoding.zarr_format == 2 and (len(names) > 1 or "crc32c" in names):
        raise ValueError(f"version 0.4 takes one compressor at most, and no checksum, but compressors has {names}")


def create(folder: Path, shape: Shape, dtype: DType, axes: str, chunking: Chunking, encoding: Encoding) -> Stored:
    array = _in_memory(shape, dtype, axes, chunking, encoding.compressors)
    if encoding.zarr_format == 3:
        _write(folder / "zarr.json", array.metadata.to_dict() | {"fill_value": 0})
        return Stored(folder)
    metadata = {"zarr_format": 2, "shape": shape, "chunks": chunking.chunks, "dtype": dtype.newbyteorder("<").str}
    metadata |= {"compressor": _in_format_2(*array.compressors), "filters": None, "fill_value": 0, "order": "C"}
    _write(folder / ".zattrs", {"_ARRAY_DIMENSIONS": list(axes)})
    _write(folder / ".zarray", metadata | {"dimension_separator": "/"})
    return Stored(folder)


def create_group(folder: Path, attributes: dict[str, Any], zarr_format: int) -> None:
    if zarr_format == 3:
        _write(folder / "zarr.json", {"attributes": attributes, "zarr_format": 3, "node_type": "group"})
    else:
        _write(folder / ".zgroup", {"zarr_format": 2})
        _write(folder / ".zattrs", attributes)


def _write(file: Path, metadata: dict[str, Any]) -> None:
    """Zarr would write it on a thread of its own, which outlives a failure, and takes a backslash for a slash."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(metadata, indent=2, default=lambda enum: enum.value))


def _in_memory(shape: Shape, dtype: DType, axes: str, chunking: Chunking, compressors: Any) -> Any:
    if isinstance(compressors, str) and compressors == "auto":
        compressors = BloscCodec(cname="zstd", clevel=1, shuffle="shuffle", typesize=dtype.itemsize)
    storage = {"chunks": chunking.chunks, "shards": chunking.shards, "compressors": compressors, "fill_value": 0}
    return zarr.create_array({}, shape=shape, dtype=dtype, dimension_names=list(axes), zarr_format=3, **storage)


def _in_format_2(codec: Any = None) -> dict[str, Any] | None:
    if codec is None:
        return None
    name, own = codec.to_dict()["name"], codec.to_dict()["configuration"]
    if name != "blosc":
        return {"id": name, "level": own["level"]}
    settings = {key: own[key] for key in ("cname", "clevel", "blocksize")}
    return {"id": name, **settings, "shuffle": _SHUFFLES.index(own["shuffle"])}
