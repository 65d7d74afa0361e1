"""Each function against scikit-image's: on random images, and for every kind of array."""

import inspect
import itertools
import operator
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool.testing._chains import within_budget

from ..support import EFFORT, ROOT, examples, needs, python, shared_device

skimage, scipy = needs("skimage"), needs("scipy.ndimage")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

LOPSIDED = np.array([[1, 0, 1, 1], [0, 1, 1, 0]], bool)
TURN = skimage.transform.AffineTransform(rotation=0.3, shear=0.1, translation=(2.1, -3.3))
TILT = np.array([[1, 0.1, 0.3], [0.05, 0.9, 1.1], [0.002, 0.001, 1]])


def picture(kind, shape, seed, dtype="f8"):
    """Smooth noise, in which no two floats tie."""
    rng = np.random.default_rng(seed)
    x = scipy.gaussian_filter(rng.random(shape), 1.5) + rng.random(shape) / 50
    x = (x - x.min()) / np.ptp(x)
    if kind in ("mask", "labels", "classes"):
        return {"mask": x > 0.5, "labels": scipy.label(x > 0.55)[0], "classes": (x * 5).astype("i2")}[kind]
    x = np.stack([x, x[::-1], x**2], -1) if kind == "rgb" else x
    return x.astype(dtype) if dtype[0] == "f" else (x * np.iinfo(dtype).max).astype(dtype)


def case(name, kind, *args, planes=False, atol=0, **kwargs):
    """The call of a name on one kind of picture. It is tried on volumes too, unless it is for `planes`."""
    return pytest.param(name, kind, args, kwargs, planes, atol, id=f"{name}-{len(args) + len(kwargs)}")


IMAGES = [
    case("color.rgb2gray", "rgb"),
    case("exposure.adjust_gamma", "float", 0.7, 0.9),
    case("exposure.equalize_adapthist", "grey", (9, 6), 0.05, planes=True, atol=3e-4),
    case("exposure.equalize_adapthist", "rgb", planes=True, atol=3e-4),
    case("exposure.equalize_hist", "grey"),
    case("exposure.rescale_intensity", "grey", out_range=(0, 5)),
    case("feature.canny", "float", 1.3, 0.05, 0.3, planes=True),
    case("feature.hessian_matrix", "grey", 1.5, use_gaussian_derivatives=True),
    case("feature.hessian_matrix", "grey", 1, "reflect", use_gaussian_derivatives=False),
    case("feature.structure_tensor", "grey", 1.2),
    case("filters.apply_hysteresis_threshold", "float", 0.4, 0.7),
    case("filters.difference_of_gaussians", "grey", 1),
    case("filters.frangi", "float", (1, 2), atol=1e-4),
    case("filters.gaussian", "rgb", 1.5, channel_axis=-1),
    case("filters.laplace", "grey"),
    case("filters.median", "grey"),
    case("filters.prewitt", "grey", axis=0),
    case("filters.sato", "float", (1, 2), False),
    case("filters.scharr", "grey"),
    case("filters.sobel", "grey", mode="constant"),
    case("filters.threshold_local", "grey", 5, "mean", 0.1),
    case("filters.threshold_niblack", "grey", 5, atol=1e-4),
    case("filters.threshold_sauvola", "grey", 7, atol=1e-4),
    case("filters.unsharp_mask", "grey", 2, 1.5),
    case("measure.block_reduce", "grey", 3, np.max),
    case("measure.label", "classes"),
    case("measure.label", "classes", 2, connectivity=1),
    case("measure.label", "mask"),
    *(
        case(f"morphology.{name}", "grey", LOPSIDED, planes=True, mode="ignore")
        for name in ("erosion", "dilation", "opening", "closing", "white_tophat", "black_tophat")
    ),
    *(
        case(f"morphology.binary_{name}", "mask", LOPSIDED, planes=True)
        for name in ("erosion", "dilation", "opening", "closing")
    ),
    case("morphology.local_maxima", "classes", connectivity=1),
    case("morphology.local_maxima", "grey", allow_borders=False),
    case("morphology.remove_small_holes", "mask", max_size=9),
    case("morphology.remove_small_objects", "labels", max_size=12),
    case("morphology.remove_small_objects", "mask", connectivity=2, max_size=12),
    case("restoration.richardson_lucy", "float", np.array([[0.1, 0.3, 0.1, 0], [0.1, 0.2, 0.1, 0.1]]), 3, planes=True),
    case("segmentation.clear_border", "classes", 1),
    case("segmentation.expand_labels", "labels", 2.5),
    *(case("segmentation.find_boundaries", "classes", 1, mode) for mode in ("thick", "inner", "outer")),
    case("transform.downscale_local_mean", "grey", 2),
    case("transform.rescale", "rgb", 1.6, 3, planes=True, channel_axis=-1),
    case("transform.resize", "grey", (7, 19), planes=True),
    case("transform.rotate", "grey", 25, True, planes=True),
    case("transform.warp", "rgb", TURN, order=3, mode="reflect", planes=True),
    case("transform.warp", "grey", TILT, output_shape=(20, 33), mode="edge", planes=True),
    *(
        case(f"util.{name}", "grey")
        for name in ("img_as_float", "img_as_float32", "img_as_ubyte", "img_as_uint", "invert")
    ),
]
WHOLE = [
    case("morphology.h_maxima", "float", 0.1),
    case("morphology.h_maxima", "classes", 1),
    case("morphology.skeletonize", "mask", planes=True),
    case("segmentation.watershed", "float"),
    case("segmentation.watershed", "float", 6, 2),
]
TABLES = [
    case("exposure.histogram", "grey", 50),
    case("feature.blob_dog", "float", 1, 4, threshold=0.02, overlap=1),
    case("feature.blob_log", "float", 1, 3, 3, threshold=0.02, overlap=1),
    case("feature.peak_local_max", "grey", 2),
    case("feature.peak_local_max", "classes", 3, exclude_border=False, p_norm=2),
    *(case(f"filters.threshold_{name}", "grey") for name in ("isodata", "li", "mean", "otsu", "triangle", "yen")),
]
# scikit-image's is not always the best, so this is held to its definition.
MULTIOTSU = case("filters.threshold_multiotsu", "classes")
FIELDS = "name, kind, args, kwargs, planes, atol"


