"""Times `binary_fill_holes` of a thresholded photograph, from numpy to numpy, beside scipy's."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

import wgpool

from ..._form import NDArray
from ..peers import installed
from ..resident import Bench, verdicts
from ..timing import quick_seconds_per_call
from .workloads import filter_call

NAME = "host-fill-holes"
SIDE = 4096
# A hole depends on all of the image, so the reference is given a small copy of it and not a crop.
SMALL_SIDE = 128


def _mask(side: int) -> NDArray:
    image = installed("PIL.Image")
    photograph = image.fromarray(installed("skimage.data").camera().astype(np.float32))
    enlarged = np.asarray(photograph.resize((side, side), image.Resampling.BICUBIC))
    return np.asarray(enlarged > enlarged.mean())


def row(bench: Bench) -> dict[str, Any]:
    if not installed("skimage.data") or not installed("PIL.Image"):
        return {"name": NAME, "left_out": "its photograph needs scikit-image and Pillow"}

    small = _mask(SMALL_SIDE)
    mask = small if bench.most_bytes else _mask(SIDE)
    workload = filter_call(NAME, mask.shape, "bool", "binary_fill_holes")
    filled = replace(workload, kwargs={"device": bench.device}).bound(wgpool)
    found: dict[str, Any] = {"name": NAME, "call": f"{workload} of a photograph", "peers_us": {}}
    is_right, result = np.array_equal(filled(small), workload.bound(wgpool.reference)(small)), filled(mask)
    if bench.with_peers and (scipy := installed("scipy.ndimage")):
        start = time.perf_counter()
        theirs = scipy.binary_fill_holes(mask)
        found["peers_us"]["scipy"] = (time.perf_counter() - start) * 1e6
        is_right = is_right and np.array_equal(result, theirs)
    if not is_right:
        return found | {"error": f"the result of {found['call']} is wrong"}
    found["wgpool_us"] = 1e6 * quick_seconds_per_call(lambda: filled(mask), bench.device.synchronize, bench.warm)
    return found | verdicts(found)
