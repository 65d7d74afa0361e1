"""Faults that fuzzing has found."""

from types import SimpleNamespace

import numpy as np
import pytest

import wgpool
from wgpool.testing import Call, verify_gradient
from wgpool.testing._strategies import filters

from ..support import noise, run, shared_device

pytestmark = pytest.mark.driver


@pytest.mark.parametrize("name", ["uniform", "maximum"])
def test_a_constant_border_on_an_outer_axis_of_a_tile_with_no_inner_border(name):
    call = Call(f"ndimage.{name}_filter", (noise((1, 2000)), (2, 17)), {"mode": "constant", "cval": 1.5})
    call.verify(run(call, shared_device("tiny"), "loop"))


def test_a_window_larger_than_its_array_may_overflow():
    call = Call("ndimage.uniform_filter1d", (np.full(2, np.finfo(np.float32).min), 4), {"mode": "constant"})
    call.verify(run(call, family="long_window"))
    with pytest.raises(AssertionError):
        call.verify(np.zeros(2, np.float32))


def test_indices_of_64_bit_elements():
    x = np.uint64([[3, 2**64 - 1, 2**63, 2**64 - 1]])
    assert [each.tolist() for each in wgpool.max_pool1d(x, 4, return_indices=True)] == [[[2**64 - 1]], [[1]]]


@pytest.mark.parametrize("family", ["slide", "plane", "unrolled", "long_window", "loop"])
@pytest.mark.parametrize("axis", [0, 1])
def test_an_axis_whose_only_window_is_empty(family, axis):
    shape, window, padding = (np.roll(pair, axis).tolist() for pair in ([1, 5], [2, 2], [1, 0]))
    call = Call("max_pool2d", (noise((3, *shape)), window, 1, padding, np.roll([2, 1], axis).tolist()))
    try:
        assert (run(call, family=family) == -np.inf).all()
    except wgpool.WgpoolError as error:
        assert family in ("slide", "long_window") and "cannot serve" in str(error)


def test_windows_that_span_their_axis_are_not_tiled_a_element_at_a_time():
    call = Call("pad", (noise((2, 513, 2, 2), np.float16), ((0, 2), (2, 2), (2, 0), (0, 3)), "reflect"))
    device = shared_device("tiny")
    before = device.stats()["dispatches"]
    verify_gradient(call, device)
    assert device.stats()["dispatches"] - before < 20_000


def test_the_gradient_of_ncnns_global_mean():
    x = np.ones((2, 1, 4), np.float32)
    for vjp in wgpool.vjp, wgpool.reference.vjp:
        _, backward = vjp(wgpool.compat.ncnn.pooling, x, pooling_type=1, global_pooling=1)
        assert backward(np.float32([4, 8])).tolist() == [[[1, 1, 1, 1]], [[2, 2, 2, 2]]]


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_the_infinity_norm_gives_a_nan_of_either_sign_no_gradient(dtype):
    x = np.array([[np.nan, 1, -np.nan, 1, -2, 1]], dtype)
    for vjp in wgpool.vjp, wgpool.reference.vjp:
        _, backward = vjp(wgpool.lp_pool1d, x, np.inf, 2)
        assert backward(np.ones((1, 3), dtype)).tolist() == [[0, 0, 0, 0, -1, 0]]


@pytest.mark.parametrize("family", ["auto", "tuned"])
def test_a_float16_window_that_steps_over_its_whole_axis_gives_minus_infinity(family):
    with wgpool.use_kernels(family):
        assert wgpool.max_pool1d(np.float16([[1, 2]]), 2, 1, 1, 3).tolist() == [[-np.inf]]


@pytest.mark.parametrize(("nodata", "outputs"), [(7, 3), (2**24 + 1, 2), (3_653_403_231, 1), (2**63 - 1, 0)])
def test_only_an_output_that_holds_nodata_is_drawn(nodata, outputs):
    x, drawn = np.int64([nodata]), []
    for i in range(3):
        maker = SimpleNamespace(sometimes=lambda one_in: True, pick=lambda *choices, i=i: choices[i])
        if options := filters._output(maker, x, nodata):
            drawn.append(wgpool.ndimage.gaussian_filter(x, 1, nodata=nodata, **options).item())
    assert drawn == [nodata] * outputs


def test_the_judge_allows_an_overflow_under_a_separable_weight_of_zero():
    call = Call("ndimage.sobel", (np.float32([[[1, 3.4028235e38, 3]]]),))
    call.verify(np.float32([[[np.inf, np.nan, -np.inf]]]))
    with pytest.raises(AssertionError, match="1 of 3 elements are wrong"):
        Call("ndimage.sobel", (np.float32([[[1, 2, 3]]]),)).verify(np.float32([[[16, np.nan, 16]]]))


@pytest.mark.parametrize("bits", [np.uint32(2**31 - 1), np.uint64(2**63 - 1)])
def test_a_gaussian_does_not_take_the_last_nan_for_the_negative_zero_beside_it(bits):
    """That NaN is the one that NVIDIA's GPUs make."""
    x = np.full((3, 2, 3), -0.0, f"f{bits.itemsize}")
    x[:, 1] = bits.view(x.dtype)
    # With Direct3D 12's slow compiler, slide.wgsl declines float64.
    family = "tuned" if x.itemsize == 8 and shared_device("full")._runtime.limits.compile_budget else "slide"
    assert np.isnan(run(Call("ndimage.gaussian_filter", (x, 1), {"axes": (1,)}), family=family)).all()


@pytest.mark.parametrize(("height", "eroded", "dilated"), [(0.5, [0, 0], [1, 0]), (-0.5, [1, 0], [0, 0])])
def test_a_bool_plus_a_fraction_is_truncated_as_in_scipy(height, eroded, dilated):
    for name, expected in ("erosion", eroded), ("dilation", dilated):
        call = Call(f"ndimage.grey_{name}", (np.array([True, False]),), {"structure": [height]})
        assert run(call).tolist() == expected
