"""The record of every public operation."""

import importlib
import operator
from collections.abc import Callable
from typing import Any

from .. import _api, compat, ndimage  # noqa: F401 (importing these registers their operations)
from .._frontend.operation import OPERATIONS as OPERATIONS


def function(name: str) -> Callable[..., Any]:
    return operator.attrgetter(name)(importlib.import_module("wgpool"))  # type: ignore[no-any-return]


def name_of(fn: Callable[..., Any] | str) -> str:
    for name, operation in OPERATIONS.items():
        if fn in (name, function(name), operation.reference()):
            return name
    raise ValueError(f"wgpool.testing: {fn!r} is none of wgpool's operations: {', '.join(OPERATIONS)}")
