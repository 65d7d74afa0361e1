"""How close a float result is promised to be. docs/semantics.md states the same in words."""

from typing import NamedTuple


class Accuracy(NamedTuple):
    single: float  # for a float32 result, and for one of 16 bits before its last rounding
    double: float
    # The error is a share of the same sum over the elements' magnitudes, or else of the true result.
    of_magnitudes: bool = False
    flushed: int = 0  # how many subnormal terms may each be lost to a result that is not judged by magnitudes
    through_floats: bool = False  # whether an integer result is rounded from a float64, and so not exact


EXACT = Accuracy(0, 0)
SUM = Accuracy(1e-5, 1e-13, of_magnitudes=True)
# A power and a root each cost a few roundings more than a sum.
NORM = Accuracy(2e-5, 1e-12)
DEVIATION = Accuracy(1e-4, 1e-10, flushed=4)
ROOT_MEAN_SQUARE = Accuracy(1e-5, 1e-13, through_floats=True)
# One exponential or logarithm.
SERIES = Accuracy(3e-7, 7e-16)
# One subtraction.
DIFFERENCE = Accuracy(1.2e-7, 2.3e-16)