def both(name):
    return [operator.attrgetter(name)(module) for module in (wgpool.skimage, skimage)]


def assert_alike(found, expected, atol=0):
    if isinstance(expected, list | tuple):
        for got, want in zip(found, expected, strict=True):
            assert_alike(got, want, atol)
        return
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(found, expected)
        return
    share = max(atol, 2e-5 if expected.dtype == "f4" else 1e-7)
    np.testing.assert_allclose(found, expected, 0, share * abs(expected).max(initial=1))


@pytest.mark.parametrize(FIELDS, IMAGES + WHOLE + TABLES)
def test_each_gives_what_scikit_image_does(name, kind, args, kwargs, planes, atol):
    sides = st.integers(10, 40)
    shapes = st.tuples(sides, sides) if planes else st.tuples(sides, sides) | st.tuples(*[st.integers(9, 15)] * 3)
    dtypes = st.sampled_from(["f8", "f4"] if kind == "float" else ["u1", "f4", "f8", "u2", "i2"])

    @examples(6)
    @given(shapes, st.integers(0, 999), dtypes)
    def agrees(shape, seed, dtype):
        # scikit-image sums the counts of a threshold in float32, which moves it if the bins are thousands.
        x = picture(kind, shape, seed, "u1" if "threshold" in name and dtype[1] == "2" else dtype)
        with wgpool.profile() as profile:
            found, expected = (function(x, *args, **kwargs) for function in both(name))
        assert not profile.on_cpu
        assert_alike(found, expected, atol)

    agrees()


@pytest.mark.slow
@pytest.mark.parametrize(FIELDS, [*IMAGES, *TABLES, MULTIOTSU])
def test_each_takes_every_kind_of_array(name, kind, args, kwargs, planes, atol):
    x, da = picture(kind, (70, 90), 0, "f4"), needs("dask.array")
    function = lambda x, **options: both(name)[0](x, *args, **kwargs, **options)  # noqa: E731
    expected, is_image = function(x), any(name == each.values[0] for each in IMAGES)
    for own, kind in (wgpool.to_device(x), wgpool.Array), (da.from_array(x, 50), da.Array):
        found = function(own)
        assert isinstance(found[0] if isinstance(found, list) else found, kind) == is_image
        assert_alike(found, expected)
    assert_alike(within_budget(400_000, lambda budget: function(x, memory_budget=budget)), expected)
    assert_alike(wgpool.fuse(function)(x), expected)


@pytest.mark.slow
def test_a_share_of_scikit_images_own_tests_pass():
    command = [sys.executable, "-m", "tests.oracles.skimage_suite", "--share", str(0.04 * EFFORT)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_signatures_are_scikit_images():
    for module in {each.values[0].partition(".")[0] for each in IMAGES}:
        for name in getattr(wgpool.skimage, module).__all__:
            ours, theirs = (list(inspect.signature(own).parameters.values()) for own in both(f"{module}.{name}"))
            for own, peers in zip(ours, theirs, strict=False):
                default = None if "DEPRECATED" in repr(peers.default) else peers.default
                assert (own.name, own.kind, own.default) == (peers.name, peers.kind, default), name
            assert len(ours) >= len(theirs) + 3


def test_labels_of_equal_values_join_across_tiles_and_bindings():
    x = picture("classes", (15, 30, 40), 1)
    for own, options in (x.astype("i8") << 40, {"memory_budget": 300_000}), (x, {"device": shared_device("tiny")}):
        np.testing.assert_array_equal(wgpool.skimage.measure.label(own, **options), skimage.measure.label(x))


def test_peaks_of_labels_are_scikit_images():
    for seed, kind in enumerate(["mask", "labels", "classes"] * 2):
        x, labels = picture("float", (40, 50), seed + 9), picture(kind, (40, 50), seed)
        options = {"min_distance": 1 + seed % 4, "num_peaks_per_label": 3, "num_peaks": (np.inf, 5)[seed % 2]}
        assert_alike(*(function(x, labels=labels, **options) for function in both("feature.peak_local_max")))


def test_the_bilateral_filter_is_its_definition():
    x = picture("rgb", (20, 25), 0)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(3, 3), (3, 3), (0, 0)], "edge"), (7, 7), (0, 1))
    gaps = np.linalg.norm(windows - x[..., None, None], axis=2, keepdims=True) / 3
    weights = np.exp(-0.5 * ((gaps / 0.1) ** 2 + np.hypot(*np.mgrid[-3:4, -3:4]) ** 2))
    expected = (windows * weights).sum((3, 4)) / weights.sum((3, 4))
    for options in {}, {"memory_budget": 30_000}, {"device": shared_device("tiny")}:
        found = wgpool.skimage.restoration.denoise_bilateral(x, None, 0.1, mode="edge", channel_axis=-1, **options)
        np.testing.assert_allclose(found, expected, 0, 1e-6, strict=True)


