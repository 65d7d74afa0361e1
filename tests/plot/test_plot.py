"""`wgpool.plot`."""

import io

import numpy as np
import pytest

import wgpool

from ..support import needs, noise, python, shared_device

needs("matplotlib")
needs("ipywidgets")
plot = wgpool.plot
X = np.arange(36, dtype=np.float32).reshape(6, 6)


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_windows_show_padding_dilation_and_overhang():
    figure = plot.windows((8, 9), 3, stride=2, padding=1, dilation=(1, 2), ceil_mode=True)
    (panel,) = figure.axes
    _, rows, columns = wgpool.reference.max_pool2d(np.zeros((1, 8, 9)), 3, 2, 1, (1, 2), True).shape
    *bars, first, last = ({(y, x) for x, y in line.get_xydata().tolist()} for line in panel.lines)
    assert [text.get_text() for text in panel.texts] == [*map(str, range(columns)), *map(str, range(rows))]
    # Each window has a bar over its columns, and those that overlap lie in different lanes.
    assert [sorted(round(x) for _, x in bar) for bar in bars[:columns]] == [[j, j + 4] for j in (-1, 1, 3, 5)]
    assert len({y for bar in bars[:3] for y, _ in bar}) == 3
    assert (len(panel.patches), len(plot.windows(6, 2).axes[0].patches)) == (2, 2 + 9)
    assert first == {(y, x) for y in (-1, 0, 1) for x in (-1, 1, 3)}
    assert last == {(y, x) for y in (7, 8, 9) for x in (5, 7, 9)}
    assert {"padding", "ceil-mode overhang", "in no window"} <= set(legend(figure))
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert legend(plot.windows(4, 2)) == ["input", "windows", "first window", "last window"]


def test_conventions_mark_the_elements_that_differ():
    _, pytorch, ggml, ncnn, onnx = plot.conventions(X + 1, "avg", 3, 2, 1).axes
    assert [panel.get_title() for panel in (pytorch, ncnn)] == ["PyTorch, 3 x 3", "ncnn, 4 x 4"]
    assert (ggml.get_xlabel(), len(ggml.patches)) == ("as PyTorch", 0)
    # ONNX leaves padding out of the divisor, which changes the first row and column. ncnn adds a last one too.
    assert (len(onnx.patches), len(ncnn.patches)) == (5, 12)
    assert [panel.texts[0].get_text() for panel in (pytorch, onnx)] == ["2", "4.5"]


def test_conventions_label_each_value_in_full():
    for x in X + 1000, X / 4 + 30000:
        labels = plot.conventions(x, "avg", 3, 2, 1).axes[0].texts
        assert [float(text.get_text()) for text in labels] == x.ravel().tolist()


def test_conventions_agree_on_a_plain_maximum_with_unequal_axes():
    panels = plot.conventions(noise((7, 9)), "max", (3, 2), (2, 3), (1, 0), ceil_mode=False).axes
    assert [panel.get_xlabel() for panel in panels[2:]] == ["as PyTorch"] * 3


def test_a_refusal_is_shown_with_its_reason():
    figure = plot.conventions(X, "max", 2, 1, 2)
    assert figure.axes[1].get_title() == "PyTorch refuses"
    assert "half" in figure.axes[1].texts[0].get_text()
    assert "ggml" in figure.axes[3].get_xlabel()
    assert figure._repr_png_()
    assert plot.conventions(X, "max", 2, ceil_mode=True).axes[2].get_title() == "ggml refuses"


def test_a_pyramid_is_drawn_without_downloading_its_large_levels():
    x = wgpool.to_device(noise((2048, 1024, 3), np.uint8), shared_device("full"))
    before = x.device.stats()["bytes_downloaded"]
    figure = plot.pyramid([x, *wgpool.pyramid(x, (32, 32, 1), 2)])
    assert [panel.images[0].get_array().shape for panel in figure.axes] == [(512, 256, 3), (64, 32, 3), (2, 1, 3)]
    assert x.device.stats()["bytes_downloaded"] - before == pytest.approx(8 * 512 * 256 * 3, 0.01)
    assert plot.pyramid([X])._repr_png_()


@pytest.mark.parametrize("shape", [(20, 400), (400, 20), (30, 40)])
def test_a_pyramid_keeps_the_proportions_of_its_image(shape):
    figure = plot.pyramid([noise(shape), noise(shape)[::2, ::2]])
    figure.draw_without_rendering()
    for panel in figure.axes:
        box = panel.images[0].get_window_extent()
        assert box.height / box.width == pytest.approx(shape[0] / shape[1], 1e-3)


def levels(picture):
    return np.asarray(needs("PIL.Image").open(io.BytesIO(picture.value)))[..., 0]


def stretched(x):
    return 255 * (x.astype(float) - x.min()) / np.ptp(x.astype(float))


def test_each_slider_redraws_the_picture_without_an_upload(device):
    x = noise((40, 48), np.uint8)
    picture, controls = plot.explore(x, device=device, vmin=0, vmax=255).children
    op, window, stride, padding, caption = controls.children[:5]
    for control, value in (window, 6), (stride, 2), (padding, 3), (op, "mean"), (window, 2):
        control.value = value
        expected = wgpool.reference.reduce_window(x, op.value, (window.value,) * 2, stride.value, padding.value)
        np.testing.assert_array_equal(levels(picture), expected)
        assert str(expected.shape) in caption.value
    assert padding.value == 1
    assert device.stats()["bytes_uploaded"] == x.nbytes
    device.close()
    stride.value = 3
    assert "closed" in caption.value


