"""Valid arguments for `rolling` and `focal`."""

import math

import numpy as np

from ..._form import kind_of
from ..._primitives.named_statistics import NAMES
from .filters import MODES, filling, footprint, sizes_along
from .images import nan_policy, nodata, own_arguments
from .maker import Arguments, Maker, given, short

# The reference lists every element of every window.
_TAPS_PER_ELEMENT = 40


def rolling(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(1, 2, 3)))
    op, axis = m.pick(*NAMES), m.integer(0, x.ndim - 1)
    (window,) = sizes_along(m, x, [axis], _TAPS_PER_ELEMENT)
    fewest = m.integer(0, window) if m.sometimes() else None
    options = given(axis=(axis, x.ndim - 1), min_count=(fewest, None), center=(m.sometimes(3), False))
    return (x, op, window), options | own_arguments(m, x, op) | nodata(m, x, op)


def focal(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    op, axes = m.pick(*NAMES), [axis for axis in m.permutation(x.ndim) if not m.sometimes(5)] or [0]
    sizes = sizes_along(m, x, axes, _TAPS_PER_ELEMENT)
    elements = footprint(m, sizes) if m.sometimes() else None
    # "shrink" and "constant" do not go together.
    names = [name for name in ("shrink", *MODES) if name != "constant"] if m.sometimes() else MODES
    modes = [m.pick(*names) for _ in axes] if m.sometimes(4) else [m.pick("shrink", "shrink", m.pick(*MODES))]
    taps = math.prod(sizes) if elements is None else int(np.sum(elements))
    options = given(
        axes=(tuple(axes), tuple(range(x.ndim))),
        mode=(modes[0] if len(modes) == 1 else tuple(modes), "shrink"),
        cval=(m.pick(0, 1, *[-2.5, 100] * (kind_of(x.dtype) == "f")) if "constant" in modes else 0, 0),
        min_count=(m.integer(0, taps) if m.sometimes(3) else 1, 1),
    )
    options |= nan_policy(m) | own_arguments(m, x, op) | nodata(m, x, op)
    options |= filling(m, options)
    return ((x, op, short(sizes)), options) if elements is None else ((x, op), {"footprint": elements} | options)
