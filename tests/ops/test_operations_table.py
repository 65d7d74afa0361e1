"""The table of docs/operations.md is current, and the public functions do what it says."""

import functools
import re

import numpy as np
import pytest

import wgpool
from wgpool.testing._call import OPERATIONS, _mapped, function

from ..operations_table import DTYPES, PAGE, TABLE, current_page, plain_call
from ..support import needs


def read_rows():
    for line in TABLE.search(PAGE.read_text())[0].splitlines()[2:]:
        listed, *elements = line.strip("| ").split(" | ")
        module, *names = re.findall(r"[\w.]+", listed)
        yield [f"{module}.{name}".removeprefix("wgpool.") for name in names], *elements


# Every operation is asked what it takes. Only the first of each row also runs, since that compiles shaders.
ROWS = list(read_rows())


def with_elements(name, change):
    """The plain call, with its float arrays changed."""
    args, kwargs = plain_call(name)
    if name.startswith(("ndimage.correlate", "ndimage.convolve")):
        args = args[0], abs(args[1]) + 1  # negative weights cannot leave anything out
    return function(name)(*_mapped(args, lambda x: change(x) if x.dtype == np.float32 else x), **kwargs)


def first(result):
    return result[0] if isinstance(result, list | tuple) else result


def column(number):
    return pytest.mark.parametrize("names, claim", [pytest.param(row[0], row[number], id=row[0][0]) for row in ROWS])


def test_the_page_is_current():
    needs("ml_dtypes")
    assert PAGE.read_text() == current_page(), "run: python -m tests.operations_table"
    assert sorted(name for row in ROWS for name in row[0]) == sorted(OPERATIONS)


@column(1)
def test_dtypes(names, claim):
    needs("ml_dtypes")
    has_float64 = {"shader-f64", "shader-int64"} <= set(wgpool.default_device().features)
    for name in names:
        for dtype in "f2", "bfloat16", "f8", "u1", "i8", "?", "c8":
            args, kwargs = plain_call(name, dtype)
            if "lp_pool" in name and dtype == "f8" and not has_float64:
                with pytest.raises(wgpool.WgpoolError, match="shader-f64"):
                    function(name)(*args, **kwargs)
            elif dtype in DTYPES[claim]:
                assert wgpool.explain(function(name), *args, **kwargs).kernels
            else:
                with pytest.raises(TypeError, match=name):
                    function(name)(*args, **kwargs)


@column(2)
def test_missing_data(names, claim):
    def with_a_hole(value, x):
        return np.ma.masked_array(np.where(x == 3, np.float32(value), x), x == 3)

    if claim == "No":
        for name in names:
            with pytest.raises(TypeError, match="masked"):
                with_elements(name, functools.partial(with_a_hole, 0))
        return
    low, high = (first(with_elements(names[0], functools.partial(with_a_hole, value))) for value in (-1000, 1000))
    assert low.count() and low.tolist() == high.tolist()
    da = needs("dask.array")
    for name in names:
        lazy = first(with_elements(name, lambda x: da.ma.masked_equal(da.from_array(x), 3)))
        assert np.ma.isMaskedArray(lazy._meta)


@pytest.mark.slow
@column(3)
def test_streaming(names, claim):
    da = needs("dask.array")
    for name in names:
        if claim == "No":
            with pytest.raises(TypeError, match="does not take a Dask array"):
                with_elements(name, da.from_array)
            continue
        assert isinstance(first(with_elements(name, da.from_array)), da.Array)
        (args, kwargs), fn = plain_call(name, elements=1 << 16), function(name)
        assert wgpool.explain(fn, *args, **kwargs, memory_budget=1 << 18).calls[0].pieces > 1, name
    if claim != "No":
        chunked = first(with_elements(names[0], lambda x: da.from_array(x, 3))).compute(scheduler="synchronous")
        np.testing.assert_allclose(chunked, first(with_elements(names[0], np.asarray)), rtol=1e-5, atol=1e-5)


@column(4)
def test_gradients(names, claim):
    for name in names[:1] if claim == "Yes" else names:
        args, kwargs = plain_call(name)
        if claim == "No":
            with pytest.raises(TypeError, match="vjp: fn must be"):
                wgpool.vjp(function(name), *args, **kwargs)
            continue
        y, backward = wgpool.vjp(function(name), *args, **kwargs)
        expected = wgpool.reference.vjp(OPERATIONS[name].reference(), *args, **kwargs)[1](np.ones_like(y))
        np.testing.assert_allclose(backward(np.ones_like(y)), expected, rtol=1e-5)
