"""How a measurement reads its `labels`, its `index` and what is missing, and how its table comes back."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from ..._errors import named
from ..._execute.call import Options
from ..._execute.masked import sides, with_its_mask
from ..._execute.operands import operand
from ..._execute.stream import streaming
from ..._form import DType, NDArray, kind_of, supported
from ..._frontend.arguments import omits_nan, real_number
from ..._frontend.array import Array
from ..._frontend.by_label import relabelled
from ..._frontend.core import ArrayCore, on_host
from ..._frontend.fuse import call_fused
from ..._frontend.lazy import Lazy
from ..._frontend.nodata import matches
from ..._frontend.numpy_table.reductions import checked
from ..._frontend.symbolic import composed
from ..._gpu.device import Device
from ..._host import as_host, is_dask
from ..._labelled import check_aligned, unlabelled

# Labels index a table directly unless it would then be this many times longer than the index, and not small either.
MOST_SPARSE, SMALL_TABLE = 8, 1 << 12


class RunOptions(TypedDict, total=False):
    device: Device | None
    memory_budget: float | None
    progress: bool


class Keywords(RunOptions, total=False):
    nodata: float | None
    nan_policy: Literal["propagate", "omit"]


def table_length(count: int) -> int:
    """A little more than is needed, so that images with similar numbers of objects share a plan."""
    step = 1 << max(count.bit_length() - 2, 0)
    return max(-(-count // step) * step, 1)


def on_the_host(name: str, function: Callable[..., Any], arrays: Sequence[Any], options: Any) -> list[Any]:
    """Runs a function that gives tables, on any kind of array. They come back as numpy arrays, or lazily for Dask."""
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    is_resident = not options and all(x is None or type(x) is Array for x in arrays)
    found = function(*arrays) if is_resident else call_fused(function, name, arrays, options)
    tables = found if isinstance(found, tuple | list) else [found]
    if isinstance(tables[0], Lazy):
        tables[0]._recording.wait([table._pending() for table in tables])  # all in one pass
    return [table if is_dask(table) else np.asarray(table) for table in tables]


def elements_and_mask(x: Any, options: Any) -> tuple[Any, Any]:
    """The mask is None if the array cannot have one."""
    if isinstance(x := unlabelled(x), ArrayCore):
        return x, None
    asked = streaming(options.get("memory_budget"), options.get("progress", False))
    x, is_masked = with_its_mask(x, Options("", streaming=asked), None)
    return sides(x) if is_masked else (x if is_dask(x) else operand(x)[0], None)


class _Index(NamedTuple):
    """The labels that are asked for, as slots of a table."""

    slots: int
    origin: int
    shape: tuple[int, ...]
    rows: NDArray | slice  # the slot for each entry of the index, in C order
    sought: NDArray | None = None  # if it is given, a label's slot is its place among these

    @staticmethod
    def of(index: NDArray, dtype: DType) -> "_Index":
        if kind_of(index.dtype) not in "biuf":
            raise TypeError(f"index must hold real numbers, not {index.dtype}")
        if index.dtype.kind in "biu" and dtype.kind in "biu" and index.size:
            flat, first = index.ravel(), index.item(0)
            if index.item(-1) - first == index.size - 1 and abs(first) < 1 << 62 and (flat[:-1] < flat[1:]).all():
                return _Index(table_length(index.size), int(first), index.shape, slice(index.size))
            low, span = int(index.min()), int(index.max()) - int(index.min())
            if span < max(MOST_SPARSE * index.size, SMALL_TABLE) and abs(low) < 1 << 62:
                return _Index(table_length(span + 1), low, index.shape, flat.astype(np.int64) - low)
        with np.errstate(all="ignore"):
            held = index.astype(dtype)
            can_occur = (held == index) & (held.astype(index.dtype) == index)
        sought = np.unique(held[can_occur]) if can_occur.any() else np.zeros(1, dtype)
        rows = np.where(can_occur, sought.searchsorted(held), len(sought)).ravel()
        return _Index(table_length(len(sought) + 1), 0, index.shape, rows, sought)


@composed
def _measure(x: Any, labels: Any, sought: Any, *masks: Any, statistics: Any, table: Any, **how: Any) -> Any:
    """See `Zones.tables`."""
    if sought is not None:
        places = np.searchsorted(sought, labels).astype(np.int32)
        labels = np.where(np.take(sought, places, mode="clip") == labels, places, -1)
    labels, (slots, origin) = labels > 0 if how["is_whole"] else labels, table
    for mask in *masks, matches(x, how["nodata"]), np.isnan(x) if how["omits"] else None:
        if mask is not None:
            labels, origin = relabelled(labels, ~mask, slots, origin), 0
    shape = np.broadcast_shapes(labels.shape, x.shape) or (1,)
    found = statistics(np.broadcast_to(labels, shape), np.broadcast_to(x, shape), slots=slots, origin=origin)
    if (row := how["needed"]) is None:
        return found
    return found[0], checked(found[1], ~found[0][row], "no element has that label"), *found[2:]


class Zones:
    """One call of a measurement."""

    def __init__(self, name: str, input: Any, labels: Any, index: Any, keywords: Keywords) -> None:
        self.name, self.options = name, dict[str, Any](keywords)
        with named(name):
            self.nodata, self.omits = (
                self.options.pop("nodata", None),
                omits_nan(self.options.pop("nan_policy", "propagate")),
            )
            self.nodata = None if self.nodata is None else real_number("nodata", self.nodata)
            check_aligned([input, labels])
            (x, mask), (own, hidden) = (
                elements_and_mask(each, keywords) for each in (input, True if labels is None else labels)
            )
            self.arrays, self.dtype = (x, own, mask, hidden), supported(x.dtype)
            self.shape = np.broadcast_shapes(x.shape, own.shape)
            self.leaves_out = self.nodata is not None or self.omits or mask is not None
            # Without an index, all that is labelled is one zone.
            self.is_whole = labels is None or index is None
            index = np.arange(index.start, index.stop, index.step) if type(index) is range else index
            wanted = np.array(1) if self.is_whole else as_host(on_host(index))
            self.index, self.is_single = (
                _Index.of(wanted, supported(bool if self.is_whole else own.dtype)),
                not wanted.ndim,
            )

    def tables(self, statistics: Callable[..., Any], needs_elements: bool = False) -> list[Any]:
        """`statistics` takes labels, values and the table's keywords, as the functions of by_label.py do.

        Each of its results comes back with a row for each entry of the index. If it `needs_elements`, the first must
        say whether a label occurs.
        """
        slots, origin, _, rows, sought = self.index
        (x, labels, *masks), needs_elements = self.arrays, needs_elements and self.is_single and not self.leaves_out
        how = {
            "is_whole": self.is_whole,
            "nodata": self.nodata,
            "omits": self.omits,
            "needed": rows if needs_elements else None,
        }
        with named(self.name):
            measure = partial(_measure, statistics=statistics, table=(slots, origin), **how)
            tables = on_the_host(self.name, measure, [x, labels, sought, *masks], self.options)
        return [table[self.index.rows].reshape((*self.index.shape, *table.shape[1:])) for table in tables]

    def numbers(self, found: Any) -> Any:
        return found if is_dask(found) else found[()]

    def picked(self, occurs: Any, found: Any) -> Any:
        """Elements of each zone. Where some are left out, 0 would be a wrong answer for a zone that has no others."""
        if self.leaves_out and kind_of(found.dtype) == "f":
            found = np.where(occurs, found, found.dtype.type(np.nan))
        elif self.leaves_out and is_dask(found):
            found = found.map_blocks(np.ma.masked_array, ~occurs, meta=np.ma.masked_array(found._meta))
        elif self.leaves_out:
            found = np.ma.masked_array(found, ~occurs)
        return self.numbers(found)

    def points(self, along: Sequence[Any]) -> Any:
        """From the coordinates along each axis: a tuple, or a list of them. On Dask they are a last axis instead."""
        if not self.shape:
            return () if self.is_single else [()] * math.prod(self.index.shape)
        if is_dask(stacked := np.stack(list(along), -1)):
            return stacked
        return tuple(stacked) if self.is_single else list(zip(*(each.ravel() for each in along), strict=True))
