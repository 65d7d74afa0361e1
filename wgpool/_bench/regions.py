"""Times ROI pooling beside torchvision, on the finest feature map of a detector for two images of 800x1216."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import wgpool

from .._form import NDArray
from .peers import cuda_torch, installed
from .resident import Bench, verdicts
from .workloads import random

SHAPE, COUNT, BINS = (2, 256, 200, 304), 1000, 7
# For a software adapter.
FEW_CHANNELS, FEW_BOXES = 2, 10


class Regions(NamedTuple):
    function: str
    sides: tuple[int, int]  # the least and the greatest of a box, in cells
    kwargs: dict[str, Any]


WORKLOADS = {
    "roi-align": Regions("roi_align", (4, 64), {}),
    "roi-align-2": Regions("roi_align", (4, 64), {"sampling_ratio": 2}),
    "roi-align-large": Regions("roi_align", (16, 200), {}),
    "roi-pool": Regions("roi_pool", (4, 64), {}),
}


def boxes(count: int, sides: tuple[int, int]) -> NDArray:
    """They lie anywhere inside their images, and the logarithms of their sides are uniform."""
    rng = np.random.default_rng(0)
    sizes = np.exp(rng.uniform(np.log(sides[0]), np.log(sides[1]), (count, 2)))
    starts = rng.random((count, 2)) * (np.array(SHAPE[:1:-1]) - sizes)
    return np.column_stack([np.sort(rng.integers(0, SHAPE[0], count)), starts, starts + sizes]).astype(np.float32)


def _timed(bench: Bench, workload: Regions, x: NDArray, table: NDArray) -> dict[str, Any]:
    def call(module: Any, *arrays: Any) -> Any:
        return getattr(module, workload.function)(*arrays, BINS, **workload.kwargs)

    arrays, ends = [wgpool.to_device(each, bench.device) for each in (x, table)], [0, -1]
    expected = call(wgpool.reference, x[:, ends], table[ends])
    if not np.allclose(call(wgpool, *arrays).numpy()[ends][:, ends], expected, 2e-5, 2e-5):
        raise wgpool.WgpoolError(f"the result of {workload.function} is wrong")
    row: dict[str, Any] = {"wgpool_us": 1e6 * bench.seconds(lambda: call(wgpool, *arrays))}
    if bench.with_peers and not bench.most_bytes and (torch := cuda_torch()) and (vision := installed("torchvision")):
        tensors = [torch.from_numpy(each).cuda() for each in (x, table)]
        theirs = 1e6 * bench.seconds(lambda: call(vision.ops, *tensors), torch.cuda.synchronize)
        row["peers_us"] = {"torchvision": theirs}
    return row


def rows(bench: Bench, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    shape, count = ((SHAPE[0], FEW_CHANNELS, *SHAPE[2:]), FEW_BOXES) if bench.most_bytes else (SHAPE, COUNT)
    for name, workload in WORKLOADS.items():
        if name not in names:
            continue
        parts = [f"{'x'.join(map(str, shape))} float32", "{} boxes of {} to {} cells".format(count, *workload.sides)]
        parts += [str(BINS), *(f"{key}={value}" for key, value in workload.kwargs.items())]
        row: dict[str, Any] = {"name": name, "call": f"{workload.function}({', '.join(parts)})", "peers_us": {}}
        try:
            row |= _timed(bench, workload, random(shape, "float32"), boxes(count, workload.sides))
        except wgpool.WgpoolError as error:
            row["error"] = str(error)
        yield row | verdicts(row)
