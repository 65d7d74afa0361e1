"""Collects the dispatches of one call into a `Program`."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import OutOfMemoryError, WgpoolError
from .._form import Form
from .._ir import U32, ElementType
from .._program import (
    SMALL_BUFFER_BYTES,
    VECTOR_BYTES,
    Binding,
    Check,
    Dispatch,
    HostCall,
    Limits,
    Loop,
    Program,
    Scratch,
    Shader,
    Step,
    ceil_div,
    round_up,
)
from .._shaders.params import pack

# Shaders address elements with i32, and need room for windows that reach beyond the array.
MAX_ELEMENTS = 1 << 30
# Planning this many takes about a minute, which only absurd requests need.
MAX_DISPATCHES = 1 << 18
MAX_SMALL_BUFFERS = 32


class View(NamedTuple):
    """The elements of a slot from `offset` on."""

    slot: int
    element: ElementType
    offset: int = 0

    def skip(self, elements: int) -> "View":
        return View(self.slot, self.element, self.offset + elements)


# Views, each with the number of its elements that a dispatch binds.
Bound = Sequence[tuple[View, int]]


class Placed(NamedTuple):
    """An array in a slot."""

    view: View  # at the element whose indices are all 0
    form: Form
    own_strides: tuple[int, ...] | None = None  # unless it is dense, lies as its form says, and can be bound there

    @property
    def strides(self) -> tuple[int, ...]:
        return self.own_strides or self.form.strides

    @property
    def is_dense(self) -> bool:
        sides = zip(self.strides, self.form.strides, self.form.shape, strict=True)
        return not self.form.size or all(own == dense or size == 1 for own, dense, size in sides)

    def broadcast_strides(self, rank: int) -> tuple[int, ...]:
        own = (stride if size > 1 else 0 for size, stride in zip(self.form.shape, self.strides, strict=True))
        return (*[0] * (rank - self.form.ndim), *own)

    def read_as(self, form: Form) -> "Placed":
        """The same memory as another dense array, whose elements may have another size."""
        element = ElementType.of(form.dtype)
        return Placed(View(self.view.slot, element, self.view.offset * self.view.element.size // element.size), form)

    def box(self, runs: Sequence[range]) -> "Placed":
        """A run of the elements along each axis, with any step."""
        form, pairs = Form.of(list(map(len, runs)), *self.form[1:]), list(zip(runs, self.strides, strict=True))
        start = sum(run.start * stride for run, stride in pairs) if form.size else 0
        return Placed(self.view.skip(start), form, tuple(run.step * stride for run, stride in pairs))


Arrays = Sequence[Placed]


class Builder:
    def __init__(self, limits: Limits, family: str, arrays: Sequence[Form]) -> None:
        self.limits = limits
        self._require(sum(form.nbytes for form in arrays))
        self.family = family
        self.arrays = [Placed(View(slot, ElementType.of(form.dtype)), form) for slot, form in enumerate(arrays)]
        self.largest = max(form.size for form in arrays)
        self.dispatches: list[Dispatch] = []
        self.stage = ""
        self._scratch: dict[int, Scratch] = {}
        self._sequels: dict[int, Loop | HostCall] = {}  # by the number of the dispatch that they follow
        self._checks: list[Check] = []

    @property
    def max_groups(self) -> int:
        return min(self.limits.groups**3, MAX_ELEMENTS)

    def capacity(self, *elements: ElementType) -> int:
        """The most elements that one dispatch may bind, in the widest of these types."""
        return min(MAX_ELEMENTS, self.limits.binding_bytes // max(element.size for element in elements))

    def room(self, element: ElementType) -> int:
        """The same, for a range that need not start where a binding can."""
        return self.capacity(element) - self.limits.alignment // element.size

    def is_aligned(self, view: View) -> bool:
        return view.offset * view.element.size % self.limits.alignment == 0

    def is_bindable(self, array: Placed) -> bool:
        """Whether a kernel that knows nothing of strides can take the array where it lies."""
        return array.is_dense and self.is_aligned(array.view)

    def aligned(self, view: View) -> tuple[View, int]:
        """The nearest view before `view` that can be bound, and how many elements before it that is."""
        excess = view.offset % (self.limits.alignment // view.element.size)
        return view.skip(-excess), excess

    def scratch(self, element: ElementType, elements: int, contents: bytes | None = None) -> View:
        self._require(elements * element.size)
        slot = len(self.arrays) + len(self._scratch)
        self._scratch[slot] = Scratch(slot, elements * element.size, contents)
        return View(slot, element)

    def table(self, words: bytes) -> Bound:
        """What to bind for a table that the planner has made, unless it is empty."""
        return [(self.scratch(U32, len(words) // 4, words), len(words) // 4)] if words else []

    def _require(self, nbytes: int) -> None:
        if nbytes > self.limits.memory_bytes:
            raise OutOfMemoryError(f"{nbytes:,} bytes are more than the device can hold")

    def array(self, form: Form) -> Placed:
        return Placed(self.scratch(ElementType.of(form.dtype), form.size), form)

    def dispatch(
        self, shader: Shader, bound: Bound, params: Mapping[str, Any] | bytes, groups: int, work: int = 0
    ) -> None:
        """Runs at least `groups` workgroups, with each view bound for the number of elements beside it.

        `params` are by name, or already packed. `work` is needed if it is more than touching each element once.
        """
        self.expect(1)
        bindings = tuple(
            Binding(
                view.slot, view.offset * view.element.size, round_up(max(1, elements) * view.element.size, VECTOR_BYTES)
            )
            for view, elements in bound
        )
        z = ceil_div(groups, self.limits.groups**2)
        y = ceil_div(groups, z * self.limits.groups)
        work = max(work, 1, sum(elements for _, elements in bound))
        packed = params if isinstance(params, bytes) else pack(shader, params)
        grid = ceil_div(groups, y * z), y, z
        self.dispatches.append(Dispatch(shader, bindings, packed, grid, work, self.stage))

    @contextlib.contextmanager
    def loop(self, flag: View, endless: str = "") -> Iterator[None]:
        """The dispatches of the block become a `Loop`."""
        start = len(self.dispatches)
        yield
        self._sequels[len(self.dispatches) - 1] = Loop(tuple(self.dispatches[start:]), flag.slot, endless)

    def call_host(self, function: Callable[[bytes], bytes], source: View, sink: View) -> None:
        """Both are whole scratch slots. The last dispatch must not have ended a loop."""
        self._sequels[len(self.dispatches) - 1] = HostCall(function, source.slot, sink.slot)

    def fault_flag(self, message: str, error: type[ValueError] = ValueError) -> View:
        """A word for the caller to fill. Unless it ends as 0, reading the results raises."""
        flag = self.scratch(U32, 1)
        self._checks.append(Check(flag.slot, message, error))
        return flag

    def expect(self, dispatches: int) -> None:
        if len(self.dispatches) + dispatches > MAX_DISPATCHES:
            raise WgpoolError(f"this call needs more than {MAX_DISPATCHES:,} dispatches on this device")

    def program(self, results: int) -> Program:
        uses = defaultdict(list)
        for i, dispatch in enumerate(self.dispatches):
            then = self._sequels.get(i)
            slots = [
                binding.slot
                for each in (then.body if isinstance(then, Loop) else [dispatch])
                for binding in each.bindings
            ]
            for slot in (*slots, *((then.source, then.sink) if isinstance(then, HostCall) else ())):
                if slot in self._scratch:
                    uses[slot].append(i)
        for check in self._checks:
            uses[check.flag].append(len(self.dispatches))  # no step releases it
        acquired, released = defaultdict(list), defaultdict(list)
        for slot, steps in uses.items():
            acquired[steps[0]].append(self._scratch[slot])
            released[steps[-1]].append(slot)
        held = peak = 0
        for i in range(len(self.dispatches)):
            held += sum(scratch.size for scratch in acquired[i])
            peak = max(peak, held)
            held -= sum(self._scratch[slot].size for slot in released[i])
        self._name_small_buffers(acquired, released)
        program = (
            Step(tuple(acquired[i]), each, tuple(released[i]), self._sequels.get(i))
            for i, each in enumerate(self.dispatches)
        )
        return Program(tuple(program), results, len(self._scratch), peak, tuple(self._checks))

    def _name_small_buffers(self, acquired: Mapping[int, list[Scratch]], released: Mapping[int, list[int]]) -> None:
        """A small table that is only read is kept by its contents, and small scratch under a number that is free."""
        small, flags = min(SMALL_BUFFER_BYTES, self.limits.binding_bytes), {check.flag for check in self._checks}
        pairs = (pair for each in self.dispatches for pair in zip(each.bindings, each.shader.buffers, strict=False))
        written, numbers = {binding.slot for binding, (_, is_written) in pairs if is_written}, dict[int, int]()
        for i in range(len(self.dispatches)):
            for j, (slot, size, contents, _) in enumerate(acquired[i]):
                if size <= small and contents and slot not in written:
                    acquired[i][j] = Scratch(slot, size, contents, contents)
                elif size <= small and not contents and slot not in flags and len(numbers) < MAX_SMALL_BUFFERS:
                    numbers[slot] = min({*range(len(numbers) + 1)} - {*numbers.values()})
                    acquired[i][j] = Scratch(slot, small, None, numbers[slot])
            for slot in released[i]:
                numbers.pop(slot, None)
