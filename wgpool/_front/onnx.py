"""The functions of `wgpool.compat.onnx`."""

from collections.abc import Sequence
from typing import Any

from .._gpu.device import Device
from .._run.call import Operation
from . import onnx_rules as rules


class _Node(Operation):
    def twin(self) -> Any:
        run = super().twin()
        return lambda *arrays, node, shape: run(node[0], [*arrays, *shape], outputs=node[1], **node[2])


_NODE = _Node("compat.onnx.run", rules.node, listed=True)


def run(
    op_type: str,
    inputs: Sequence[Any],
    *,
    outputs: int = 1,
    device: Device | None = None,
    out: Sequence[Any] | None = None,
    **attributes: Any,
) -> list[Any]:
    """Runs one node and returns the list of its outputs.

    Args:
        op_type: MaxPool, AveragePool, LpPool, GlobalMaxPool, GlobalAveragePool, GlobalLpPool or MaxUnpool.
        inputs: The node's inputs. MaxUnpool takes X, I and perhaps output_shape; the others take X.
        outputs: 2 for the Indices of MaxPool.
        device: Where to run; by default the `Array`'s device, or `default_device()`.
        out: Arrays to fill, one for each output.
        attributes: The node's attributes. Strings may be bytes, as onnx gives them.
    """
    if not isinstance(op_type, str) or op_type not in rules.ATTRIBUTES:
        raise ValueError(
            f"{_NODE.name}: op_type {op_type!r} is unsupported; it must be one of {list(rules.ATTRIBUTES)}"
        )
    counts = (2, 3) if op_type == "MaxUnpool" else (1,)
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"{_NODE.name}: inputs must be a list of arrays, not {type(inputs).__name__}")
    if len(inputs) not in counts:
        raise ValueError(f"{_NODE.name}: {op_type} takes {' or '.join(map(str, counts))} inputs, not {len(inputs)}")
    shape = [each.numpy() if hasattr(each, "numpy") else each for each in inputs[2:] if each is not None]
    return _NODE(inputs[:2], (), {"node": (op_type, outputs, attributes), "shape": shape}, device, out)  # type: ignore[no-any-return]
