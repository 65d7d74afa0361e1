"""Pares a failing call down to the few plain elements that it needs.

Hypothesis shrinks the choices behind a call, but an array's elements come from a seed, and its windows are drawn to fit
its shape. So this goes on from there, on the call itself. It makes one small change at a time, and keeps those after
which the call fails in the same way.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._form import NDArray
from ._call import Call

# The function under test is called at most this many more times.
MOST_TRIES = 1500

Path = tuple[Any, ...]  # the keys that lead to one value among a call's arguments


def shrunk(call: Call, error: Exception, test: Callable[[Call], None], blank: int = 0) -> tuple[Call, Exception]:
    """A simpler call for which `test` raises the same kind of error, and that error.

    Elements that do not matter become `blank`. `test` must return or raise another error if a call is not valid.
    """
    shrinker = _Shrinker(call, error, test, blank)
    while True:
        before = shrinker.call
        for changes in _fewer_options, _smaller_shapes, _smaller_numbers:
            while any(map(shrinker.accepts, changes(shrinker.call))):
                pass
        for path, _ in _found(shrinker.call, np.ndarray):
            shrinker.simplify_elements(path)
        if shrinker.call is before:
            return shrinker.call, shrinker.error


class _Shrinker:
    def __init__(self, call: Call, error: Exception, test: Callable[[Call], None], blank: int) -> None:
        self.call, self.error, self._test, self._blank, self._tries = call, error, test, blank, 0

    def accepts(self, call: Call) -> bool:
        self._tries += 1
        if self._tries > MOST_TRIES:
            return False
        try:
            self._test(call)
        except Exception as error:
            if _kind(error) == _kind(self.error):
                self.call, self.error = call, error
                return True
        return False

    def simplify_elements(self, path: Path) -> None:
        """Gives each plain value in turn to as many elements as can take it: to all, or to each half, and so on."""
        x = dict(_found(self.call, np.ndarray))[path]
        plain = np.array([self._blank, 1, -1, 2] if x.dtype.kind not in "ub" else [self._blank, 1, 2]).astype(x.dtype)
        for i, value in enumerate(plain):
            groups = [np.flatnonzero(~_is_among(x, plain[: i + 1]))]
            while groups and self._tries < MOST_TRIES:
                if not (places := groups.pop()).size:
                    continue
                changed = x.copy("K")
                changed.flat[places] = value
                if self.accepts(_with(self.call, {path: changed})):
                    x = changed
                elif places.size > 1:
                    groups += reversed(np.array_split(places, 2))


def _is_among(x: NDArray, values: NDArray) -> NDArray:
    """Bits are compared, because -0.0 is not a plain value."""
    raw = f"V{x.itemsize}"
    return np.isin(x.flatten().view(raw), values.view(raw))


def _kind(error: Exception) -> tuple[type, str]:
    """An error's first words, without their numbers. Wrong elements are one kind, and a wrong shape is another."""
    return type(error), re.sub(r"[^a-zA-Z]", "", re.split(r"[;(\[]", str(error))[0])


def _fewer_options(call: Call) -> Iterator[Call]:
    if call.tuned:
        yield replace(call, tuned=False)
    for dropped in call.kwargs:
        yield replace(call, kwargs={name: value for name, value in call.kwargs.items() if name != dropped})


def _smaller_shapes(call: Call) -> Iterator[Call]:
    """Cuts a run out of one axis, the longest runs first. Arrays of one shape are cut together."""
    arrays = _found(call, np.ndarray)
    for shape in dict.fromkeys(x.shape for _, x in arrays):
        for axis, size in enumerate(shape):
            for run in _runs(size):
                yield _with(call, {path: np.delete(x, run, axis) for path, x in arrays if x.shape == shape})


def _runs(size: int) -> Iterator[slice]:
    lengths = {size - kept for kept in (1, 2, 3, 4)} | {3} | {1 << bit for bit in range(size.bit_length())}
    for length in sorted((each for each in lengths if 0 < each < size), reverse=True):
        for start in dict.fromkeys([size - length, 0, (size - length) // 2]):
            yield slice(start, start + length)


def _smaller_numbers(call: Call) -> Iterator[Call]:
    """Windows, strides and the like. None becomes 0, which often has a meaning of its own."""
    for path, number in _found(call, int):
        for smaller in sorted({1, 2, number // 2, number - 1}):
            if 0 < smaller < number:
                yield _with(call, {path: smaller})


def _found(call: Call, kind: type) -> list[tuple[Path, Any]]:
    def walk(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
        if type(value) is kind:
            yield path, value
        elif type(value) in (tuple, list, dict):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(each, (*path, key))

    return list(walk((call.args, call.kwargs), ()))


def _with(call: Call, changes: dict[Path, Any]) -> Call:
    def rebuilt(value: Any, path: Path) -> Any:
        if type(value) is dict:
            value = {key: rebuilt(each, (*path, key)) for key, each in value.items()}
        elif type(value) in (tuple, list):
            value = type(value)(rebuilt(each, (*path, i)) for i, each in enumerate(value))
        return changes.get(path, value)

    args, kwargs = rebuilt((call.args, call.kwargs), ())
    return replace(call, args=args, kwargs=kwargs)
