"""ROI and fractional pooling: odd boxes, arrays that need many passes, and each kind of array."""

import time

import numpy as np
import pytest

import wgpool
from wgpool import reference
from wgpool._form import Form
from wgpool.testing import Call, verify_gradient

from ..support import needs, noise, run, shared_device

X = noise((2, 3, 12, 17))
BOXES = np.float32([[1, 1.5, 2, 14, 9.25], [0, -3, -2, 6, 5], [1, 9, 8, 30, 20]])
# In 3x3 bins, their samples have weights that are exact in binary. So sums of small whole elements are exact in any
# order.
EXACT_BOXES = np.float32([[1, 1.5, 2, 13.5, 8], [0, -3, -2.25, 3, 3.75], [1, 9, 8, 33, 20]])
SAMPLES = np.random.default_rng(0).random((2, 3, 2), np.float32)
ROIS = pytest.mark.parametrize("name", ["roi_pool", "roi_align"])
BAD_BOXES = {
    "is in image 2.0, but the batch has 2": [2, 0, 0, 5, 5],
    "is in image -1.0": [-1, 0, 0, 5, 5],
    "is in image nan": [np.nan, 0, 0, 5, 5],
    "is in image 4294967296": [2**32, 0, 0, 5, 5],
    r"has the corners \[nan": [0, np.nan, 0, 5, 5],
    r"has the corners \[0.0, -inf": [1, 0, -np.inf, 5, np.inf],
    "within 16,777,216 of 0": [0, 0, 0, 3e38, 5],
}


def verify(call, kind="full"):
    call.verify(run(call, shared_device(kind)))
    verify_gradient(call, shared_device(kind))


def test_small_cases_by_hand():
    x, box = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4), np.float32([[0, 0, 0, 4, 4]])
    assert wgpool.roi_align(x, box, 2, aligned=True).ravel().tolist() == [2.5, 4.5, 10.5, 12.5]
    assert wgpool.roi_pool(x, box, 2, 0.75).ravel().tolist() == [5, 7, 13, 15]
    assert wgpool.fractional_max_pool2d(x, 2, 2).ravel().tolist() == [5, 7, 13, 15]


@ROIS
def test_a_bad_box_on_the_host_is_refused(name):
    for message, box in BAD_BOXES.items():
        with pytest.raises(ValueError, match=f"{name}: box 3 .*{message}"):
            getattr(wgpool, name)(wgpool.to_device(X), np.vstack([BOXES, np.float32(box)]), 3)


@pytest.mark.driver
@ROIS
def test_a_bad_box_on_the_device_raises_when_the_result_or_its_gradient_is_read(name):
    for box in BAD_BOXES.values():
        y, backward = wgpool.vjp(getattr(wgpool, name), X, wgpool.to_device(np.float32([box, *BOXES])), 3)
        with pytest.raises(ValueError, match="a box is in no image of the batch, or has a corner"):
            y.numpy()
        with pytest.raises(ValueError, match="a box is in no image"):
            backward(np.ones(y.shape, np.float32))


@pytest.mark.parametrize(
    ("name", "options"), [("roi_pool", {}), ("roi_align", {"aligned": True}), ("roi_align", {"sampling_ratio": 3})]
)
def test_huge_swapped_and_empty_boxes(name, options):
    boxes = np.float32([[0, -(2**18), 0, 2**18, 9], [1, 14, 9, 2, 1], [0, 4, 4, 4, 4], [1, 2**24, 2**24, 2**24, 2**24]])
    verify(Call(name, (X, boxes, 3), options))


@pytest.mark.driver
def test_the_largest_box_has_millions_of_samples_but_reads_each_element_once():
    y = wgpool.roi_align(np.ones_like(X), np.float32([[0, -(2**24), -(2**24), 2**24, 2**24]]), 1)
    # There is a sample for each element, but at this size float32 moves them by up to two elements.
    np.testing.assert_allclose(y * 2.0**50, 13 * 18, rtol=0.4)


@pytest.mark.driver
def test_samples_far_from_the_origin_lie_exactly_where_numpy_puts_them():
    """There a position that is off by one rounding moves a weight by far more than the tolerance."""
    rng = np.random.default_rng(0)
    left = rng.uniform(2100, 3000, 100)
    boxes = np.column_stack([0 * left, left, 0 * left, left + rng.uniform(300, 900, 100), 0 * left + 1])
    call = Call("roi_align", (noise((1, 1, 1, 4000)), boxes.astype(np.float32), (1, 7)), {"sampling_ratio": 2})
    call.verify(run(call))


