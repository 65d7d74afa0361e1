"""ONNX's pooling operators, as of opset 22. The onnx package is not needed."""

from .._ops.onnx import run

__all__ = ["run"]
