"""The functions on tensors."""

from .._ops import fractional, pooling, rois, windows
from ._placed import FractionalMax, RoiMax, RoiMean
from ._pools import AdaptiveMax, AdaptiveMean, GlobalMax, GlobalMean, Max, Mean, Norm, Unpool
from ._wrappers import on_tensors

max_pool1d = on_tensors(Max(pooling.max_pool1d, 1))
max_pool2d = on_tensors(Max(pooling.max_pool2d, 2))
max_pool3d = on_tensors(Max(pooling.max_pool3d, 3))
avg_pool1d = on_tensors(Mean(pooling.avg_pool1d, 1))
avg_pool2d = on_tensors(Mean(pooling.avg_pool2d, 2))
avg_pool3d = on_tensors(Mean(pooling.avg_pool3d, 3))
lp_pool1d = on_tensors(Norm(pooling.lp_pool1d, 1))
lp_pool2d = on_tensors(Norm(pooling.lp_pool2d, 2))
lp_pool3d = on_tensors(Norm(pooling.lp_pool3d, 3))
adaptive_max_pool1d = on_tensors(AdaptiveMax(pooling.adaptive_max_pool1d, 1))
adaptive_max_pool2d = on_tensors(AdaptiveMax(pooling.adaptive_max_pool2d, 2))
adaptive_max_pool3d = on_tensors(AdaptiveMax(pooling.adaptive_max_pool3d, 3))
adaptive_avg_pool1d = on_tensors(AdaptiveMean(pooling.adaptive_avg_pool1d, 1))
adaptive_avg_pool2d = on_tensors(AdaptiveMean(pooling.adaptive_avg_pool2d, 2))
adaptive_avg_pool3d = on_tensors(AdaptiveMean(pooling.adaptive_avg_pool3d, 3))
max_unpool1d = on_tensors(Unpool(pooling.max_unpool1d, 1))
max_unpool2d = on_tensors(Unpool(pooling.max_unpool2d, 2))
max_unpool3d = on_tensors(Unpool(pooling.max_unpool3d, 3))
global_avg_pool = on_tensors(GlobalMean(windows.global_avg_pool))
global_max_pool = on_tensors(GlobalMax(windows.global_max_pool))
fractional_max_pool2d = on_tensors(FractionalMax(fractional.fractional_max_pool2d, 2))
fractional_max_pool3d = on_tensors(FractionalMax(fractional.fractional_max_pool3d, 3))
roi_pool = on_tensors(RoiMax(rois.roi_pool, 2))
roi_align = on_tensors(RoiMean(rois.roi_align, 2))

__all__ = sorted(name for name in dir() if "_pool" in name or "_unpool" in name or name == "roi_align")
