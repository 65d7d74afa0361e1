"""What a reducer is, and the reducers that pooling is made of.

Each class has a shader file with the other half. docs/architecture.md has the contract that those files keep.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

from ..._errors import WgpoolError
from ..._ir import EXACT, F32, F64, NORM, SUM, U32, U64, Accuracy, ElementType
from ..._program import Limits

Fields = dict[str, ElementType]


@dataclass(frozen=True)
class Reducer:
    """Turns a window into one result: `finish(combine(lift(element), ...))`, in any order of combining."""

    source: ElementType
    sink: ElementType

    shader: ClassVar[str]  # its file in shaders_wgsl/window/reducers/
    accuracy: ClassVar[Accuracy] = EXACT

    @property
    def name(self) -> str:
        """As `explain` shows it."""
        return self.shader.replace("_", " ")

    @property
    def fields(self) -> Fields:
        """The members of the accumulator."""
        raise NotImplementedError

    @property
    def sources(self) -> tuple[ElementType, ...]:
        """The arrays that `lift` takes an element of."""
        return (self.source,)

    @property
    def count_type(self) -> ElementType | None:
        """The type in which `finish` wants the number of the window's elements, if it does: F32, U32 or U64."""
        return None

    @property
    def weight(self) -> ElementType | None:
        """The type of the weights of its windows, if they have any. Each tap is then weighed before it is combined."""
        return None

    @property
    def idempotent(self) -> bool:
        """Whether combining an element twice changes nothing, which lets kernels skip some tests."""
        return False

    @property
    def lift_cost(self) -> int:
        """2 if `lift` takes about as long as `combine`."""
        return 1

    def cost(self, limits: Limits) -> int:
        """Roughly how much arithmetic an element takes, where a float32 sum takes 1."""
        return sum(element.words for element in self.fields.values()) ** 2

    def is_bulky(self, limits: Limits) -> bool:
        """Whether `combine` is so much code that a shader should hold only one copy of it."""
        return False

    def without_nan(self) -> "Reducer":
        """The same reducer, for windows that leave NaN out."""
        return self

    def require(self, limits: Limits) -> None:
        """Raises if the device cannot run it."""

    def params(self) -> dict[str, Any]:
        """The members of the shader's `ReducerParams`, which can change without a new shader."""
        return {}


def float_cost(work: ElementType, limits: Limits) -> int:
    """The cost of one operation in this type."""
    return 1 if work == F32 else 16 if limits.native_f64 else 64


def require_native(limits: Limits, what: str, cure: str) -> None:
    if not limits.native_f64:
        raise WgpoolError(f"{what} needs the features shader-f64 and shader-int64, which this device lacks; {cure}")


@dataclass(frozen=True)
class Move(Reducer):
    """For windows of one element. It keeps the element's bits, or casts it."""

    shader = "move"

    @property
    def fields(self) -> Fields:
        return {"element": self.source}


@dataclass(frozen=True)
class Extreme(Reducer):
    """The maximum, or the minimum."""

    least: bool = False
    absolute: bool = False
    finite_if_empty: bool = False  # a window with no element gives the lowest finite float
    shader = "extreme"
    idempotent = True

    @property
    def name(self) -> str:
        return "min" if self.least else "max"

    @property
    def fields(self) -> Fields:
        return {"key": self.source}

    @property
    def count_type(self) -> ElementType | None:
        return F32 if self.finite_if_empty else None

    @property
    def lift_cost(self) -> int:
        return 2 if self.source.kind == "f" else 1


@dataclass(frozen=True)
class Sum(Reducer):
    """The sum in the type `work`. With a `rounding` it is the mean."""

    work: ElementType
    rounding: str = ""  # how a mean becomes an integer: "even" or "zero"
    negated: bool = False
    finite_if_empty: bool = False  # a mean of no elements is 0
    headroom: int = 0  # floats are summed in units of 2 to this power, so that their mean cannot overflow
    shader = "sum"
    accuracy = SUM

    @property
    def name(self) -> str:
        return "mean" if self.rounding else "sum"

    @property
    def fields(self) -> Fields:
        return {"total": self.work}

    @property
    def count_type(self) -> ElementType | None:
        return count_type_for(self.work) if self.rounding else None

    def cost(self, limits: Limits) -> int:
        if self.work.kind == "f":
            return float_cost(self.work, limits)
        return super().cost(limits) * min(self.work.words**2, 4)

    def params(self) -> dict[str, Any]:
        if not self.headroom or self.work == F64:
            return {"headroom": self.headroom, "zero": 0} if self.headroom else {}
        up = 2.0**self.headroom
        return {"down": 1 / up, "up": up, "greatest": F32.greatest / up, "zero": 0}


def headroom_for(source: ElementType, work: ElementType, taps: int) -> int:
    """The `headroom` of a mean of `taps` elements. It is 0 if `work` has a wider range than the elements."""
    return taps.bit_length() + 1 if source.kind == "f" and source.exponent == work.exponent else 0


def count_type_for(work: ElementType) -> ElementType:
    """What a value of this type is divided by."""
    return F32 if work == F32 else U32 if work.size == 4 else U64


def _exponent(work: ElementType, power: float, signed: bool = False) -> dict[str, int]:
    """A `signed` power is that of the magnitude, with the base's sign."""
    return {"bits": work.bits(power), "whole": signed or power % 1 == 0, "odd": signed or power % 2 == 1}


@dataclass(frozen=True)
class _Powers(Reducer):
    work: ElementType
    power: float
    gain: float = 1.0
    accuracy = NORM

    @property
    def fields(self) -> Fields:
        return {"total": self.work}

    def cost(self, limits: Limits) -> int:
        return 4 * float_cost(self.work, limits)

    def require(self, limits: Limits) -> None:
        if self.work == F64:
            require_native(limits, "a float64 norm", "cast the input with x.astype(numpy.float32)")


@dataclass(frozen=True)
class Norm(_Powers):
    """`(gain * sum(x ** power)) ** (1 / power)`, or the same of the mean if it `divides`."""

    absolute: bool = False
    divides: bool = False
    shader = "norm"

    @property
    def count_type(self) -> ElementType | None:
        return count_type_for(self.work) if self.divides else None

    def params(self) -> dict[str, Any]:
        powers = {"power": _exponent(self.work, self.power), "root": _exponent(self.work, 1 / self.power)}
        return powers | {"gain": self.work.bits(self.gain)}


@dataclass(frozen=True, kw_only=True)
class PowerProduct(_Powers):
    """For windows of one element in each of two arrays: `gain * x * base ** power`, as the gradient of a norm needs."""

    base: ElementType
    signed: bool = False  # the power is of the magnitude, and takes the sign of the base
    zero_at_zero: bool = False  # a base of zero gives zero, whatever the power
    zero_at_nan: bool = False  # so does a NaN, whose sign a GPU may drop
    shader = "power_product"

    @property
    def sources(self) -> tuple[ElementType, ...]:
        return self.source, self.base

    def params(self) -> dict[str, Any]:
        return {"power": _exponent(self.work, self.power, self.signed), "gain": self.work.bits(self.gain)}
