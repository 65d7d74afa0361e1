"""What PyTorch must know of each kind of pool: the shape of its result, and its derivatives.

Shapes are worked out here as well as in the translators, because these sizes may be symbolic. Derivatives are written
with operators that have derivatives themselves, so they go on to any order.
"""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from .._form import NDArray
from .._frontend.arguments import per_axis
from .._ops import pooling
from ._settings import SCHEMA_TYPES, UNSET, Call

operators = torch.ops.wgpool


class Pool(ABC):
    """One of wgpool's functions. A `call` has the arguments of its operator, of which `input` is the first."""

    # What its gradient needs of the forward pass: "input", "offsets" or, for a linear pool, nothing.
    kept: tuple[str, ...] = ()
    # The tensors after the input, which have no gradient.
    operands: tuple[str, ...] = ()
    # Whether PyTorch's exporter writes standard ONNX nodes for its own function of this name.
    is_in_onnx = True

    def __init__(self, function: Any, n: int) -> None:
        """It pools along `n` axes."""
        self.function, self.n = function, n
        self.name: str = function.__name__
        parameters = inspect.signature(function).parameters
        self.settings = tuple(name for name in parameters if name in SCHEMA_TYPES)
        self.has_indices = "return_indices" in parameters

    def completed(self, given: Call) -> Call:
        """The arguments of the public function, with a tensor for each operand."""
        return given

    def run(self, x: NDArray, arguments: Call) -> Any:
        return self.function(x, **arguments)

    def layout(self, x: Tensor) -> torch.memory_format:
        """The layout of the result. As in most of PyTorch's pools, it is channels-last if the input is."""
        return suggest_memory_format(x)

    def spatial(self, ndim: int, call: Call) -> range:
        first = ndim - self.n - call["channels_last"]
        return range(first, first + self.n)

    def channel_axis(self, name: str, ndim: int, call: Call) -> int | None:
        """The channel axis of the tensor `name`, if the input has `ndim` axes. A result has the input's."""
        return -1 if call["channels_last"] else self.spatial(ndim, call).start - 1

    def shape(self, call: Call) -> list[Any]:
        """The shape of the result."""
        shape, axes = list(call["input"].shape), self.spatial(call["input"].ndim, call)
        return [*shape[: axes.start], *self.sizes(shape[axes.start : axes.stop], call), *shape[axes.stop :]]

    @abstractmethod
    def sizes(self, sizes: Sequence[Any], call: Call) -> list[Any]:
        """The result's sizes along the pooled axes, from the input's."""

    def operate(self, suffix: str, call: Call, *first: Any) -> Any:
        """Calls one of its operators with the `first` arguments, and then the operands and settings of `call`."""
        rest = (call[name] for name in (*self.operands, *self.settings))
        return getattr(operators, self.name + suffix).default(*first, *rest)

    def tangent(self, change: Tensor, call: Call) -> Tensor:
        """How the result changes as the input does. This is the rule of a linear pool."""
        result: Tensor = self.operate("", call, change)
        return result

    def transposed_gradient(self, elements: Tensor, shape: Sequence[Any], call: Call) -> Tensor:
        """The transpose of the map from a result's gradient, which has this shape, to the input's."""
        return self.tangent(elements, call)

    def curvature(self, grad: Tensor, change: Tensor, call: Call) -> Tensor:
        """How the input's gradient changes as the input does, if that is kept. The map is its own transpose."""
        raise NotImplementedError

    def gradient(self, grad: Tensor, shape: Sequence[Any], layout: torch.memory_format, call: Call) -> Tensor:
        """The gradient of an input with this shape and layout, from that of the result."""
        result: Tensor = self.operate("_backward", call, grad, *(call[name] for name in self.kept), shape, layout)
        return result

    def flat(self, x: Tensor, call: Call) -> tuple[Tensor, int]:
        """`x` with its pooled axes as one, which is what indices count along; and the number of that axis."""
        axes = self.spatial(x.ndim, call)
        elements = math.prod(x.shape[axes.start : axes.stop])
        return x.reshape(*x.shape[: axes.start], elements, *x.shape[axes.stop :]), axes.start


