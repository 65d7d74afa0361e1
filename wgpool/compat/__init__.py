"""Other frameworks' pooling, with their parameter names and their exact results."""

from . import ggml, ncnn, onnx

__all__ = ["ggml", "ncnn", "onnx"]
