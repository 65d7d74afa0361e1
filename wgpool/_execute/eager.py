"""Runs an operator or a method at once, on arrays that are on a device."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._ir.graph import Graph, Value
from .plans import PLANS, Prepared
from .resident import run_or_print
from .storage import Resident


def computed(name: str, function: Callable[..., Value], operands: Sequence[Any]) -> Any:
    """The operands are scalars and at least one array. `function` takes each array as a `Value`, and is a key."""
    arrays: list[Resident] = []
    parts: list[Any] = [function]
    for x in operands:
        if isinstance(x, Resident):
            arrays.append(x)
            parts.append(x._form)
        else:
            # As keys, the numbers themselves would not tell 1 from 1.0, or 0.0 from -0.0.
            parts.append(
                (type(x), x.tobytes() if isinstance(x, np.generic) else x.hex() if isinstance(x, float) else x)
            )
    device, key = arrays[0]._device, tuple(parts)
    for x in arrays:
        if x._device is not device:
            raise ValueError("the arrays are on different devices; move one with to_device")
    prepared = PLANS.get(key) or PLANS.keep(key, Prepared(_traced(function, operands)))
    return run_or_print(name, prepared, arrays, (), "auto")[0]


def _traced(function: Callable[..., Value], operands: Sequence[Any]) -> Graph:
    values = [Value.input(x._form) if isinstance(x, Resident) else x for x in operands]
    return Graph.of([x for x in values if isinstance(x, Value)], [function(*values)])
