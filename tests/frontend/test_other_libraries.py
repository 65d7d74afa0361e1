"""Other libraries take an `Array` where they take an ndarray."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpool

from ..support import needs, noise

X = abs(noise((24, 30))) / 5
IN_XARRAY = """
(a + 1) * a.T; a - a.mean("x"); np.sqrt(a) / a.max(); a.sum(); a.std("y"); a.var(); a.min("x"); a.median("y")
a.where(a > 0.1); a.where(a > 0.1).mean("y"); a.where(a > 0.1).fillna(2); a.count(); a.clip(0, 0.2); a.round(1)
a.isel(x=slice(2, 9)); a.isel(y=[3, 1]); a.sel(x=4); a.astype("f8"); a.cumsum("x"); a.diff("y"); a.argmax("x")
(a > 0.1).any("x"); a.expand_dims("z"); a.roll(x=2); a.shift(y=1); a.coarsen(x=2).mean(); a.quantile(0.3, "x")
a.copy(); a + np.arange(30); a.isnull()
"""


@pytest.mark.parametrize("text", [each for line in IN_XARRAY.strip().splitlines() for each in line.split("; ")])
def test_it_stays_on_the_device_inside_xarray(text):
    def result(data):
        return eval(text, {"np": np, "a": needs("xarray").DataArray(data, {"x": np.arange(30)}, ("y", "x"))})

    with wgpool.profile() as report:
        found = result(wgpool.to_device(X))
    assert type(found.data) is wgpool.Array and found.dims == result(X).dims
    assert all(each.nbytes <= 8 for each in report.transfers if each.direction == "download")
    assert_allclose(found.values, result(X).values, 1e-5, 1e-6, strict=True)


def test_xarray_prints_it_and_writes_into_it():
    x = wgpool.to_device(X)
    labelled = needs("xarray").DataArray(x, dims=("y", "x"))
    labelled[0] = 3
    labelled += 1
    assert "wgpool.Array" in repr(labelled)
    assert_array_equal(x, np.concatenate([np.full((1, 30), 4, "f4"), X[1:] + 1]))


IN_SKIMAGE = """
filters.gaussian(x, 1); filters.sobel(x); filters.median(u); filters.threshold_otsu(x); filters.threshold_otsu(u)
filters.threshold_li(x); filters.threshold_local(x, 5); filters.unsharp_mask(x); feature.canny(x)
feature.peak_local_max(x); exposure.rescale_intensity(x); exposure.equalize_hist(x); exposure.adjust_gamma(u, 2)
exposure.histogram(u)[0]; morphology.opening(u); morphology.remove_small_objects(m); morphology.skeletonize(m)
measure.label(m); measure.block_reduce(x, 2); measure.regionprops_table(k, x, ["intensity_max"])["intensity_max"]
segmentation.watershed(x, mask=m); segmentation.clear_border(k); segmentation.find_boundaries(k)
transform.resize(x, (9, 9)); transform.rotate(x, 20); util.img_as_float(u); util.img_as_ubyte(x); util.invert(u)
filters.frangi(x); filters.rank.mean(u, np.ones((3, 3))); filters.threshold_sauvola(x); feature.blob_log(x, 1, 2, 2)
morphology.white_tophat(u); morphology.remove_small_holes(m); morphology.reconstruction(x / 2, x)
morphology.dilation(u, morphology.disk(3, decomposition="sequence")); morphology.local_maxima(u); morphology.closing(m)
segmentation.expand_labels(k); segmentation.slic(x, 9, channel_axis=None)
exposure.equalize_adapthist(x); transform.rescale(u, 2); measure.find_contours(x, 0.3)[0]
color.gray2rgb(x); color.label2rgb(k); restoration.denoise_tv_chambolle(x); restoration.denoise_bilateral(x)
morphology.h_maxima(u, 9)
"""


@pytest.mark.slow
@pytest.mark.parametrize("text", [each for line in IN_SKIMAGE.strip().splitlines() for each in line.split("; ")])
def test_scikit_image_takes_it(text):
    module = text.partition(".")[0]
    arrays = {"x": X, "u": (X * 255).astype("u1"), "m": X > 0.1, "k": (X * 9).astype("i4")}
    found, expected = (
        eval(text, {"np": np, module: needs(f"skimage.{module}")} | {name: make(x) for name, x in arrays.items()})
        for make in (wgpool.to_device, np.copy)
    )
    assert_allclose(np.asarray(found), expected, 1e-5, 1e-6, strict=True)


def test_scipy_reads_it_and_refuses_to_write_into_it():
    filters, x = needs("scipy.ndimage"), wgpool.to_device(X)
    assert_array_equal(filters.gaussian_filter(x, 1), filters.gaussian_filter(X, 1))
    assert_array_equal(filters.binary_fill_holes(x > 0.1), filters.binary_fill_holes(X > 0.1))
    assert_array_equal(filters.mean(x, x > 0.1), filters.mean(X, X > 0.1))
    with pytest.raises(TypeError, match="scipy cannot write into an Array"):
        filters.gaussian_filter(X, 1, output=x)


def test_scikit_image_works_within_a_fused_function():
    opening = needs("skimage.morphology").opening
    assert_array_equal(wgpool.fuse(lambda x: x - opening(x * 2))(X), X - opening(X * 2))


@pytest.mark.slow
def test_matplotlib_draws_it():
    def drawn(x):
        figure = needs("matplotlib.figure").Figure((4, 4), 40)
        axes = figure.subplots(3, 3).ravel()
        figure.colorbar(axes[0].imshow(x, vmax=x.max()))
        axes[1].plot(x[0], x[1])
        axes[2].hist(x.ravel())
        axes[3].scatter(x[0], x[1], c=x[2])
        axes[4].contour(x)
        axes[5].pcolormesh(x)
        axes[6].imshow(np.stack([x, x, x], -1))
        axes[7].bar(range(30), x.mean(0).round(2))
        axes[8].fill_between(range(30), x.min(0), x.max(0))
        (canvas := needs("matplotlib.backends.backend_agg").FigureCanvasAgg(figure)).draw()
        return np.asarray(canvas.buffer_rgba())

    assert_array_equal(drawn(wgpool.to_device(X)), drawn(X))


def test_zarr_stores_it(tmp_path):
    zarr, x = needs("zarr"), wgpool.to_device(X)
    assigned = zarr.zeros(X.shape, chunks=(10, 10), dtype="f4")
    assigned[:5], assigned[5:] = x[:5], x[5:]
    zarr.save(tmp_path / "saved", x)
    for stored in assigned, zarr.array(x), zarr.create_array({}, data=x), zarr.load(tmp_path / "saved"):
        assert_array_equal(stored[...], X, strict=True)


def test_numpy_saves_it_and_pandas_reads_it(tmp_path):
    np.save(tmp_path / "x.npy", x := wgpool.to_device(X))
    assert_array_equal(np.load(tmp_path / "x.npy"), X, strict=True)
    assert_array_equal(needs("pandas").DataFrame({"mean": x.max(1)})["mean"], X.max(1))


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("shuffle", [np.random.shuffle, np.random.default_rng(0).shuffle])
def test_numpy_s_shuffle_loses_no_row(shuffle):
    rows = np.arange(40).reshape(20, 2)
    x, line = wgpool.to_device(rows), wgpool.to_device(rows[:, 0])
    # Python specialises the instructions of a loop after some turns.
    for _ in range(100):
        with pytest.raises(TypeError, match="permutation"):
            shuffle(x)
    np.testing.assert_array_equal(x, rows)
    with pytest.raises(TypeError, match="permutation"):
        wgpool.fuse(lambda x: shuffle(x))(rows)
    shuffle(line)
    np.testing.assert_array_equal(np.sort(line), rows[:, 0])


def test_a_row_can_be_assigned_by_a_call():
    x = wgpool.to_device(np.arange(6).reshape(3, 2))
    operator.setitem(x, 0, x[2])
    assert x.tolist() == [[4, 5], [2, 3], [4, 5]]
