"""The rows that label, measure and resample, and those of scikit-image, on random shapes and dtypes."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from .._form import NDArray
from . import object_rows, skimage_rows
from .sweep_filters import random_shape
from .workload import Workload


def _inputs_as(dtype: str, row: Workload, shape: tuple[int, ...]) -> list[NDArray]:
    return [x.astype(dtype) if x.dtype.kind == "f" else x for x in replace(row, shape=shape).inputs()]


def sweep(seed: int, count: int) -> Iterator[Workload]:
    rng = random.Random(f"objects {seed}")
    rows = [*object_rows.ROWS, *(row for row in skimage_rows.ROWS if not row.from_host)]
    for i, row in enumerate(rng.sample(rows * math.ceil(count / len(rows)), count)):
        own = replace(row, name=f"#{i}", shape=random_shape(rng, len(row.shape)), target_us=None)
        is_double = row.dtype == "float32" and rng.random() < 0.5
        yield replace(own, dtype="float64", make=partial(_inputs_as, "float64", row)) if is_double else own
