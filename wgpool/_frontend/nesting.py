"""Arrays that lie in tuples, lists and dicts, which may lie within each other."""

import copy
import operator
from collections.abc import Callable, Sequence
from typing import Any

MAX_NESTING = 8
CONTAINERS = tuple, list, dict

Copies = list[tuple[Any, Any]]


def mapped(
    tree: Any, kind: Callable[[Any], bool], change: Callable[[Any], Any], copies: Copies | None = None, depth: int = 0
) -> Any:
    """The tree, with each item of some kind changed. A container that holds none stays the same object.

    Each list or dict that is copied joins `copies`, with its copy.
    """
    if not isinstance(tree, CONTAINERS):
        return change(tree) if kind(tree) else tree
    old = items(tree)
    new = [mapped(each, kind, change, copies, depth + 1) for each in old] if depth < MAX_NESTING else old
    if all(map(operator.is_, old, new)):
        return tree
    if isinstance(tree, tuple):
        return type(tree)(*new) if hasattr(tree, "_fields") else type(tree)(new)
    refill(changed := copy.copy(tree), tree, new)
    if copies is not None:
        copies.append((tree, changed))
    return changed


def items(container: Any) -> Sequence[Any]:
    return list(container.values()) if isinstance(container, dict) else container


def refill(container: Any, like: Any, new: Sequence[Any]) -> None:
    """Gives a list these items, or gives them to a dict under the keys of another."""
    if isinstance(container, dict):
        contents = dict(zip(like, new, strict=True))
        container.clear()
        container.update(contents)
    else:
        container[:] = new
