"""ONNX's pooling operators, as of opset 22, and onnxruntime's quantised ones. The onnx package is not needed."""

from .._ops.onnx import run

__all__ = ["run"]
