"""What goes in and what comes out: layouts, kinds of array, `out=` and `Array` itself."""

import copy
import fractions
import itertools
import operator
import pickle

import numpy as np
import pytest

import wgpool
from wgpool import reference

from ..support import noise, shared_device


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_permuted_array_keeps_its_memory_order(order):
    x = noise((4, 6, 8)).transpose(order).copy().transpose(np.argsort(order))
    array = wgpool.to_device(x)
    assert array.strides == x.strides == array.numpy().strides
    for y in wgpool.max_pool2d(x, 2), wgpool.max_pool2d(array, 2).numpy():
        assert y.transpose(order).flags.c_contiguous
        np.testing.assert_array_equal(y, reference.max_pool2d(x, 2))


class OnlyDLPack:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


def test_anything_like_an_array_gives_a_plain_numpy_array(tmp_path):
    x = noise((2, 6, 6), np.float64)
    np.save(tmp_path / "x.npy", x)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    for given in x.tolist(), np.load(tmp_path / "x.npy", mmap_mode="r"), OnlyDLPack(x), x.astype(">f8"), unaligned:
        y = wgpool.max_pool2d(given, 2)
        assert type(y) is np.ndarray and y.dtype == np.float64
        np.testing.assert_array_equal(y, reference.max_pool2d(x, 2))


def test_large_strided_arrays_cross_in_chunks():
    x = noise((3, 700, 1402), ">f4")[::-1, :, ::2]
    sink = np.zeros((3, 700, 1402), ">f4")
    wgpool.pad(wgpool.to_device(x, shared_device("tiny")), 0, out=wgpool.empty(x.shape, device=shared_device("tiny")))
    wgpool.pad(wgpool.to_device(x), 0, out=sink[..., 1::2])
    np.testing.assert_array_equal(sink[..., 1::2], x)
    np.testing.assert_array_equal(wgpool.to_device(x, shared_device("tiny")).numpy(), x)
    assert not sink[..., ::2].any()


@pytest.mark.parametrize("x_resident", [False, True])
@pytest.mark.parametrize("out_resident", [False, True])
@pytest.mark.parametrize("order", "CF")
def test_out_is_filled_and_returned(x_resident, out_resident, order):
    x = noise((2, 3, 7, 9), np.float16)
    outs = [np.zeros((2, 3, 3, 4), dtype, order) for dtype in (np.float16, np.int64)]
    outs = [wgpool.to_device(out) for out in outs] if out_resident else outs
    found = wgpool.max_pool2d(wgpool.to_device(x) if x_resident else x, 2, return_indices=True, out=outs)
    for got, out, want in zip(found, outs, reference.max_pool2d(x, 2, return_indices=True), strict=True):
        assert got is out
        np.testing.assert_array_equal(np.asarray(got), want)


def test_out_may_not_overlap_the_input(tmp_path):
    x = noise((2, 4, 4))
    array = wgpool.to_device(x)
    maps = [np.memmap(tmp_path / "x", np.float32, mode, shape=x.shape) for mode in ("w+", "r+")]
    for given, out in (x, x), (x, x[::-1]), (array, array), (array, array.reshape(2, 4, 4)), maps:
        with pytest.raises(ValueError, match="max_pool2d: out overlaps"):
            wgpool.max_pool2d(given, 1, out=out)
    interleaved = np.zeros((2, 4, 8), np.float32)
    interleaved[..., ::2] = x
    np.testing.assert_array_equal(wgpool.max_pool2d(interleaved[..., ::2], 1, out=interleaved[..., 1::2]), x)


def test_shift_changes_and_returns_its_own_argument():
    whole = noise((4, 12))
    expected, view = whole.copy(), whole[1:3, ::2]
    reference.tensor_shift(expected[1:3, ::2], 2)
    assert wgpool.tensor_shift(view, 2) is view
    np.testing.assert_array_equal(whole, expected)
    array = wgpool.to_device(whole)
    assert wgpool.tensor_shift(array, 1) is array


def test_reshape_is_in_c_order_and_shares_memory_where_it_can():
    x = noise((4, 6))
    array = wgpool.to_device(x)
    flat = array.reshape(-1)
    wgpool.tensor_shift(flat, 1)
    np.testing.assert_array_equal(array.numpy().ravel(), np.append(0, x.ravel()[:-1]))
    np.testing.assert_array_equal(wgpool.to_device(x.T).reshape((2, -1, 3)).numpy(), x.T.reshape(2, -1, 3))
    with pytest.raises(ValueError, match="reshape: "):
        array.reshape(5, -1)


