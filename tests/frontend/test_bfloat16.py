"""bfloat16, against ml_dtypes and PyTorch. The property tests draw it too, for every operation."""

import itertools
import sys
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

import wgpool
from wgpool import ndimage, reference
from wgpool._form import Form
from wgpool._ir.graph import Value
from wgpool._primitives.map.elementwise import OPERATIONS, apply
from wgpool.testing import Call, calls
from wgpool.testing._compare import assert_close, assert_same
from wgpool.testing._literal import literal
from wgpool.testing._search import search

from ..primitives.test_map import DTYPES, needs_numpy_2, outcome
from ..support import needs, noise, run, shared_device

bfloat16 = needs("ml_dtypes").bfloat16

EVERY = np.arange(1 << 16, dtype=np.uint16).view(bfloat16)
X = noise((12, 17), bfloat16)


def assert_same_bits(got, want):
    """But any NaN stands for any other."""
    with np.errstate(invalid="ignore"):
        assert_same(got, want)
        np.testing.assert_array_equal(np.signbit(got)[want == want], np.signbit(want)[want == want])


def cast(x, dtype):
    return wgpool.to_device(x, shared_device("full")).astype(dtype).numpy()


def nearest(number):
    """The bfloat16 that is nearest to a number within its range, by exact arithmetic."""
    number = Fraction(number)
    step = Fraction(2) ** max(abs(number.numerator).bit_length() - number.denominator.bit_length() - 7, -133)
    return float(round(number / step) * step)


@pytest.mark.driver
def test_float32_rounds_to_even_around_every_bfloat16():
    lows = np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])
    x = (np.arange(1 << 16, dtype=np.uint32)[:, None] << 16 | lows).view(np.float32)
    with np.errstate(all="ignore"):
        assert_same_bits(cast(x, bfloat16), x.astype(bfloat16))


@pytest.mark.parametrize("dtype", [pytest.param("float32", marks=pytest.mark.driver), *sorted({*DTYPES} - {"float32"})])
def test_every_bfloat16_is_cast_as_ml_dtypes_does(dtype):
    with np.errstate(all="ignore"):
        x, wide = EVERY, EVERY.astype(np.float64)
        if "int" in dtype:
            x = x[(wide >= np.iinfo(dtype).min) & (wide < np.iinfo(dtype).max)]
        assert_same_bits(cast(x, dtype), x.astype(dtype))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16", "float16"])
def test_every_narrow_element_is_cast_as_ml_dtypes_does(dtype):
    x = EVERY.view(dtype) if dtype != "bool" else np.array([False, True])
    with np.errstate(all="ignore"):
        assert_same_bits(cast(x, bfloat16), x.astype(bfloat16))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64", "float64"])
def test_a_wide_element_is_rounded_once(dtype):
    # By way of float32, the neighbours of a tie would become the tie.
    if dtype == "float64":
        ties = np.ldexp([[1.0], [3], [257], [259], [-511]], np.arange(-134, 119))
        x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)]).ravel()
    else:
        info = np.iinfo(dtype)
        near = [(tie << shift) + off for tie in (257, 259, 511, -257) for shift in range(56) for off in (-1, 0, 1)]
        x = np.array([n for n in (*near, info.min, info.max) if info.min <= n <= info.max], dtype)
    assert cast(x, bfloat16).astype(float).tolist() == list(map(nearest, x.tolist()))


def test_float64_overflows_to_infinity_and_nan_stays():
    tie = 511 * 2.0**119
    x = np.array([np.nextafter(tie, 0), tie, -1e300, np.nan, -1e-300])
    assert_same_bits(cast(x, bfloat16), np.array([255 * 2.0**120, np.inf, -np.inf, np.nan, -0.0], bfloat16))


@pytest.mark.driver
def test_a_maximum_orders_every_bfloat16():
    pairs = np.stack([EVERY, np.random.default_rng(0).permutation(EVERY)], 1)
    with np.errstate(invalid="ignore"):
        assert_same(wgpool.reduce_window(pairs, "max", 2)[:, 0], np.maximum(*pairs.T))


@pytest.mark.driver
@pytest.mark.parametrize("family", ["loop", "unrolled"])
def test_every_bfloat16_is_stored_whole_in_rows_of_odd_length(family):
    """A few have the bits of a float16 NaN and are stored another way. Here both kinds share words."""
    want = np.resize(np.random.default_rng(0).permutation(EVERY), (1, 257, 257))
    got = run(Call("max_pool2d", (want.repeat(2, 1).repeat(2, 2), 2)), family=family)
    assert_same_bits(got, want)


