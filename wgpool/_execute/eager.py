"""Runs an operator or a method at once, on arrays that are on a device."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._ir.graph import Graph, Value
from .mode import mode
from .plans import PlanCache, Prepared, clock
from .resident import Planned, run
from .storage import Resident

MAX_PREPARED = 512
_prepared = PlanCache(MAX_PREPARED)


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
    if (prepared := _prepared.entries.get(key)) is None:
        prepared = _prepared.keep(key, Prepared(_traced(function, operands)))
    prepared.last_used = next(clock)
    program = prepared.program(device, "auto")
    if (planned := mode.get().planned) is not None:
        planned.append(Planned(name, prepared, program, device))
        return arrays[0]._of(device, prepared.results[0], None)
    return run(prepared, program, arrays)[0]


def _traced(function: Callable[..., Value], operands: Sequence[Any]) -> Graph:
    values = [Value.input(x._form) if isinstance(x, Resident) else x for x in operands]
    return Graph.of([x for x in values if isinstance(x, Value)], [function(*values)])
