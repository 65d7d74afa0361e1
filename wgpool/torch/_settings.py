"""The arguments that are not tensors: from what a caller gives, to what an operator takes, to what wgpool takes.

An operator's schema allows one type for each, and callers may give many. `torch.compile` traces `for_operator`, so it
must not ask for the value of a size that may be symbolic. In PyTorch 2.4 it cannot trace `isinstance` with a union,
here or in the checks that are imported.
"""

import numbers
from typing import Any, TypeAlias

import numpy as np
import torch

from .._frontend.arguments import flag, integer, is_sequence, per_axis
from .._gpu.device import Device, resolve

# The arguments of one call, by name.
Call: TypeAlias = dict[str, Any]

# In an operator's `output_size`, this stands for None.
UNSET = -1

SCHEMA_TYPES = {
    "aligned": "bool",
    "ceil_mode": "bool",
    "channels_last": "bool",
    "count_include_pad": "bool",
    "device": "str?",
    "dilation": "SymInt[]",
    "divisor_override": "SymInt?",
    "kernel_size": "SymInt[]",
    "norm_type": "float",
    "output_size": "SymInt[]",
    "padding": "SymInt[]",
    "sampling_ratio": "SymInt",
    "spatial_scale": "float",
    "stride": "SymInt[]",
}


def for_operator(name: str, value: Any, n: int) -> Any:
    """`value` in the type of the schema, for a pool of `n` axes. wgpool checks its range later."""
    kind, value = SCHEMA_TYPES[name], _plain(value)
    if kind == "bool":
        return flag(name, value)
    if kind == "float":
        return real(name, value)
    if name == "device":
        return None if value is None else resolve(value)._key
    if name == "output_size":
        sizes = value if is_sequence(value) else [value] * n
        return [UNSET if each is None else _size(name, each, 0) for each in sizes]
    if name == "stride" and (value is None or (is_sequence(value) and not len(value))):
        return []
    if kind == "SymInt[]":
        return [_size(name, each) for each in per_axis(name, value, n, repeat_single=True)]
    return None if value is None and kind == "SymInt?" else _size(name, value)


def for_wgpool(name: str, value: Any) -> Any:
    if name == "device" and value is not None:
        return Device._with_key(value)
    if name == "output_size":
        return [None if each == UNSET else each for each in value]
    return (value or None) if name == "stride" else value


def _is_traced_size(value: Any) -> bool:
    """Under `torch.jit.trace`, the sizes of a tensor are tensors."""
    return torch._C._get_tracing_state() is not None and isinstance(value, torch.Tensor) and value.ndim == 0


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, (torch.Tensor, np.ndarray)) and not _is_traced_size(value) else value


def _size(name: str, value: Any, least: int | None = None) -> Any:
    if isinstance(value, torch.SymInt) or _is_traced_size(value):
        return value
    # Under `torch.compile` a symbolic size looks like an int.
    if torch.compiler.is_dynamo_compiling() and isinstance(value, int) and (least is None or value >= least):
        return value
    return integer(name, value, least, 1 << 62)


def real(name: str, value: Any) -> float:
    if not isinstance(value, (int, float, numbers.Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)
