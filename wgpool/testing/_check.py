"""Holds someone's function against the reference."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import hypothesis

from .._frontend.reducer import Reducer
from ._call import OPERATIONS, Call, operation_name
from ._calls import calls
from ._functions import Side, check_function
from ._reducers import check_reducer
from ._search import describe, name_for, search
from ._shrink import shrunk


def check(
    candidate: Callable[..., Any] | Reducer,
    like: Callable[..., Any] | str,
    *,
    dtypes: Iterable[Any] | None = None,
    max_examples: int = 500,
    seed: int = 0,
    finite: bool = False,
    shapes: Sequence[Sequence[Side]] | None = None,
    rtol: float | None = None,
    atol: float = 0,
) -> None:
    """Fuzzes `candidate`, which should behave as `like`. It may raise NotImplementedError to decline a call.

    If `like` is a function of wgpool's, or its name, the candidate is held against `wgpool.reference`. It gets numpy
    arrays in C order, and only those optional arguments that its signature names. See `calls` for `dtypes` and
    `finite`.

    If `like` is any other function of numpy arrays, both are given arrays of the `shapes`.

    The candidate may also be a `Reducer`. Then `like` is its definition in numpy: a function from the elements of one
    window, as a 1-D array of a 64-bit dtype, to their result. It is run on each family of kernels, and in tiles.

    Args:
        shapes: One for each array. A side is a number, a `range` to draw from, or a name, which has one length wherever
            it stands. By default each of the candidate's arrays is a vector of the same length.
        dtypes: To draw from. With `shapes` the default is float32, and an entry may be a tuple with one for each array.
        finite: Whether to leave out NaN and infinities, and with `shapes` the ends of integer dtypes.
        rtol: With `shapes`, the share of a float result by which it may differ, or of the result for the elements'
            magnitudes if that is more. By default it is 1e-2, 1e-4 or 1e-10, for floats of 16, 32 or 64 bits.
        atol: It may differ by this much more.

    Raises:
        AssertionError: With a failing call that is shrunk to the few plain elements that it needs, as lines to paste
            and run.
    """
    if isinstance(candidate, Reducer):
        check_reducer(candidate, like, dtypes, max_examples, seed)
        return
    if callable(like) and (shapes is not None or not operation_name(like)):
        check_function(candidate, like, shapes, dtypes, finite, (rtol, atol), max_examples, seed)
        return
    if shapes is not None or rtol is not None or atol:
        raise TypeError(
            "wgpool.testing.check: shapes, rtol and atol are for a `like` that is a function of numpy arrays"
        )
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
        name = name_for(candidate, "candidate")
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
