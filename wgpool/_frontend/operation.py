"""The record of an operation, and the public function that is made of it."""

import contextlib
import functools
import importlib
import inspect
import operator
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .._errors import add_name
from .._execute.call import Options, execute
from .._execute.masked import as_plain, execute_masked, nodata_for, with_its_mask
from .._execute.operands import operand
from .._execute.plans import PLANS, Prepared, prepare
from .._execute.resident import run_or_print
from .._execute.routes import follow_small
from .._execute.stream import Streaming, streaming
from .._form import Form, NDArray, is_scalar, supported
from .._gpu.device import Device, has_usable_adapter, resolve
from .._gpu.transfer import SMALL_BYTES
from .._ir import Accuracy, Graph, Value
from .._labelled import is_frame, is_labelled, unlabelled, with_labels
from .arguments import STAND_IN, CannotLeaveOutError
from .array import Array, as_public
from .core import RECORDING, ArrayCore, on_host
from .dispatch import delivered
from .lazy import Lazy
from .masks import MissingOptions, may_give_false_zeros, without_missing
from .recording import Memory, current_recording
from .reducer import Reducer

_UNLABELLED = Array, np.ndarray, Lazy

# The keywords that every public function has beside its translator's. `help(wgpool)` describes them.
RUN_OPTIONS = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
    for name, default, annotation in (
        ("device", None, Device | None),
        ("out", None, Any),
        ("memory_budget", None, int | None),
        ("progress", False, bool),
    )
]

Arguments = tuple[Sequence[Any], tuple[Any, ...], dict[str, Any]]


class Request(NamedTuple):
    """The arguments of a call, sorted by whom they are for."""

    arrays: Sequence[Any]
    args: tuple[Any, ...]  # these two are the translator's
    kwargs: dict[str, Any]
    device: Device | None = None
    out: Any = None
    streaming: Streaming | None = None


