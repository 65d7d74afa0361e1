"""Which elements a filter leaves out: its `nan_policy`, `min_count` and `nodata`."""

from typing import Any, NamedTuple

from ..._form import kind_of
from ..._frontend.arguments import integer, omits_nan
from ..._frontend.missing import STAND_IN, CannotLeaveOutError
from ..._ir.graph import Value
from ..._ir.missing import Missing


class Omission(NamedTuple):
    nan: bool = False
    min_count: int = 1
    masked: bool = False  # whether there is a `nodata` or a mask

    @staticmethod
    def of(x: Value, taps: int, nan_policy: Any, min_count: Any, nodata: Any) -> "Omission":
        min_count, nan = integer("min_count", min_count, 1), omits_nan(nan_policy)
        if nodata is STAND_IN:
            return Omission(nan, min_count, True)
        if min_count > taps and kind_of(x.dtype) not in "fc":
            raise ValueError(f"min_count is {min_count}, but a window has {taps} elements and {x.dtype} has no NaN")
        return Omission(True, min_count) if nan or min_count > taps else KEEPS_ALL

    @property
    def missing(self) -> Missing | None:
        return None if self == KEEPS_ALL else Missing(self.nan, self.min_count, masked=self.masked)


KEEPS_ALL = Omission()


def refuse_omitting(nan_policy: Any, min_count: Any, nodata: Any, what: str) -> None:
    message = f"nan_policy, min_count and nodata do not apply to {what}; fill the missing first"
    if nodata is STAND_IN:
        raise CannotLeaveOutError(message)
    if omits_nan(nan_policy) or integer("min_count", min_count, 1) > 1:
        raise ValueError(message)
