"""Labels a mask that fits in a binding, by a union-find over the runs of its rows."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._errors import WgpoolError
from ..._form import Form, dense_strides
from ..._ir import U32
from ..._plan.builder import Arrays, Bound, Builder, Placed, View
from ..._plan.strided import in_c_order, zero
from ..._program import ceil_div
from ..._shaders.templates import wgsl
from ..pack_bits import WORD, PackBits
from ..scan import Scan

# The steps from an element to those of its neighbours that come earlier in C order. Each is -1, 0 or 1 along each axis.
Offsets = tuple[tuple[int, ...], ...]

# One dispatch joins each row to at most this many others.
MAX_ROWS = 13
# Old Mesa drivers silently end long loops, so there an invocation shortens only this many paths in one turn.
PATIENCE = 2048
# What a word costs in each stage, as `Dispatch.work` counts.
WORD_WORK = 64


class Neighbours(NamedTuple):
    offsets: Offsets
    by_value: bool = False  # whether two must also be equal in a second array, of uint32, which then holds no seeds


class Rows(NamedTuple):
    """A mask as the kernels see it: without its axes of one element, and as rows of words."""

    shape: tuple[int, ...]  # it has at least two axes
    offsets: Offsets
    by_value: bool

    @staticmethod
    def of(shape: Sequence[int], neighbours: Neighbours) -> "Rows":
        offsets, by_value = neighbours
        kept = [i for i, size in enumerate(shape) if size != 1]
        inside = [own for own in offsets if not any(step and size == 1 for step, size in zip(own, shape, strict=True))]
        more = max(2 - len(kept), 0)
        return Rows(
            (*[1] * more, *(shape[i] for i in kept)),
            tuple((*[0] * more, *(own[i] for i in kept)) for own in inside),
            by_value,
        )

    @property
    def merges(self) -> bool:
        """Whether neighbours along a row are always connected."""
        return not self.by_value and any(not any(own[:-1]) for own in self.offsets)

    @property
    def row_words(self) -> int:
        return ceil_div(self.shape[-1], WORD)

    @property
    def words(self) -> int:
        return math.prod(self.shape[:-1]) * self.row_words

    @property
    def most_runs(self) -> int:
        """Room for as many as each word could hold."""
        return (self.words + 1) * ceil_div(min(self.shape[-1], WORD), 1 + self.merges)

    def fits(self, capacity: int) -> bool:
        """Whether bindings of so many words hold its labels and its runs, and a word holds the id of a run."""
        return max(math.prod(self.shape), self.most_runs) <= capacity and (self.words + 2) * WORD < 1 << 32

    def earlier_rows(self) -> list[dict[str, int]]:
        """Each `Row` of label_forest.wgsl."""
        taps: defaultdict[tuple[int, ...], int] = defaultdict(int)
        for *outer, along in self.offsets:
            taps[tuple(outer)] |= 1 << along + 1
        return [
            {"back": -int(np.dot(outer, dense_strides(self.shape[:-1]))) * self.row_words, "taps": own}
            | {
                end: sum(1 << i for i, step in enumerate(outer) if step == sign)
                for end, sign in (("lows", -1), ("highs", 1))
            }
            for outer, own in taps.items()
        ]


def label(builder: Builder, neighbours: Neighbours, masks: Arrays, labels: Placed, report: str, table: Placed) -> None:
    """`masks` are the elements and any seeds or values, with any strides. label_number.wgsl explains the last two."""
    rows, limits, size = Rows.of(labels.form.shape, neighbours), builder.limits, labels.form.size
    if not rows.fits(builder.capacity(U32)):
        raise WgpoolError(f"a block of shape {labels.form.shape} is too large for one binding")
    mask, *seeds = ((_packed(builder, rows, each), rows.words) for each in masks[: 2 - rows.by_value])
    values = _whole(in_c_order(builder, masks[1])) if rows.by_value else []
    parents = builder.scratch(U32, rows.most_runs), rows.most_runs
    roots, counts, totals = (builder.array(Form.of([rows.words + 1], U32.dtype)) for _ in range(3))
    geometry = {"words": rows.words, "row_words": rows.row_words, "width": rows.shape[-1], "merges": -rows.merges}

    def run(name: str, bound: Bound, params: dict[str, Any], items: int = rows.words, **variant: Any) -> None:
        shader, groups = wgsl(f"label/label_{name}", limits, **variant), ceil_div(items, limits.workgroup)
        work = rows.words * WORD_WORK * params.get("count", 1)
        builder.dispatch(
            shader._replace(loops_end=True), [mask, parents, *bound], params | {"mask": geometry}, groups, work
        )

    run("forest", [], {}, stage="plant", patience=0)
    again = [(builder.scratch(U32, 1), 1)] if limits.software else []
    forest: dict[str, Any] = {"seeded": bool(seeds), "patience": PATIENCE * len(again)}
    with builder.loop(again[0][0]) if again else contextlib.nullcontext():
        for flag in again:
            zero(builder, *flag)
        earlier, axes = rows.earlier_rows(), [{"size": each} for each in rows.shape[:-1]]
        for start in range(0, max(len(earlier), 1), MAX_ROWS):
            some = earlier[start : start + MAX_ROWS]
            unused = [dict.fromkeys(("back", "taps", "lows", "highs"), 0)] * (MAX_ROWS - len(some))
            params = {"count": len(some), "rows": some + unused, "axes": axes}
            run(
                "forest",
                [*seeds, *values, *again],
                params,
                stage="join",
                rank=len(axes),
                by_value=rows.by_value,
                **forest,
            )
        run("forest", [*_whole(roots, counts), *again], {}, stage="flatten", **forest)
    Scan("sum", U32.dtype, 0, rows.words + 1).lower(builder, [counts], [totals])
    run("number", _whole(roots, totals, table), {}, report=report)
    run(
        "paint", _whole(labels), {"elements": size}, ceil_div(size, 4), result=labels.view.element, aligned=not size % 4
    )


def _whole(*arrays: Placed) -> Bound:
    return [(each.view, each.form.size) for each in arrays]


def _packed(builder: Builder, rows: Rows, mask: Placed) -> View:
    node, form = PackBits(len(rows.shape) - 1), Form.of(rows.shape, mask.form.dtype)
    node.lower(builder, [in_c_order(builder, mask).read_as(form)], [words := builder.array(*node.results(form))])
    return words.view
