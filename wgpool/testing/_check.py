"""Holds someone's function against the reference."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import hypothesis
from numpy.typing import DTypeLike

from .._frontend.reducer import Reducer
from ._call import OPERATIONS, Call
from ._calls import calls
from ._reducers import check_reducer
from ._search import describe, search
from ._shrink import shrunk


def check(
    candidate: Callable[..., Any] | Reducer,
    like: Callable[..., Any] | str,
    *,
    dtypes: Iterable[DTypeLike] | None = None,
    max_examples: int = 500,
    seed: int = 0,
    finite: bool = False,
) -> None:
    """Fuzzes `candidate`, which should behave as the wgpool function `like`, against `wgpool.reference`.

    The candidate gets numpy arrays in C order, and only those optional arguments that its signature
    names. It may raise NotImplementedError to decline a call. See `calls` for `dtypes` and `finite`.

    The candidate may also be a `Reducer`. Then `like` is its definition in numpy: a function from the elements of one
    window, as a 1-D array of a 64-bit dtype, to their result. It is run on each family of kernels, and in tiles.

    Raises:
        AssertionError: With a failing call that is shrunk to the few plain elements that it needs, as lines to paste
            and run.
    """
    if isinstance(candidate, Reducer):
        check_reducer(candidate, like, dtypes, max_examples, seed)
        return
    try:
        parameters = inspect.signature(candidate).parameters
        takes_all = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    except ValueError:  # a built-in function
        takes_all = True

    def test(call: Call) -> None:
        try:
            result = call(candidate)
        except NotImplementedError:
            hypothesis.reject()
        call.verify(result)

    def narrowed(call: Call) -> Call | None:
        named = {key: value for key, value in call.kwargs.items() if takes_all or key in parameters}
        fewer = replace(call, kwargs=named)
        return fewer if len(fewer.kwargs) == len(call.kwargs) or _is_valid(fewer) else None

    strategy = calls(like, dtypes=dtypes, layouts=False, finite=finite).map(narrowed).filter(bool)
    if failure := search(strategy, test, max_examples, seed):
        call, error = shrunk(*failure, lambda call: test(call) if _is_valid(call) else None)
        name = getattr(candidate, "__name__", "")
        name = name if name.isidentifier() else "candidate"
        raise AssertionError(
            f"{name} differs from wgpool.{call.name}: {describe(error)}\n\n{reproducer(call, f'call({name})')}"
        ) from error


def _is_valid(call: Call) -> bool:
    try:
        call.expected()
        OPERATIONS[call.name].graph(call.args, call.kwargs)
    except (ValueError, IndexError, ZeroDivisionError):
        return False
    return True


def reproducer(call: Call, result: str) -> str:
    arguments, tuned = call.source("arguments"), ", tuned=True" * call.tuned
    return (
        "import numpy as np, wgpool.testing\n"
        f"arguments = lambda *args, **kwargs: wgpool.testing.Call({call.name!r}, args, kwargs{tuned})\n"
        f"call = {arguments}\n"
        f"call.verify({result})\n"
    )
