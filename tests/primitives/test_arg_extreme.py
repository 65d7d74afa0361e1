"""`argmin` and `argmax`, against numpy: whole, in tiny bindings, streamed and on Dask."""

import operator

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

import wgpool
from wgpool._form import Form
from wgpool._frontend.core import compute
from wgpool._ir.graph import Graph
from wgpool._primitives.arg_extreme import ArgExtreme
from wgpool.testing._calls import Drawing
from wgpool.testing._fuzz import spoil_pool
from wgpool.testing._strategies.maker import Options, installed_dtypes

from ..support import examples, needs, noise, shared_device


@st.composite
def cases(draw):
    m = Drawing(draw, Options(installed_dtypes(), 20_000, layouts=True, finite=False))
    x = m.array([m.integer(8000, 20_000)] if m.sometimes(6) else m.shape(m.integer(0, 3)))
    axis = m.pick(None, *range(-x.ndim, x.ndim))
    return x, operator.methodcaller(m.pick("argmax", "argmin"), axis, keepdims=m.sometimes())


def expected(x, function):
    """numpy compares a bool's byte, and does not see a NaN in bfloat16."""
    return np.asarray(function(x.astype("f4") if x.dtype.name == "bfloat16" or x.dtype == bool else x))


@pytest.mark.driver
@pytest.mark.parametrize("kind", ["full", "tiny"])
@examples(100)
@given(case=cases())
def test_it_is_numpys(kind, case):
    x, function = case
    spoil_pool(shared_device(kind))
    assert_array_equal(function(wgpool.to_device(x, shared_device(kind))).numpy(), expected(x, function), strict=True)


@examples(50)
@given(cases(), st.integers(2, 90))
def test_it_is_numpys_streamed_and_on_dask(case, parts):
    (x, function), da = case, needs("dask.array")
    assert_array_equal(wgpool.fuse(function)(x, memory_budget=20_000), expected(x, function), strict=True)
    lazy = da.from_array(x, [size // (parts if size == max(x.shape) else 2) + 1 for size in x.shape])
    assert_array_equal(wgpool.fuse(function)(lazy).compute(), expected(x, function))


def test_a_stream_reads_its_input_once_within_its_budget():
    x, located = noise(300_000), wgpool.fuse(lambda x: (np.argmax(x), np.argmin(x), x.max()))
    first, *merges = wgpool.explain(located, x, memory_budget=1 << 20).calls
    assert first.pieces > 1 and first.rereads == pytest.approx(1, abs=0.05) and {each.pieces for each in merges} == {1}
    assert [each.item() for each in located(x, memory_budget=1 << 20)] == [x.argmax(), x.argmin(), x.max()]


@pytest.mark.driver
def test_indices_have_64_bits():
    x, origin, stride = np.float32([[3, 9, 1, 9]]), (1 << 40) - 1, (1 << 33) + 5
    located = compute("argmax", lambda y: ArgExtreme(1, 4, False, stride, origin).apply(y)[1], wgpool.to_device(x))
    assert located.item() == origin + stride


def test_a_tile_beyond_2_to_the_32_knows_where_it_starts():
    graph = Graph.trace(ArgExtreme(0, 1 << 20, stride=1).apply, Form.of([1 << 34], np.dtype("u1")))
    node, _ = graph.steps[0].node.cropped(((range(8192, 8193),),), *graph.inputs)
    assert node.origin == 1 << 33


def test_an_empty_axis_is_refused_and_another_may_be_empty():
    x = wgpool.empty((0, 3))
    assert x.argmax(1).shape == (0,)
    for axis in None, 0:
        with pytest.raises(ValueError, match="no elements"):
            x.argmin(axis)
    with pytest.raises(TypeError, match="axis must be an integer"):
        x.argmax((0, 1))
