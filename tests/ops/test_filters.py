"""What `wgpool.ndimage` promises beyond its agreement with the reference on random calls."""

import numpy as np
import pytest

import wgpool
from wgpool import ndimage, reference
from wgpool.testing import Call

from ..support import needs, noise

nan = np.nan
CROSS = ndimage.generate_binary_structure(2, 1)


def same(got, expected, dtype):
    np.testing.assert_array_equal(got, np.asarray(expected, dtype), strict=True)


def test_a_box_mean_of_complex_elements_averages_both_parts():
    got = ndimage.uniform_filter(np.complex64([3 + 3j, 6, 9j, 3 - 6j]), 3)
    np.testing.assert_allclose(got, np.complex64([4 + 2j, 3 + 4j, 3 + 1j, 2 - 1j]), rtol=1e-6, strict=True)


@pytest.mark.parametrize("module", [ndimage, reference.ndimage])
def test_a_complex_element_with_one_nan_part_is_omitted_whole(module):
    x = np.complex64([2 + 2j, complex(100, nan), 4 + 6j])
    assert module.uniform_filter(x, 3, nan_policy="omit")[1] == 3 + 4j
    assert module.gaussian_filter(x, 1, radius=1, nan_policy="omit")[1] == pytest.approx(3 + 4j)


def test_a_real_dtype_for_a_complex_result_warns_at_every_call():
    for _ in range(2):
        with pytest.warns(UserWarning, match="the result is complex") as caught:
            assert ndimage.correlate1d(np.float32([1, 2]), [1j], output=np.float64).dtype == np.complex128
        assert caught[0].filename == __file__


def test_a_gaussian_that_omits_nan_divides_by_the_weight_of_the_rest():
    x = noise((9, 10), np.float64) + 5
    x[3:5, 4] = x[0, 0] = nan
    sums, weights = (reference.ndimage.gaussian_filter(each, 1.2) for each in (np.nan_to_num(x), 1.0 * (x == x)))
    np.testing.assert_allclose(ndimage.gaussian_filter(x, 1.2, nan_policy="omit"), sums / weights, rtol=1e-12)


@pytest.mark.parametrize("name", ["uniform_filter1d", "gaussian_filter1d"])
def test_a_border_of_nan_is_omitted_from_integers_too(name):
    options = {"output": np.float32, "mode": "constant", "cval": nan, "nan_policy": "omit"}
    for module in ndimage, reference.ndimage:
        same(getattr(module, name)(np.uint8([7, 7, 7]), 3, **options), [7, 7, 7], np.float32)


@pytest.mark.driver
def test_a_gaussian_stays_within_the_range_of_its_input():
    step = np.repeat([0.0, 1.0], 600).reshape(60, 20)
    got = ndimage.gaussian_filter(step, 0.8)
    Call("ndimage.gaussian_filter", (step, 0.8)).verify(got)
    assert (got.min(), got.max()) == (0, 1)


@pytest.mark.driver
def test_a_gaussian_leaves_a_flat_image_as_bright_as_it_was():
    for level in 100, 201, 255:
        for sigma in 0.7, 1.0, 2.5:
            flat = np.full((8, 8), level, np.uint8)
            same(ndimage.gaussian_filter(flat, sigma), flat, np.uint8)


@pytest.mark.parametrize("name", ["gaussian_filter", "gaussian_laplace", "gaussian_gradient_magnitude"])
def test_an_integer_result_is_rounded_once(name):
    x = noise((9, 11), np.int32) * 100
    same(getattr(ndimage, name)(x, 1), np.rint(getattr(reference.ndimage, name)(x.astype(float), 1)), np.int32)


def test_the_judge_allows_a_rounding_and_no_more():
    # The sums are 0.5, 1.25 and 1.
    call = Call("ndimage.correlate1d", (np.uint8([2, 5, 4]), [0.25]))
    call.verify(np.uint8([0, 1, 1]))
    call.verify(np.uint8([0, 1, 0]))
    for wrong in [1, 1, 1], [0, 0, 1], [0, 2, 1], [0, 1, 2], [255, 1, 1]:
        with pytest.raises(AssertionError, match="1 of 3 elements"):
            call.verify(np.uint8(wrong))
    with pytest.raises(AssertionError, match="1 of 2 elements"):
        Call("ndimage.correlate1d", (np.int64([2**60, 1]), [3])).verify(np.int64([3 * 2**60 + 1, 3]))
    # The first sum is 0, but its terms are large.
    call = Call("ndimage.correlate1d", (np.float32([1000, 1, 1]), [1, -1]))
    call.verify(np.float32([0.01, 999, 0]))
    with pytest.raises(AssertionError, match="1 of 3 elements"):
        call.verify(np.float32([0, 999, 0.01]))


