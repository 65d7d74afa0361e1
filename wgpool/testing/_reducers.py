"""Holds a user's `Reducer` against their own definition of it in numpy."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import hypothesis
import numpy as np
from hypothesis import strategies as st
from numpy.typing import DTypeLike

from .. import _api
from .._form import NDArray, kind_of, supported
from .._frontend.reducer import Reducer
from .._ir import ElementType
from .._primitives.window.user_reducer import SCALARS
from ._call import Call, function
from ._calls import calls
from ._compare import assert_close, assert_same, finite_magnitudes
from ._functions import TOLERANCES
from ._search import describe, name_for, search
from ._shrink import shrunk
from ._strategies import families
from ._strategies.maker import installed_dtypes

MAX_ELEMENTS = 600


class _Trial(NamedTuple):
    call: Call
    family: str


def _with_op(call: Call, op: Any, x: NDArray | None = None) -> Call:
    """The arguments of both functions start with the array, and have one string: the op."""
    args = [op if isinstance(each, str | Reducer) else each for each in call.args[1:]]
    return dataclasses.replace(call, args=(call.args[0] if x is None else x, *args))


def check_reducer(reducer: Reducer, like: Any, dtypes: Iterable[DTypeLike] | None, examples: int, seed: int) -> None:
    if not callable(like):
        raise TypeError(f"wgpool.testing.check: like must be the Reducer's definition in numpy, not {like!r}")
    taken = [each for each in installed_dtypes() if reducer._takes(ElementType.of(each))]
    chosen = taken if dtypes is None else list(map(supported, dtypes))
    # A fault in the text or the dtypes is raised as it is, since no example would say more.
    for dtype in chosen:
        _api.explain(_api.downsample, np.zeros(1, dtype), 1, reducer)
    floats = SCALARS[reducer._code.element].kind == "f"

    @st.composite
    def trials(draw: st.DrawFn) -> _Trial:
        names = "reduce_window", "downsample"
        call = draw(st.one_of([calls(name, dtypes=chosen, max_cells=MAX_ELEMENTS) for name in names]))
        x = _gentle(call.args[0], draw(st.integers(0, 99))) if floats else call.args[0]
        dropped = "rank", "dtype", "ddof", "q", "nan_policy", "nodata"
        kwargs = {name: value for name, value in call.kwargs.items() if name not in dropped}
        if draw(st.booleans()):
            kwargs["memory_budget"] = 200 * MAX_ELEMENTS
        call = _with_op(Call(call.name, call.args, kwargs), reducer, x)
        return _Trial(call, draw(st.sampled_from(["tuned", *families("reduce_window")])))

    def test(trial: _Trial) -> None:
        try:
            want = _with_op(trial.call, like).expected()
            sizes = _with_op(trial.call, like, np.abs(trial.call.args[0])).expected() if floats else want
        except ValueError:  # numpy's maximum of an empty window, say
            hypothesis.reject()
        _compare(_result(trial), want, sizes, SCALARS[reducer._code.result])

    if failure := search(trials(), test, examples, seed):
        (call, family), error = failure
        # A 0 is not gentle to a reducer that takes logarithms or divides.
        call, error = shrunk(call, error, lambda call: test(_Trial(call, family)), blank=int(floats))
        name = name_for(like, "definition")
        raise AssertionError(
            f"the Reducer differs from {name}: {describe(error)}\n\n"
            f"import numpy as np, wgpool\n"
            f"with wgpool.use_kernels({family!r}):\n"
            f"    got = {call.source()}\n"
            f"want = {_with_op(call, _Named(name)).source(f'wgpool.reference.{call.name}')}\n"
        ) from error


class _Named(NamedTuple):
    name: str

    def __repr__(self) -> str:
        return self.name


def _gentle(x: NDArray, seed: int) -> NDArray:
    """Elements of about 1 in size, so that no sum, product or exponential of many of them overflows."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([1, 1, 1, -1 if kind_of(x.dtype) in "if" else 0], x.shape)
    sizes = 2 ** (rng.integers(-4, 5, x.shape) / 16) if kind_of(x.dtype) == "f" else 1
    return np.asarray(signs * sizes).astype(x.dtype)


def _result(trial: _Trial) -> NDArray:
    run: Callable[..., NDArray] = function(trial.call.name)
    try:
        with _api.use_kernels(trial.family):
            return np.asarray(trial.call(run))
    except (_api.WgpoolError, ValueError) as error:
        if "cannot serve this call" in str(error) or "one window needs" in str(error):
            hypothesis.reject()
        raise


def _compare(got: NDArray, want: NDArray, sizes: NDArray, result: ElementType) -> None:
    with np.errstate(all="ignore"):
        if result.kind != "f" or kind_of(got.dtype) != "f":
            assert_same(got, want.astype(result.dtype).astype(got.dtype))
        else:
            scale = np.maximum(finite_magnitudes(want), finite_magnitudes(sizes))
            assert_close(got, want.astype(got.dtype), scale, TOLERANCES[min(result.size, max(got.itemsize, 4))])
