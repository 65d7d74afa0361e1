"""A computation as a graph of nodes. A single call is a graph of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from .._form import DType, Form, NDArray
from .._program import Limits
from .accuracy import EXACT, Accuracy
from .axis import Axis
from .window import Region

if TYPE_CHECKING:
    from .._plan.builder import Arrays, Builder, Placed
    from .._plan.fusion import FusionRule


class Link(NamedTuple):
    """An axis of a node's results runs along an axis of an input, at about the places of these windows."""

    result_axis: int
    input: int
    input_axis: int
    windows: Axis
    # Where the windows are only a rough guide: the first result that comes from a given element, or from a later one.
    result_at: Callable[[int], int] | None = None


class Split(NamedTuple):
    """The work of one node as steps that each read little for a tile. Each step is stored before the next starts."""

    partial: tuple["Value", ...]  # one result for each block of the input
    merged: tuple["Value", ...]  # computed from `partial` alone
    finished: tuple["Value", ...] = ()  # computed from `merged` and the input, unless `merged` are the node's results


class Node(ABC):
    """One operation on arrays, apart from its data. A subclass must define `results` and `lower`."""

    # Whether the result is the first input, changed.
    in_place: ClassVar[bool] = False
    # Whether the result is the first input's memory, read as another form.
    is_view: ClassVar[bool] = False
    # Whether each result depends only on the input elements in its own place.
    is_pointwise: ClassVar[bool] = False
    # Whether `lower` takes inputs with any strides, as a slice has. Other nodes are given a dense copy.
    reads_strided: ClassVar[bool] = False
    # Whether the result may take the memory of the first input, if nothing else will read that.
    may_overwrite: ClassVar[bool] = False
    # Whether its split costs so much for each block that blocks should be as large as tiles, and about cubic.
    takes_large_blocks: ClassVar[bool] = False
    # How it can be merged with a neighbouring step of a graph.
    fusion_rules: ClassVar[tuple["FusionRule", ...]] = ()

    def __call__(self, *inputs: "Value") -> "Value":
        """Adds the node to the graph that is being traced, and gives its first result."""
        return self.apply(*inputs)[0]

    def apply(self, *inputs: "Value") -> tuple["Value", ...]:
        return Application(self, inputs, self.results(*(value.form for value in inputs))).values

    @abstractmethod
    def results(self, *inputs: Form) -> tuple[Form, ...]: ...

    @abstractmethod
    def lower(self, builder: "Builder", inputs: "Arrays", results: "Arrays") -> None:
        """Adds the dispatches that fill the results."""

    def view_of(self, x: "Placed") -> "Placed | None":
        """Where the result already lies in the memory of the first input, if it does.

        `lower` is then called only if a dense copy is needed.
        """
        return None

    def held_elements(self) -> bytes:
        """The elements of the result, if the node holds them. It is then read as a table, and never lowered."""
        return b""

    def updated(self, x: "Value", result: "Value") -> "Value":
        """If the result is a view: what the input becomes when that is assigned to."""
        raise NotImplementedError

    def describe(self) -> str:
        """A short name, for `explain` and `profile`."""
        return type(self).__name__.lower()

    def follows(self, *inputs: Form) -> list[Link] | None:
        """Which axes of the inputs each axis of the results runs along. None if it can only be computed whole."""
        return None

    def widened(self, region: Region) -> Region:
        """The least region of the results that holds this one, and that it can compute alone."""
        return region

    def cropped(self, region: Region, *inputs: Form) -> tuple["Node", Sequence[Region]]:
        """The node that computes just this region of the results, and the region of each input that it takes.

        The region is a box, unless the node is pointwise.
        """
        raise NotImplementedError

    def global_axes(self, *inputs: Form) -> list[int]:
        """The axes of the first input along which a result may depend on everything."""
        return []

    def split(self, blocks: Mapping[int, int], *inputs: "Value") -> Split | None:
        """The same results by way of blocks, which have the given length along each of the `global_axes`.

        None if it needs whole lines along those.
        """
        return None

    def partial_size(self, *inputs: Form) -> int:
        """How many partial results `split` gives for a block. Blocks should be much larger than that."""
        return 1

    def separate(self, *inputs: "Value") -> Split | None:
        """The same results in two steps with smaller halos, if there is a way."""
        return None

    @property
    def scratch_bytes(self) -> int:
        """About how much scratch `lower` takes for each element of the input. The tiler starts from this estimate."""
        return 8

    def for_gradient(self) -> "Node":
        """The same node, with any further results that its gradient needs."""
        return self

    def gradient(self, grad: "Value", inputs: Sequence["Value"], results: Sequence["Value"], dtype: DType) -> "Value":
        """The gradient of the first input, in `dtype`, from that of the first result."""
        raise TypeError("this call has no gradient")

    def check_host(self, *inputs: NDArray | None) -> None:  # noqa: B027
        """Refuses bad data, in those inputs that are on the host and so can be seen without a wait."""

    def check_code(self, limits: Limits, compile_error: Callable[[str], str]) -> None:  # noqa: B027
        """Refuses a user's shader code in the node. `compile_error` gives the compiler's message for a text, if any."""

    @property
    def accuracy(self) -> Accuracy:
        return EXACT