@needs_numpy_2
@pytest.mark.parametrize("op", sorted(OPERATIONS - {"clip", "ldexp", "logb", "leading_zeros"}))
def test_types_and_errors_are_those_of_ml_dtypes(op):
    arrays, own = [np.ones(2, dtype) for dtype in DTYPES], np.ones(2, bfloat16)
    others = [own, *arrays, True, 3, 2.5, bfloat16(2), np.int8(3), np.float16(2), np.float64(2)]
    pairs = [*itertools.product([own], others), *itertools.product([bfloat16(2)], arrays)]
    pairs += [pair[::-1] for pair in pairs]
    cases = [(own, *pair) for pair in pairs] if op == "where" else pairs if getattr(np, op).nin == 2 else [(own,)]
    for args in cases:
        values = [Value.input(Form.of_host(x)) if isinstance(x, np.ndarray) else x for x in args]
        # Upstream bug: numpy's `where` widens bfloat16 if a Python float comes first, though not if it comes second.
        theirs = (own, own, 2.5) if op == "where" and type(args[1]) is float else args
        assert outcome(partial(apply, op, *values)) == outcome(partial(getattr(np, op), *theirs)), args


@pytest.mark.driver
def test_each_step_of_a_fused_formula_is_rounded():
    def formula(a, b):
        return np.sqrt(abs((a + b) - a * bfloat16(0.1))) / b

    a, b = noise((2, 5001), bfloat16)
    assert_same_bits(wgpool.fuse(formula)(a, b), formula(a, b))


def test_arrays_take_its_scalars_and_keep_its_dtype():
    x = wgpool.to_device(X)
    assert_same((bfloat16(3) * x).numpy(), bfloat16(3) * X)
    assert_same(wgpool.clip(X, 0, bfloat16(1)), np.clip(X, 0, 1).astype(bfloat16))
    assert X[3, 3] in x and x.max().item() == X.max() and "bfloat16" in repr(x) and "<img" in x._repr_html_()
    x += 1
    assert_same(x.numpy(), X + bfloat16(1))
    # Summed in bfloat16, the ones would stop at 256.
    assert wgpool.to_device(np.ones(1000, bfloat16)).sum().item() == 1000


def test_its_scalars_and_arrays_are_arguments():
    two, weights = bfloat16(2), np.array([[1, 0.5], [0, -2]])
    assert_same(wgpool.pad(X, 1, constant_values=two), np.pad(X, 1, constant_values=two))
    assert_same(wgpool.lp_pool1d(X, two, 2), wgpool.lp_pool1d(X, 2, 2))
    assert_same(ndimage.correlate(X, weights.astype(bfloat16)), ndimage.correlate(X, weights))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "args"),
    [("max_pool2d", (3, 2, 1)), ("avg_pool2d", (2,)), ("avg_pool2d", (3, 2, 1)), ("adaptive_avg_pool2d", (5,))],
)
def test_pooling_and_its_gradient_are_pytorchs(name, args):
    torch = needs("torch")
    x = torch.from_numpy(noise((2, 3, 13, 15))).bfloat16()
    pool = getattr(torch.nn.functional, name)
    y, backward = wgpool.vjp(getattr(wgpool, name), x, *args)
    grad = torch.from_numpy(noise(y.shape, seed=1)).bfloat16()
    # PyTorch adds up a bfloat16 gradient in bfloat16, so its float32 one is the oracle.
    single = x.float().requires_grad_()
    pool(single, *args).backward(grad.float())
    for got, theirs in (y, pool(x, *args)), (backward(grad), single.grad.bfloat16()):
        want = theirs.view(torch.int16).numpy().view(bfloat16)
        assert_close(got, want, 1, 1e-6)
        assert (got == want).mean() > 0.95


@pytest.mark.parametrize("op", ["mean", "median"])
def test_masked_elements_and_nodata_are_left_out(op):
    x = X.copy()
    # The second NaN has the bits that stand for a masked element on the device.
    x[0, 0], x[0, 2] = np.uint16([0x7FC0, 0x7FD5]).view(bfloat16)
    masked = np.ma.masked_array(x, X > 0)
    masked.mask[0, :4] = False
    assert "???" in repr(masked)  # which makes numpy settle on a fill value that is no number
    got, want = wgpool.downsample(masked, 2, op), reference.downsample(masked, 2, op)
    assert got.mask.any() and np.isnan(got[0, :2]).all()
    assert_same(got.filled(), want.filled(bfloat16(1e20)))
    holes = masked.filled(-99)
    assert_same(wgpool.downsample(holes, 2, op, nodata=-99), want.filled(-99))


