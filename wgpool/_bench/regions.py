"""Times ROI pooling beside torchvision, and fractional pooling beside PyTorch."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import wgpool

from .._form import NDArray
from .peers import cuda_torch, installed, torch_gradient
from .resident import Bench, verdicts
from .workloads import random

# The finest feature map of a detector, for two images of 800x1216.
SHAPE, COUNT, BINS = (2, 256, 200, 304), 1000, 7
# For a software adapter.
FEW_CHANNELS, FEW_BOXES = 2, 10


@dataclass(frozen=True)
class Regions:
    function: str
    sides: tuple[int, int]  # the least and the greatest of a box, in elements
    kwargs: dict[str, Any]
    backward: bool = False
    peer = "torchvision", "torchvision.ops"  # its name, and the module that has the function

    def inputs(self, few: bool) -> tuple[NDArray, NDArray]:
        shape = (SHAPE[0], FEW_CHANNELS, *SHAPE[2:]) if few else SHAPE
        return random(shape, "float32"), boxes(FEW_BOXES if few else COUNT, self.sides)

    def arguments(self, table: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (table, BINS), self.kwargs

    def describe(self, table: NDArray) -> list[str]:
        parts = ["{} boxes of {} to {} elements".format(len(table), *self.sides), str(BINS)]
        return parts + [f"{key}={value}" for key, value in self.kwargs.items()]


@dataclass(frozen=True)
class Fractions:
    function: str
    shape: tuple[int, ...]
    window: int
    output_size: int
    backward: bool = False
    peer = "torch", "torch.nn.functional"

    def inputs(self, few: bool) -> tuple[NDArray, NDArray]:
        shape = (1, FEW_CHANNELS, *self.shape[2:]) if few else self.shape
        return random(shape, "float32"), np.random.default_rng(0).random((*shape[:2], len(shape) - 2), np.float32)

    def arguments(self, samples: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.window, self.output_size), {"_random_samples": samples}

    def describe(self, samples: NDArray) -> list[str]:
        return [str(self.window), str(self.output_size)]


_POOLS: dict[str, Regions | Fractions] = {
    "roi-align": Regions("roi_align", (4, 64), {}),
    "roi-align-2": Regions("roi_align", (4, 64), {"sampling_ratio": 2}),
    "roi-align-large": Regions("roi_align", (16, 200), {}),
    "roi-pool": Regions("roi_pool", (4, 64), {}),
    "fractional": Fractions("fractional_max_pool2d", (64, 64, 112, 112), 2, 78),
}
WORKLOADS = _POOLS | {
    f"grad-{name}": replace(_POOLS[name], backward=True) for name in ("roi-align", "roi-pool", "fractional")
}


def boxes(count: int, sides: tuple[int, int]) -> NDArray:
    """They lie anywhere inside their images, and the logarithms of their sides are uniform."""
    rng = np.random.default_rng(0)
    sizes = np.exp(rng.uniform(np.log(sides[0]), np.log(sides[1]), (count, 2)))
    starts = rng.random((count, 2)) * (np.array(SHAPE[:1:-1]) - sizes)
    return np.column_stack([np.sort(rng.integers(0, SHAPE[0], count)), starts, starts + sizes]).astype(np.float32)


def _checked_call(bench: Bench, workload: Regions | Fractions, x: NDArray, table: NDArray) -> Callable[[], Any]:
    """The call to time, once the first and the last channel of its result have been checked."""
    fn, array, ends = getattr(wgpool, workload.function), wgpool.to_device(x, bench.device), np.s_[:, [0, -1]]
    args, kwargs = workload.arguments(wgpool.to_device(table, bench.device))
    # Each channel has samples of its own, but they all share the boxes.
    end_args, end_kwargs = workload.arguments(table[ends] if isinstance(workload, Fractions) else table)
    if workload.backward:
        y, backward = wgpool.vjp(fn, array, *args, **kwargs)
        grad = random(y.shape, "float32")
        call = functools.partial(backward, wgpool.to_device(grad, bench.device))
        expected = wgpool.reference.vjp(fn, x[ends], *end_args, **end_kwargs)[1](grad[ends])
    else:
        call = functools.partial(fn, array, *args, **kwargs)
        expected = getattr(wgpool.reference, workload.function)(x[ends], *end_args, **end_kwargs)
    if not np.allclose(call().numpy()[ends], expected, 2e-5, 2e-5):
        raise wgpool.WgpoolError(f"the result of {workload.function} is wrong")
    return call


def _peers_us(bench: Bench, workload: Regions | Fractions, x: NDArray, table: NDArray) -> dict[str, float]:
    name, module = workload.peer
    if not bench.with_peers or bench.most_bytes or not (torch := cuda_torch()) or not installed(module):
        return {}
    fn, tensor = getattr(installed(module), workload.function), torch.from_numpy(x).cuda()
    args, kwargs = workload.arguments(torch.from_numpy(table).cuda())

    def forward(elements: Any) -> Any:
        return fn(elements, *args, **kwargs)

    call = torch_gradient(forward, tensor) if workload.backward else functools.partial(forward, tensor)
    return {name: 1e6 * bench.seconds(call, torch.cuda.synchronize)}


def rows(bench: Bench, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name, workload in WORKLOADS.items():
        if name not in names:
            continue
        x, table = workload.inputs(few=bool(bench.most_bytes))
        parts = ", ".join([f"{'x'.join(map(str, x.shape))} float32", *workload.describe(table)])
        call = f"{'gradient of ' * workload.backward}{workload.function}({parts})"
        row: dict[str, Any] = {"name": name, "call": call, "peers_us": {}}
        try:
            row["wgpool_us"] = 1e6 * bench.seconds(_checked_call(bench, workload, x, table))
            row["peers_us"] = _peers_us(bench, workload, x, table)
        except wgpool.WgpoolError as error:
            row["error"] = str(error)
        yield row | verdicts(row)
