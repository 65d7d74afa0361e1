"""A temporary .npy file that holds an array between passes, or until it is safe to write the output."""

import contextlib
import io
import math
import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._form import DType, NDArray, dense_strides

# The most of the file that is read or written at once.
MAX_SPAN_BYTES = 1 << 20
# Moving this many bytes takes about as long as asking for them, so shorter gaps are moved along with the elements.
CHEAP_BYTES = 32 << 10


class TemporaryArray:
    """An array that is read and written in boxes, as a Zarr array is.

    The file is never mapped into memory. A full disk would kill a process that writes to a map, and
    Windows cannot delete a file that is mapped.
    """

    def __init__(self, shape: Sequence[int], dtype: DType, prefix: str = "wgpool-") -> None:
        self.shape, self.dtype = tuple(map(int, shape)), dtype
        self._strides = tuple(stride * dtype.itemsize for stride in dense_strides(self.shape))
        self._lock = threading.Lock()
        descriptor, self.path = tempfile.mkstemp(".npy", prefix)
        self._file = os.fdopen(descriptor, "r+b")
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(  # type: ignore[no-untyped-call, unused-ignore]
            header, {"descr": dtype.str, "fortran_order": False, "shape": self.shape}
        )
        self._header = header.getvalue()

    def finish(self) -> None:
        """Writes the header. It comes last, so that numpy.load never opens a file that a killed process left short."""
        self._file.seek(0)
        self._file.write(self._header)
        self._file.flush()

    def __getitem__(self, box: Any) -> NDArray:
        offset, shape = self._located(box)
        elements = np.empty(shape, self.dtype)
        with self._lock:
            for at, span, part in self._pieces(offset, elements):
                self._file.seek(at)
                if len(data := self._file.read(span)) < span:
                    raise OSError(f"the temporary file {self.path} was cut short")
                part[...] = np.ndarray(part.shape, self.dtype, data, strides=self._strides)
        return elements

    def __setitem__(self, box: Any, elements: NDArray) -> None:
        try:
            with self._lock:
                for at, span, part in self._pieces(self._located(box)[0], np.asarray(elements)):
                    data = bytearray(span)
                    if span > part.nbytes:  # the gaps may hold the elements of other boxes
                        self._file.seek(at)
                        self._file.readinto(data)
                    np.ndarray(part.shape, self.dtype, data, strides=self._strides)[...] = part
                    self._file.seek(at)
                    self._file.write(data)
                self._file.flush()
        except OSError as error:
            error.add_note(
                f"wgpool keeps {math.prod(self.shape) * self.dtype.itemsize:,} bytes in {os.path.dirname(self.path)} "
                "between two passes, or because the output may share elements with the input. "
                "The input is unchanged. Make room there, or set TMPDIR to another folder."
            )
            raise

    def _located(self, box: Any) -> tuple[int, list[int]]:
        """The place in the file and the shape of a box, which is `...` or a slice for each axis and then `...`."""
        slices = [slice(None)] * len(self.shape) if box is ... else box[:-1]
        runs = [range(size)[each] for size, each in zip(self.shape, slices, strict=True)]
        offset = sum(run.start * stride for run, stride in zip(runs, self._strides, strict=True))
        return len(self._header) + offset, [len(run) for run in runs]

    def _pieces(self, offset: int, elements: NDArray) -> Iterator[tuple[int, int, NDArray]]:
        """Halves a box until each part lies compactly in the file. Gives each one's place, span and elements."""
        if not elements.size:
            return
        span = self.dtype.itemsize + sum((n - 1) * step for n, step in zip(elements.shape, self._strides, strict=True))
        if span <= min(MAX_SPAN_BYTES, max(CHEAP_BYTES, 8 * elements.nbytes)):
            yield offset, span, elements
            return
        axis = next(i for i, n in enumerate(elements.shape) if n > 1)
        before, half = (slice(None),) * axis, elements.shape[axis] // 2
        yield from self._pieces(offset, elements[(*before, slice(half))])
        yield from self._pieces(offset + half * self._strides[axis], elements[(*before, slice(half, None))])

    def close(self, keep: bool) -> None:
        # Every successful write was flushed, so closing can only repeat a failure that was already raised.
        with contextlib.suppress(OSError):
            self._file.close()
        if not keep:
            with contextlib.suppress(FileNotFoundError):
                os.remove(self.path)


class BandedArray:
    """A temporary array whose last axis is cut into bands, each of which lies in one piece.

    If tiles are narrow and the array is wide, a plain file would move a whole row for each short piece of one.
    """

    def __init__(self, shape: Sequence[int], dtype: DType, band: int) -> None:
        self.shape, self.dtype, self._band = tuple(shape), dtype, band
        self._file = TemporaryArray((-(-shape[-1] // band), *shape[:-1], band), dtype)
        self.close = self._file.close

    def _parts(self, box: Any) -> Iterator[tuple[Any, slice]]:
        """For each band under a box, its part in the file, and where that lies along the box's last axis."""
        *outer, run, _ = box
        for band in range(run.start // self._band, -(-run.stop // self._band)):
            origin = band * self._band
            start, stop = max(run.start, origin), min(run.stop, origin + self._band)
            yield (
                (slice(band, band + 1), *outer, slice(start - origin, stop - origin), ...),
                slice(start - run.start, stop - run.start),
            )

    def __getitem__(self, box: Any) -> NDArray:
        elements = np.empty([each.stop - each.start for each in box[:-1]], self.dtype)
        for part, place in self._parts(box):
            elements[..., place] = self._file[part][0]
        return elements

    def __setitem__(self, box: Any, elements: NDArray) -> None:
        for part, place in self._parts(box):
            self._file[part] = elements[None, ..., place]