def test_a_grey_closing_fills_a_gap_and_keeps_what_touches_the_edge():
    line = np.zeros((5, 7), bool)
    line[2] = True
    broken = line.copy()
    broken[2, 3] = False
    same(ndimage.grey_closing(broken, size=3), line, bool)


def test_an_erosion_may_take_the_outside_as_true():
    x = np.array([1, 1, 1, 0, 1, 1], bool)
    same(ndimage.binary_erosion(x), [0, 1, 0, 0, 0, 0], bool)
    same(ndimage.binary_erosion(x, border_value=1), [1, 1, 0, 0, 0, 1], bool)


def test_a_structure_holds_heights_where_a_size_is_flat():
    x = np.float64([5, 3, 8, 9, 7])
    same(ndimage.grey_erosion(x, size=3), [3, 3, 3, 7, 7], float)
    same(ndimage.grey_erosion(x, structure=np.ones(3)), [2, 2, 2, 6, 6], float)


def test_the_ends_of_the_percentiles_are_the_extremes():
    x = noise((6, 7), np.uint16)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 1, "symmetric"), (3, 3)).reshape(6, 7, 9)
    for percentile, place in (0, 0), (100, 8), (25, 2), (-75, 2):
        same(ndimage.percentile_filter(x, percentile, 3), np.sort(windows)[..., place], np.uint16)


def test_omitting_changes_no_percentile_of_an_array_without_nan():
    # As floats, 0.29 times 100 is just below 29.
    x = np.arange(100, dtype=np.float32)
    assert set(ndimage.percentile_filter(x, 29, 100, mode="wrap", nan_policy="omit")) == {29}


@pytest.mark.parametrize(("structure", "times"), [(np.ones((2, 3)), 4), (np.ones((3, 3)), 10**12), (CROSS, 10**12)])
def test_many_iterations_cost_few_steps(structure, times, device):
    x = np.zeros((9, 30), bool)
    x[4, 5] = True
    got = ndimage.binary_dilation(x, structure, times, device=device)
    same(got, reference.ndimage.binary_dilation(x, structure, times), bool)
    assert times > 4 or device.stats()["dispatches"] <= 2


def test_a_mask_is_taken_by_place_or_by_name_and_read_at_each_call():
    x = noise((8, 9), bool)
    for seed in 1, 2:
        mask = noise((8, 9), np.uint8, seed) % 2
        expected = reference.ndimage.binary_dilation(x, mask=mask)
        same(ndimage.binary_dilation(x, None, 1, mask), expected, bool)
        same(ndimage.binary_dilation(input=x, mask=wgpool.to_device(mask)).numpy(), expected, bool)
        out = np.empty(x.shape, np.int8)
        assert ndimage.binary_dilation(x, None, 1, mask, out) is out
        same(out, expected, np.int8)


def numpy_derivative(x, axis, output, mode, cval, scale, *, spacing):
    return (scale * np.gradient(x, spacing, axis=axis)).astype(output)


def test_a_derivative_may_be_any_numpy_code():
    x, options = noise((8, 9)), {"extra_arguments": (3,), "extra_keywords": {"spacing": 2}}
    down, across = np.gradient(1.5 * x)
    np.testing.assert_allclose(ndimage.generic_laplace(x, numpy_derivative, **options), down + across, atol=1e-5)
    got = ndimage.generic_gradient_magnitude(x, numpy_derivative, **options)
    np.testing.assert_allclose(got, np.hypot(down, across), atol=1e-5)
    streamed = ndimage.generic_laplace(x, numpy_derivative, **options, memory_budget=1 << 20)
    np.testing.assert_allclose(streamed, down + across, atol=1e-5)
    with pytest.raises(TypeError, match=r"generic_laplace: .* cannot ask for elements"):
        ndimage.generic_laplace(x, lambda x, *_: np.sort(x), memory_budget=1 << 20)


