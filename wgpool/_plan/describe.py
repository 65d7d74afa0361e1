"""Short names for the steps of a graph, for `explain` and `profile`."""

from .._ir.graph import Node
from .._ir.window import Window
from .._primitives.copy.nodes import Take
from .._primitives.fixed_point.node import Settle
from .._primitives.map.formula import Formula
from .._primitives.map.node import Map
from .._primitives.rank.node import Select
from .._primitives.window.nodes import Reduce
from .fusion import Folded

MAX_OPS = 8


def describe(node: Node) -> str:
    if isinstance(node, Folded):
        loads = [f"{_ops(node.before)} folded into its loads"] if node.before else []
        stores = [f"{_ops(node.after)} folded into its stores"] if node.after else []
        return f"{describe(node.reduce)}, with {' and '.join(loads + stores)}"
    if isinstance(node, Reduce):
        return f"{'partial ' * node.writes_partial}{node.wrapped.reducer.name} {_window(node.window)}"
    if isinstance(node, Select):
        return f"{'median' if node.pick == 'middle' else node.pick} {_window(node.window)}"
    if isinstance(node, Settle):
        return f"{'dilation' if node.grows else 'erosion'} until nothing changes"
    if isinstance(node, Map):
        return _ops(node.formula)
    return "slice" if isinstance(node, Take) else type(node).__name__.lower()


def _window(window: Window) -> str:
    return "x".join(str(axis.taps) for axis in window.axes) or "1"


def _ops(formula: Formula) -> str:
    ops = [term.op for term in formula.terms if term.op not in ("constant", "cast")] or ["cast"]
    return " + ".join(ops[:MAX_OPS]) + (f" + {len(ops) - MAX_OPS} more" if len(ops) > MAX_OPS else "")
