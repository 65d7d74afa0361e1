"""Fits a node of any size to a device's bindings, by the same methods that cut it into the tiles of a stream."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from .._errors import WgpoolError
from .._form import Form
from .._ir import Box, ElementType, Node, Region, Value, pieces, shape_of
from .._program import Limits, ceil_div
from .builder import Arrays, Builder, Placed
from .lower import lower_as
from .strided import dense, rearrange

# A cut at a multiple of this leaves both parts of a dense array where a binding can start.
GRAIN = 256


class Bounded(Node):
    """A node of one result whose kernel binds each array whole. Too large a one is halved, or else split."""

    @abstractmethod
    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        """As `lower`, for arrays that each fit in a binding, and a result that is not empty."""

    def workgroups(self, limits: Limits, *inputs: Form) -> int:
        return ceil_div(self.results(*inputs)[0].size, limits.workgroup)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        forms = [each.form for each in inputs]
        if not results[0].form.size:
            return
        if not (excess := _excess(builder, self, forms)):
            self.emit(builder, inputs, results)
            return
        for axis, at in self._cuts(results[0].form):
            halves = _halves(results[0].form, axis, at)
            if any(_excess(builder, *self._cropped_to(half, forms)) < excess for half in halves):
                self.lower_apart(builder, inputs, results, axis, at)
                return
        room = builder.capacity(*(each.view.element for each in inputs))
        if not (axes := self.global_axes(*forms)):
            raise WgpoolError(f"the part of the array that one {self.describe()} reads is too large for one binding")
        self.lower_split(builder, inputs, results, forms[0].blocks(axes, room))

    def lower_apart(self, builder: Builder, inputs: Arrays, results: Arrays, axis: int, at: int) -> None:
        """Lowers the results before a place along an axis, and then the others."""
        for half in _halves(results[0].form, axis, at):
            node, regions = self.cropped(tuple((run,) for run in half), *(each.form for each in inputs))
            parts = [_gathered(builder, each, region) for each, region in zip(inputs, regions, strict=True)]
            place = results[0].box(half)
            (form,) = node.results(*(each.form for each in parts))
            is_in_place = builder.is_bindable(place) and form.lies_like(place.form)
            sink = place.read_as(form) if is_in_place else builder.array(form)
            node.lower(builder, parts, [sink])
            if not is_in_place:
                rearrange(builder, sink, place)

    def lower_split(self, builder: Builder, inputs: Arrays, results: Arrays, blocks: dict[int, int]) -> None:
        def by_blocks(*values: Value) -> Sequence[Value]:
            split = self.split(blocks, *values)
            assert split
            return split.finished or split.merged

        lower_as(by_blocks, builder, inputs, results)

    def _cuts(self, result: Form) -> Iterator[tuple[int, int]]:
        """The axes and places at which the result can be cut in two, best first."""
        for axis in result.order:
            size = result.shape[axis]
            for at in (size // 2 // GRAIN * GRAIN or size // 2, size - 1):
                if start := self.widened(tuple((run,) for run in _halves(result, axis, at)[1]))[axis][0].start:
                    yield axis, start

    def _cropped_to(self, box: Box, inputs: Sequence[Form]) -> tuple["Bounded", list[Form]]:
        node, regions = self.cropped(tuple((run,) for run in box), *inputs)
        assert isinstance(node, Bounded)
        return node, [Form.of(shape_of(region), *form[1:]) for region, form in zip(regions, inputs, strict=True)]


def _gathered(builder: Builder, array: Placed, region: Region) -> Placed:
    if all(len(runs) == 1 for runs in region):
        return dense(builder, array.box([run for (run,) in region]))
    joined = builder.array(Form.of(shape_of(region), *array.form[1:]))
    for box, place in pieces(region):
        rearrange(builder, array.box(box), joined.box(place))
    return joined


def _halves(form: Form, axis: int, at: int) -> list[Box]:
    whole = tuple(map(range, form.shape))
    return [(*whole[:axis], run, *whole[axis + 1 :]) for run in (whole[axis][:at], whole[axis][at:])]


def _excess(builder: Builder, node: Bounded, inputs: Sequence[Form]) -> float:
    """How far a node is from fitting in one dispatch, or 0 if it fits."""
    shares = [form.size / builder.capacity(ElementType.of(form.dtype)) for form in (*inputs, *node.results(*inputs))]
    shares.append(node.workgroups(builder.limits, *inputs) / builder.max_groups)
    return sum(max(share - 1, 0) for share in shares)
