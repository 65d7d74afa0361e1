"""Dilations and erosions that repeat until nothing changes, and the loops of programs that run them."""

import signal
import threading
import time

import numpy as np
import pytest

import wgpool
from wgpool import ndimage
from wgpool.testing._fuzz import spoil_pool

from ..support import EFFORT, ctrl_c_at_line, needs, posix_only, shared_device, spiral
from ..ways import WAYS, run_in

CROSS = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]


def iterate(x, mask, structure, lows=None, grows=True, fill=False, **options):
    """A window starts `lows` elements before its own element, which is by default its middle."""
    structure = np.array(structure, bool)
    lows = [size // 2 for size in structure.shape] if lows is None else lows
    if not grows:
        origin = [low - size // 2 for low, size in zip(lows, structure.shape, strict=True)]
        return ndimage.binary_erosion(x, structure, 0, mask, None, fill, origin, **options)
    origin = [(size - 1) // 2 - low for low, size in zip(lows, structure.shape, strict=True)]
    return ndimage.binary_dilation(x, np.flip(structure), 0, mask, None, fill, origin, **options)


def by_numpy(x, mask, structure, lows, grows, fill):
    """None if the steps never reach a fixed point."""
    x, seen = x != 0, set()
    widths = [(low, extent - 1 - low) for low, extent in zip(lows, structure.shape, strict=True)]
    while x.tobytes() not in seen:
        seen.add(x.tobytes())
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, widths, constant_values=fill), structure.shape)
        step = (np.any if grows else np.all)(windows[..., structure], axis=-1)
        x, before = step if mask is None else np.where(mask, step, x), x
        if np.array_equal(x, before):
            return x
    return None


def scattered(rng, shape, share):
    """Bools in any memory order, whose true bytes are any but 0."""
    order = rng.permutation(len(shape))
    elements = np.where(rng.random(shape) < share, rng.integers(1, 256, shape), 0).astype(np.uint8)
    return np.ascontiguousarray(elements.transpose(order)).transpose(np.argsort(order)).view(bool)


@pytest.mark.driver
@pytest.mark.parametrize("kind", ["full", "tiny"])
def test_random_structures_settle_as_a_numpy_loop_does(kind):
    rng, device, outcomes = np.random.default_rng(1), shared_device(kind), set()
    shapes = [(1,), (300,), (40, 70), (70, 3), (1, 33), (5, 9, 20), (3, 2, 4, 5)]
    for turn in range(round(42 * EFFORT)):
        shape, (grows, fill) = shapes[turn % len(shapes)], map(bool, rng.integers(0, 2, 2))
        structure = rng.random(rng.choice([1, 2, 3, 3, 3, 5], len(shape))) < rng.choice([0.2, 0.6, 1])
        lows = [int(rng.integers(extent)) if turn % 4 == 0 else extent // 2 for extent in structure.shape]
        structure[tuple(lows)] = turn % 3 > 0
        x = scattered(rng, shape, 0.03 if grows else 0.97)
        mask = scattered(rng, shape, rng.uniform(0.4, 0.9)) if turn % 5 else None
        expected = by_numpy(x, mask, structure, lows, grows, fill)
        outcomes.add((expected is None, bool(structure[tuple(lows)])))
        spoil_pool(device)
        if expected is None:
            with pytest.raises(ValueError, match="never reach a fixed point"):
                iterate(x, mask, structure.tolist(), lows, grows, fill, device=device)
            continue
        found = iterate(x, mask, structure.tolist(), lows, grows, fill, device=device)
        np.testing.assert_array_equal(found.view(np.uint8), expected, f"turn {turn}")
    assert outcomes == {(True, False), (False, False), (False, True)}


@pytest.mark.driver
@pytest.mark.parametrize(
    ("shape", "connectivity", "kind"),
    [((600, 700), 1, "full"), ((300, 520), 2, "full"), ((200, 210), 2, "tiny"), ((3, 190, 200), 1, "tiny")],
)
def test_propagation_across_tiles_and_bindings_is_scipys(shape, connectivity, kind):
    scipy, rng = needs("scipy.ndimage"), np.random.default_rng(0)
    structure = ndimage.generate_binary_structure(len(shape), connectivity)
    # About so many free elements just join up, by long and winding ways.
    mask = rng.random(shape) < (0.62 if structure.sum() == 5 else 0.43)
    x = rng.random(shape) < 2e-3
    found = iterate(x, mask, structure.tolist(), device=shared_device(kind))
    np.testing.assert_array_equal(found, scipy.binary_propagation(x, structure, mask))


@pytest.mark.parametrize("way", WAYS)
def test_holes_are_filled_in_every_way(way):
    scipy = needs("scipy.ndimage")
    image = scipy.gaussian_filter(np.random.default_rng(0).standard_normal((100, 150), np.float32), 1.5)
    expected = scipy.binary_fill_holes(image > 0)
    assert (expected != (image > 0)).any()
    (found,) = run_in(way, lambda x: ndimage.binary_fill_holes(x > 0), image, budget=60_000)
    np.testing.assert_array_equal(found, expected)


def test_a_structure_that_labels_cannot_serve_needs_the_whole_array():
    x, lopsided = np.eye(300, dtype=bool), [[0, 1, 1]]
    with pytest.raises(ValueError, match="memory_budget is 50,000, but"):
        ndimage.binary_propagation(x, lopsided, memory_budget=50_000)
    with pytest.raises(TypeError, match="does not take a Dask array"):
        ndimage.binary_propagation(needs("dask.array").from_array(x, 100), lopsided)


def test_a_winding_path_takes_far_fewer_dispatches_than_it_has_elements():
    (seed, free), device = spiral(300), shared_device("full")
    before = device.stats()
    np.testing.assert_array_equal(iterate(seed, free, CROSS, device=device), free)
    after = device.stats()
    assert after["dispatches"] - before["dispatches"] < free.sum() / 50
    assert after["submits"] - before["submits"] < 50


def test_more_taps_than_one_dispatch_reads():
    rng = np.random.default_rng(0)
    x, mask, structure = rng.random((60, 70)) < 0.001, rng.random((60, 70)) < 0.005, rng.random((45, 45)) < 0.7
    structure[22, 22] = True
    expected = by_numpy(x, mask, structure, [22, 22], True, False)
    assert (expected != x).any()
    np.testing.assert_array_equal(iterate(x, mask, structure.tolist()), expected)


def test_a_cycle_is_found_after_a_long_way_to_it():
    x = np.arange(300) == 0
    with pytest.raises(ValueError, match="never reach a fixed point"):
        iterate(x, None, [1, 0, 0, 0, 0, 1], [2])
    # This element only moves along, and leaves by the far end.
    assert not iterate(x, None, [1, 0, 0]).any()


def test_arrays_with_no_elements_or_no_axes():
    assert iterate(np.zeros((0, 4), bool), None, CROSS).shape == (0, 4)
    assert iterate(np.array(True), None, True).item() is True
    assert iterate(np.array(True), np.array(True), False).item() is False


@pytest.mark.usefixtures("ctrl_c_interrupts")
def test_ctrl_c_at_any_line_leaves_the_device_usable():
    seed, free = spiral(24)
    x, mask = (wgpool.to_device(each, shared_device("full")) for each in (seed, free))
    iterate(x, mask, CROSS)
    for line in range(0, 10**6, 23):
        with ctrl_c_at_line(line) as interrupted:
            iterate(x, mask, CROSS)
        np.testing.assert_array_equal(iterate(x, mask, CROSS).numpy(), free)
        if not interrupted:
            break
    assert line > 500


@posix_only
@pytest.mark.usefixtures("ctrl_c_interrupts")
def test_ctrl_c_ends_a_long_loop_promptly():
    x = wgpool.to_device(np.arange(1 << 21) == 0)
    iterate(x[:100], None, [1, 0, 0])
    timer = threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    start = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        iterate(x, None, [1, 0, 0])
    assert x.sum().item() == 1 and time.perf_counter() - start < 10