@dataclass(eq=False)
class Operation:
    """All that wgpool knows of one public function."""

    # Its path under `wgpool`. Its definition in numpy has the same path under `wgpool.reference`.
    name: str
    # Has the public signature less `RUN_OPTIONS`, but takes each array as a `Value` and returns the results as such.
    translate: Callable[..., Any]
    operands: int = 1  # how many of the first arguments are arrays
    differentiable: bool = False  # whether `vjp` takes it
    listed: bool = False  # whether the results come as a list, however many they are
    overwrites: bool = False  # whether the output may be the input
    takes_complex: bool = False  # whether its arrays may be complex
    in_place: bool = False  # whether it changes its input, and returns that
    follows_time: bool = False  # whether its `axis` is by default that of a DataFrame's rows

    def __post_init__(self) -> None:
        self.parameters = list(inspect.signature(self.translate).parameters)
        self.takes_masks: bool = "nodata" in self.parameters

    def plain_arguments(self) -> int:
        """A call with at most this many arguments, all positional, has just one array and nothing to sort."""
        return self.parameters.index("output") if self.overwrites else len(self.parameters)

    def reference(self) -> Any:
        return operator.attrgetter(self.name)(importlib.import_module("wgpool.reference"))

    def tolerance(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Accuracy:
        """What is promised for the float results of this call."""
        return self.graph(args, kwargs).accuracy

    def graph(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Graph:
        request = self.bind(args, dict(kwargs))
        return self.prepare(tuple(operand(x)[1] for x in request.arrays), request.args, request.kwargs).graph

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        """Sorts the arguments of a public call. It may change `kwargs`."""
        device, out, stream = kwargs.pop("device", None), None, None
        if not self.in_place:
            out = kwargs.pop("out", None)
            stream = streaming(kwargs.pop("memory_budget", None), kwargs.pop("progress", False))
        return Request(*self.arrays_apart(args, kwargs), device, out, stream)

    def arrays_apart(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        """The arrays of a call, and the other arguments of its translator."""
        try:
            arrays = (*args[: self.operands], *map(kwargs.pop, self.parameters[len(args) : self.operands]))
        except KeyError as error:
            raise TypeError(f"the argument {error} is missing") from None
        return arrays, args[self.operands :], kwargs

    def prepare(
        self, forms: tuple[Form, ...], args: tuple[Any, ...], kwargs: dict[str, Any], masks: bool | None = None
    ) -> Prepared:
        """Unless `masks` is None, the forms are those of elements and a mask, and it says if the results have masks."""
        try:
            # Unlike a tuple of them, a pickle tells 2 from 2.0 and takes lists and arrays. It is also quicker
            # to make than any key that Python code builds from the arguments and their types.
            key = self, forms, pickle.dumps((args, kwargs)), masks
        except Exception:
            # Weights or sigmas may be on a device, and the translator needs their values.
            return prepare(self._trace(forms, on_host(args), on_host(kwargs), masks))
        if prepared := PLANS.get(key):
            return prepared
        graph = self._trace(forms, args, kwargs, masks)
        if not is_plain((args, kwargs)):
            # Such an argument can change while its pickle does not, so it is read again at each call.
            return prepare(graph)
        return PLANS.keep(key, Prepared(graph), len(key[2]))

    def _trace(
        self, forms: tuple[Form, ...], args: tuple[Any, ...], kwargs: dict[str, Any], masks: bool | None = None
    ) -> Graph:
        if masks is None:
            return Graph.trace(lambda *values: self._translated(values, args, kwargs), *forms)
        return Graph.trace(lambda x, mask: self._translated([x], args, kwargs, mask, masks), *forms)

    def _translated(
        self,
        values: Sequence[Value],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        mask: Value | None = None,
        gives_masks: bool = False,
    ) -> Any:
        for value in values:
            supported(value.dtype, self.takes_complex)
        if not self.takes_masks:
            return self.call(self.translate, values, args, kwargs)
        (x,), given = values, dict(zip(self.parameters[1:], args, strict=False)) | kwargs
        missing = MissingOptions.of(x, given, "fill_missing" in self.parameters, gives_masks)

        def outline(**changed: Any) -> Graph:
            return Graph.trace(lambda own: self.translate(own, *args, **kwargs | changed), x.form)

        if mask is None and missing.nodata is None and not may_give_false_zeros(plain := outline()):
            return plain.apply(x)
        is_nan = missing.matches and missing.nodata != missing.nodata
        omits = {"nan_policy": "omit"} if is_nan and "nan_policy" in self.parameters else {}
        try:
            return without_missing(outline(nodata=STAND_IN, **omits), x, mask, missing)
        except CannotLeaveOutError as error:
            if missing.nodata is None or not missing.matches:
                raise
            raise ValueError(*error.args) from None

    def call(
        self, function: Callable[..., Any], arrays: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Calls the translator or the reference, with the arrays back where `arrays_apart` found them."""
        return function(*arrays, *args, **kwargs)

    def define(self, arrays: Sequence[NDArray], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The result by `wgpool.reference`."""
        return self.call(self.reference(), arrays, args, kwargs)

    def _define_all(self, args: tuple[Any, ...], kwargs: dict[str, Any], several: bool, *arrays: NDArray) -> Any:
        found = self.define(arrays, args, kwargs)
        return found if several else [found]

    def run(
        self,
        arrays: Sequence[Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        device: Device | None = None,
        out: Any = None,
        stream: Streaming | None = None,
    ) -> list[Any]:
        """Takes the fields of a `Request`."""
        if self.in_place and isinstance(arrays[0], ArrayCore):
            with arrays[0]._exposed(device, written=True) as x:
                run_or_print(self.name, self.prepare((x._form,), args, kwargs), [x])
            return [arrays[0]]
        # Arrays that are on the device, or one small array, need none of the questions that `execute` asks.
        if len(arrays) == 1 and out is None:
            (x,) = arrays
            if type(x) is Array and device is None and stream is None:
                return run_or_print(self.name, self.prepare((x._form,), args, kwargs), arrays)
            if type(x) is Lazy and device is None and stream is None:
                return x._run(self.name, self.prepare((x._form,), args, kwargs), arrays)
            if type(x) is np.ndarray and x.nbytes <= SMALL_BYTES and stream is None and not RECORDING.get():
                prepared = self.prepare((Form.of_host(x),), args, kwargs)
                if 0 < prepared.nbytes <= SMALL_BYTES and (device is not None or has_usable_adapter()):
                    return list(map(as_public, follow_small(self.name, prepared, resolve(device), x)))
        elif (
            out is None
            and device is None
            and stream is None
            and all(type(x) is Array and x._device is arrays[0]._device for x in arrays)
        ):
            return run_or_print(self.name, self.prepare(tuple(x._form for x in arrays), args, kwargs), arrays)
        request = Request(arrays, args, kwargs, device, out, stream)
        outs = list(out) if isinstance(out, tuple | list) else [] if out is None else [out]
        if (leader := self._deferring(request, outs)) is not None:
            # A leader that is none of the arrays stands for the first, which need not be taken again.
            is_new = not any(leader is x for x in (*arrays, *outs))
            return self._deferred(leader, request._replace(arrays=[leader, *arrays[1:]]) if is_new else request, outs)
        for each in outs:
            if isinstance(each, Array):
                each._before_write()
        converted = arrays
        if self.takes_masks:
            options = Options(self.name, device, out, stream, self.listed, self.overwrites)
            nodata = nodata_for(options, kwargs.get("nodata"))
            x, is_masked = with_its_mask(arrays[0], options, nodata)
            if is_masked:
                with contextlib.suppress(CannotLeaveOutError):
                    return self._run_masked(arrays[0], x, args, kwargs | {"nodata": nodata}, options)
            converted = [as_plain(x)]
        inputs, forms = zip(*map(operand, converted), strict=True)
        prepared = self.prepare(forms, args, kwargs)
        several = self.listed or len(prepared.results) > 1
        on_cpu = functools.partial(self._define_all, args, kwargs, several)
        options = Options(self.name, device, out, stream, several, self.overwrites)
        return list(map(as_public, execute(prepared, arrays, inputs, options, on_cpu)))

    def _run_keeping_labels(self, request: Request) -> list[Any]:
        given, args, kwargs = request[:3]
        if self.in_place or not any(map(is_labelled, given)):
            return self.run(*request)
        if self.follows_time and is_frame(given[0]):
            place = self.parameters.index("axis") - self.operands
            if len(args) <= place and kwargs.get("axis") is None:
                request = request._replace(kwargs=kwargs | {"axis": 0})
            elif args[place:] == (None,):
                request = request._replace(args=(*args[:place], 0))
        token = RECORDING.set(None)  # a labelled result must hold its elements
        try:
            results = self.run(*request._replace(arrays=list(map(unlabelled, given))))
        finally:
            RECORDING.reset(token)
        return results if request.out is not None else [with_labels(result, given) for result in results]

    def _run_masked(
        self, given: Any, x: Any, args: tuple[Any, ...], kwargs: dict[str, Any], options: Options
    ) -> list[Any]:
        def plan(forms: tuple[Form, ...], masks: bool) -> Prepared:
            return self.prepare(forms, args, kwargs, masks)

        define = functools.partial(self._define_all, args, kwargs, self.listed)
        return list(map(as_public, execute_masked(plan, given, x, options, kwargs.get("nodata"), define)))

    def _deferring(self, request: Request, outs: Sequence[Any]) -> ArrayCore | None:
        """An array of the kind that is to record the call, if it lies within a fused function."""
        for x in (*request.arrays, *outs):
            if isinstance(x, ArrayCore) and x._defers:
                return x
        is_plain = all(type(x) is np.ndarray for x in request.arrays) and all(each is None for each in request[3:])
        if is_plain and not self.in_place and (recording := current_recording()):
            return Lazy(recording, Memory(recording.take(request.arrays[0])))
        return None

    def _deferred(self, leader: ArrayCore, request: Request, outs: Sequence[Any]) -> list[Any]:
        given, args, kwargs, device, _, stream = request
        if device is not None or stream or not all(isinstance(out, ArrayCore | np.ndarray) for out in outs):
            raise TypeError(
                "a store as output, device, memory_budget and progress belong to the fused call, not its parts"
            )
        arrays = list(map(leader._adopt, given))
        results = leader._run(self.name, self.prepare(tuple(x._form for x in arrays), args, kwargs), arrays)
        if outs and len(outs) != len(results):
            raise ValueError(f"out must be a sequence of {len(results)} arrays, one for each result")
        return [delivered(result, out, "equiv") for result, out in zip(results, outs, strict=True)] if outs else results

    def public(self, shown: Callable[..., Any] | None = None) -> Any:
        """Registers the operation and gives its function, with the name and signature of `shown` or the translator."""
        shown = shown or self.translate
        plain = range(1, self.plain_arguments() + 1) if self.operands == 1 and shown is self.translate else range(0)

        @functools.wraps(shown)
        def function(*args: Any, **kwargs: Any) -> Any:
            try:
                if not kwargs and len(args) in plain and type(args[0]) in _UNLABELLED:
                    results = self.run(args[:1], args[1:], kwargs)
                elif len((request := self.bind(args, kwargs)).arrays) == 1 and type(request.arrays[0]) in _UNLABELLED:
                    results = self.run(*request)
                else:
                    results = self._run_keeping_labels(request)
            except Exception as error:
                add_name(error, self.name)
                raise
            return results if self.listed else results[0] if len(results) == 1 else tuple(results)

        signature = inspect.signature(shown)
        parameters = [
            each.replace(annotation="ArrayLike | Array") if each.name in self.parameters[: self.operands] else each
            for each in signature.parameters.values()
        ]
        parameters = sorted([*parameters, *RUN_OPTIONS[: 1 if self.in_place else None]], key=lambda each: each.kind)
        signature = signature.replace(parameters=parameters, return_annotation=signature.empty)
        function.__dict__.update(__signature__=signature, _operation=self)
        function.__module__, _, function.__name__ = f"wgpool.{self.name}".rpartition(".")
        function.__qualname__ = function.__name__
        OPERATIONS[self.name] = self
        return function


# The operations of the modules that have been imported.
OPERATIONS: dict[str, Operation] = {}


def operation(
    module: str = "", kind: type[Operation] = Operation, like: Callable[..., Any] | None = None, **fields: Any
) -> Callable[..., Callable[..., Any]]:
    """Makes a public function of a translator. `module` is its place under `wgpool`, and `fields` are those of `kind`.

    Where several functions share a translator's signature, each takes its name and its docstring from a function
    `like`. Type checkers read the signatures from stubs, which scripts/stubs.py writes.
    """

    def decorate(translate: Callable[..., Any]) -> Any:
        translate.__qualname__ = translate.__name__ = (like or translate).__name__
        translate.__doc__ = (like or translate).__doc__
        return kind(f"{module}.{translate.__name__}".lstrip("."), translate, **fields).public()

    return decorate


def functions_in(*modules: ModuleType) -> dict[str, Any]:
    """The public functions that these modules of translators define, by name."""
    return {name: value for module in modules for name, value in vars(module).items() if hasattr(value, "_operation")}


def is_plain(value: Any, depth: int = 8) -> bool:
    """Whether the pickle of `value` holds all of it. That of a Zarr array, say, holds only its path."""
    if type(value) in (tuple, list, dict):
        parts = value.values() if type(value) is dict else value
        return depth > 0 and all(is_plain(each, depth - 1) for each in parts)
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    if isinstance(value, type):
        return value in (bool, int, float, complex) or issubclass(value, np.generic)
    plain = type(None), type(...), bool, int, float, complex, str, bytes, range, Reducer
    return type(value) in plain or isinstance(value, np.dtype) or (isinstance(value, np.generic) and is_scalar(value))
