"""Views of an `Array`, and writes through them: each lands, or raises and loses nothing."""

import operator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgpool
from wgpool import ndimage, reference, to_device

from ..support import noise
from ..ways import WAYS, assert_like_numpy, run_in


def normalized_channels(x):
    y = x.copy()
    for channel in y:
        channel /= channel.max()
    return y


def base_and_views(x):
    y = x.copy()
    flat, corner, turned = y.reshape(-1), y[1:, ::-2], y.T
    flat += 10
    before = corner.copy()
    corner *= 2
    turned[3] = -1
    y[0, 0] = 5
    return y, flat, corner, turned, before


def shifted_onto_itself(x):
    y = x.copy()
    y[1:] += y[:-1]
    y[..., ::-1] = y
    return y


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("function", [normalized_channels, base_and_views, shifted_onto_itself])
def test_a_write_reaches_the_base_and_its_other_views(way, function):
    assert_like_numpy(way, function, noise((3, 20, 9)), budget=20_000)


def test_a_view_costs_no_copy(device):
    x = to_device(noise((40, 50)), device)
    views = x[1:], x[:-1], x.T, x.reshape(-1)[::3], np.flip(x), np.broadcast_to(x, (2, 40, 50))
    assert device.stats()["dispatches"] == 0
    assert_array_equal(views[0] - views[1], np.diff(x.numpy(), axis=0))
    assert device.stats()["dispatches"] == 1


def test_a_view_outlives_its_base(device):
    row = to_device(x := noise((40, 50)), device)[7]
    for _ in range(3):
        to_device(x + 1, device)
    assert_array_equal(row, x[7])


def test_adding_a_numpy_array_changes_the_array_that_every_name_sees():
    total = alias = to_device(np.zeros(4, "f4"))
    total += np.ones(4, "f4")
    total += [1, 2, 3, 4]
    assert total is alias and alias.tolist() == [2, 3, 4, 5]


def test_a_scalar_rebinds_as_numpys_does():
    x = to_device(np.float32([1, 2]))
    first = kept = x[0]
    first += 5
    assert (first.item(), kept.item(), x.tolist()) == (6, 1, [1, 2])


def test_operations_read_views_and_write_into_them():
    x = noise((20, 30))
    array = to_device(x)
    ndimage.maximum_filter(array[:10, ::2], 3, output=array[10:, 1::2])
    wgpool.downsample(np.ones((1, 60), "f4"), (1, 2), out=array[:1])
    wgpool.tensor_shift(array[3:5], 2)
    x[10:, 1::2] = reference.ndimage.maximum_filter(x[:10, ::2], 3)
    x[0] = 1
    reference.tensor_shift(x[3:5], 2)
    assert_array_equal(array, x)


def test_a_kernel_reads_and_writes_a_view():
    source = """@group(0) @binding(0) var<storage, read_write> x: array<f32>;
    @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) { x[i] += f32(i); }"""
    x = to_device(np.ones((3, 2), "f4"))
    wgpool.Kernel(source, language="wgsl")(x[:, 1], workgroups=1)
    assert x.tolist() == [[1, 1], [1, 2], [1, 3]]


def test_a_view_has_no_buffer_of_its_own():
    x = to_device(noise((4, 4)))
    with pytest.raises(ValueError, match=r"x\.copy\(\)"):
        _ = x[1:].buffer


def test_threads_that_add_lose_nothing():
    def count(i):
        for _ in range(100):
            operator.iadd(total if i % 2 else total[::-1], 1)

    total = to_device(np.zeros(10, np.int32))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    assert total.tolist() == [400] * 10


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("bad", [50, -51, 2**40])
def test_a_bad_index_raises_at_the_latest_when_the_result_is_read(way, bad):
    def assigned(x, k):
        (y := x.copy())[:, k] = 0
        return y

    for function in (lambda x, k: x[:, k] + 1), (lambda x, k: x[k[:1], k]), assigned:
        with pytest.raises(IndexError, match="out of bounds"):
            run_in(way, function, noise((9, 50)), np.int64([3, bad]))


def test_a_write_that_fails_leaves_the_array_as_it_was():
    x = to_device(np.arange(5.0))
    for key, value in (to_device([1, 9]), 7), (slice(2), x[to_device([1, 9])]), (slice(2), [1, 2, 3]):
        with pytest.raises((IndexError, ValueError)):
            x[key] = value
    assert x.tolist() == [0, 1, 2, 3, 4]


def test_a_download_that_numpy_makes_cannot_swallow_a_write():
    x = to_device(np.zeros((4, 4)))
    for write in lambda: np.split(x, 2)[0].fill(1), lambda: np.put(x, 0, 1), lambda: x.flat.__setitem__(0, 1):
        with pytest.raises((TypeError, ValueError), match="read-only"):
            write()