@dataclass(frozen=True, eq=False)
class Application:
    """A node with the values that it was given. An input of a graph has no node."""

    node: Node | None
    args: tuple["Value", ...]
    forms: tuple[Form, ...]

    @property
    def values(self) -> tuple["Value", ...]:
        return tuple(Value(self, i) for i in range(len(self.forms)))

    @property
    def global_axes(self) -> list[int]:
        return self.node.global_axes(*(value.form for value in self.args)) if self.node else []


@dataclass(frozen=True)
class Value:
    """An array of a graph that is being traced. It has a form and a history, but no elements."""

    source: Application
    index: int = 0

    @staticmethod
    def input(form: Form) -> "Value":
        return Value(Application(None, (), (form,)))

    @property
    def with_siblings(self) -> tuple["Value", ...]:
        """All the results of its node."""
        return self.source.values

    @property
    def form(self) -> Form:
        return self.source.forms[self.index]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.form.shape

    @property
    def dtype(self) -> DType:
        return self.form.dtype

    @property
    def ndim(self) -> int:
        return self.form.ndim


class Step(NamedTuple):
    node: Node
    args: tuple[int, ...]
    results: range


@dataclass(frozen=True)
class Graph:
    """Its arrays are numbered: first the inputs, then the results of each step. Equal graphs compute the same."""

    forms: tuple[Form, ...]
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]

    @staticmethod
    def trace(function: Callable[..., Value | Sequence[Value]], *inputs: Form) -> "Graph":
        values = [Value.input(form) for form in inputs]
        found = function(*values)
        return Graph.of(values, [found] if isinstance(found, Value) else found)

    @staticmethod
    def of(inputs: Sequence[Value], outputs: Sequence[Value]) -> "Graph":
        """The nodes between these values. Raises LookupError if the outputs need any other input."""
        numbers = {value: i for i, value in enumerate(inputs)}
        forms, steps, waiting = [value.form for value in inputs], [], list(reversed(outputs))
        while waiting:
            if waiting[-1] in numbers:
                waiting.pop()
                continue
            source = waiting[-1].source
            if source.node is None:
                raise LookupError("an output depends on an array that is not an input")
            if missing := [value for value in source.args if value not in numbers]:
                waiting += reversed(missing)
                continue
            results = range(len(forms), len(forms) + len(source.forms))
            steps.append(Step(source.node, tuple(numbers[value] for value in source.args), results))
            numbers.update(zip(source.values, results, strict=True))
            forms += source.forms
        return Graph(tuple(forms), tuple(steps), tuple(numbers[value] for value in outputs))

    def apply(self, *inputs: Value) -> list[Value]:
        """Traces all the steps again, and gives the outputs."""
        values = list(inputs)
        for node, args, _ in self.steps:
            values += node.apply(*(values[i] for i in args))
        return [values[i] for i in self.outputs]

    @property
    def inputs(self) -> tuple[Form, ...]:
        return self.forms[: self.steps[0].results.start] if self.steps else self.forms

    @property
    def results(self) -> tuple[Form, ...]:
        return tuple(self.forms[i] for i in self.outputs)

    @property
    def in_place(self) -> bool:
        return any(step.node.in_place for step in self.steps)

    @property
    def accuracy(self) -> Accuracy:
        """The accuracy of its least accurate node."""
        return max((step.node.accuracy for step in self.steps), default=EXACT)

    def uncut_nodes(self) -> list[Node]:
        """The nodes that can only be computed whole."""
        return [node for node, args, _ in self.steps if args and node.follows(*(self.forms[i] for i in args)) is None]

    def check_host(self, *inputs: NDArray | None) -> None:
        for node, args, _ in self.steps if any(x is not None for x in inputs) else ():
            node.check_host(*(inputs[i] if i < len(inputs) else None for i in args))
