"""Chooses a kernel for a pass whose windows have weights or a footprint."""

from dataclasses import replace

import numpy as np

from ..._plan.builder import Builder
from ..._program import Limits
from .kernels import runs, slide, taps
from .kernels.launch import Launch
from .passes import Pass
from .weighted_reducers import WeightedMean
from .wrappers import Omitting, Uncounted

# Separable weights take one pass while it loads at most so many columns for each that it stores, and else one an axis.
MAX_ONE_PASS_COST = 1.6
# A footprint that is too large for one shader of runs is halved, if its columns are runs of so many elements.
LEAST_RUN = 8
# So many weights along an axis are never halved, if a binding has this many bytes for each.
MAX_WHOLE_WEIGHTS, BYTES_A_WEIGHT = 4096, 64


def lightened(pass_: Pass, limits: Limits) -> Pass:
    """A separable mean that omits elements needs under half its words, if the kernels for weights do all of it."""
    wrapped, reducer, axes = pass_.wrapped, pass_.wrapped.reducer, [pass_.axes[i] for i in pass_.windowed]
    if type(wrapped) is not Omitting or not isinstance(reducer, WeightedMean) or wrapped.missing.min_count > 1:
        return pass_
    most = min(MAX_WHOLE_WEIGHTS, limits.binding_bytes // BYTES_A_WEIGHT)
    is_whole = not (pass_.reads_partial or pass_.writes_partial)
    if not (is_whole and pass_.is_box and axes and all(axis.weights and axis.extent <= most for axis in axes)):
        return pass_
    return replace(pass_, wrapped=Uncounted(replace(reducer, shares_range=True), wrapped.missing))


def choose(builder: Builder, pass_: Pass, small: bool) -> Launch | None:
    """None if the pass is better split: by axis if it is separable, and else in halves."""
    limits, family = builder.limits, builder.family
    tuned = not small and family != "taps" and not taps.is_heavy(pass_, limits)
    if pass_.is_box:
        launch = slide.design(pass_, limits) if tuned or family == "slide" else None
        if len(pass_.windowed) > 1:
            return launch if launch and (launch.cost < MAX_ONE_PASS_COST or family in ("slide", "tuned")) else None
        if launch and (pass_.axes[-2].count >= 8 or family == "slide"):
            return launch
    elif runs.serves(pass_) and (tuned or family == "runs"):
        if launch := runs.design(pass_, limits):
            return launch
        if not (limits.compile_budget or limits.software) and _mean_run(pass_) >= LEAST_RUN:
            return None
    return taps.design(pass_, limits, general=small and family != "taps")


def _mean_run(pass_: Pass) -> float:
    footprint = pass_.as_pixels()[0].pattern()[0]
    ends = np.diff(np.atleast_2d(footprint), axis=-2, prepend=False, append=False)
    return float(2 * footprint.sum() / ends.sum())
