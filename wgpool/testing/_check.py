"""Holds someone's function against the reference."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import hypothesis
from hypothesis import strategies as st
from numpy.typing import DTypeLike

from ._call import Call
from ._strategies import calls


def search(
    strategy: st.SearchStrategy[Any], test: Callable[[Any], None], examples: int, seed: int
) -> tuple[Any, Exception] | None:
    """The simplest example that makes `test` raise, with what it raised."""
    failures: list[tuple[Any, Exception]] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def attempt(example: Any) -> None:
        try:
            test(example)
        except hypothesis.errors.UnsatisfiedAssumption:
            raise
        except Exception as error:
            failures.append((example, error))
            raise

    try:
        attempt()
    except Exception:
        if not failures:
            raise
    return failures[-1] if failures else None


def check(
    candidate: Callable[..., Any],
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

    Raises:
        AssertionError: With the smallest failing call, as lines to paste and run.
    """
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
        fewer = replace(
            call, kwargs={key: value for key, value in call.kwargs.items() if takes_all or key in parameters}
        )
        return fewer if len(fewer.kwargs) == len(call.kwargs) or _is_valid(fewer) else None

    strategy = calls(like, dtypes=dtypes, layouts=False, finite=finite).map(narrowed).filter(bool)
    if failure := search(strategy, test, max_examples, seed):
        call, error = failure
        name = getattr(candidate, "__name__", "")
        name = name if name.isidentifier() else "candidate"
        raise AssertionError(
            f"{name} differs from wgpool.{call.name}: {describe(error)}\n\n{reproducer(call, f'call({name})')}"
        ) from error


def _is_valid(call: Call) -> bool:
    try:
        call.expected()
    except (ValueError, IndexError, ZeroDivisionError):
        return False
    return True


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"


def reproducer(call: Call, result: str) -> str:
    arguments = call.source("arguments")
    return (
        "import numpy as np, wgpool.testing\n"
        f"arguments = lambda *args, **kwargs: wgpool.testing.Call({call.name!r}, args, kwargs)\n"
        f"call = {arguments}\n"
        f"call.verify({result})\n"
    )
