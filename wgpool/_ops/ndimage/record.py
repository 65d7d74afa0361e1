"""The record of a filter: how `output` and `mask` are passed, and what a bad argument raises."""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ..._errors import ArgumentError
from ..._form import NDArray, supported
from ..._frontend.operation import Operation, Request, operation
from ..._store import as_store
from .omission import Omit

Modes: TypeAlias = str | Sequence[str]


@contextlib.contextmanager
def scipys_errors() -> Iterator[None]:
    """Makes a `ValueError` of the block a `RuntimeError` too, since scipy raises now one and now the other."""
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise ArgumentError(*error.args).with_traceback(error.__traceback__) from None


@dataclass(eq=False)
class Filter(Operation):
    """Its `output` is a dtype or an array, which may be the input."""

    overwrites: bool = True
    takes_dtype: bool = True  # some of scipy's functions pass over an `output` that is not an array

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        output = self._given("output", args, kwargs)
        if output is None:
            return super().bind(args, kwargs)
        array = as_store(output, written=True) or output
        if hasattr(array, "__setitem__") and hasattr(array, "dtype") and not isinstance(array, type):
            if kwargs.get("out") is not None:
                raise TypeError("out and output are both arrays; give just one of them")
            return super().bind(self._with("output", array.dtype, args, kwargs), kwargs)._replace(out=output)
        asked = supported(output, complex=True)
        if self.takes_complex and self.takes_dtype and asked.kind != "c":
            arrays = (self._given(name, args, kwargs) for name in ("input", "weights") if name in self.parameters)
            if any(map(_is_complex, arrays)):
                warnings.warn(f"{self.name}: the result is complex, and not {asked} as output asks", stacklevel=3)
        return super().bind(args if self.takes_dtype else self._with("output", None, args, kwargs), kwargs)

    def _given(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        place = self.parameters.index(name)
        return args[place] if len(args) > place else kwargs.get(name)

    def _with(self, name: str, value: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """Replaces an argument in `kwargs`, or in the `args` that it returns."""
        place = self.parameters.index(name)
        if len(args) > place:
            return (*args[:place], value, *args[place + 1 :])
        kwargs[name] = value
        return args

    def _translated(self, *arguments: Any) -> Any:
        with scipys_errors():
            return super()._translated(*arguments)


class MaskedFilter(Filter):
    """Its `mask`, if one is given, is a second array."""

    def plain_arguments(self) -> int:
        return min(super().plain_arguments(), self.parameters.index("mask"))

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        mask = self._given("mask", args, kwargs)
        if mask is None:
            return super().bind(args, kwargs)
        request = super().bind(self._with("mask", None, args, kwargs), kwargs)
        return request._replace(arrays=(*request.arrays, mask))

    def _with_mask(self, arrays: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """The input alone, and the other arguments with the mask back among them."""
        args, kwargs = (arrays[0], *args), dict(kwargs)
        args = self._with("mask", arrays[1], args, kwargs) if len(arrays) > 1 else args
        return args[:1], args[1:], kwargs

    def _translated(self, *arguments: Any) -> Any:
        return super()._translated(*self._with_mask(*arguments))

    def define(self, arrays: Sequence[NDArray], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return super().define(*self._with_mask(arrays, args, kwargs))


def _is_complex(x: Any) -> bool:
    """numpy's own test would download an `Array`, and cannot be traced."""
    x = as_store(x) or x
    return x.dtype.kind == "c" if isinstance(getattr(x, "dtype", None), np.dtype) else np.iscomplexobj(x)


def scipy_filter(like: Callable[..., Any] | None = None, **fields: Any) -> Callable[..., Callable[..., Any]]:
    """As `operation`, for `wgpool.ndimage`. A last parameter `omit` is shown and taken as the keywords of `Omit`."""

    def decorate(translate: Callable[..., Any]) -> Callable[..., Any]:
        def gathering(*args: Any, **kwargs: Any) -> Any:
            omit = Omit(**{name: kwargs.pop(name) for name in Omit._fields if name in kwargs})
            return translate(*args, omit=omit, **kwargs)

        made = operation("ndimage", like=like, **{"kind": Filter} | fields)
        *own, last = inspect.signature(translate).parameters.values()
        if last.name != "omit":
            return made(translate)
        # Python's errors and the manual read the translator itself, so that gets the public name and signature.
        keywords = (each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(Omit).parameters.values())
        translate.__dict__["__signature__"] = inspect.Signature([*own, *keywords])
        translate.__qualname__, translate.__doc__ = (like or translate).__name__, (like or translate).__doc__
        return made(functools.wraps(translate)(gathering))

    return decorate
