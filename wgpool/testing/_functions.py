"""Holds any function of arrays against a definition in numpy."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import hypothesis
import numpy as np
from hypothesis import strategies as st

from .._form import DType, NDArray, kind_of, supported
from .._ir import ElementType
from ._call import Call
from ._compare import finite_magnitudes, report
from ._literal import literal
from ._search import describe, name_for, search
from ._shrink import shrunk

Side = int | str | range
# By the size of a float: the share of a result by which it may differ, or of the result for the elements' magnitudes
# if that is more.
TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-10}
# The named sides of one call multiply to at most this much.
MAX_ELEMENTS, MAX_SIDE = 1 << 14, 1100


def check_function(
    candidate: Callable[..., Any],
    like: Callable[..., Any],
    shapes: Sequence[Sequence[Side]] | None,
    dtypes: Iterable[Any] | None,
    finite: bool,
    tolerances: tuple[float | None, float],
    *effort: int,
) -> None:
    shapes = _checked_shapes(shapes, candidate)
    kinds = [[*map(supported, own if type(own) is tuple else [own] * len(shapes))] for own in dtypes or ["float32"]]
    if any(len(own) != len(shapes) for own in kinds):
        raise ValueError(
            f"wgpool.testing.check: a tuple among the dtypes must have one for each of {len(shapes)} arrays"
        )

    @st.composite
    def calls(draw: st.DrawFn) -> Call:
        names = dict.fromkeys(side for shape in shapes for side in shape if isinstance(side, str))
        most = min(round(MAX_ELEMENTS ** (1 / max(len(names), 1))), MAX_SIDE)
        named = {name: draw(st.integers(1, min(8, most)) | st.integers(1, most)) for name in names}
        sizes = [[draw(st.sampled_from(n)) if type(n) is range else named.get(n, n) for n in own] for own in shapes]  # type: ignore[arg-type]
        rng, is_plain = np.random.default_rng(draw(st.integers(0, 999))), finite or draw(st.integers(0, 2)) < 2
        pairs = zip(sizes, draw(st.sampled_from(kinds)), strict=True)
        return Call("", tuple(_elements(rng, shape, dtype, is_plain) for shape, dtype in pairs))

    def test(call: Call) -> None:
        with np.errstate(all="ignore"):
            wanted, sizes = call(like), call(lambda *arrays: like(*map(np.abs, arrays)))
        try:
            found = call(candidate)
        except NotImplementedError:
            hypothesis.reject()
        if not isinstance(wanted, tuple | list):
            found, wanted, sizes = [found], [wanted], [sizes]
        elif not isinstance(found, tuple | list) or len(found) != len(wanted):
            raise AssertionError(f"expected {len(wanted)} results, got {type(found).__name__}")
        for got, want, size in zip(found, wanted, sizes, strict=True):
            _compare(np.asarray(got), np.asarray(want), np.asarray(size), *tolerances)

    if failure := search(calls(), test, *effort):
        call, error = shrunk(*failure, lambda call: test(call) if _fits(call.args, shapes) else None)
        name, other = name_for(candidate, "candidate"), name_for(like, "definition")
        raise AssertionError(
            f"{name} differs from {other}: {describe(error)}\n\n"
            f"import numpy as np\narrays = {literal(list(call.args))}\n"
            f"got, want = {name}(*arrays), {f'np.{other}' if getattr(np, other, None) is like else other}(*arrays)\n"
        ) from error


def _checked_shapes(shapes: Any, candidate: Callable[..., Any]) -> Sequence[Sequence[Side]]:
    """By default each parameter that has no default takes a vector, and all have one length."""
    if shapes is None:
        parameters = inspect.signature(candidate).parameters.values()
        return [("n",)] * max(sum(own.default is own.empty and own.kind < own.VAR_POSITIONAL for own in parameters), 1)
    is_listed = isinstance(shapes, list | tuple) and all(isinstance(shape, list | tuple) for shape in shapes)
    if not is_listed or not shapes or not all(isinstance(side, Side) for shape in shapes for side in shape):
        raise TypeError(f"wgpool.testing.check: shapes must list a shape for each array, as [('n', 4)], not {shapes!r}")
    return shapes  # type: ignore[no-any-return]


def _fits(arrays: Sequence[NDArray], shapes: Sequence[Sequence[Side]]) -> bool:
    named: dict[str, int] = {}
    return all(
        size in side
        if isinstance(side, range)
        else size == (named.setdefault(side, size) if isinstance(side, str) else side)
        for x, shape in zip(arrays, shapes, strict=True)
        for size, side in zip(x.shape, shape, strict=True)
    )


def _elements(rng: np.random.Generator, shape: Any, dtype: DType, is_plain: bool) -> NDArray:
    """Plain elements are of about 1 in size, or integers below 100. Among the others are the ends of the dtype."""
    is_float = kind_of(dtype) == "f"
    ends: Any = (np.nan, np.inf, -np.inf, -0.0) if is_float else ElementType.of(dtype).bounds
    plain = rng.standard_normal(shape) if is_float else rng.integers(max(ends[0], -99), min(ends[1], 99) + 1, shape)
    is_end = rng.random(shape) < (0 if is_plain else rng.choice([0.01, 0.3]))
    return np.where(is_end, rng.choice(np.array(ends, dtype), shape), np.asarray(plain).astype(dtype))


def _compare(got: NDArray, want: NDArray, sizes: NDArray, rtol: float | None, atol: float) -> None:
    """`sizes` is the result for the elements' magnitudes. It allows for sums that cancel."""
    is_float = kind_of(got.dtype) == "f"
    if got.shape != want.shape or is_float != (kind_of(want.dtype) == "f"):
        raise AssertionError(f"expected {want.dtype} of shape {want.shape}, got {got.dtype} of shape {got.shape}")
    if not is_float:
        report(got, want, got == want)
        return
    with np.errstate(all="ignore"):
        rounded, found = want.astype(got.dtype).astype(float), got.astype(float)
        scale = np.maximum(finite_magnitudes(rounded), finite_magnitudes(sizes) if sizes.shape == want.shape else 0)
        allowed = (TOLERANCES[got.itemsize] if rtol is None else rtol) * scale + atol
        allowed += ElementType.of(got.dtype).least_normal
        report(
            got, want, (found == rounded) | (abs(found - rounded) <= allowed) | (np.isnan(found) & np.isnan(rounded))
        )
