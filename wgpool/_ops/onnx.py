"""The functions of `wgpool.compat.onnx`."""

from collections.abc import Callable, Sequence
from typing import Any

from .._form import NDArray
from .._frontend.operation import Arguments, Operation
from . import onnx_convention as convention


class _Node(Operation):
    """Its arrays come in a list, after the name of the node."""

    def arrays_apart(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        return _run(*args, **kwargs)

    def define(self, arrays: Sequence[NDArray], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        op_type, outputs, attributes = kwargs["node"]
        return self.reference()(op_type, [*arrays, *kwargs["constants"]], outputs=outputs, **attributes)


def _run(op_type: str, inputs: Sequence[Any], *, outputs: int = 1, **attributes: Any) -> Arguments:
    """Runs one node and returns the list of its outputs.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        op_type: MaxPool, AveragePool, LpPool, GlobalMaxPool, GlobalAveragePool, GlobalLpPool, MaxUnpool, MaxRoiPool or
            RoiAlign; or QLinearAveragePool or QLinearGlobalAveragePool, of onnxruntime's domain com.microsoft.
        inputs: The node's inputs, with None for one that is left out. MaxUnpool takes X, I and perhaps output_shape.
            MaxRoiPool takes X and rois, and RoiAlign batch_indices too; `wgpool.roi_align` says which boxes are bad.
            The quantised pools take X, x_scale, x_zero_point, y_scale and y_zero_point. The others take X.
        outputs: 2 for the Indices of MaxPool.
        attributes: The node's attributes. Strings may be bytes, as onnx gives them.
    """
    if not isinstance(op_type, str) or op_type not in convention.ATTRIBUTES:
        raise ValueError(f"op_type {op_type!r} is unsupported; it must be one of {list(convention.ATTRIBUTES)}")
    arrays, counts = convention.INPUTS.get(op_type, (1, (1,)))
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"inputs must be a list of arrays, not {type(inputs).__name__}")
    if len(inputs) not in counts:
        raise ValueError(f"{op_type} takes {' or '.join(map(str, counts))} inputs, not {len(inputs)}")
    constants = [each.numpy() if hasattr(each, "numpy") else each for each in inputs[arrays:]]
    return inputs[:arrays], (), {"node": (op_type, outputs, attributes), "constants": constants}


run: Callable[..., list[Any]] = _Node("compat.onnx.run", convention.node, listed=True).public(_run)
