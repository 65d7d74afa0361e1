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
    picture, controls = plot.explore(x, device=device).children
    op, window, stride, padding, caption = controls.children[:5]
    for control, value in (window, 6), (stride, 2), (padding, 3), (op, "mean"), (window, 2):
        control.value = value
        expected = wgpool.reference.reduce_window(x, op.value, (window.value,) * 2, stride.value, padding.value)
        np.testing.assert_allclose(levels(picture), stretched(expected), atol=0.51)
        assert f"{expected.min()} (black) to {expected.max()} (white)" in caption.value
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
    size, least, status = controls.children[:3]
    assert (size.value, least.value, size.continuous_update, least.continuous_update) == (5, 0.5, False, False)
    size.value = 9
    assert "RuntimeError: &lt;too wide&gt;" in status.value and "wgpool-stale" in picture._dom_classes
    size.value = 3
    want = wgpool.reference.ndimage.maximum_filter(x - np.float32(0.5), 3).clip(0)
    np.testing.assert_allclose(levels(picture), stretched(want), atol=0.51)
    assert "spots(x, size=3, least=0.5)" in status.value and "wgpool-stale" not in picture._dom_classes
    assert ["Working" in text for text in seen[1:]] == [True, True] and "Working" not in status.value


def test_numeric_defaults_become_sliders_and_a_result_may_have_other_axes():
    def brightness(image, gain=2.0, rows=3, flip=False, name="x"):
        return np.asarray(image)[:rows].mean(-1) * gain

    _, picture, controls = plot.explore(noise((8, 9, 3)), brightness).children
    gain, rows, flip = controls.children[:-2]
    assert (gain.min, gain.value, rows.min, rows.value, flip.value) == (0, 2, 1, 3, False)
    assert levels(picture).shape == (3, 9)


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
