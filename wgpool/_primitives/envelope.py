"""One axis of a distance transform: for each element i, the least of `value[j] + cost(i - j)` over its line."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from .._errors import WgpoolError
from .._form import Form
from .._ir import F64, SERIES, U32, Accuracy, Graph, Link, Node, Region, Step
from .._plan.builder import Arrays, Builder, Placed
from .._plan.fusion import FusionRule
from .._plan.strided import dense, rearrange
from .._program import Limits, ceil_div
from .._shaders.templates import wgsl
from .copy.nodes import alongside
from .map.formula import Formula, formula_params
from .map.node import Map

# Each level has this many times as many places as the one before. The first has at most twice this many.
BRANCHES = 8
# From this spacing down, neighbouring places share most of their search, so an invocation takes eight of them.
SHARED_SPACING = 8
# The elements that are loaded at once, by an invocation with one place and by one with eight.
AHEAD_ALONE, AHEAD_TOGETHER = 4, 4
# A search may pass over a whole line, and old Mesa drivers silently end a loop after 65,535 trips.
LONGEST_ON_SOFTWARE = 65_000
MAX_STORE_COST = 128


def _map_into_store(graph: Graph, first: Step, second: Step, limits: Limits) -> Step | None:
    node, after = first.node, second.node
    if not isinstance(node, Envelope) or not isinstance(after, Map) or len(first.results) + len(second.args) > 2:
        return None
    if node.after or after.formula.result.size < 4 or after.formula.cost(limits) > MAX_STORE_COST:
        return None
    return Step(replace(node, after=after.formula), first.args, second.results)


@dataclass(frozen=True)
class Envelope(Node):
    """The values are uint32 or float64, and no sum may overflow.

    A second input has 64 bits that tell where each value came from. Its result has those of the winning element, with
    that element's index along the axis from the bit `shift` on.
    """

    axis: int
    size: int  # of that axis
    metric: str  # "euclidean", for which the values are squares; "taxicab"; or "chessboard"
    step: float  # the distance between neighbours, which is whole if the values are
    shift: int = 0
    after: Formula | None = None  # what becomes of each value
    fusion_rules = (FusionRule(1, _map_into_store),)
    reads_strided = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        values = inputs[0]._replace(dtype=self.after.result.dtype) if self.after else inputs[0]
        return values, *(each._replace(order=values.order) for each in inputs[1:])

    def describe(self) -> str:
        return f"{self.metric} distances along axis {self.axis}"

    @property
    def accuracy(self) -> Accuracy:
        return SERIES

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(inputs[0].shape)

    def global_axes(self, *inputs: Form) -> list[int]:
        return [self.axis]

    def widened(self, region: Region) -> Region:
        return *region[: self.axis], (range(self.size),), *region[self.axis + 1 :]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        return self, [region] * len(inputs)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        form, limits = results[0].form, builder.limits
        most = min(
            builder.capacity(*(each.view.element for each in (*inputs, *results))),
            builder.max_groups * limits.workgroup,
        )
        if not form.size:
            return
        if self.size > (min(most, LONGEST_ON_SOFTWARE) if limits.software else most):
            raise WgpoolError(f"a line of {self.size:,} elements is too large for a distance transform on this device")
        sides = form.blocks([i for i in form.order if i != self.axis], most // self.size) | {self.axis: self.size}
        cuts = (
            [range(at, min(at + sides[i], size)) for at in range(0, size, sides[i])]
            for i, size in enumerate(form.shape)
        )
        for box in itertools.product(*cuts):
            places = [each.box(box) for each in results]
            sinks = [place if builder.is_bindable(place) else builder.array(place.form) for place in places]
            parts = (each.box(box) for each in inputs)
            laid_alike = [dense(builder, x._replace(form=x.form._replace(order=form.order))) for x in parts]
            self._emit(builder, laid_alike, sinks)
            for sink, place in zip(sinks, places, strict=True):
                if sink is not place:
                    rearrange(builder, sink, place)

    def _emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        form, work, limits = inputs[0].form, inputs[0].view.element, builder.limits
        lines, spacing, coarser = form.size // self.size, 1, list[Placed]()
        while spacing * 2 * BRANCHES < self.size:
            spacing *= BRANCHES
        while spacing:
            count, formula = ceil_div(self.size - 1, spacing) + 1, self.after if spacing == 1 else None
            is_emulated = work == F64 and not limits.native_f64
            together = BRANCHES if spacing <= SHARED_SPACING and not is_emulated else 1
            variant: dict[str, Any] = {
                "metric": self.metric,
                "work": work,
                "bounded": bool(coarser),
                "together": together,
            }
            variant["ahead"] = 1 if is_emulated else AHEAD_ALONE if together == 1 else AHEAD_TOGETHER
            variant["gives"] = "winners" if spacing > 1 else "values and sources" if inputs[1:] else "values"
            shader = wgsl("envelope/envelope", limits, formula=formula and formula.variant(), **variant)
            params: dict[str, Any] = {"items": lines * ceil_div(count, together), "size": self.size, "count": count}
            params |= {"inner": form.strides[self.axis], "spacing": spacing, "shift": self.shift}
            params |= {"coarser": ceil_div(self.size - 1, spacing * BRANCHES) + 1}
            params |= {"step": work.bits(self.step) if work == F64 else int(self.step)}
            params |= {"formulas": formula_params({"finish": formula})} if formula else {}
            found = builder.array(Form.of([lines * count], U32.dtype)) if spacing > 1 else results[0]
            arrays = inputs[0], *coarser, found, *((*inputs[1:], *results[1:]) if spacing == 1 else ())
            bound, groups = (
                [(each.view, each.form.size) for each in arrays],
                ceil_div(params["items"], limits.workgroup),
            )
            builder.dispatch(
                shader._replace(loops_end=True), bound, params, groups, 2 * BRANCHES * work.words**2 * form.size
            )
            spacing, coarser = spacing // BRANCHES, [found]
