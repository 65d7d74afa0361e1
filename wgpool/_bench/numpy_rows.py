"""The rows that are plain numpy code. CuPy runs the same code, through numpy's protocols."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._form import NDArray
from .workload import Workload, random

LARGE, ODD = (8192, 8192), (4001, 5003)


def histogram(filters: Any, x: Any) -> Any:
    return np.histogram(x, 256, (0, 1))[0]


def percentile(filters: Any, x: Any) -> Any:
    return np.percentile(x, [1, 99])


def nonzero(filters: Any, x: Any) -> Any:
    return np.nonzero(x)


def cumsum_last(filters: Any, x: Any) -> Any:
    return np.cumsum(x, 1)


def cumsum_first(filters: Any, x: Any) -> Any:
    return np.cumsum(x, 0)


def difference(filters: Any, x: Any) -> Any:
    return x[1:] - x[:-1]


def transposed(filters: Any, x: Any) -> Any:
    return x.T.copy() + x.T


def power(filters: Any, x: Any) -> Any:
    return x**2.2


def total(filters: Any, x: Any) -> Any:
    return x.sum()


def average(filters: Any, x: Any) -> Any:
    return x.mean()


def _even(dtype: str, shape: tuple[int, ...]) -> list[NDArray]:
    """Floats are spread evenly from 0 to 1, and one bool in a hundred is true."""
    shares = random(shape, "uint32") / 2**32
    return [shares < 0.01 if dtype == "bool" else (shares * (65535 if dtype == "uint16" else 1)).astype(dtype)]


def _row(function: Callable[..., Any], shape: tuple[int, ...], dtype: str, target: float) -> Workload:
    name = function.__name__.replace("_", "-")
    return Workload(name, shape, dtype, function, eager=True, make=partial(_even, dtype), target_us=target)


ROWS = [
    _row(histogram, LARGE, "float32", 130),
    _row(percentile, LARGE, "float32", 600),
    _row(nonzero, LARGE, "bool", 200),
    _row(cumsum_last, LARGE, "float32", 300),
    _row(cumsum_first, LARGE, "float32", 400),
    _row(difference, ODD, "float32", 75),
    _row(transposed, ODD, "float32", 250),
    _row(power, ODD, "float64", 400),
    _row(total, ODD, "float32", 40),
    _row(average, ODD, "uint16", 40),
]
