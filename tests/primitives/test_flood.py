"""The kernels of floods and of the bilateral filter against plain Python, on each driver."""

import heapq

import numpy as np
import pytest

import wgpool
from wgpool._frontend.core import compute
from wgpool._primitives.bilateral import Bilateral
from wgpool._primitives.flood import NEVER, Relax, basins
from wgpool.testing._fuzz import spoil_pool

from ..support import noise, shared_device

pytestmark = pytest.mark.driver
CROSS = (-1, 0), (0, -1), (0, 1), (1, 0)


def on_device(*arrays):
    spoil_pool(device := shared_device("full"))
    return [wgpool.to_device(x, device) for x in arrays]


def at(x, offset, outside):
    padded = np.pad(x, 1, constant_values=outside)
    return padded[tuple(slice(1 + step, 1 + step + size) for step, size in zip(offset, x.shape, strict=True))]


@pytest.mark.parametrize(
    ("shape", "sources", "cost"),
    [((70, 90), CROSS, 0), ((9, 20, 35), ((0, 0, 1), (1, -1, 0), (-1, 0, 0), (0, 1, -1)), 1)],
)
def test_values_fall_as_in_a_numpy_loop(shape, sources, cost):
    floors, classes = noise(shape, "u4", 1) * (1 - cost), (noise(shape, "u8", 2) > 15).astype("u8") << np.uint64(40)
    expected = values = np.where(noise(shape, "u1") < 1, floors, NEVER).astype("u4")
    before = None
    while not np.array_equal(before, expected):
        before = expected.astype("i8")
        offers = [np.where(at(classes, step, 1) == classes, at(before, step, NEVER), NEVER) for step in sources]
        expected = np.minimum(before, np.maximum(np.min(offers, 0) + cost, floors))
    np.testing.assert_array_equal(compute("flood", Relax(sources, cost), *on_device(values, floors, classes)), expected)


@pytest.mark.parametrize("has_lines", [False, True])
def test_basins_are_those_of_a_queue(has_lines):
    markers = np.zeros((30, 40), "i4")
    markers[3, 4], markers[20, 30], markers[25, 5] = 1, 2, 3
    heights, levels, labels, kept = (
        noise(markers.shape, "u4"),
        np.zeros(markers.shape, "u4"),
        markers.copy(),
        markers * 0,
    )
    queue, taken = [(0, 0, *place) for place in np.argwhere(markers).tolist()], 0
    while queue:
        _, _, *place = heapq.heappop(queue)
        levels[*place] = taken = taken + 1
        near = [(y, x) for y, x in np.add(place, CROSS).tolist() if 0 <= y < 30 and 0 <= x < 40]
        kept[*place] = labels[*place] * all(kept[each] in (0, labels[*place]) for each in near)
        for each in (each for each in near if not labels[each]):
            labels[each] = labels[*place]
            heapq.heappush(queue, (heights[each], taken, *each))
    found = compute("basins", basins, *on_device(levels, levels * 0, markers), sources=CROSS, has_lines=has_lines)
    np.testing.assert_array_equal(found, kept if has_lines else labels)


def test_a_bilateral_mean_with_a_wide_colour_range_is_a_gaussian_one():
    x, weights = noise((9, 11, 2)), np.exp(-0.5 * np.hypot(*np.mgrid[-1:2, -1:2]) ** 2)
    expected = (np.lib.stride_tricks.sliding_window_view(x, (3, 3), (0, 1)) * weights).sum((3, 4)) / weights.sum()
    np.testing.assert_allclose(compute("bilateral", Bilateral(1, 2, 1.0, 1e6), *on_device(x)), expected, 0, 1e-5)
