"""Chooses a kernel for a pass whose windows have weights or a footprint."""

import numpy as np

from ..._plan.builder import Builder
from .kernels import runs, slide, taps
from .kernels.launch import Launch
from .passes import Pass

# Separable weights take one pass while it loads at most so many columns for each that it stores, and else one an axis.
MAX_ONE_PASS_COST = 1.6
# A footprint that is too large for one shader of runs is halved, if its columns are runs of so many elements.
LEAST_RUN = 8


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
