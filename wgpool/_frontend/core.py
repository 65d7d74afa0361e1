"""What every kind of our arrays can do: compute a function of `Value`s, be viewed, and be assigned to.

An `Array` does so at once. A `Lazy` array records it, for `fuse`, and a `Symbolic` one adds it to a graph.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .._errors import HostOnlyError, add_name
from .._execute.plans import PLANS, Prepared
from .._execute.views import ArrayView, view_through, whole
from .._form import DType, Form, NDArray, is_scalar
from .._gpu.device import Device
from .._host import is_dask
from .._ir import Graph, Node, Value
from .._primitives.copy.views import Broadcast

if TYPE_CHECKING:
    from .array import Array
    from .recording import Recording

# The call of a fused function that is under way.
RECORDING: "ContextVar[Recording | None]" = ContextVar("wgpool.fuse", default=None)

Function = Callable[..., Value | Sequence[Value]]


class ArrayCore:
    # Where two kinds meet, the one that defers its work takes the other in.
    _defers: ClassVar[bool] = False
    _form: Form  # for a view, that of a dense copy
    _view: ArrayView | None = None
    # Whether numpy would have a scalar here, and whether this stands for a Dask array. For either, an in-place operator
    # changes nothing, and only rebinds the name.
    _is_scalar = _rebinds = False
    _is_alias = False  # whether it was made as a view, even if of all of its base

    @property
    def shape(self) -> tuple[int, ...]:
        return self._form.shape

    @property
    def dtype(self) -> DType:
        return self._form.dtype

    @property
    def ndim(self) -> int:
        return len(self._form.shape)

    @property
    def size(self) -> int:
        return math.prod(self._form.shape)

    def numpy(self) -> NDArray:
        """Waits for the elements, and copies them to the host."""
        raise NotImplementedError

    def _on_device(self, device: Device | None) -> "Array":
        """Waits for the elements, and gives them in an `Array` that must not be changed."""
        raise NotImplementedError

    def _adopt(self, x: Any) -> Self:
        """Any other array as one of this kind, with the elements that it has now."""
        raise NotImplementedError

    def _run(self, name: str, prepared: Prepared, arrays: Sequence[Self]) -> list[Self]:
        raise NotImplementedError

    def _with_view(self, view: ArrayView) -> Self:
        raise NotImplementedError

    def _store(self, new: Self) -> None:
        """Takes the elements of an array of this shape and dtype."""
        raise NotImplementedError

    def _writing(self) -> contextlib.AbstractContextManager[Any]:
        """Keeps other threads from changing the elements between a read of them and a write."""
        return contextlib.nullcontext()

    def _tile_elements(self) -> int:
        """How many elements of any dtype are sure to fit in a binding, and in a tile."""
        raise NotImplementedError

    def _adopt_operand(self, x: Any) -> Self:
        if _computes_for_itself(x) and not (self._defers and is_dask(x)):
            raise HostOnlyError(f"a {type(x).__name__} has its own arithmetic")
        return self._adopt(x)

    def _compute(self, name: str, function: Function, operands: Sequence[Any], settings: dict[str, Any]) -> list[Self]:
        arrays, parts = [], [function, *settings.items()]
        for x in operands:
            if type(x) is not type(self):
                if x is None or is_scalar(x):
                    # As keys, the numbers themselves would not tell 1 from 1.0, or 0.0 from -0.0.
                    bits = x.tobytes() if isinstance(x, np.generic) else x.hex() if isinstance(x, float) else x
                    parts.append((type(x), bits))
                    continue
                x = self._adopt_operand(x)
            arrays.append(x)
            parts.append(x._form)
        if not (prepared := PLANS.get(key := tuple(parts))):
            forms = [x._form for x in arrays]
            graph = Graph.trace(lambda *values: function(*among(operands, values), **settings), *forms)
            prepared = PLANS.keep(key, Prepared(graph))
        return self._run(name, prepared, arrays)

    def _viewed(self, *nodes: Node) -> Self:
        """What the nodes give: a view if they allow it, and else a copy."""
        if not self._is_scalar and (view := view_through(self._view or whole(self._form), *nodes)):
            return self._with_view(view)
        return self._compute("copy", _applied, [self], {"nodes": nodes})[0]

    def _broadcast(self, shape: tuple[int, ...]) -> Self:
        pairs = zip(reversed(self.shape), reversed(shape), strict=False)
        if self.ndim > len(shape) or any(own not in (1, size) for own, size in pairs):
            raise ValueError(f"could not broadcast input array from shape {self.shape} into shape {shape}")
        return self if shape == self.shape else self._viewed(Broadcast(shape))

    def _as_own(self, value: Any, shape: tuple[int, ...]) -> Self:
        """Anything that numpy could assign to an array of this dtype and that shape, as such an array."""
        if value is None or is_scalar(value) or isinstance(value, list | tuple | range):
            value = np.array(value, self.dtype)
        own: Any = self._adopt(value)
        own = own if own.dtype == self.dtype else self._adopt(own.astype(self.dtype))
        if (extra := own.ndim - len(shape)) > 0 and math.prod(own.shape[:extra]) == 1:
            own = own.reshape(own.shape[extra:])
        return own._broadcast(shape)  # type: ignore[no-any-return]

    def _assign(self, value: Any) -> None:
        if self._view and not self._view.is_writable:
            raise ValueError("assignment destination is read-only, because it is broadcast")
        self._store(self._as_own(value, self.shape))

    @contextlib.contextmanager
    def _exposed(self, device: Device | None, written: bool) -> Iterator["Array"]:
        """Gives the elements as a dense `Array`, for a kernel that works in place. What that writes is kept."""
        yield (dense := self._on_device(device).copy("K"))
        if written:
            self._assign(dense)


def compute(name: str, function: Function, /, *operands: Any, **settings: Any) -> Any:
    """The result, or a tuple of several. The operands are scalars and arrays, of which at least one is ours.

    The function takes each array as a `Value`. It and the settings are a key, under which its graph is kept.
    """
    try:
        results = leader_of(operands)._compute(name, function, operands, settings)
    except Exception as error:
        add_name(error, name)
        raise
    for result in results:
        if not result._form.shape:
            result._is_scalar = True
    return results[0] if len(results) == 1 else tuple(results)


def leader_of(operands: Sequence[Any]) -> ArrayCore:
    """The array whose kind the result has."""
    leader = None
    for x in operands:
        if isinstance(x, ArrayCore):
            if x._defers:
                return x
            leader = x if leader is None else leader
    if leader is None:
        raise HostOnlyError("no operand is on a device")
    return leader


def among(operands: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
    """The operands, with the next of these in the place of each that is an array."""
    remaining = iter(arrays)
    return [x if x is None or is_scalar(x) else next(remaining) for x in operands]


def _applied(x: Value, nodes: Sequence[Node]) -> Value:
    for node in nodes:
        x = node(x)
    return x


def _computes_for_itself(x: Any) -> bool:
    """Whether `x` has more than its elements, as a masked array or a quantity with units has, or is Dask's."""
    if isinstance(x, np.ndarray | ArrayCore):
        return isinstance(x, np.ndarray) and type(x) not in (np.ndarray, np.memmap)
    return hasattr(type(x), "__array_ufunc__")


def on_host(x: Any, writable: bool = True) -> Any:
    """`x` with each array of ours downloaded, also within lists, tuples and dicts."""
    if type(x) in (list, tuple):
        return type(x)(on_host(each, writable) for each in x)
    if type(x) is dict:
        return {name: on_host(each, writable) for name, each in x.items()}
    if not isinstance(x, ArrayCore):
        return x
    (found := x.numpy()).flags.writeable = writable
    return found[()] if x._is_scalar else found
