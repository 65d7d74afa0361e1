"""How a view of an array comes from its base: a chain of nodes, and the place in memory that those lead to."""

import functools
from dataclasses import dataclass

from .._form import Form
from .._ir import ElementType, Node, Value
from .._plan.builder import Placed, View
from .._primitives.copy.nodes import in_order
from .._primitives.copy.views import Broadcast, Take


@dataclass(frozen=True, eq=False)
class ArrayView:
    """It is a key by its identity, which is quick. So the functions below remember those that they have made."""

    base: Form
    nodes: tuple[Node, ...]
    placed: Placed  # its offset and strides count its own elements from the start of the base's memory

    def read(self, base: Value) -> Value:
        return functools.reduce(lambda x, node: node(x), self.nodes, base)

    def written(self, base: Value, new: Value) -> Value:
        """What the base becomes when the view is assigned to."""
        inputs = [base]
        for node in self.nodes[:-1]:
            inputs.append(node(inputs[-1]))
        for node, x in reversed(list(zip(self.nodes, inputs, strict=False))):
            new = node.updated(x, new)
        return in_order(new, self.base.order)

    @functools.cached_property
    def is_writable(self) -> bool:
        return not any(isinstance(node, Broadcast) for node in self.nodes)

    @functools.cached_property
    def is_whole(self) -> bool:
        """Whether it is all of the base's memory, lying as its own form says."""
        return self.is_writable and self.placed.is_dense and self.placed.form.nbytes == self.base.nbytes


@functools.lru_cache(maxsize=1024)
def whole(base: Form) -> ArrayView:
    return ArrayView(base, (), Placed(View(0, ElementType.of(base.dtype)), base))


@functools.lru_cache(maxsize=4096)
def view_through(view: ArrayView, *nodes: Node) -> ArrayView | None:
    """None if the elements must be copied, as for some reshapes."""
    chain, placed = list(view.nodes), view.placed
    for node in nodes:
        if not (seen := node.view_of(placed)):
            return None
        if chain and isinstance(node, Take) and isinstance(last := chain[-1], Take):
            node, chain = last.then(node), chain[:-1]
        chain, placed = [*chain, node], seen
    return ArrayView(view.base, tuple(chain), placed)