class Picking(Pool):
    """Each result is one element of the input. When a derivative is needed, the offsets of those elements are kept."""

    kept = ("offsets",)
    # Otherwise they count from the start of each window, and an operator turns them into indices.
    offsets_are_indices = False

    def offset_type(self, call: Call) -> torch.dtype:
        """One that holds the offsets at any size that a symbolic one may stand for."""
        return torch.int32

    def tangent(self, change: Tensor, call: Call) -> Tensor:
        offsets = call["offsets"]
        indices = offsets.long() if self.offsets_are_indices else self.operate("_indices", call, offsets, change.shape)
        return self.picked(change, indices, call)

    def located(self, x: Tensor, call: Call) -> tuple[Tensor, Tensor]:
        """The maxima of `x` and their indices, with no derivatives."""
        values, indices = self.operate("_with_indices", call, x.detach())
        return values, indices

    def picked(self, x: Tensor, indices: Tensor, call: Call) -> Tensor:
        """The elements of `x` at `indices`, and 0 for the -1 of an empty window."""
        (elements, axis), (places, _) = self.flat(x, call), self.flat(indices, call)
        if not elements.shape[axis]:
            return elements.sum(axis)
        return elements.gather(axis, places.clamp(min=0)).reshape(indices.shape).where(indices >= 0, 0)


