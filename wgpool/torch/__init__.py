"""The pooling functions of `torch.nn.functional` and their modules, computed by wgpool, with autograd.

Tensors travel through host memory, and results return to the input's device. bfloat16 is computed
in float32. Gradients are first-order only: second derivatives, forward mode, tracing and export raise
`NotImplementedError`.
"""

from . import _functions, nn
from ._functions import *  # noqa: F403
from .nn import *  # noqa: F403

__all__ = ["nn"]
__all__ += _functions.__all__
__all__ += nn.__all__
