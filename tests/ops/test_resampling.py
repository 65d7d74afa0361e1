"""Resampling: in tiles, far along an axis, at the edges and beside NaN. test_properties.py has its random calls."""

import numpy as np
import pytest

import wgpool
from wgpool import ndimage

from ..support import needs, noise
from ..ways import WAYS, run_in

scipy = needs("scipy.ndimage")

MODES = "constant", "grid-constant", "nearest", "mirror", "reflect", "grid-wrap", "wrap"
POSITIONS = noise((2, 30, 40), "f8") * 50 + 40
CALLS = {
    "rotate": lambda x, **options: ndimage.rotate(x, 33, **options),
    "zoom": lambda x, **options: ndimage.zoom(x, (1.7, 0.4), **options),
    "shift": lambda x, **options: ndimage.shift(x, (-130.25, 7), **options),
    "shear": lambda x, **options: ndimage.affine_transform(x, [[-1.5, 0.2], [0, 2.1]], (60, -90), **options),
    "coordinates": lambda x, **options: ndimage.map_coordinates(x, POSITIONS, **options),
}


@pytest.mark.slow
@pytest.mark.parametrize("way", ["tiny", "streamed", "dask"])
@pytest.mark.parametrize("mode", MODES)
def test_tiles_give_the_result_of_the_whole(mode, way):
    x = noise((110, 140))
    for turn, call in enumerate(CALLS.values(), MODES.index(mode) + WAYS.index(way)):
        options = {"mode": mode, "order": (1, 3, 0)[turn % 3], "cval": 2}
        (found,) = run_in(way, lambda x: call(x, **options), x, budget=80_000)  # noqa: B023
        np.testing.assert_allclose(found, call(x, **options), 0, 1e-5 * bool(options["order"]), strict=True)


def test_a_tile_of_a_rotation_reads_only_what_it_needs():
    plan = wgpool.explain(ndimage.rotate, np.zeros((4000, 4000), "f4"), 30, order=1, memory_budget=1 << 22).calls[0]
    assert plan.pieces > 50 and plan.rereads < 5


@pytest.mark.driver
@pytest.mark.parametrize("length", [30_000, 3_000_000])
def test_positions_are_exact_at_the_far_end(length):
    x, step = (np.arange(length) % 2).astype("f4"), 0.9999371
    positions = np.arange(length) * step
    found = ndimage.affine_transform(x, [step], order=1)
    np.testing.assert_allclose(found, 1 - abs(positions % 2 - 1), 0, 1e-5)


def test_the_last_element_of_a_zoom_stays_inside():
    for old, new in (30, 97), (110, 27), (128, 153), (7, 26):
        assert ndimage.zoom(np.ones(old), new / old, order=1).min() > 1 - 1e-12


@pytest.mark.parametrize("order", [0, 1, 3])
def test_quarter_turns_and_whole_shifts_only_move_elements(order):
    x = noise((6, 9), "i8") + 2**60
    for turns in 1, 2, -1, 7:
        np.testing.assert_array_equal(ndimage.rotate(x, 90 * turns, order=order), np.rot90(x, turns))
    np.testing.assert_array_equal(ndimage.shift(x, (2, -3), order=order, mode="grid-wrap"), np.roll(x, (2, -3), (0, 1)))


def test_halfway_between_two_elements_is_the_later():
    assert ndimage.map_coordinates(np.arange(4), [[0.5, 1.5, 2.5, np.nan]], order=0, cval=-1).tolist() == [1, 2, 3, -1]


@pytest.mark.parametrize("length", [2, 3, 50])
def test_coefficients_give_the_elements_back_up_to_the_edges(length):
    x = noise(length, "f8")
    for mode, border in ("mirror", "reflect"), ("reflect", "symmetric"), ("grid-wrap", "wrap"):
        padded = np.pad(ndimage.spline_filter(x, 2, mode=mode), 1, border)
        np.testing.assert_allclose(np.convolve(padded, [1 / 8, 6 / 8, 1 / 8], "valid"), x, 0, 1e-13)


@pytest.mark.parametrize(("order", "reach"), [(1, 1), (3, 15), (5, 25)])
def test_a_nan_spoils_only_its_neighbourhood(order, reach):
    x = noise((70, 70))
    x[35, 35] = np.nan
    spoiled = np.argwhere(np.isnan(ndimage.shift(x, 0.5, order=order)))
    assert abs(spoiled - 35).max() == reach


def test_integers_are_rounded_and_stop_at_their_ends():
    x = np.uint8([0, 0, 255, 255, 0, 0, 255])
    np.testing.assert_array_equal(ndimage.zoom(x, 3.3), scipy.zoom(x, 3.3), strict=True)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("order must be", lambda x: ndimage.zoom(x, 2, order=6)),
        ("mode must be", lambda x: ndimage.zoom(x, 2, mode="edge")),
        ("zoom must be finite", lambda x: ndimage.zoom(x, -1)),
        ("positions must be finite", lambda x: ndimage.shift(x, np.nan)),
        ("limit of 2.30", lambda x: ndimage.shift(x, 1e12)),
        ("limit of 2.30", lambda x: ndimage.map_coordinates(x, [[1e12], [0]], mode="wrap")),
        ("matrix must have a row", lambda x: ndimage.affine_transform(x, np.eye(4))),
        ("first axis of 2", lambda x: ndimage.map_coordinates(x, np.zeros((3, 5)))),
        ("two axes", lambda x: ndimage.rotate(x, 10, (0,))),
    ],
)
def test_bad_arguments_are_refused(words, call):
    with pytest.raises(ValueError, match=words):
        call(noise((5, 6)))


@pytest.mark.driver
@pytest.mark.parametrize("order", [0, 1, 3])
def test_wide_rows_whose_columns_share_their_taps(order):
    x = noise((9, 2100))
    for options in {"shift": (1.5, -300.3)}, {"shift": (0.25, 7.1), "mode": "grid-constant", "cval": 3}:
        found, expected = (own.shift(x, order=order, **options) for own in (ndimage, scipy))
        np.testing.assert_allclose(found, expected, 0, 1e-5)