def test_a_nan_touches_only_the_bins_that_weigh_it():
    x = np.ones((1, 1, 4, 4), np.float32)
    x[0, 0, 0, 0] = x[0, 0, 2, 2] = np.nan
    boxes = np.float32([[0, 1, 1, 3, 3], [0, 20, 20, 22, 22]])
    np.testing.assert_array_equal(wgpool.roi_align(x, boxes, 2, aligned=True).ravel(), [1, 1, 1, np.nan, 0, 0, 0, 0])


@ROIS
def test_the_wider_teams_that_hardware_gets(name, device):
    device._runtime.limits = device._runtime.limits._replace(software=False)
    call = Call(name, (noise((2, 11, 13, 17)), BOXES, 2))
    call.verify(run(call, device))
    verify_gradient(call, device)


@pytest.mark.parametrize(
    ("shape", "window", "size"),
    [((2, 3, 21, 9), (2, 3), (19, 5)), ((1, 2, 13, 8, 9), 3, (10, 5, 5)), ((1, 2, 19, 20), 6, 9)],
)
def test_the_taller_stacks_that_hardware_gets_for_a_fractional_gradient(shape, window, size, device):
    device._runtime.limits = device._runtime.limits._replace(software=False)
    options = {"_random_samples": noise((*shape[:2], len(shape) - 2)) % 1}
    call = Call(f"fractional_max_pool{len(shape) - 2}d", (noise(shape), window, size), options)
    call.verify(run(call, device))
    verify_gradient(call, device)


@pytest.mark.driver
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_box_passes_over_a_nan_of_either_sign_and_a_fractional_window_does_not(dtype):
    x = np.array([[[[np.nan, -3, -np.nan, -5, np.nan, -np.nan, np.inf, -np.nan, 1, 2]]]], dtype)
    with np.errstate(over="ignore"):
        lowest = np.finfo(np.float32).min.astype(dtype)
    assert wgpool.roi_pool(x, np.float32([[0, 0, 0, 9, 0]]), (1, 5)).ravel().tolist() == [-3, -5, lowest, np.inf, 2]
    y = wgpool.fractional_max_pool2d(x, (1, 2), (1, 5), _random_samples=np.zeros((1, 1, 2), dtype))
    np.testing.assert_array_equal(y.ravel(), [np.nan] * 4 + [2])


@ROIS
def test_boxes_and_elements_beyond_a_binding(name):
    rng = np.random.default_rng(0)
    corners = np.sort(rng.uniform(-5, 45, (34, 2, 2)), 1).reshape(-1, 4)
    boxes = np.column_stack([rng.integers(0, 2, 34), corners]).astype(np.float32)
    verify(Call(name, (noise((2, 2, 30, 40)), boxes, 2)), "tiny")
    verify(Call(name, (X[:, :1], BOXES[:1], (33, 34))), "tiny")


def test_a_fractional_plane_beyond_a_binding():
    options = {"return_indices": True, "_random_samples": SAMPLES[:1, :2]}
    verify(Call("fractional_max_pool2d", (noise((1, 2, 45, 50)), 3, (31, 40)), options), "tiny")


@pytest.mark.slow
@ROIS
def test_a_bin_of_more_elements_than_a_software_driver_loops_over(name):
    verify(Call(name, (noise((1, 1, 270, 600)) + 100, np.float32([[0, 0, 0, 600, 270]]), 1)))


@ROIS
def test_a_call_of_too_many_passes_is_refused_at_once(name, without_the_collector):
    x, boxes = (
        wgpool.Array._of(shared_device("tiny"), Form.of(shape, X.dtype), None) for shape in ((1, 1, 9000, 9000), (1, 5))
    )
    start = time.process_time()
    with pytest.raises(wgpool.WgpoolError, match="more than 262,144 dispatches"):
        wgpool.explain(getattr(wgpool, name), x, boxes, 2)
    assert time.process_time() - start < 1


def test_boxes_may_come_in_any_form():
    whole = np.round(BOXES)[[1, 0, 2]]
    expected, lists = wgpool.roi_align(X, whole, 3), [whole[:1, 1:], whole[1:, 1:]]
    on_device = list(map(wgpool.to_device, lists))
    for boxes in whole.astype(">f4"), np.asfortranarray(whole), whole.astype(np.int64), lists, on_device:
        np.testing.assert_array_equal(wgpool.roi_align(X, boxes, 3), expected)
    y, backward = wgpool.vjp(wgpool.roi_align, X, [], 3)
    assert y.shape == (0, 3, 3, 3) and np.array_equal(backward(y), np.zeros_like(X))