def test_arrays_describe_themselves():
    array = wgpool.empty((2, 3), np.float16)
    assert (array.shape, array.dtype, array.strides, len(array), array.nbytes) == ((2, 3), np.float16, (6, 2), 2, 12)
    assert array.device is wgpool.default_device() and wgpool.to_device(array) is array
    assert np.asarray(wgpool.to_device(np.float32(3)), np.float64) == 3
    for held in array, array.device:
        with pytest.raises(TypeError, match="pickled"):
            pickle.dumps(held)


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_the_copy_module_gives_an_array_of_its_own(copied):
    """matplotlib's `plot` copies what it is given in this way."""
    array = wgpool.to_device(np.float32([1, 2, 3]))
    other = copied(array)
    array += 1
    assert other.device is array.device and other.numpy().tolist() == [1, 2, 3]


def test_one_element_is_formatted_as_a_number():
    half, count = wgpool.to_device(np.float32(0.5)), wgpool.to_device(np.int32([1234]))
    assert f"{half:.0%} of {count:,d}" == "50% of 1,234" and f"{half}" == "0.5"
    with pytest.raises(TypeError, match="of 2 elements"):
        format(wgpool.to_device(np.float32([1, 2])), ".2f")


def test_empty_arrays():
    assert wgpool.max_pool2d(wgpool.to_device(np.zeros((0, 2, 4, 6), np.uint8)), 2).numpy().shape == (0, 2, 2, 3)
    assert np.isnan(wgpool.global_avg_pool(np.zeros((1, 2, 0), np.float32))).all()
    assert (wgpool.global_max_pool(np.zeros((1, 2, 0), np.int8)) == -128).all()
    np.testing.assert_array_equal(wgpool.pad(np.zeros((0, 2)), 1, constant_values=7), np.full((2, 4), 7.0))
    assert wgpool.downsample(np.zeros((0, 5)), 2, "median").shape == (0, 3)
    assert wgpool.ndimage.median_filter(np.zeros((0, 5)), 3).shape == (0, 5)
    assert wgpool.ndimage.maximum_filter(np.float32(2), 3) == 2


def test_a_window_with_no_element():
    x = np.float32([[[[5, 7]]]])
    (y, indices), backward = wgpool.vjp(wgpool.max_pool2d, x, (2, 1), 1, (1, 0), (2, 1), return_indices=True)
    assert (y == -np.inf).all() and (indices == -1).all() and not backward(np.ones_like(y)).any()
    assert np.isnan(wgpool.reduce_window(x, "mean", 1, padding=1)[0, 0, 0, 0])


def test_unpooling_indices_out_of_range():
    x, indices = np.float32([[[1, 2, 3, 4]]]), np.array([[[0, -1, 8, 0]]])
    with pytest.raises(ValueError, match="max_unpool1d: indices holds -1"):
        wgpool.max_unpool1d(x, indices, 2)


def test_gradients_stay_on_the_device_and_keep_one_byte_an_output(device):
    x = noise((2, 4, 64, 64))
    array = wgpool.to_device(x, device)
    before = device.stats()["bytes_in_use"]
    y, backward = wgpool.vjp(wgpool.max_pool2d, array, 3, 2, 1)
    assert device.stats()["bytes_in_use"] - before == y.size * 5
    grad = backward(y)
    assert isinstance(grad, wgpool.Array) and device.stats()["bytes_downloaded"] == 0
    np.testing.assert_allclose(grad.numpy(), reference.vjp(wgpool.max_pool2d, x, 3, 2, 1)[1](y.numpy()), rtol=1e-6)


def test_packed_blobs_may_have_gaps_between_channels():
    blob = np.full((3, 10, 4), np.nan, np.float16)
    x = blob[:, :9].reshape(3, 3, 3, 4)
    x[...] = noise(x.shape, np.float16)
    assert np.shares_memory(x, blob)
    for family in "wgsl", "glsl":
        with wgpool.use_kernels(family):
            got = wgpool.compat.ncnn.pooling(x, pooling_type=1, global_pooling=1, elempack=4)
        np.testing.assert_allclose(got, x.mean((1, 2), dtype=np.float64), atol=1e-3)


COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge


@pytest.mark.parametrize("compare", COMPARISONS)
def test_a_comparison_with_anything_that_numpy_takes_compares_the_elements(compare):
    x = np.float32([1, 2, 3])
    for other in np.float32([3, 2, 1]), np.array(2), [3, 2, 1], (3, 2, 1), range(3), fractions.Fraction(2):
        np.testing.assert_array_equal(compare(wgpool.to_device(x), other), compare(x, other), strict=True)
        np.testing.assert_array_equal(compare(other, wgpool.to_device(x)), compare(other, x), strict=True)


def test_an_array_hashes_by_identity():
    first, second = wgpool.to_device(np.zeros(1)), wgpool.to_device(np.zeros(1))
    assert {first: 1, second: 2}[first] == 1 and second not in {first}
    assert first not in (None, "auto")
