"""The ways to run numpy code on wgpool, each of which must give what numpy gives."""

import warnings

import numpy as np

import wgpool
from wgpool.testing._chains import within_budget
from wgpool.testing._fuzz import spoil_pool

from .support import needs, shared_device

WAYS = "eager", "tiny", "fused", "streamed", "dask"


def run_in(way, function, *arrays, budget=100_000):
    """The results, as numpy arrays. Each must have come back as the kind of array that went in."""
    if way in ("eager", "tiny"):
        spoil_pool(device := shared_device("full" if way == "eager" else "tiny"))
        found, kind = function(*(wgpool.to_device(x, device) for x in arrays)), wgpool.Array
    elif way == "dask":
        da = needs("dask.array")
        lazy = (da.from_array(x, [size // 3 + 1 for size in x.shape]) for x in arrays)
        found, kind = wgpool.fuse(function)(*lazy), da.Array
    else:
        fused, kind = wgpool.fuse(function), np.ndarray | np.generic
        found = within_budget(way == "streamed" and budget, lambda own: fused(*arrays, memory_budget=own or None))
    results = found if isinstance(found, tuple | list) else [found]
    assert all(isinstance(each, kind) for each in results), results
    return [np.asarray(each) for each in results]


def assert_like_numpy(way, function, *arrays, rtol=0, **options):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        expected = function(*(x.copy("K") for x in arrays))
    found = run_in(way, function, *arrays, **options)
    for got, want in zip(found, expected if isinstance(expected, tuple | list) else [expected], strict=True):
        # Before numpy 2, its default integer on Windows has 32 bits.
        is_default = np.dtype(int).itemsize == 4 and got.dtype.kind == want.dtype.kind and got.itemsize == 8
        assert got.shape == want.shape and (got.dtype == want.dtype or is_default), (got.dtype, want.dtype, got.shape)
        if rtol and want.dtype.kind == "f":
            scale = np.abs(want[np.isfinite(want)]).max(initial=0)
            np.testing.assert_allclose(got, want, rtol, rtol * scale)
        else:
            np.testing.assert_array_equal(got, want)


def measured(way, function, *arrays):
    """For a function that gives tables, and takes a `memory_budget`."""
    if way in ("resident", "tiny"):
        spoil_pool(device := shared_device("full" if way == "resident" else "tiny"))
        return function(*(wgpool.to_device(x, device) for x in arrays))
    if way == "dask":
        return function(*(needs("dask.array").from_array(x, [n // 3 + 1 for n in x.shape]) for x in arrays))
    if way == "streamed":
        return function(*arrays, memory_budget=150_000)
    return (wgpool.fuse(function) if way == "fused" else function)(*arrays)
