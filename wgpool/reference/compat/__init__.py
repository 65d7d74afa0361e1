"""The definitions of `wgpool.compat`."""

from . import ggml, ncnn, onnx

__all__ = ["ggml", "ncnn", "onnx"]