# Each takes the module, an array and a mask.
WHOLE_JOBS = {
    "weights": lambda nd, x, mask: nd.convolve(x, [[1, 0, 2], [3, -1, 1]], mode="wrap"),
    "gaussians": lambda nd, x, mask: nd.gaussian_gradient_magnitude(x, 0.6, mode="mirror"),
    "callback": lambda nd, x, mask: nd.generic_gradient_magnitude(x, nd.sobel),
    "complex": lambda nd, x, mask: nd.gaussian_filter(nd.correlate1d(x, [1, 2j]), 0.6, mode="constant", cval=1j),
    "ranks": lambda nd, x, mask: nd.percentile_filter(x, 30, footprint=CROSS),
    "heights": lambda nd, x, mask: nd.white_tophat(x, structure=CROSS * 0.5),
    "masked": lambda nd, x, mask: nd.binary_closing(x > 0.5, iterations=2, mask=mask),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WHOLE_JOBS)
def test_it_fuses_streams_and_runs_on_dask(name):
    da, job = needs("dask.array"), WHOLE_JOBS[name]
    x, mask = noise((48, 40)), noise((48, 40), bool)
    expected, fused = job(reference.ndimage, x, mask), wgpool.fuse(lambda x, mask: job(ndimage, x, mask))
    budget = {"memory_budget": 12_000}
    assert wgpool.explain(fused, x, mask, **budget).calls[0].pieces > 1
    lazy = job(ndimage, da.from_array(x, (25, 40)), da.from_array(mask, (48, 15)))
    for got in fused(x, mask), fused(x, mask, **budget), lazy.compute():
        np.testing.assert_allclose(got, expected, atol=2e-5, strict=True)


def test_a_derivative_is_traced_for_a_store_which_may_be_its_own_output(tmp_path):
    x = noise((48, 40))
    stored = needs("zarr").create_array(tmp_path / "x", data=x, chunks=(16, 16))
    assert ndimage.generic_gradient_magnitude(stored, ndimage.sobel, stored, memory_budget=12_000) is stored
    expected = reference.ndimage.generic_gradient_magnitude(x, reference.ndimage.sobel)
    np.testing.assert_allclose(stored[...], expected, atol=2e-5)


def test_a_fixed_point_fuses():
    x = noise((20, 30))
    got = wgpool.fuse(lambda x: ndimage.binary_fill_holes(x > -0.3) & (x < 1))(x)
    same(got, reference.ndimage.binary_fill_holes(x > -0.3) & (x < 1), bool)


@pytest.mark.parametrize("module", [ndimage, reference.ndimage])
def test_steps_that_never_settle_raise(module):
    with pytest.raises(ValueError, match="cycle"):
        module.binary_propagation(np.array([True, False]), [1, 0, 1])


def shaders(function, x, arguments):
    return {code for each in arguments for _, code in wgpool.explain(function, x, each).shaders}


@pytest.mark.parametrize("shape", [(64, 64), (2048, 2048)])
def test_a_slider_on_sigma_and_new_weights_need_few_shaders(shape):
    x, rng = np.zeros(shape, np.float32), np.random.default_rng(0)
    assert len(shaders(ndimage.gaussian_filter, x, np.linspace(0.5, 8, 60))) <= 12
    for function, size in (ndimage.correlate, (5, 5)), (ndimage.convolve1d, 9):
        first, *others = (rng.standard_normal(size) for _ in range(6))
        assert shaders(function, x, others) == shaders(function, x, [first])


def test_an_absurd_structure_is_refused():
    with pytest.raises(ValueError, match=r"iterate_structure.*limit"):
        ndimage.iterate_structure(CROSS, 10**6)
    with pytest.raises(ValueError, match=r"generate_binary_structure.*limit"):
        ndimage.generate_binary_structure(30, 1)


def test_out_stands_beside_output():
    x, out = np.uint8([1, 2, 6]), np.empty(3, np.float32)
    assert ndimage.uniform_filter(x, 2, output=np.float32, out=out) is out and out.tolist() == [1, 1.5, 4]
    with pytest.raises(TypeError, match="give just one"):
        ndimage.uniform_filter(x, 2, output=out, out=out)
    with pytest.raises(TypeError, match=r"uniform_filter\(\) got an unexpected keyword argument 'nodta'"):
        ndimage.uniform_filter(x, 2, nodta=0)
