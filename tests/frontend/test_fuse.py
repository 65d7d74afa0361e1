"""Functions of several operations, run as one graph."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import fuse, ndimage, reference
from wgpool.testing._chains import chains
from wgpool.testing._fuzz import spoil_pool

from ..support import examples, needs, noise, shared_device


def top_hat(x, size=5, filters=ndimage):
    return x - filters.maximum_filter(filters.minimum_filter(x, size), size)


@pytest.mark.driver
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_product_is_rounded_before_it_is_added_on_either_side(dtype):
    def sums(a, b, c):
        return c + a * b, b * c + a, b - a * c, a + (b + c) - b

    arrays = np.random.default_rng(0).standard_normal((3, 2000)).astype(dtype)
    np.testing.assert_array_equal(fuse(sums)(*arrays), sums(*arrays))


@pytest.mark.slow
def test_every_way_of_running_a_chain_agrees_with_numpy_and_scipy():
    needs("dask.array")
    scipy = needs("scipy.ndimage")

    @examples(60)
    @given(chains())
    def agree(chain):
        for way in "eager", "fused", "tiled", "dask":
            chain.verify(results := chain.run(way))
        # scipy takes 64-bit integers through float64, and mirrors wrongly when a window is much longer than its axis.
        if min(min(x.shape) for x in chain.inputs) > 4 and not re.search(
            r"\[|i8|'sum'|downsample|np\.|reshape", "".join(chain.lines)
        ):
            chain.verify(results, scipy)

    agree()


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize("kind", ["full", "tiny"])
def test_chains_fold_into_the_tuned_kernels(kind):
    @examples(30)
    @given(chains(), st.sampled_from(["tuned", "auto"]))
    def agrees(chain, family):
        spoil_pool(shared_device(kind))
        with wgpool.use_kernels(family):
            chain.verify(chain.run("resident", shared_device(kind)))

    agrees()


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize(
    ("family", "shape", "size"),
    [
        ("loop", (30, 41), (3, 20)),
        ("unrolled", (30, 48), (3, 3)),
        ("unrolled", (30, 41), (3, 3)),
        ("slide", (30, 41), (3, 5)),
        ("long_window", (30, 64), (9, 21)),
        ("tuned", (2, 1400), (1, 1201)),
    ],
)
@pytest.mark.parametrize("kind", ["full", "tiny"])
def test_arithmetic_folds_into_the_loads_and_stores_of_each_kernel(kind, family, shape, size):
    def chain(a, b, c, filters=ndimage):
        return filters.maximum_filter(a - b, size, mode="constant", cval=50) > c

    inputs = noise(shape), noise(shape, np.uint8), noise(shape, np.int16, seed=1) // 4 - 20
    kernels = shared_device(kind)._runtime.dispatcher.kernels
    kernels.clear()
    with wgpool.use_kernels(family if kind == "full" else "tuned"):
        got = fuse(chain)(*inputs, device=shared_device(kind))
    np.testing.assert_array_equal(got, chain(*inputs, reference.ndimage), strict=True)
    assert "map.wgsl" not in kernels


def test_each_input_is_uploaded_once_and_only_results_come_back(device):
    x, dark = noise((60, 70)), noise((70,), seed=1)

    def chain(x, same, filters=ndimage):
        signal = top_hat(x - dark, 5, filters)
        return {"mask": (signal == filters.maximum_filter(signal, 3)) & (same > x.max() - 3), "signal": [signal]}

    got, want = fuse(chain)(x, same=x, device=device), chain(x, x, reference.ndimage)
    np.testing.assert_array_equal(got["mask"], want["mask"], strict=True)
    np.testing.assert_array_equal(got["signal"][0], want["signal"][0], strict=True)
    stats = device.stats()
    assert (stats["bytes_uploaded"], stats["bytes_downloaded"]) == (x.nbytes + dark.nbytes, x.nbytes + x.size)


def test_intermediates_are_freed_as_soon_as_they_are_used(device):
    def long_chain(x):
        for _ in range(30):
            x = ndimage.maximum_filter(x, 3)
        return x

    x = wgpool.to_device(noise((256, 256)), device)
    assert isinstance(fuse(long_chain)(x), wgpool.Array) and device.stats()["peak_bytes"] <= 4 * x.nbytes


def test_a_function_runs_at_each_call_and_is_planned_once(monkeypatch):
    calls, x = [], noise((4,))
    scaled = fuse(lambda x, gain: calls.append(gain) or x * gain + 1)
    for gain in 2, 3:
        scaled(x, gain)
    monkeypatch.setattr("wgpool._execute.plans.lower", None)
    for gain in 2, 3:
        np.testing.assert_array_equal(scaled(x, gain), x * gain + 1)
    assert calls == [2, 3, 2, 3]


def test_what_can_change_unseen_is_read_again():
    class Settings:
        gain = 2

    offset, settings, x = np.zeros(4, np.float32), Settings(), noise((4,))
    scaled, shifted = fuse(lambda x, settings: x * settings.gain), fuse(lambda x: offset + x)
    for settings.gain in 2, 3:
        offset += 1
        np.testing.assert_array_equal(scaled(x, settings), x * settings.gain)
        np.testing.assert_array_equal(shifted(x), x + offset)


def test_a_new_scalar_compiles_no_shader(device):
    x, above = noise((20, 20)), fuse(lambda x, level: ndimage.maximum_filter(x, 3) > level)
    for level in 0.5, 0.7, 0.9:
        above(x, level, device=device)
    assert device.stats()["pipelines_created"] == 1


def test_numpys_functions_trace():
    def chain(x):
        y = np.where(np.isnan(x), np.float32(0), np.clip(np.abs(x), 0.25, 1))
        return np.maximum(y, np.float32(0.5) * y.T) - np.min(y, axis=0), np.concatenate([y, y]), np.stack([y, y], -1)

    x = noise((5, 5))
    x[1, 2] = np.nan
    for got, want in zip(fuse(chain)(x), chain(x), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@fuse
def inner(x):
    return x + 1


def test_fused_functions_nest_and_pickle():
    x = noise((4,))
    np.testing.assert_array_equal(fuse(lambda x: inner(x) * 2)(x), (x + 1) * 2)
    assert pickle.loads(pickle.dumps(inner)) is inner


def test_the_parts_of_a_fused_call_take_no_options_of_their_own():
    with pytest.raises(TypeError, match="belong to the fused call"):
        fuse(lambda x: ndimage.maximum_filter(x, 3, memory_budget=1 << 20))(noise((4, 4)))


def test_a_data_frame_is_told_how_to_become_an_array():
    with pytest.raises(TypeError, match=r"aligns its labels.* numpy\.asarray"):
        fuse(abs)(needs("pandas").DataFrame([[1.0, 2.0]]))


def test_an_endless_function_is_refused():
    def endless(x):
        while True:
            x = x + 1

    with pytest.raises(ValueError, match=r"endless: .*a fused function may have at most 4,096"):
        fuse(endless)(noise((4,)))


def test_out_is_shaped_like_the_result():
    both, x = fuse(lambda x: {"low": x - 1, "high": x > 0}), noise((3, 4))
    out = {"high": np.empty((3, 4), bool), "low": wgpool.empty((3, 4))}
    got = both(x, out=out)
    assert got["low"] is out["low"] and got["high"] is out["high"]
    np.testing.assert_array_equal(out["low"].numpy(), x - 1)
    np.testing.assert_array_equal(out["high"], x > 0)
    with pytest.raises(ValueError, match="a dict with the keys"):
        both(x, out=list(out.values()))
    with pytest.raises(ValueError, match="overlaps"):
        inner(x, out=x)


def test_with_no_adapter_the_function_runs_on_numpy(monkeypatch):
    monkeypatch.setattr("wgpool._execute.call.lacks_adapter", lambda: True)
    monkeypatch.setattr("wgpool._frontend.operation.has_usable_adapter", lambda: False)
    before, x = wgpool.default_device().stats()["dispatches"], noise((9, 9))
    np.testing.assert_array_equal(fuse(top_hat)(x), top_hat(x, 5, reference.ndimage), strict=True)
    assert wgpool.default_device().stats()["dispatches"] == before


def test_explain_and_profile_show_the_stages_and_what_was_folded():
    x, fused = noise((300, 300)), fuse(top_hat)
    plan = wgpool.explain(fused, x, memory_budget=500_000)
    for shown in repr(plan), plan._repr_html_():
        assert "(min 5x5)" in shown and "(max 5x5, with subtract folded into its stores)" in shown
        assert "tiles, of which" in shown and "read the input about 1." in shown and "bytes moved" in shown
    with wgpool.profile() as report:
        fused(x)
    assert [each.stage for each in report.dispatches] == ["min 5x5", "max 5x5, with subtract folded into its stores"]
    assert "(min 5x5)" in repr(report) and "(min 5x5)" in report._repr_html_()
