"""Bad indices, boxes and samples that only the GPU can see. They raise when a result is read, and no call waits."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgpool
from wgpool._gpu.dispatcher import MAX_PENDING_CHECKS

from ..support import needs, noise, shared_device

OUTSIDE = "an unpooling index is outside the 4 elements"


def unpooled(last_index, device=None):
    values, indices = np.float32([[[1, 2]]]), np.int64([[[0, last_index]]])
    return wgpool.max_unpool1d(wgpool.to_device(values, device), wgpool.to_device(indices, device), 2)


@pytest.mark.driver
@pytest.mark.parametrize("kind", ["full", "tiny"])
@pytest.mark.parametrize("index", [4, -1, 2**32, -(2**63)])
def test_an_index_out_of_range_raises_at_each_read(index, kind):
    bad = unpooled(index, shared_device(kind))
    for _ in range(2):
        with pytest.raises(ValueError, match=OUTSIDE):
            bad.numpy()
    assert unpooled(3, shared_device(kind)).numpy().tolist() == [[[1, 0, 0, 2]]]


def test_what_is_computed_from_a_bad_result_raises_too():
    bad, good = unpooled(9), unpooled(3)
    readers = lambda: float((good + bad).sum()), lambda: bad.buffer, lambda: bad.reshape(1, 1, 1, 4).to_texture()
    for read in readers:
        with pytest.raises(ValueError, match=OUTSIDE):
            read()
    assert float(good.sum()) == 3


def test_an_array_that_is_overwritten_can_be_read_again():
    bad = unpooled(9)
    wgpool.pad(unpooled(3), (0, 0), out=bad)
    assert bad.numpy().tolist() == [[[1, 0, 0, 2]]]


def test_a_large_result_is_checked_too():
    values, indices = noise((1, 1, 100_000)), 2 * np.arange(100_000)[None, None]
    indices[..., 77_777] = 200_000
    with pytest.raises(ValueError, match="an unpooling index is outside"):
        wgpool.max_unpool1d(values, wgpool.to_device(indices), 2).numpy()


def test_checks_that_are_never_read_do_not_pile_up(device):
    total = unpooled(3, device)
    for _ in range(3 * MAX_PENDING_CHECKS):
        total += unpooled(3, device)
    assert len(total._held.writer.checks) <= MAX_PENDING_CHECKS + 1
    assert_array_equal(total.numpy(), np.float32([[[1, 0, 0, 2]]]) * (3 * MAX_PENDING_CHECKS + 1))


@pytest.mark.driver
@pytest.mark.parametrize("sample", [1.5, -0.5, np.nan])
def test_a_random_sample_outside_0_to_1(sample):
    samples = wgpool.to_device(np.float32([[[0.5, sample]]]))
    pooled = wgpool.fractional_max_pool2d(noise((1, 1, 8, 8)), 2, 3, _random_samples=samples)
    with pytest.raises(ValueError, match="must lie between 0 and 1"):
        pooled.numpy()


def test_a_bad_box_in_a_dask_array():
    boxes = needs("dask.array").from_array(np.float32([[0, 0, 0, 4, 4], [7, 0, 0, 4, 4]]), chunks=(1, 5))
    with pytest.raises(ValueError, match="a box is in no image"):
        wgpool.roi_align(noise((1, 1, 8, 8)), boxes, 2).compute()
