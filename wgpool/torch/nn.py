"""The pooling modules of `torch.nn` and `torchvision.ops`, computed by wgpool. The first kind subclass PyTorch's."""

from collections.abc import Sequence
from typing import Any

import torch

from .._frontend.arguments import Ints
from . import _functions
from ._wrappers import module as _module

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
FractionalMaxPool2d = _module("FractionalMaxPool2d", _functions.fractional_max_pool2d)
FractionalMaxPool3d = _module("FractionalMaxPool3d", _functions.fractional_max_pool3d)


class RoIPool(torch.nn.Module):
    """`roi_pool` as a module, with the arguments of torchvision's."""

    def __init__(self, output_size: Ints, spatial_scale: float) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale

    def forward(self, input: torch.Tensor, rois: torch.Tensor | Sequence[torch.Tensor]) -> Any:
        return _functions.roi_pool(input, rois, self.output_size, self.spatial_scale)

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}, spatial_scale={self.spatial_scale}"


class RoIAlign(torch.nn.Module):
    """`roi_align` as a module, with the arguments of torchvision's."""

    def __init__(self, output_size: Ints, spatial_scale: float, sampling_ratio: int, aligned: bool = False) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale
        self.sampling_ratio, self.aligned = sampling_ratio, aligned

    def forward(self, input: torch.Tensor, rois: torch.Tensor | Sequence[torch.Tensor]) -> Any:
        settings = self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned
        return _functions.roi_align(input, rois, *settings)

    def extra_repr(self) -> str:
        names = "output_size", "spatial_scale", "sampling_ratio", "aligned"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


__all__ = sorted(name for name in dir() if name.endswith(("1d", "2d", "3d")) or name.startswith("RoI"))
