"""The strategy for each public function."""

from collections.abc import Callable, Iterable
from typing import Any

from hypothesis import strategies as st
from numpy.typing import DTypeLike

from .._form import supported
from ..reference._missing import DataError
from ._call import OPERATIONS, Call, function as function, name_of
from ._strategies import STRATEGIES
from ._strategies.maker import Maker, Options, installed_dtypes

ARGUMENTS = {name: STRATEGIES[name].strategy for name in sorted(OPERATIONS)}


class Drawing(Maker):
    def __init__(self, draw: st.DrawFn, options: Options) -> None:
        self.draw, self.options = draw, options

    def integer(self, low: int, high: int) -> int:
        return self.draw(st.integers(low, max(low, high)))

    def pick(self, *choices: Any) -> Any:
        return self.draw(st.sampled_from(choices))

    def permutation(self, n: int) -> list[int]:
        return self.draw(st.permutations(range(n)))


def calls(
    fn: Callable[..., Any] | str,
    *,
    dtypes: Iterable[DTypeLike] | None = None,
    max_cells: int = 6000,
    layouts: bool = True,
    finite: bool = False,
) -> st.SearchStrategy[Call]:
    """A hypothesis strategy for valid `Call`s of one of wgpool's functions.

    It favours last windows, odd widths, sizes around vectors and workgroups, ties, extreme integers,
    NaN, infinities and subnormals. About half of its calls are `tuned`, and so reach the kernels of large arrays.

    Args:
        fn: The function, or its name, such as "compat.ggml.pool_2d".
        dtypes: The dtypes to draw from; by default all that `fn` takes, and bfloat16 if ml_dtypes is installed.
        max_cells: About the largest input.
        layouts: Also draw permuted, strided and byte-swapped arrays.
        finite: Leave out NaN and infinities.
    """
    name = name_of(fn)
    chosen = installed_dtypes() if dtypes is None else tuple(map(supported, dtypes))
    options = Options(chosen, max(max_cells, 1), layouts, finite)

    @st.composite
    def call(draw: st.DrawFn) -> Call:
        return Call(name, *ARGUMENTS[name](Drawing(draw, options)), draw(st.booleans()))

    return call().filter(_has_a_result) if OPERATIONS[name].takes_masks else call()


def _has_a_result(call: Call) -> bool:
    """False if the data make the call raise, as when an exact result happens to equal `nodata`."""
    is_range = any(isinstance(each, str) and each == "range" for each in call.args)
    if not is_range and not {"nodata", "min_count", "footprint"} & call.kwargs.keys():
        return True
    try:
        call.expected()
    except DataError:
        return False
    return True
