"""Which cells a filter leaves out: its `nan_policy`, `min_count` and `nodata`."""

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ..._form import DType, kind_of
from ..._ir.elementwise import apply
from ..._ir.gaps import Gaps
from ..._ir.graph import Value
from ..arguments import integer, omits_nan
from ..missing import STAND_IN, CannotLeaveOutError, cell_of, gaps_of, holding, is_nodata, real_number


class Omission(NamedTuple):
    nan: bool = False
    min_count: int = 1
    nodata: Any = None

    @staticmethod
    def of(x: Value, taps: int, nan_policy: Any, min_count: Any, nodata: Any) -> "Omission":
        min_count, nan = integer("min_count", min_count, 1), omits_nan(nan_policy)
        if nodata is not None:
            return Omission(nan, min_count, real_number("nodata", nodata))
        if min_count > taps and kind_of(x.dtype) not in "fc":
            raise ValueError(f"min_count is {min_count}, but a window has {taps} cells and {x.dtype} has no NaN")
        return Omission(True, min_count) if nan or min_count > taps else KEEPS_ALL

    def gaps(self, x: Value, dtype: DType) -> Gaps | None:
        """For one window over `x`, whose result has this dtype."""
        if self.nodata is None:
            return Gaps(True, self.min_count) if self.nan else None
        return gaps_of(x, dtype, "omit" if self.nan else "propagate", self.min_count, self.nodata)

    def takes(self, cval: Any, dtype: DType) -> bool:
        """Whether a constant beyond the edge of an array of this dtype is left out."""
        if cval != cval:
            return bool(self.nan or self.nodata != self.nodata)
        if self.nodata is None or self.nodata is STAND_IN:
            return False
        cell = cell_of(self.nodata, dtype)
        return bool(cval == self.nodata or (cell and cell == cell_of(cval, dtype)))

    def unless_missing(self, result: Value, *terms: Value) -> Value:
        """`result` is arithmetic on these terms, so it is `nodata` wherever one of them is missing."""
        if self.nodata is None or self.nodata is STAND_IN:
            return result
        missing = [is_nodata(term, value) for term in terms for value in (self.nodata, *[np.nan] * self.nan)]
        if not any(missing):
            return result
        return holding(self.nodata, reduce(partial(apply, "logical_or"), filter(None, missing)), result)


KEEPS_ALL = Omission()


def refuse_omitting(nan_policy: Any, min_count: Any, nodata: Any, what: str) -> None:
    if nodata is STAND_IN:
        raise CannotLeaveOutError
    if omits_nan(nan_policy) or integer("min_count", min_count, 1) > 1 or nodata is not None:
        raise ValueError(f"nan_policy, min_count and nodata do not apply to {what}; fill the gaps first")
