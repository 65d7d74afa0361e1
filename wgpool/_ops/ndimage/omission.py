"""Which elements a filter leaves out, and the four keywords that say so."""

from typing import Any, Literal, NamedTuple

from ..._form import kind_of
from ..._frontend.arguments import STAND_IN, CannotLeaveOutError, integer, omits_nan
from ..._ir import Missing, Value


class Omit(NamedTuple):
    """A translator's parameter `omit` stands for these keywords of its public function."""

    nan_policy: Literal["propagate", "omit"] = "propagate"
    min_count: int = 1
    nodata: Any = None
    fill_missing: bool = False

    def missing(self, x: Value, taps: int) -> Missing | None:
        """None if every window of `taps` elements keeps them all."""
        min_count, nan = integer("min_count", self.min_count, 1), omits_nan(self.nan_policy)
        if self.nodata is STAND_IN:
            return Missing(nan, min_count, masked=True)
        if min_count > taps and kind_of(x.dtype) not in "fc":
            raise ValueError(f"min_count is {min_count}, but a window has {taps} elements and {x.dtype} has no NaN")
        return Missing(True, min_count) if nan or min_count > taps else None

    def refuse(self, what: str) -> None:
        """Raises if any element is to be left out."""
        message = f"nan_policy, min_count and nodata do not apply to {what}; fill the missing first"
        if self.nodata is STAND_IN:
            raise CannotLeaveOutError(message)
        if omits_nan(self.nan_policy) or integer("min_count", self.min_count, 1) > 1:
            raise ValueError(message)
