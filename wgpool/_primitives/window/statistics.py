"""The reductions that an `op` can name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ..._ir import DEVIATION, DIFFERENCE, F32, F64, I32, I64, ROOT_MEAN_SQUARE, U32, U64, ElementType, integer, sum_type
from ..._program import Limits
from .reducers import Extreme, Fields, Reducer, Sum, count_type_for, float_cost, headroom_for


def _float_work(source: ElementType, sink: ElementType) -> ElementType:
    """float32, if that holds every element exactly and is accurate enough for the result."""
    return F32 if sink.kind == "f" and sink != F64 and source.size <= (4 if source.kind == "f" else 2) else F64


def _has_small_sums(source: ElementType, taps: int) -> bool:
    """Whether the elements are narrow integers whose sum fits in one word, and the sum of their squares in two."""
    return source.kind != "f" and source.size <= 2 and taps << 8 * source.size <= 1 << 32


@dataclass(frozen=True)
class Range(Reducer):
    """The maximum less the minimum."""

    shader = "range"
    idempotent = True
    accuracy = DIFFERENCE

    @property
    def fields(self) -> Fields:
        return {"low": self.source, "high": self.source}

    @property
    def work(self) -> ElementType:
        return sum_type(self.source, self.sink) if self.source.kind == "f" else integer(self.source.size)


@dataclass(frozen=True)
class Count(Reducer):
    """How many elements are not NaN."""

    work: ElementType
    shader = "count"

    @property
    def fields(self) -> Fields:
        return {"count": self.work}


@dataclass(frozen=True)
class _Variance(Reducer):
    work: ElementType
    ddof: int
    rooted: bool  # whether the result is the standard deviation
    accuracy = DEVIATION

    @property
    def name(self) -> str:
        return "std" if self.rooted else "var"

    def params(self) -> dict[str, Any]:
        return {"ddof": min(self.ddof, 2**64 - 1), "rooted": int(self.rooted)}


@dataclass(frozen=True)
class Variance(_Variance):
    """Merges counts, means and squared deviations, so that no large sums cancel."""

    shader = "variance"

    @property
    def fields(self) -> Fields:
        floats = dict.fromkeys(("center", "offset", "squares"), self.work)
        return floats | {"count": count_type_for(self.work), "scale": I32}

    def cost(self, limits: Limits) -> int:
        return 30 * float_cost(self.work, limits)

    def is_bulky(self, limits: Limits) -> bool:
        return self.work == F64 and not limits.native_f64

    def params(self) -> dict[str, Any]:
        return super().params() | {"zero": 0}


@dataclass(frozen=True)
class IntegerVariance(_Variance):
    """From the exact sums of narrow integers and of their squares, which takes a tenth of the arithmetic."""

    shader = "integer_variance"
    count_type = U32

    @property
    def fields(self) -> Fields:
        return {"squares": U64, "total": U32}


@dataclass(frozen=True)
class RootMeanSquare(Reducer):
    work: ElementType
    exact: bool  # whether the squares are summed as integers
    shader = "rms"
    accuracy = ROOT_MEAN_SQUARE

    @property
    def fields(self) -> Fields:
        return {"squares": U64} if self.exact else {"squares": self.work, "scale": I32}

    @property
    def count_type(self) -> ElementType:
        return count_type_for(self.work)

    def cost(self, limits: Limits) -> int:
        return 4 * (1 if self.exact else float_cost(self.work, limits))

    def is_bulky(self, limits: Limits) -> bool:
        return self.work == F64 and not (limits.native_f64 or self.exact)


def _extreme(least: bool, source: ElementType, sink: ElementType, taps: int, **options: Any) -> Reducer:
    return Extreme(source, sink, least, **options)


def _sum(source: ElementType, sink: ElementType, taps: int) -> Reducer:
    return Sum(source, sink, sum_type(source, sink, taps, divides=False))


def _mean(
    source: ElementType, sink: ElementType, taps: int, rounding: str = "even", stays_finite: bool = False, **fields: Any
) -> Reducer:
    """Unless it `stays_finite`, a mean overflows where its sum does, as PyTorch's and numpy's do."""
    work = sum_type(source, sink, taps)
    headroom = headroom_for(source, work, taps) if stays_finite else 0
    return Sum(source, sink, work, "even" if sink.kind == "f" else rounding, headroom=headroom, **fields)


def _variance(rooted: bool, source: ElementType, sink: ElementType, taps: int, ddof: int = 0) -> Reducer:
    if sink.kind != "f":
        raise TypeError(f"dtype must be a float for a variance or a standard deviation, not {sink.name}")
    kind = IntegerVariance if _has_small_sums(source, taps) else Variance
    return kind(source, sink, _float_work(source, sink), ddof, rooted)


def _rms(source: ElementType, sink: ElementType, taps: int) -> Reducer:
    return RootMeanSquare(source, sink, _float_work(source, sink), _has_small_sums(source, taps))


def _widened(source: ElementType) -> ElementType:
    return source if source.kind == "f" else U64 if source.kind == "u" else I64


def _holding_ranges(source: ElementType) -> ElementType:
    """A range of signed integers takes one more bit. The next signed type can also hold a negative `nodata`."""
    return integer(min(2 * source.size, 8), signed=True) if source.kind == "i" else source


def _floating(source: ElementType) -> ElementType:
    return source if source.kind == "f" else F64


class Statistic(NamedTuple):
    # Takes the types of the input and the result, the most elements of a window, and any options of its own.
    reducer: Callable[..., Reducer]
    # The type of the result, unless the caller names one.
    result: Callable[[ElementType], ElementType] = lambda source: source
    takes_ddof: bool = False
    # Whether a window of no elements gives 0. If not, one of only NaN gives NaN when NaN is omitted.
    starts_at_zero: bool = False


STATISTICS = {
    "mean": Statistic(_mean),
    "sum": Statistic(_sum, _widened, starts_at_zero=True),
    "max": Statistic(partial(_extreme, False)),
    "min": Statistic(partial(_extreme, True)),
    "range": Statistic(lambda source, sink, taps: Range(source, sink), _holding_ranges),
    "count": Statistic(
        lambda source, sink, taps: Count(source, sink, U64 if taps >> 32 else U32), lambda _: I64, starts_at_zero=True
    ),
    "var": Statistic(partial(_variance, False), _floating, takes_ddof=True),
    "std": Statistic(partial(_variance, True), _floating, takes_ddof=True),
    "rms": Statistic(_rms),
}
