"""The pools whose bins are placed by a second tensor: random samples, or boxes. That tensor has no gradient."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._form import NDArray
from .._frontend.arguments import flag, per_axis
from .._ops.rois import roi_pool_with_indices
from ._pools import Picking, Pool, as_tensor
from ._settings import Call, real


class Placed(Pool):
    is_in_onnx = False

    def layout(self, x: Tensor) -> torch.memory_format:
        return torch.contiguous_format

    def sizes(self, sizes: Sequence[Any], call: Call) -> list[Any]:
        return list(call["output_size"])


class FractionalMax(Picking, Placed):
    operands = ("_random_samples",)
    offsets_are_indices = True

    def completed(self, given: Call) -> Call:
        x, counts, samples = given["input"], given["output_size"], given["_random_samples"]
        if x.ndim not in (self.n + 1, self.n + 2):
            raise ValueError(f"input must have {self.n + 1} axes, or {self.n + 2} with a batch, but has {x.ndim}")
        call = {"channels_last": flag("channels_last", given["channels_last"])}
        if counts is None:
            counts = _shares([x.shape[i] for i in self.spatial(x.ndim, call)], given["output_ratio"])
        if samples is None:
            # They are drawn as PyTorch draws them, so one seed places the same windows.
            images = x.shape[0] if x.ndim == self.n + 2 else 1
            channels = x.shape[-1 if call["channels_last"] else -self.n - 1]
            dtype = x.dtype if x.is_floating_point() else torch.float32
            samples = torch.rand(images, channels, self.n, dtype=dtype, device=x.device)
        return {**given, "output_size": counts, "_random_samples": as_tensor(samples, x)}

    def channel_axis(self, name: str, ndim: int, call: Call) -> int | None:
        return 1 if name == "_random_samples" else super().channel_axis(name, ndim, call)


def _shares(sizes: Sequence[Any], output_ratio: Any) -> list[Any]:
    if output_ratio is None:
        raise ValueError("either output_size or output_ratio must be given")
    ratios = [real("output_ratio", each) for each in per_axis("output_ratio", output_ratio, len(sizes))]
    if not all(0 < ratio <= 1 for ratio in ratios):
        raise ValueError(f"output_ratio must be above 0 and at most 1, but is {output_ratio!r}")
    return [torch.sym_int(size * ratio) for size, ratio in zip(sizes, ratios, strict=True)]


class Roi(Placed):
    operands = ("boxes",)

    def completed(self, given: Call) -> Call:
        x, boxes = given["input"], given["boxes"]
        if isinstance(boxes, (list, tuple)):
            boxes = _joined([as_tensor(each, x) for each in boxes]) if boxes else x.new_zeros((0, 5), dtype=torch.int64)
        return {**given, "boxes": as_tensor(boxes, x)}

    def channel_axis(self, name: str, ndim: int, call: Call) -> int | None:
        return None if name == "boxes" else super().channel_axis(name, ndim, call)

    def shape(self, call: Call) -> list[Any]:
        return [call["boxes"].shape[0], *super().shape(call)[1:]]


def _joined(items: list[Tensor]) -> Tensor:
    """One (K, 5) tensor, from its rows or from the corners of each image's boxes."""
    if all(each.shape == (5,) for each in items):
        return torch.stack(items)
    numbered = []
    for image, boxes in enumerate(items):
        if boxes.ndim != 2 or boxes.shape[1] != 4:
            raise ValueError(f"a list of boxes must hold tensors of shape (L, 4), but item {image} has {boxes.shape}")
        # A narrow type may not hold the number of an image.
        wide = boxes.float() if boxes.element_size() < 4 else boxes
        numbered.append(torch.cat([torch.full_like(wide[:, :1], image), wide], 1))
    return torch.cat(numbered)


class RoiMean(Roi):
    pass


class RoiMax(Picking, Roi):
    offsets_are_indices = True

    def __init__(self, function: Any, n: int) -> None:
        super().__init__(function, n)
        self.has_indices = True  # only its operator has, for the sake of `located`

    def run(self, x: NDArray, arguments: Call) -> Any:
        if not arguments.get("return_indices"):
            return super().run(x, arguments)
        axis = -1 if arguments["channels_last"] else 1
        named = {name: arguments[name] for name in ("boxes", "output_size", "spatial_scale", "device")}
        return [np.moveaxis(each, 1, axis) for each in roi_pool_with_indices(np.moveaxis(x, axis, 1), **named)]

    def picked(self, x: Tensor, indices: Tensor, call: Call) -> Tensor:
        if call["channels_last"]:
            x, indices = x.movedim(-1, 1), indices.movedim(-1, 1)
        _, channels, *sides = x.shape
        planes = call["boxes"][:, :1].long() * channels + torch.arange(channels, device=x.device)
        places = planes[..., None, None] * math.prod(sides) + indices.clamp(min=0)
        picked = x.reshape(-1).gather(0, places.reshape(-1)).reshape(indices.shape).where(indices >= 0, 0)
        return picked.movedim(1, -1) if call["channels_last"] else picked
