"""Arrays without elements, on which numpy code builds a graph."""

import functools
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .._errors import HostOnlyError
from .._execute.plans import Prepared
from .._execute.views import ArrayView
from .._form import is_scalar
from .._host import as_host
from .._ir import Value
from .._primitives.copy.nodes import constant, in_order
from .core import ArrayCore, Function, compute, on_host
from .methods import NumpyLike


class Symbolic(NumpyLike):
    _defers = True

    def __init__(self, value: Value) -> None:
        # The views of an array share this list, so that each sees what is assigned to any.
        self._base, self._form = [value], value.form
        self._read: dict[Value, Value] = {}  # a view is read once from each state of its base

    @property
    def value(self) -> Value:
        (base,) = self._base
        if self._view and base not in self._read:
            self._read[base] = self._view.read(base)
        return self._read.get(base, base)

    def numpy(self) -> NoReturn:
        raise HostOnlyError("this function becomes one graph before any element is read, so it cannot ask for elements")

    def _printed(self, show: Any) -> str:
        return self._summary()

    def _tile_elements(self) -> NoReturn:
        self.numpy()

    def _adopt(self, x: Any) -> "Symbolic":
        return x if isinstance(x, Symbolic) else Symbolic(constant(as_host(x)))

    def _run(self, name: str, prepared: Prepared, arrays: Sequence["Symbolic"]) -> list["Symbolic"]:
        return list(map(Symbolic, prepared.graph.apply(*(x.value for x in arrays))))

    def _compute(
        self, name: str, function: Function, operands: Sequence[Any], settings: dict[str, Any]
    ) -> list["Symbolic"]:
        found = function(*(x if x is None or is_scalar(x) else self._adopt(x).value for x in operands), **settings)
        return [Symbolic(found)] if isinstance(found, Value) else list(map(Symbolic, found))

    def _with_view(self, view: ArrayView) -> "Symbolic":
        viewed = Symbolic(self._base[0])
        viewed._base, viewed._view, viewed._form = self._base, view, view.placed.form
        return viewed

    def _store(self, new: "Symbolic") -> None:
        view, base = self._view, self._base
        base[0] = view.written(base[0], new.value) if view else in_order(new.value, self._form.order)


def composed(function: Callable[..., Any], twin: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Makes one step of numpy code that never asks for an element. It runs once for each set of forms and settings.

    Its positional arguments are arrays, scalars or None, and its keywords are the settings. If none of the arrays is
    ours, as without an adapter, numpy runs the function, or else its `twin`.
    """

    def trace(*operands: Any, settings: bytes) -> list[Value]:
        found = function(*(Symbolic(x) if isinstance(x, Value) else x for x in operands), **pickle.loads(settings))
        return [x.value for x in (found if isinstance(found, tuple | list) else [found])]

    @functools.wraps(function)
    def step(*operands: Any, **settings: Any) -> Any:
        if not any(isinstance(x, ArrayCore) for x in operands):
            return (twin or function)(*operands, **settings)
        return compute(name, trace, *operands, settings=pickle.dumps(on_host(settings)))

    name = function.__name__.strip("_")
    return step
