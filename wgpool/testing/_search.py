"""Finds and shrinks a failing example."""

from collections.abc import Callable
from typing import Any

import hypothesis
from hypothesis import strategies as st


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


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"


def name_for(function: Any, otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise
