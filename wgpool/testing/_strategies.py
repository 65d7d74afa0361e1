"""The strategy for each public function."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from hypothesis import strategies as st
from numpy.typing import DTypeLike

import wgpool

from .._form import supported
from . import _compat, _images, _pooling
from ._arrays import ALL_DTYPES, Maker, Options
from ._call import Call

ARGUMENTS = _pooling.ARGUMENTS | _compat.ARGUMENTS | _images.ARGUMENTS


def function(name: str) -> Callable[..., Any]:
    return operator.attrgetter(name)(wgpool)  # type: ignore[no-any-return]


def name_of(fn: Callable[..., Any] | str) -> str:
    for name in ARGUMENTS:
        if fn in (name, function(name), function(f"reference.{name}")):
            return name
    raise ValueError(f"wgpool.testing: {fn!r} is none of wgpool's operations: {', '.join(ARGUMENTS)}")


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
    NaN, infinities and subnormals.

    Args:
        fn: The function, or its name, such as "compat.ggml.pool_2d".
        dtypes: The dtypes to draw from; by default all that `fn` takes.
        max_cells: About the largest input.
        layouts: Also draw permuted, strided and byte-swapped arrays.
        finite: Leave out NaN and infinities.
    """
    name = name_of(fn)
    options = Options(
        ALL_DTYPES if dtypes is None else tuple(map(supported, dtypes)), max(max_cells, 1), layouts, finite
    )

    @st.composite
    def call(draw: st.DrawFn) -> Call:
        return Call(name, *ARGUMENTS[name](Maker(draw, options)))

    return call()
