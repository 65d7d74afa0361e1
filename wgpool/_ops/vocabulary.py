"""Checks an `op`, and the arguments that go with only some of them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._form import DType
from .._frontend.arguments import choice, integer, missing_of, real_number
from .._frontend.reducer import Reducer
from .._ir import Axis, ElementType, Missing, Value
from .._primitives.named_statistics import NAMES, statistic_over
from .._primitives.window.statistics import STATISTICS, Statistic

Op = str | Reducer


class Asked(NamedTuple):
    """A statistic with its own arguments."""

    name: str  # empty for a `Reducer`
    statistic: Statistic | None  # unless it picks elements in sorted order
    ddof: int
    q: float | None

    def usual_dtype(self, x: Value) -> DType:
        """The dtype that `downsample` gives by default."""
        return self.statistic.result(ElementType.of(x.dtype)).dtype if self.statistic else x.dtype

    def missing(
        self, x: Value, nan_policy: Any, min_count: int, nodata: Any, may_be_empty: bool = False
    ) -> Missing | None:
        """With a `min_count` of 0, a sum or a count of no elements is 0. Every other statistic still needs one."""
        least = int(not (self.statistic and self.statistic.starts_at_zero))
        return missing_of(x, nan_policy, max(min_count, least), nodata, may_be_empty)

    def over(self, x: Value, windowed: Mapping[int, Axis], dtype: DType, **fields: Any) -> Value:
        """`fields` are those of `statistic_over`."""
        op = self.name or self.statistic
        assert op is not None
        return statistic_over(x, op, windowed, dtype=dtype, ddof=self.ddof, q=self.q, **fields)


def asked(op: Any, ddof: Any, q: Any, names: tuple[str, ...] = NAMES) -> Asked:
    name = "" if isinstance(op, Reducer) else str(choice("op", op, names))
    statistic = STATISTICS.get(name) if name else op._statistic()
    if (ddof := integer("ddof", ddof, 0)) and not (statistic and statistic.takes_ddof):
        raise ValueError(f'ddof goes with op="var" or "std", but op is {op!r} and ddof is {ddof}')
    if (name == "quantile") != (q is not None):
        raise ValueError(f'q goes with op="quantile" and with no other, but op is {op!r} and q is {q!r}')
    if q is not None and not 0 <= real_number("q", q) <= 1:
        raise ValueError(f"q must be from 0 to 1, but is {q!r}")
    return Asked(name, statistic, ddof, None if q is None else float(q))
