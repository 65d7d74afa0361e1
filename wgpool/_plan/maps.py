"""Element-wise work that stands alone."""

from collections.abc import Sequence

from .._ir.axis import Axis
from .._ir.nodes.maps import Map
from .._ir.reducers import Move, Wrapped
from .builder import Builder, Placed
from .passes import Pass
from .reduce import reduce


def apply_formula(node: Map, builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    pass_ = Pass((Axis.plain(results[0].form.size),), Wrapped(Move(inputs[0].view.cell, node.formula.result)))
    reduce(builder, pass_, [inputs[0].view], [results[0].view])
