"""How arrays, devices, plans and profiles show in a notebook."""

import base64
import io
import json
import pickle
import re

import numpy as np
import pytest

import wgpool

from ..support import needs, noise, python, shared_device

HOSTILE = '<script>alert("&")</script>'


def shown(x):
    return wgpool.to_device(x, shared_device("full"))._repr_html_()


def picture(html):
    (data,) = re.findall(r'base64,([^"]+)"', html)
    return np.asarray(needs("PIL.Image").open(io.BytesIO(base64.b64decode(data))))


def test_a_large_array_is_reduced_before_it_is_downloaded():
    device, x = shared_device("full"), noise((2, 1024, 2048)) * np.float32([[[1]], [[0.5]]])
    array, before = wgpool.to_device(x, device), device.stats()["bytes_downloaded"]
    with wgpool.use_kernels("glsl"):
        html = array._repr_html_()
    assert device.stats()["bytes_downloaded"] - before == pytest.approx((128 * 256 + 2 * 64) * 8, abs=64)
    assert all(text in html for text in ("(2, 1024, 2048) float32", "[0, :, :]", "8 x 8", device.adapter.summary))
    means = x[0].reshape(128, 8, 256, 8).mean((1, 3))
    np.testing.assert_allclose(picture(html)[..., 0], 255 * (means - means.min()) / np.ptp(means), atol=0.51)


def test_colour_images_keep_their_colours_in_any_layout():
    rgba = np.random.default_rng(0).integers(0, 256, (20, 30, 4), np.uint8)
    rgb = rgba[..., :3]
    for x in rgba, rgb, np.asfortranarray(rgb), rgb.transpose(2, 0, 1), np.stack([rgb, 0 * rgb]):
        np.testing.assert_array_equal(picture(shown(x)), rgb)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float16, np.float64])
def test_any_dtype_has_a_picture(dtype):
    assert picture(shown(noise((2, 600), dtype))).shape == (1, 200, 3)


@pytest.mark.parametrize("shape", [(5,), (1000, 1), (9, 9, 1), (2, 2, 2, 2, 2, 2), (1,) * 30 + (2, 2)])
def test_any_rank_has_a_picture(shape):
    assert picture(shown(noise(shape))).size


@pytest.mark.filterwarnings("error")
def test_values_that_are_not_finite_are_marked():
    html = shown(np.array([[np.nan, np.inf, -1.7e308, 1.7e308]]))
    assert picture(html).tolist() == [[[255, 0, 255], [255, 0, 255], [0, 0, 0], [255, 255, 255]]]
    assert "NaN" in html
    assert "NaN" in shown(np.full((3, 3), np.nan))
    assert (picture(shown(np.ones((3, 3)))) == 128).all()


@pytest.mark.parametrize("side", [4, 600])
def test_a_caption_has_the_digits_that_tell_its_ends_apart(side):
    steps = np.arange(side * side).reshape(side, side) * 4 // side**2
    assert "30000 (black) to 30003 (white)" in shown((30000 + steps).astype(np.uint16))
    assert "1000.25 (black) to 1001 (white)" in shown(1000.25 + steps / 4)
    assert f"elements from {2**63} to {2**63 + 3}" in shown(2**63 + steps.astype(np.uint64))


def test_a_volume_that_starts_empty_shows_an_entry_that_is_not():
    x = np.zeros((2, 5, 20, 30), np.float32)
    assert "every element is 0" in shown(x)
    x[0, 0], x[0, 4, 0, 0], x[1, 2, 3, 4] = np.nan, 1, 7
    assert "[1, 2, :, :]; 0 (black) to 7 (white)" in shown(x)
    assert np.argwhere(picture(shown(x))[..., 0]).tolist() == [[3, 4]]