def test_the_maximum_of_a_large_image_is_not_plain_white():
    picture, _ = plot.explore(np.random.default_rng(0).random((600, 800), np.float32)).children
    assert levels(picture).std() > 20


def test_a_function_runs_when_a_slider_is_let_go_and_shows_that_it_is_busy():
    seen, x = [], noise((20, 30))

    def spots(image, size, least=0.5):
        seen.append(status and status.value)
        if size == 9:
            raise RuntimeError("<too wide>")
        image -= least
        return wgpool.maximum(wgpool.ndimage.maximum_filter(image, size), 0)

    status = None
    _, picture, controls = plot.explore(x, spots, size=(1, 9, 2), least=(0.0, 2.0)).children
    size, least, status, rescale = controls.children[:4]
    assert (size.value, least.value, size.continuous_update, least.continuous_update) == (5, 0.5, False, False)
    size.value = 9
    assert "RuntimeError: &lt;too wide&gt;" in status.value and "wgpool-stale" in picture._dom_classes
    assert "<details>" in status.value and "in spots" in status.value
    size.value = 3
    rescale.click()
    want = wgpool.reference.ndimage.maximum_filter(x - np.float32(0.5), 3).clip(0)
    np.testing.assert_allclose(levels(picture), stretched(want), atol=0.51)
    assert "spots(x, size=3, least=0.5)" in status.value and "wgpool-stale" not in picture._dom_classes
    assert ["Working" in text for text in seen[1:]] == [True, True] and "Working" not in status.value


def test_numeric_defaults_become_sliders_and_a_result_may_have_other_axes():
    def brightness(image, gain=2.0, rows=3, flip=False, name="x"):
        return np.asarray(image)[:rows].mean(-1) * gain

    _, picture, controls = plot.explore(noise((8, 9, 3)), brightness).children
    gain, rows, flip = controls.children[:3]
    assert (gain.min, gain.value, rows.min, rows.value, flip.value) == (0, 2, 1, 3, False)
    assert levels(picture).shape == (3, 9)


def test_the_scale_stays_still_until_it_is_reset():
    _, picture, controls = plot.explore(X, lambda x, gain=1.0: x * gain).children
    gain, _, rescale = controls.children[:3]
    gain.value = 0.5
    np.testing.assert_allclose(levels(picture), stretched(X) / 2, atol=0.51)
    rescale.click()
    np.testing.assert_allclose(levels(picture), stretched(X), atol=0.51)


def test_a_slider_chooses_the_slice_without_another_call():
    x, calls = np.stack([X.T, 9 * X, X, X[::-1]]), []
    _, picture, controls = plot.explore(x, lambda x: calls.append(x) or x, vmin=0, vmax=35).children
    place = controls.children[0]
    assert place.value == 1
    place.value = 3
    np.testing.assert_allclose(levels(picture), stretched(x[3]), atol=0.51)
    assert len(calls) == 1


def test_masked_elements_are_magenta():
    x = np.ma.masked_equal(X.astype(np.int16), 0)
    assert plot.pyramid([x]).axes[0].images[0].get_array()[0, :2].tolist() == [[255, 0, 255], [0, 0, 0]]
    assert "are NaN" in plot.explore(x, lambda x: x).children[2].children[0].value


def test_explore_tells_what_became_of_a_call():
    def moody(x, mood):
        print("<mood>", mood)
        if mood == "stopped":
            raise KeyboardInterrupt
        return x if mood == "well" else None

    _, picture, controls = plot.explore(X, moody, mood=["forgetful", "stopped", "well"]).children
    mood, status = controls.children[:2]
    assert "lack a `return`" in status.value and picture.layout.display == "none"
    mood.value = "stopped"
    assert "Stopped" in status.value and "Working" not in status.value
    mood.value = "well"
    assert "&lt;mood&gt; well" in status.value and picture.layout.display is None


def test_sliders_have_fine_steps_round_values_and_whole_names():
    seen = []
    controls = plot.explore(X, lambda x, least_contrast: seen.append(least_contrast) or x, least_contrast=(0, 0.01))
    slider = controls.children[2].children[0]
    assert (slider.step, slider.style.description_width) == (pytest.approx(1e-4), "initial")
    slider.value = 0.007299999999999999
    assert seen[-1] == 0.0073


@pytest.mark.parametrize(
    ("name", "args", "error", "message"),
    [
        ("windows", (4, 5), ValueError, "window 5 spans"),
        ("windows", (1000, 2), ValueError, "at most 64"),
        ("windows", (4, 2, 0), ValueError, "stride"),
        ("conventions", (X, "sum", 2), ValueError, "op"),
        ("conventions", (X[None], "max", 2), ValueError, "two axes"),
        ("pyramid", ([],), ValueError, "one or more"),
        ("pyramid", (X,), TypeError, "list of arrays"),
        ("explore", (X[0],), ValueError, "two axes"),
        ("explore", (X, 3), TypeError, "callable"),
        ("explore", (X, wgpool.ndimage.gaussian_filter), TypeError, "sigma"),
    ],
)
def test_wrong_arguments_name_the_function(name, args, error, message):
    with pytest.raises(error, match=f"^plot.{name}: .*{message}"):
        getattr(plot, name)(*args)


@pytest.mark.parametrize("package", ["matplotlib", "ipywidgets"])
def test_a_missing_package_names_the_extra(package):
    done = python(f"""
        import sys, wgpool
        sys.modules[{package!r}] = None
        try:
            wgpool.plot
        except ModuleNotFoundError as error:
            print(error)
    """)
    assert package in done.stdout
    assert "wgpool[plot]" in done.stdout