class Sliding(Pool):
    def windows(self, call: Call) -> list[tuple[Any, ...]]:
        """The size, stride, padding and dilation along each axis."""
        size = call["kernel_size"]
        lists = size, call["stride"] or size, call.get("padding", 0), call.get("dilation", 1)
        return list(zip(*(per_axis("window", each, self.n, repeat_single=True) for each in lists), strict=True))

    def sizes(self, sizes: Sequence[Any], call: Call) -> list[Any]:
        counts = []
        for size, (window, stride, padding, dilation) in zip(sizes, self.windows(call), strict=True):
            # This is how far beyond `size` the last window may start, counted from the start of the padding.
            beyond = 2 * padding - (window - 1) * dilation - 1
            if call["ceil_mode"]:
                beyond = torch.sym_min(beyond + stride - 1, padding - 1)
            counts.append((size + beyond) // stride + 1)
        return counts


class Adaptive(Pool):
    def sizes(self, sizes: Sequence[Any], call: Call) -> list[Any]:
        return [size if each == UNSET else each for size, each in zip(sizes, call["output_size"], strict=True)]


class Global(Pool):
    def __init__(self, function: Any) -> None:
        super().__init__(function, 0)

    def spatial(self, ndim: int, call: Call) -> range:
        return range(1, ndim - 1) if call["channels_last"] else range(2, ndim)

    def sizes(self, sizes: Sequence[Any], call: Call) -> list[Any]:
        return []


class Max(Picking, Sliding):
    def offset_type(self, call: Call) -> torch.dtype:
        """An offset has a bit field for each axis, and all ones stands for no element."""
        reaches = [(window - 1) * dilation for window, _, _, dilation in self.windows(call)]
        is_narrow = all(type(each) is int for each in reaches) and sum(each.bit_length() for each in reaches) < 8
        return torch.uint8 if is_narrow else torch.int32


class Mean(Sliding):
    pass


class AdaptiveMax(Picking, Adaptive):
    pass


class AdaptiveMean(Adaptive):
    pass


class GlobalMax(Picking, Global):
    def located(self, x: Tensor, call: Call) -> tuple[Tensor, Tensor]:
        elements, axis = self.flat(x.detach(), call)
        if 0 in elements.shape:
            return (values := self.operate("", call, x.detach())), torch.full_like(values, -1, dtype=torch.int64)
        options = call["channels_last"], call["device"]
        values, indices = operators.adaptive_max_pool1d_with_indices(elements, [1], *options)
        return values.squeeze(axis), indices.squeeze(axis)


class GlobalMean(Global):
    pass


class Unpool(Sliding):
    operands = ("indices",)
    is_in_onnx = False

    def completed(self, given: Call) -> Call:
        return {**given, "indices": as_tensor(given["indices"], given["input"])}

    def sizes(self, sizes: Sequence[Any], call: Call) -> list[Any]:
        wanted = call["output_size"]
        if len(wanted) > self.n:
            wanted = wanted[self.spatial(len(wanted), call).start :][: self.n]
        return [
            (size - 1) * stride + window - 2 * padding if each == UNSET else each
            for size, (window, stride, padding, _), each in zip(sizes, self.windows(call), wanted, strict=True)
        ]

    def transposed_gradient(self, elements: Tensor, shape: Sequence[Any], call: Call) -> Tensor:
        """As in PyTorch, the gradient goes to every duplicate of an index, although only the last one wins."""
        (zeros, axis), (places, _) = self.flat(elements.new_zeros(shape), call), self.flat(call["indices"], call)
        return zeros.scatter_add(axis, places.long(), self.flat(elements, call)[0]).reshape(shape)


class Norm(Sliding):
    """The result is `y = (taps * mean(x ** p)) ** (1 / p)`, so `dy = taps * y ** (1 - p) * mean(x ** (p - 1) * dx)`."""

    kept = ("input",)

    def __init__(self, function: Any, n: int) -> None:
        super().__init__(function, n)
        self.maximum, self.mean = Max(getattr(pooling, f"max_pool{n}d"), n), Mean(getattr(pooling, f"avg_pool{n}d"), n)

    def tangent(self, change: Tensor, call: Call) -> Tensor:
        x, power = call["input"], call["norm_type"]
        if math.isinf(power):
            _, indices = self.maximum.located(x.abs() if power > 0 else -x.abs(), self._plain(call))
            return self.maximum.picked(change * x.sign(), indices, call)
        x, _, slopes = self._widened(call)
        means = self.mean.tangent(change.to(x.dtype) * x ** (power - 1), self._plain(call))
        return (slopes * means).to(change.dtype)

    def curvature(self, grad: Tensor, change: Tensor, call: Call) -> Tensor:
        power = call["norm_type"]
        if math.isinf(power) or power == 1:
            return torch.zeros_like(change)
        x, norms, slopes = self._widened(call)
        windows, shares, changes = self._plain(call), grad.to(x.dtype) * slopes, change.to(x.dtype)

        def spread(each: Tensor) -> Tensor:
            return self.mean.gradient(each, x.shape, torch.contiguous_format, windows)

        # Below a power of 2 the curvature is infinite at an element of 0. That element's own term is left out.
        bends = x ** (power - 2) if power >= 2 else (x.where(x != 0, 1) ** (power - 2)).where(x != 0, 0)
        growth = slopes * self.mean.tangent(changes * x ** (power - 1), windows) / norms
        bent: Tensor = bends * changes * spread(shares) - x ** (power - 1) * spread(shares * growth)
        return bent.mul(power - 1).to(change.dtype)

    def _widened(self, call: Call) -> tuple[Tensor, Tensor, Tensor]:
        """`x`, `y` and `taps * y ** (1 - p)`, in at least float32. A `y` of 0 becomes 1, and has no slope."""
        x = call["input"].to(torch.promote_types(call["input"].dtype, torch.float32))
        norms = self.operate("", call, x)
        taps, is_flat = math.prod(window for window, *_ in self.windows(call)), norms == 0
        norms = norms.masked_fill(is_flat, 1)
        return x, norms, (taps * norms ** (1 - call["norm_type"])).masked_fill(is_flat, 0)

    def _plain(self, call: Call) -> Call:
        """The settings of a maximum or a mean over the same windows."""
        return {"padding": [0], "dilation": [1], "count_include_pad": True, "divisor_override": None} | call


def as_tensor(operand: Any, input: Tensor) -> Tensor:
    """An operand may also be anything that numpy takes."""
    return (operand if isinstance(operand, Tensor) else torch.from_numpy(np.array(operand))).to(input.device)