def test_out_may_be_the_input_or_a_store(tmp_path):
    x, morphology = picture("mask", (40, 50), 0), wgpool.skimage.morphology
    expected = skimage.morphology.remove_small_objects(x, max_size=20)
    stored = needs("zarr").create_array(tmp_path / "x", shape=x.shape, chunks=(16, 16), dtype=bool)
    for own, out in (x, stored), (resident := wgpool.to_device(x), resident), (x, x):
        assert morphology.remove_small_objects(own, max_size=20, out=out) is out
        np.testing.assert_array_equal(out[...], expected)


def test_a_flat_image_has_no_ridges():
    assert not wgpool.skimage.filters.frangi(np.full((9, 9), 0.7, "f4"), [1]).any()


def test_labelled_arrays_keep_their_labels():
    frame = needs("pandas").DataFrame(picture("grey", (3, 4), 0), columns=[*"abcd"])
    assert list(wgpool.skimage.util.invert(frame)) == [*"abcd"]
    x = needs("xarray").DataArray(picture("grey", (12, 14), 0), dims=("y", "x"))
    assert wgpool.skimage.filters.sobel(x).dims == ("y", "x")


def test_any_other_name_is_scikit_images():
    from wgpool.skimage.filters.rank import mean

    from wgpool.skimage import draw, img_as_float, io
    from wgpool.skimage.morphology import disk
    from wgpool.skimage.transform import AffineTransform

    x = picture("grey", (12, 14), 0, "u1")
    with wgpool.profile() as profile:
        assert_alike(mean(wgpool.to_device(x), disk(1)), skimage.filters.rank.mean(x, skimage.morphology.disk(1)))
        wgpool.skimage.segmentation.watershed(wgpool.to_device(x), 4, compactness=1)
    assert [each.name.rpartition(".")[2] for each in profile.on_cpu] == ["disk", "mean", "watershed"]
    assert (
        AffineTransform is skimage.transform.AffineTransform and io.imread.__doc__ and len(draw.line(0, 0, 1, 1)) == 2
    )
    assert img_as_float is wgpool.skimage.util.img_as_float
    with pytest.raises(ImportError):
        from wgpool.skimage.filters import nothing  # noqa: F401


def test_without_an_adapter_scikit_image_serves():
    python(
        """
        import numpy as np, wgpool.skimage._calls
        wgpool.skimage._calls.has_usable_adapter = lambda: False
        assert wgpool.skimage.segmentation.watershed(np.float32([0, 2, 1]), [1, 0, 2]).tolist() == [1, 1, 2]
        assert not wgpool.default_device().stats()["dispatches"]
        """
    )


def test_the_manual_lists_what_runs_on_the_gpu():
    rows = re.findall(
        r"^\| `(\w+)` \| (`.*`) \|$", (ROOT / "docs/guides/skimage.md").read_text().split("## What is")[0], re.M
    )
    assert len(rows) == 10
    for module, names in rows:
        assert re.findall(r"\w+", names) == getattr(wgpool.skimage, module).__all__


@examples(20)
@given(st.lists(st.integers(1, 50), min_size=4, max_size=8))
def test_multiple_thresholds_leave_the_least_variance(counts):
    x = np.repeat(np.arange(len(counts)), counts)

    def variance(cuts):
        classes = np.digitize(x, cuts, right=True)
        return sum(x[classes == k].var() * (classes == k).sum() for k in range(3))

    best = min(map(variance, itertools.combinations(range(len(counts) - 1), 2)))
    assert variance(wgpool.skimage.filters.threshold_multiotsu(x)) == pytest.approx(best)


@pytest.mark.driver
@pytest.mark.parametrize("shape", [(301, 77), (23, 31)])
def test_a_resized_image_keeps_to_its_range(shape):
    for value in np.float32([1, 0.1, 3e38, 0.7]):
        assert (wgpool.skimage.transform.resize(np.full((50, 60), value), shape) == value).all()