@pytest.mark.parametrize(
    ("name", "other", "call"),
    [
        ("roi_pool", BOXES, lambda fn, x, boxes: fn(x, boxes, 3)),
        ("roi_align", EXACT_BOXES, lambda fn, x, boxes: fn(x, boxes, 3)),
        ("fractional_max_pool2d", noise((2, 40, 2)) % 1, lambda fn, x, samples: fn(x, 2, 5, _random_samples=samples)),
    ],
)
def test_fused_streamed_and_dask_calls_agree_with_eager_ones(name, other, call):
    """On a GPU, a tile of two channels adds a bin's elements in another order than the whole array does."""
    fn, x, dask = getattr(wgpool, name), np.round(100 * noise((2, 40, 12, 17))), needs("dask.array")
    expected, fused = call(fn, x * 2, other), wgpool.fuse(lambda x, other: call(fn, x * 2, other)[:, :, 1:])
    assert "roi_pool.wgsl" in wgpool.explain(fused, x, other)
    for budget in None, x.nbytes:
        np.testing.assert_array_equal(fused(x, other, memory_budget=budget), expected[:, :, 1:])
    lazy = call(fn, dask.from_array(x * 2, (1, 25, 7, 9)), dask.from_array(other, (2, 25, 2)[: other.ndim]))
    np.testing.assert_array_equal(lazy.compute(), expected)


def test_samples_are_drawn_from_numpy_at_each_call():
    np.random.seed(0)
    first, second = (wgpool.fractional_max_pool2d(X, 2, output_ratio=0.6) for _ in range(2))
    np.random.seed(0)
    np.testing.assert_array_equal(first, reference.fractional_max_pool2d(X, 2, output_ratio=0.6))
    assert not np.array_equal(first, second)
    np.random.seed(0)
    fused = wgpool.fuse(lambda x: wgpool.fractional_max_pool2d(x, 2, output_ratio=0.6))
    np.testing.assert_array_equal([fused(X), fused(X)], [first, second])


@pytest.mark.driver
def test_windows_are_placed_in_the_precision_of_the_samples():
    row, samples = np.arange(15, dtype=np.float16).reshape(1, 1, 15), np.float16([[[0.998, 0]]])
    for dtype, fifth in (np.float16, 12), (np.float32, 11):
        y = wgpool.fractional_max_pool2d(row, 1, (1, 6), _random_samples=samples.astype(dtype))
        assert y.ravel().tolist() == [0, 3, 6, 9, fifth, 14]


@pytest.mark.parametrize(
    ("name", "args", "error", "message"),
    [
        ("roi_align", (X[0], BOXES, 2), ValueError, "must have a batch"),
        ("roi_align", (X[:0], BOXES, 2), ValueError, "no image"),
        ("roi_align", (X > 0, BOXES, 2), TypeError, "not bool"),
        ("roi_align", (X, BOXES[:, 1:], 2), ValueError, r"shape \(K, 5\)"),
        ("roi_align", (X, [[], BOXES[:, 1:]], 2), ValueError, r"shape \(L, 4\), but item 0"),
        ("roi_align", (X, BOXES, 2, 1, 65), ValueError, "limit of 64"),
        ("roi_pool", (X, BOXES > 0, 2), TypeError, "floats or integers"),
        ("roi_pool", (X, BOXES, 0), ValueError, "output_size must be at least 1"),
        ("roi_pool", (X, BOXES, 2, np.inf), ValueError, "spatial_scale must be finite"),
        ("roi_pool", (X, BOXES, 2, "1"), TypeError, "spatial_scale must be a number"),
        ("fractional_max_pool2d", (X, 2), ValueError, "either output_size or output_ratio"),
        ("fractional_max_pool2d", (X, 2, None, 1.5), ValueError, "output_ratio must be above 0"),
        ("fractional_max_pool2d", (X, 2, 5, None, False, SAMPLES[:1]), ValueError, r"shape \(2, 3, 2\)"),
        ("fractional_max_pool2d", (X, 2, 5, None, False, SAMPLES + 1), ValueError, "between 0 and 1"),
    ],
)
def test_bad_arguments(name, args, error, message):
    with pytest.raises(error, match=f"{name}: .*{message}"):
        getattr(wgpool, name)(*args)
