"""The pooling functions of `torch.nn.functional` and `torchvision.ops`, and their modules, computed by wgpool.

Each is an operator in `torch.ops.wgpool`, with derivatives of any order in both modes. So it works under `torch.func`,
`torch.compile`, tracing and export. Tensors travel through host memory, and results return to the input's device.
"""

from .._errors import missing_extra

with missing_extra("wgpool.torch", "torch"):
    from . import _functions, nn
    from ._functions import *  # noqa: F403

__all__ = ["nn"]
__all__ += _functions.__all__