def test_it_streams_in_place_and_stays_narrow(tmp_path):
    x, device = noise((90, 101), bfloat16), shared_device("full")
    before = device.stats()
    want = ndimage.maximum_filter(x, 3, device=device)
    assert [device.stats()[each] - before[each] for each in ("bytes_uploaded", "bytes_downloaded")] == [x.nbytes] * 2
    stored = np.memmap(tmp_path / "elements", bfloat16, "w+", shape=x.shape)
    stored[...] = x
    ndimage.maximum_filter(stored, 3, output=stored, memory_budget=20_000, device=device)
    assert_same(stored, want)
    assert_same(want, reference.ndimage.maximum_filter(x, 3))


def test_dask_and_xarray_keep_it():
    da, xr, _ = needs("dask.array"), needs("xarray"), needs("wgpool.xarray")
    lazy = xr.DataArray(da.from_array(X, 6), dims=("y", "x")).wgpool.rolling(x=3).max()
    assert lazy.dtype == bfloat16
    assert_same(lazy.values, reference.rolling(X, "max", 3))
    masked = da.ma.masked_array(da.from_array(X, 6), X > 0, fill_value=bfloat16(7))
    want = reference.downsample(np.ma.masked_array(X, X > 0), 2)
    assert_same(wgpool.downsample(masked, 2).compute().filled(), want.filled(7))


def test_a_users_reducer_and_kernel_take_it():
    largest = wgpool.Reducer(identity=0, lift="abs(x)", combine="max(a, b)", keep_dtype=True)
    assert_same(wgpool.downsample(X, 2, largest), reference.downsample(abs(X), 2, "max"))
    source = """
        @group(0) @binding(0) var<storage, read_write> elements: array<%s>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3<u32>) { elements[id.x] %s; }
    """
    x = wgpool.to_device(X)
    wgpool.Kernel(source % ("u32", "^= 0x80008000u"), language="wgsl")(x, workgroups=X.size // 2)
    assert_same(x.numpy(), -X)
    with pytest.warns(UserWarning, match="has dtype bfloat16, but the shader declares float32"):
        wgpool.Kernel(source % ("f32", "*= 2"), language="wgsl")(x, workgroups=1)


def test_what_has_no_bfloat16_says_so():
    with wgpool.use_kernels("glsl"), pytest.raises(wgpool.WgpoolError, match="float32 and float16, not bfloat16"):
        wgpool.max_pool1d(X, 2)
    with pytest.raises(TypeError, match="as in ggml, not bfloat16"):
        wgpool.compat.ggml.pool_1d(X, "max", 2, 2, 0)
    with pytest.raises(TypeError, match="no texture format holds bfloat16"):
        wgpool.to_device(X.reshape(1, 3, 17, 4)).to_texture()
    with pytest.raises(TypeError, match="V2 is not supported"):
        wgpool.max_pool1d(X.view("V2"), 2)


def test_ome_zarr_has_no_bfloat16(tmp_path):
    needs("zarr")
    with pytest.raises(TypeError, match="bfloat16, which OME-Zarr does not have"):
        wgpool.write_ome_zarr(X, tmp_path / "image.zarr", axes="yx")


def test_its_name_says_what_to_install(monkeypatch):
    assert wgpool.empty(2, "bfloat16").dtype == bfloat16
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(TypeError, match=r"wgpool\[bfloat16\]"):
        wgpool.empty(2, "bfloat16")


def test_the_strategies_draw_it_and_print_it():
    drawn = []
    search(calls("lp_pool1d", max_cells=20), drawn.append, 40, 0)
    assert any(call.args[0].dtype == bfloat16 for call in drawn)
    for x in X, X.astype(X.dtype.newbyteorder()):
        assert eval(literal(x), {"np": np}).tobytes() == x.tobytes()


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_the_judge_allows_one_step_and_not_two(dtype):
    want = np.array([1.5, 300], dtype)
    one, two = ((want.view(np.uint16) + np.uint16(n)).view(dtype) for n in (1, 2))
    assert_close(one, want, want, 1e-5)
    with pytest.raises(AssertionError, match="2 of 2 elements"):
        assert_close(two, want, want, 1e-5)


def test_the_reference_promotes_bfloat16_without_asking_ml_dtypes(monkeypatch):
    """Before 0.7, it has no common type with float16."""
    brain, result_type = needs("ml_dtypes").bfloat16, np.result_type

    def as_before(*dtypes):
        assert brain not in dtypes
        return result_type(*dtypes)

    monkeypatch.setattr(np, "result_type", as_before)
    for other, common in ("f2", "f4"), ("u1", brain), ("i2", "f4"), ("i4", "f8"), (brain, brain):
        assert wgpool.reference.maximum(np.ones(1, brain), np.ones(1, other)).dtype == common
