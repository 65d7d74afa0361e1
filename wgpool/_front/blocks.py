"""Downsampling by blocks, and pyramids."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike

from .._array import Array
from .._errors import renamed
from .._form import DType, Form, NDArray, supported
from .._gpu.device import Device
from .._host import is_dask
from .._plan.axis import Axis
from .._plan.builder import Builder, Value
from .._plan.ranking import Ranking
from .._plan.spec import Windowed
from .._plan.task import Task
from .._plan.tiles import Tile
from .._program import ceil_div
from .._run.call import Operation, streaming
from .._run.operands import checked_outs, operand
from .._run.overwrite import fill_safely
from .._run.stream import LEAST_BYTES, Streaming, tile_bytes
from .arguments import Ints, choice, integer, integers, omits_nan
from .geometry import counting, reduction
from .operation import operation

MAX_LEVELS = 64
Op = Literal["mean", "sum", "max", "min", "median", "mode", "rank"]


@dataclass(frozen=True)
class _Blocks:
    factors: tuple[int, ...]
    op: str
    trim: bool
    omit_nan: bool
    rank: int
    dtype: DType | None

    @staticmethod
    def parse(x: Form, factors: Any, op: Any, edge: Any, nan_policy: Any, rank: Any, dtype: Any) -> "_Blocks":
        choice("op", op, ("mean", "sum", "max", "min", "median", "mode", "rank"))
        sizes = tuple(integers("factors", factors, x.ndim, 1))
        if (op == "rank") != (rank is not None):
            raise ValueError(f'rank goes with op="rank" and with no other, but op is {op!r} and rank is {rank!r}')
        rank, cells = integer("rank", rank or 0), math.prod(sizes)
        if not -cells <= rank < cells:
            raise ValueError(f"rank must be from {-cells} to {cells - 1} for blocks of {sizes}, but is {rank}")
        trim = choice("edge", edge, ("partial", "trim")) == "trim"
        return _Blocks(sizes, op, trim, omits_nan(nan_policy), rank, None if dtype is None else supported(dtype))

    def task(self, x: Form) -> Windowed:
        axes = [
            Axis.sliding(size, size // factor if self.trim else ceil_div(size, factor), factor, factor)
            for size, factor in zip(x.shape, self.factors, strict=True)
        ]
        fields: dict[str, Any] = {"omit_nan": self.omit_nan} | ({} if self.dtype is None else {"dtype": self.dtype})
        if self.op in ("median", "mode", "rank"):
            return Ranking(axes=tuple(axes), pick=self.op, rank=self.rank, dtype=fields.pop("dtype", x.dtype), **fields)
        windowed = dict(enumerate(map(counting, axes) if self.op == "mean" else axes))
        return reduction(x, self.op, windowed, min_count=int(self.op != "sum"), **fields)


@operation
def downsample(
    x: Form,
    factors: Ints,
    op: Op = "mean",
    *,
    edge: Literal["partial", "trim"] = "partial",
    nan_policy: Literal["propagate", "omit"] = "propagate",
    rank: int | None = None,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Task:
    """Reduces each block of an array to one cell.

    Args:
        x: An array of any rank: numpy, memory-mapped, Zarr, HDF5, Dask or an `Array`.
        factors: The block's size along each axis, or one size for all.
        op: "mean" rounds integers half to even. "median" is numpy's. "mode" takes the smallest among
            ties, and suits labels. "rank" takes the cell at place `rank` in sorted order.
        edge: "partial" reduces the real cells of a block that the edge cuts; "trim" drops such blocks.
        nan_policy: With "omit", NaN is left out, and a block of nothing else gives NaN (a sum, 0).
        rank: From 0 for the least, or from -1 for the greatest. It is clamped in a smaller block.
        dtype: The result's. By default the input's, except that integer sums widen to 64 bits.
        device: Where to run; by default the `Array`'s device, or `default_device()`.
        out: The array to fill and return, which may be on disk.
        memory_budget: Bytes for the tiles in flight; by default 1 GiB at most.
        progress: Show a progress bar over those tiles.
    """
    return _Blocks.parse(x, factors, op, edge, nan_policy, rank, dtype).task(x)


@dataclass(frozen=True, kw_only=True)
class _Pyramid(Windowed):
    """Its windows are the blocks of its last level, so that a tile holds whole blocks of every level."""

    blocks: _Blocks
    levels: int

    def _levels(self, x: Form) -> list[tuple[Windowed, Form]]:
        levels = []
        for _ in range(self.levels):
            task = self.blocks.task(x)
            levels.append((task, x := task.results(x)[0]))
        return levels

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return tuple(form for _, form in self._levels(inputs[0]))

    def places(self, tile: Tile) -> list[tuple[int, ...]]:
        pairs = list(zip(tile.runs, self.blocks.factors, strict=True))
        return [tuple(runs[0].start // factor**level for runs, factor in pairs) for level in range(1, self.levels + 1)]

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        for (task, _), source, result in zip(self._levels(inputs[0].form), [*inputs, *results], results, strict=False):
            task.build(plan, [source], [result])


def _pyramid(
    x: Form, factors: Any, levels: int, op: Any, *, edge: Any, nan_policy: Any, rank: Any, dtype: Any
) -> _Pyramid:
    blocks, axes = _Blocks.parse(x, factors, op, edge, nan_policy, rank, dtype), []
    for size, factor in zip(x.shape, blocks.factors, strict=True):
        block = min(factor**levels, max(size, 1))
        axes.append(Axis.sliding(size, ceil_div(size, block), block, block))
    return _Pyramid(axes=tuple(axes), dtype=x.dtype, blocks=blocks, levels=levels)


_PYRAMID = Operation("pyramid", _pyramid, listed=True)


@overload
def pyramid(x: Array, factors: Ints, levels: int, op: Op = ..., **options: Any) -> list[Array]: ...  # type: ignore[overload-overlap, unused-ignore]
@overload
def pyramid(x: NDArray, factors: Ints, levels: int, op: Op = ..., **options: Any) -> list[NDArray]: ...
@overload
def pyramid(x: object, factors: Ints, levels: int, op: Op = ..., **options: Any) -> list[Any]: ...
def pyramid(  # type: ignore[misc]
    x: Any,
    factors: Ints,
    levels: int,
    op: Op = "mean",
    *,
    edge: Literal["partial", "trim"] = "partial",
    nan_policy: Literal["propagate", "omit"] = "propagate",
    rank: int | None = None,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    out: Sequence[Any] | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> list[Any]:
    """A list of `levels` arrays, each the `downsample` of the one before and the first that of `x`.

    `x` is read and uploaded once. `out` is a sequence of one array for each level, and the other
    arguments are those of `downsample`.
    """
    options = {"edge": edge, "nan_policy": nan_policy, "rank": rank, "dtype": dtype}
    try:
        levels, stream = integer("levels", levels, 0, MAX_LEVELS), streaming(memory_budget, progress)
        first, form = operand(x)
        forms = _PYRAMID.prepare((form,), (factors, levels, op), options).results
        outs = [] if out is None else checked_outs(out, forms, [first], several=True)
    except (TypeError, ValueError) as error:
        raise renamed(error, "pyramid") from None

    def fill(outs: list[Any]) -> list[Any]:
        results: list[Any] = []
        while done := levels - len(results):
            source = results[-1] if results else first
            if is_dask(source):
                results.append(downsample(source, factors, op, device=device, out=outs or None, **options))  # type: ignore[call-overload]
                continue
            while done > 1 and not _fits(source, (factors, done, op), options, stream):
                done -= 1
            results += _PYRAMID(
                [source], (factors, done, op), options, device, outs[len(results) :][:done] or None, stream
            )
        return results

    return fill_safely(fill, [x], [first], outs, stream)


def _fits(x: Any, args: tuple[Any, ...], options: dict[str, Any], stream: Streaming | None) -> bool:
    """Whether a block of the last of these levels makes a reasonable tile. If not, deeper levels wait their turn."""
    prepared = _PYRAMID.prepare((operand(x)[1],), args, options)
    assert isinstance(prepared.task, _Pyramid)
    cells = math.prod(axis.extent for axis in prepared.task.axes)
    within_budget = not (stream and stream.budget) or tile_bytes(prepared, cells, 1) <= (stream.budget or 0)
    return isinstance(x, Array) or (within_budget and cells * np.dtype(x.dtype).itemsize <= LEAST_BYTES)
