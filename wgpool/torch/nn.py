"""The pooling modules of `torch.nn`, computed by wgpool. Each is a subclass of PyTorch's."""

from . import _functions
from ._wrappers import module as _module

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "LPPool1d",
    "LPPool2d",
    "LPPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
]

MaxPool1d = _module("MaxPool1d", _functions.max_pool1d)
MaxPool2d = _module("MaxPool2d", _functions.max_pool2d)
MaxPool3d = _module("MaxPool3d", _functions.max_pool3d)
AvgPool1d = _module("AvgPool1d", _functions.avg_pool1d)
AvgPool2d = _module("AvgPool2d", _functions.avg_pool2d)
AvgPool3d = _module("AvgPool3d", _functions.avg_pool3d)
LPPool1d = _module("LPPool1d", _functions.lp_pool1d)
LPPool2d = _module("LPPool2d", _functions.lp_pool2d)
LPPool3d = _module("LPPool3d", _functions.lp_pool3d)
AdaptiveMaxPool1d = _module("AdaptiveMaxPool1d", _functions.adaptive_max_pool1d)
AdaptiveMaxPool2d = _module("AdaptiveMaxPool2d", _functions.adaptive_max_pool2d)
AdaptiveMaxPool3d = _module("AdaptiveMaxPool3d", _functions.adaptive_max_pool3d)
AdaptiveAvgPool1d = _module("AdaptiveAvgPool1d", _functions.adaptive_avg_pool1d)
AdaptiveAvgPool2d = _module("AdaptiveAvgPool2d", _functions.adaptive_avg_pool2d)
AdaptiveAvgPool3d = _module("AdaptiveAvgPool3d", _functions.adaptive_avg_pool3d)
MaxUnpool1d = _module("MaxUnpool1d", _functions.max_unpool1d)
MaxUnpool2d = _module("MaxUnpool2d", _functions.max_unpool2d)
MaxUnpool3d = _module("MaxUnpool3d", _functions.max_unpool3d)