def test_a_volume_shows_a_slice_with_structure_rather_than_noise():
    x = noise((9, 64, 64)) * np.float32(3)
    x[6] = x[6] / 3 + 4 * (np.arange(64) // 16 % 2)
    assert "[6, :, :]" in shown(x)


@pytest.mark.parametrize("side", [10, 600])
def test_a_hot_pixel_does_not_darken_the_rest(side):
    x = (np.arange(side) * 100 // side + 200 * np.ones((side, 1))).astype(np.uint16)
    x[3, 4] = 60_000
    assert picture(html := shown(x))[-1, [0, -1], 0].tolist() == [0, 255] and "to 60000" in html


@pytest.mark.parametrize("side", [30, 600])
@pytest.mark.parametrize("nodata", [np.int16(-32768), np.uint16(65535), np.float32(-9999), np.float32(-3.4e38)])
def test_nodata_is_left_out_of_the_scale(side, nodata):
    x = (np.arange(side) + 200 * np.ones((side, 1))).astype(nodata.dtype)
    x[: side // 3 + 1] = nodata
    drawn = picture(html := shown(x))
    assert drawn[-1, [0, -1], 0].tolist() == [0, 255] and drawn[0, 0].tolist() == [255, 0, 255]
    assert f"are {nodata!s} or not finite" in html


@pytest.mark.parametrize("side", [4, 100])
def test_labels_have_distinct_colours_but_counts_are_grey(side):
    labels = np.arange(25, dtype=np.int32).reshape(5, 5).repeat(side, 0).repeat(side, 1)
    colours = np.unique(picture(shown(labels)).reshape(-1, 3), axis=0)
    assert len(colours) == 25 and colours[0].tolist() == [0, 0, 0]
    assert "(black) to" in shown(np.random.default_rng(0).poisson(3, labels.shape).astype(np.int32))


@pytest.mark.parametrize("top", [np.float32(3e38), np.float64(1.7e308)])
def test_means_of_the_largest_floats_do_not_overflow(top):
    html = shown(np.repeat([top, -top], 300)[:, None].repeat(600, 1))
    assert np.unique(picture(html).reshape(-1, 3), axis=0).tolist() == [[0, 0, 0], [255, 255, 255]]
    assert "NaN" not in html


def test_scattered_gaps_are_counted_and_only_whole_blocks_of_them_are_magenta():
    x = noise((2048, 2048))
    x[np.random.default_rng(0).random(x.shape) < 0.05], x[:8, :16] = np.nan, np.inf
    html = shown(x)
    assert np.argwhere((picture(html) == (255, 0, 255)).all(-1)).tolist() == [[0, 0], [0, 1]]
    assert "5% are NaN or infinite" in html


def test_pale_colours_are_not_stretched():
    x = np.full((8, 8, 3), (252, 249, 250), np.uint8)
    for each in x, x / 255:
        np.testing.assert_array_equal(picture(shown(each)), x)


def test_arrays_with_nothing_to_draw_say_why(device):
    assert "empty" in shown(np.zeros((0, 3)))
    assert ">2.5<" in shown(np.float32(2.5))
    array, planned = wgpool.to_device(noise((1, 4, 4)), device), []
    wgpool.explain(lambda x: planned.append(wgpool.max_pool2d(x, 2)), array)
    assert "no contents" in planned[0]._repr_html_()
    device.close()
    assert "the device is closed" in array._repr_html_()
    assert "the device is closed" in device._repr_html_()


def test_stats_are_still_a_dict_of_integers():
    stats = shared_device("full").stats()
    assert isinstance(stats, dict)
    assert json.loads(json.dumps(stats)) == stats == pickle.loads(pickle.dumps(stats))
    assert repr(stats) == repr(dict(stats))
    assert all(type(value) is int and name in stats._repr_html_() for name, value in stats.items())


def test_a_plan_prints_short_and_folds_its_shaders():
    with wgpool.use_kernels("glsl"):
        plan = wgpool.explain(wgpool.max_pool2d, noise((1, 8, 8)), 2, device=shared_device("full"))
    assert plan.kernels == ["pool2d.comp"] and repr(plan).count("\n") < 6
    visible, folded = plan._repr_html_().split("<details>")
    assert all(text in visible for text in ("max_pool2d", "pool2d.comp", "dispatches", "320 B"))
    assert "in 1 dispatch," in visible
    assert "void main" in folded
    assert "void main" not in visible
    assert "y &lt; ys.y" in folded


def test_text_from_a_driver_is_escaped(device, monkeypatch):
    monkeypatch.setattr(type(device.adapter), "summary", HOSTILE)
    monkeypatch.setitem(device.adapter.info, "description", HOSTILE)
    with wgpool.profile(device) as report:
        array = wgpool.max_pool2d(wgpool.to_device(noise((1, 4, 4)), device), 2)
    report.dispatches[0].kernel = HOSTILE
    for each in device, array, report, wgpool.explain(wgpool.max_pool2d, array, 2):
        assert "<script" not in each._repr_html_()
        assert "&lt;script&gt;" in each._repr_html_()


def test_a_kernel_shows_its_text_as_text(tmp_path):
    path = tmp_path / "<img>.wgsl"
    path.write_text("@group(0) @binding(3) var<storage, read> x: array<T>; $$ <script>;")
    html = wgpool.Kernel(path, language="wgsl", defines={"T": "f32"})._repr_html_()
    assert all(text in html for text in ("&lt;img&gt;.wgsl", "array&lt;f32&gt;", "&lt;script&gt;", "mathjax_ignore"))
    assert "<script" not in html and "<img" not in html


def test_displays_load_on_first_use_and_need_no_optional_package():
    python("""
        import sys, numpy, wgpool
        assert not [name for name in sys.modules if name.startswith(("wgpool._inspect.display", "wgpool.plot"))]
        assert "<img" in wgpool.to_device(numpy.eye(4))._repr_html_()
        assert not {"matplotlib", "PIL", "ipywidgets", "IPython"} & set(sys.modules)
    """)
