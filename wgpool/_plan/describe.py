"""Short names for the steps of a graph, for `explain` and `profile`."""

from .._ir.formula import Formula
from .._ir.graph import Node
from .._ir.nodes.maps import Map
from .._ir.nodes.reduce import Reduce
from .._ir.nodes.select import Select
from .._ir.nodes.settle import Settle
from .._ir.nodes.views import Take
from .._ir.window import Window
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
