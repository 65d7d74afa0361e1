"""A function of several operations, run as one graph."""

import functools
import inspect
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._errors import add_name
from .._execute.call import Options, execute
from .._execute.mode import changed
from .._execute.operands import operand
from .._execute.plans import PLANS, Prepared, prepare
from .._execute.stream import streaming
from .._form import Form, NDArray
from .._gpu.device import Device
from .._ir import Graph, Value
from .._store import as_store
from .array import Array, as_public
from .operation import RUN_OPTIONS, is_plain
from .traced import Trace, Traced, trace_of

MAX_NESTING = 8
_RUN_OPTIONS = [each.name for each in RUN_OPTIONS]


class _Slot(NamedTuple):
    """Stands for an array among a function's arguments or results."""

    number: int


@dataclass(frozen=True, eq=False)
class _Fused:
    fn: Callable[..., Any]
    name: str


class _Traced(Prepared):
    captured: list[Any]
    returned: Any  # what the function returned, with a slot for each array


def fuse(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function that runs all of `fn` as one graph: each input is uploaded once, and each result downloaded.

    `fn` may use wgpool's functions, the operators and methods of `Array`, numpy's ufuncs, `numpy.where` and
    `numpy.clip`. It is traced once for each set of shapes, dtypes and other arguments, on stand-ins that have no
    elements, so it cannot branch on the data. It takes any number of arrays, and returns one, or a tuple, list or dict.

    The arrays may be numpy's, `Array`s, memory maps, Zarr arrays, HDF5 datasets or Dask arrays. The new function also
    takes the keywords in `help(wgpool)`. Its `out` is shaped like its result.

    Examples:
        >>> @wgpool.fuse
        ... def peaks(x, least):
        ...     return (x == ndimage.maximum_filter(x, 3)) & (x >= least)
        >>> peaks(np.float32([1, 9, 2, 3, 1]), 5).tolist()
        [False, True, False, False, False]
    """
    if not callable(fn):
        raise TypeError(f"fuse: fn must be a function, not {fn!r}")
    name = getattr(fn, "__name__", "fused")
    parameters, fused = _parameters(fn), _Fused(fn, name)

    @functools.wraps(fn)
    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            # A name that `fn` has itself is left to it.
            options = {each: kwargs.pop(each) for each in _RUN_OPTIONS if each in kwargs and each not in parameters}
            return _call(fused, args, kwargs, **options)
        except Exception as error:
            add_name(error, name)
            raise

    return function


def _parameters(fn: Callable[..., Any]) -> set[str]:
    try:
        # The options of one of wgpool's own functions are the fused function's.
        return set() if hasattr(fn, "_operation") else set(inspect.signature(fn).parameters)
    except ValueError:  # a built-in function
        return set()


def _is_array(x: Any) -> bool:
    if isinstance(x, np.ndarray | Array | np.generic | type | int | float):
        return isinstance(x, np.ndarray | Array)
    return bool(as_store(x)) or (hasattr(x, "shape") and hasattr(x, "dtype"))


def _mapped(tree: Any, is_leaf: Callable[[Any], bool], change: Callable[[Any], Any], depth: int = MAX_NESTING) -> Any:
    """Tuples, lists and dicts within each other, with some of what they hold changed."""
    if is_leaf(tree):
        return change(tree)
    if not depth or not isinstance(tree, tuple | list | dict):
        return tree
    if isinstance(tree, dict):
        return {key: _mapped(each, is_leaf, change, depth - 1) for key, each in tree.items()}
    items = [_mapped(each, is_leaf, change, depth - 1) for each in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)


def _filled(tree: Any, arrays: Sequence[Any]) -> Any:
    return _mapped(tree, lambda each: type(each) is _Slot, lambda slot: arrays[slot.number])


def _call(
    fused: _Fused,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    out: Any = None,
    device: Device | None = None,
    memory_budget: Any = None,
    progress: Any = False,
) -> Any:
    fn, name = fused.fn, fused.name
    found: dict[int, tuple[_Slot, Any]] = {}
    arguments = _mapped((args, kwargs), _is_array, lambda x: found.setdefault(id(x), (_Slot(len(found)), x))[0])
    given, stream = [x for _, x in found.values()], streaming(memory_budget, progress)
    if trace_of(given):
        if out is not None or device is not None or stream:
            raise TypeError("out, device, memory_budget and progress belong to the outermost fused call")
        return fn(*args, **kwargs)
    if not given:
        raise TypeError(
            f"a fused function needs at least one array, nested at most {MAX_NESTING} deep; "
            "for a list or a DataFrame, pass numpy.asarray of it"
        )
    operands = list(map(operand, given))
    plan = _plan(fused, arguments, tuple(form for _, form in operands))
    # The arguments alone decide whether the results stay on the device.
    resident = any(type(x) is Array for x in given)
    captured = [x.numpy() if type(x) is Array and not resident else x for x in plan.captured]
    operands += map(operand, captured)
    for (_, form), traced in zip(operands[len(given) :], plan.inputs[len(given) :], strict=True):
        if form[:2] != traced[:2]:
            raise ValueError(f"an array that the function uses has changed from {traced.dtype} of shape {traced.shape}")

    def on_cpu(*arrays: NDArray) -> list[NDArray]:
        own_args, own_kwargs = _filled(arguments, [x.copy() for x in arrays[: len(given)]])
        with np.errstate(all="ignore"):
            results = _leaves(plan.returned, fn(*own_args, **own_kwargs))
            return [np.array(x, form.dtype) for x, form in zip(results, plan.results, strict=True)]

    options = Options(name, device, None if out is None else list(_leaves(plan.returned, out)), stream, several=True)
    results = execute(plan, [*given, *captured], [x for x, _ in operands], options, on_cpu)
    return _filled(plan.returned, list(map(as_public, results)))


def _leaves(returned: Any, tree: Any) -> Iterator[Any]:
    """The arrays of something that is shaped like a function's result."""
    if type(returned) is _Slot:
        yield tree
    elif isinstance(returned, dict) and isinstance(tree, dict) and set(tree) == set(returned):
        for key, each in returned.items():
            yield from _leaves(each, tree[key])
    elif isinstance(returned, tuple | list) and isinstance(tree, tuple | list) and len(tree) == len(returned):
        for each, own in zip(returned, tree, strict=True):
            yield from _leaves(each, own)
    else:
        is_dict = isinstance(returned, dict)
        kind = f"a dict with the keys {list(returned)}" if is_dict else f"a sequence of {len(returned)}"
        raise ValueError(f"out must be shaped like the result, which is {kind}")


def _plan(fused: _Fused, arguments: Any, forms: tuple[Form, ...]) -> _Traced:
    plain = _mapped(arguments, lambda each: type(each) is _Slot, lambda slot: range(slot.number, -1))
    if not is_plain(plain):
        # Such an argument can change unseen, so the function is traced again.
        return _trace(fused.fn, arguments, forms)
    key = fused, forms, pickle.dumps(arguments)
    if not isinstance(kept := PLANS.get(key), _Traced):
        kept = _trace(fused.fn, arguments, forms)
        # An array that the function made while it was traced lives only in the plan.
        in_memory = (x for x in kept.captured if isinstance(x, np.ndarray | Array) and not isinstance(x, np.memmap))
        held = sum(x.nbytes for x in in_memory)
        PLANS.keep(key, kept, len(key[2]) + held)
    return kept


def _trace(fn: Callable[..., Any], arguments: Any, forms: tuple[Form, ...]) -> _Traced:
    trace, inputs, outputs = Trace(), [Value.input(form) for form in forms], list[Value]()

    def slot(x: Any) -> _Slot:
        if not _is_array(x):
            raise TypeError(f"a fused function must return arrays, alone or in a tuple, list or dict, not {x!r}")
        outputs.append(trace.value(x))
        return _Slot(len(outputs) - 1)

    args, kwargs = _filled(arguments, [Traced(trace, value) for value in inputs])
    try:
        # What the function does with other arrays than ours is really done, even under `explain`.
        with changed(planned=None):
            returned = _mapped(fn(*args, **kwargs), lambda each: not isinstance(each, tuple | list | dict), slot)
    finally:
        trace.is_open = False
    plan = _Traced(Graph.of([*inputs, *(value for _, value in trace.captured.values())], outputs))
    plan.programs = prepare(plan.graph).programs  # so tracing again does not mean planning again
    plan.captured, plan.returned = [x for x, _ in trace.captured.values()], returned
    return plan
