"""Connected components and distance transforms against scipy, whole and in pieces."""

import numpy as np
import pytest

import wgpool
from wgpool import ndimage
from wgpool._primitives.label import kernels

from ..support import needs, noise, shared_device, spiral
from ..ways import WAYS, run_in

scipy = needs("scipy.ndimage")


def specks(shape, share, seed=0):
    return np.random.default_rng(seed).random(shape) < share


MASKS = {
    "noise": (specks((130, 170), 0.59), 1),
    "diagonals": (specks((130, 170), 0.4), 2),
    "volume": (specks((20, 31, 45), 0.12), 3),
    "spiral": (spiral(150)[1], 1),
    "checkerboard": (np.indices((101, 131)).sum(0) % 2 == 0, 1),
    "one object": (np.ones((140, 100), bool), 1),
    "line": (specks(20_000, 0.9), 1),
    "columns first": (specks((170, 130), 0.5).T, 2),
}


@pytest.mark.driver
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", MASKS)
def test_labels_have_scipys_numbers(case, way):
    x, connectivity = MASKS[case]
    structure = scipy.generate_binary_structure(x.ndim, connectivity)
    (found,) = run_in(way, lambda x: ndimage.label(x, structure)[0], x, budget=120_000)
    np.testing.assert_array_equal(found, scipy.label(x, structure)[0], strict=True)


def test_the_count_is_a_number_but_on_dask():
    x, da = specks((40, 50), 0.4), needs("dask.array")
    counts = [ndimage.label(own)[1] for own in (x, wgpool.to_device(x))]
    assert [type(count) for count in counts] == [int, int]
    assert isinstance(lazy := ndimage.label(da.from_array(x, 16))[1], da.Array)
    fused = wgpool.fuse(lambda x: len(range(ndimage.label(x)[1])))(x)
    assert {*counts, int(lazy), fused} == {scipy.label(x)[1]}


def test_objects_that_meet_only_at_the_corners_of_chunks_are_one():
    x = np.eye(15, dtype=bool) | np.eye(15, dtype=bool)[::-1]
    labels, count = ndimage.label(needs("dask.array").from_array(x, 3), np.ones((3, 3)))
    assert int(count) == 1 and np.array_equal(labels.compute(), x)


def test_an_output_is_filled_and_the_count_returned(tmp_path):
    x = specks((90, 200), 0.5)
    expected, count = scipy.label(x)
    stored = needs("zarr").create_array(tmp_path / "labels", shape=x.shape, chunks=(32, 64), dtype="u2")
    for output in np.empty(x.shape, "f8"), wgpool.empty(x.shape, "i8"), stored:
        assert ndimage.label(x, output=output, memory_budget=150_000 if output is stored else None) == count
        np.testing.assert_array_equal(output[...], expected)


@pytest.mark.parametrize("module", [ndimage, wgpool.reference.ndimage])
@pytest.mark.parametrize(("dtype", "most"), [("?", 1), ("i1", 127), ("u1", 255), ("f2", 2048)])
def test_more_objects_than_the_output_can_number_are_refused(module, dtype, most):
    assert module.label(np.arange(2 * most) % 2, output=dtype)[0][-1] == most
    with pytest.raises(ValueError, match="more objects than"):
        module.label(np.arange(2 * most + 2) % 2, output=dtype)


def test_all_that_is_not_zero_is_foreground():
    labels, count = ndimage.label(np.float32([np.nan, 0, -0.5, -0.0, 1e-44]))
    assert (labels.tolist(), count) == ([1, 0, 2, 0, 3], 3)
    assert ndimage.label(np.zeros((0, 3)))[1] == 0 and ndimage.label(np.array(7))[1] == 1


def test_a_bad_structure_is_refused():
    for structure in [[0, 1, 0], [0, 1, 1], [0, 1, 0]], np.ones((5, 5)), np.ones(3):
        with pytest.raises(RuntimeError, match="structure must"):
            ndimage.label(np.ones((4, 4)), structure)


def test_a_software_driver_may_take_many_turns(monkeypatch):
    monkeypatch.setattr(kernels, "PATIENCE", 1)
    x = spiral(211)[1] | specks((211, 211), 0.05)
    np.testing.assert_array_equal(ndimage.label(x, device=shared_device("full"))[0], scipy.label(x)[0])


@pytest.mark.driver
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("shape", "share", "sampling"),
    [((90, 130), 0.995, None), ((300, 37), 0.6, (0.5, 2)), ((12, 25, 33), 0.99, (3, 1, 1))],
)
def test_distances_and_their_ties_are_scipys(shape, share, sampling, way):
    x = specks(shape, share)
    found = run_in(way, lambda x: ndimage.distance_transform_edt(x, sampling, return_indices=True), x, budget=250_000)
    for got, want in zip(found, scipy.distance_transform_edt(x, sampling, return_indices=True), strict=True):
        np.testing.assert_allclose(got, want, 1e-15, strict=True)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("metric", ["euclidean", "taxicab", "chessboard"])
def test_each_metric_is_the_brute_force_one(metric, way):
    x = specks((41, 70), 0.99)
    found = run_in(way, lambda x: ndimage.distance_transform_bf(x, metric, return_indices=True), x, budget=80_000)
    for got, want in zip(found, scipy.distance_transform_bf(x, metric, return_indices=True), strict=True):
        np.testing.assert_allclose(got, want, 1e-15, strict=True)


@pytest.mark.driver
@pytest.mark.parametrize("shape", [(1030, 5), (3, 5000), (50_000, 2)])
@pytest.mark.parametrize("sampling", [None, (0.3, 1.7)])
def test_distances_along_long_axes_are_exact(shape, sampling):
    x = specks(shape, 0.9996)
    x[1, 1] = False
    np.testing.assert_allclose(
        ndimage.distance_transform_edt(x, sampling), scipy.distance_transform_edt(x, sampling), 1e-14
    )


def test_without_background_nothing_is_near():
    x = np.ones((3, 40), np.uint8)
    distances, indices = ndimage.distance_transform_edt(x, return_indices=True, dtype="f4")
    assert distances.dtype == "f4" and np.isposinf(distances).all() and (indices == -1).all()
    assert all((own == -1).all() for own in ndimage.distance_transform_cdt(x, return_indices=True))


def test_a_metric_may_be_its_structure():
    x = specks((9, 12), 0.95)
    for name, rank in ("taxicab", 1), ("chessboard", 2):
        found = ndimage.distance_transform_cdt(x, scipy.generate_binary_structure(2, rank))
        np.testing.assert_array_equal(found, scipy.distance_transform_cdt(x, name), strict=True)
    with pytest.raises(ValueError, match="metric must have the steps"):
        ndimage.distance_transform_cdt(x, np.eye(3))


@pytest.mark.parametrize("sampling", [0, np.nan, np.inf, (1, 2, 3)])
def test_a_bad_sampling_is_refused(sampling):
    with pytest.raises(ValueError, match="sampling must"):
        ndimage.distance_transform_edt(noise((4, 4)), sampling)
