"""Users' own reducers, written as docs/guides/reducers.md says."""

import pickle

import numpy as np
import pytest

import wgpool
from wgpool import Reducer, reference
from wgpool._frontend.operation import Operation
from wgpool._ops.ndimage import flat
from wgpool.testing import check

from ...support import noise, shared_device

pytestmark = pytest.mark.driver

PRODUCT = Reducer(identity=1, combine="a * b")
LOG_SUM_EXP = Reducer(
    accumulator={"top": "f32", "total": "f32"},
    identity="Accumulator(-3.4e38, 0.0)",
    lift="Accumulator(x, 1.0)",
    combine="""Accumulator(
        max(a.top, b.top),
        a.total * exp(min(a.top - b.top, 0.0)) + b.total * exp(min(b.top - a.top, 0.0)))""",
    finish="a.top + log(a.total)",
)
BITWISE_OR = Reducer(accumulator="u32", identity=0, combine="a | b", idempotent=True, keep_dtype=True)
GEOMETRIC_MEAN = Reducer(identity=0, lift="log(x)", combine="a + b", finish="exp(a / f32(count))")
DEFINITIONS = {
    "product": (PRODUCT, np.prod),
    "log-sum-exp": (LOG_SUM_EXP, np.logaddexp.reduce),
    "or": (BITWISE_OR, np.bitwise_or.reduce),
    "geometric mean": (GEOMETRIC_MEAN, lambda elements: np.exp(np.log(elements).mean())),
}
EACH = pytest.mark.parametrize("name", DEFINITIONS)


def elements(name, shape):
    if name == "or":  # Few bits are set, so that a window's result depends on just which elements it holds.
        rng = np.random.default_rng(0)
        return ((rng.random(shape) < 0.02) << rng.integers(0, 16, shape)).astype(np.uint16)
    return np.exp(noise(shape) / 20)


def assert_right(got, want):
    assert got.dtype == (np.uint16 if want.dtype.kind == "u" else np.float32)
    np.testing.assert_allclose(got, want, 0 if want.dtype.kind == "u" else 1e-4)


def run(device, family, function, *args, **kwargs):
    """The result, and the names of the kernels that were dispatched for it, with their counts."""
    kernels = device._runtime.dispatcher.kernels
    kernels.clear()
    with wgpool.use_kernels(family):
        return function(*args, **kwargs, device=device), dict(kernels)


def compiles_slowly():
    """Whether the device is Direct3D 12, where a forced kernel declines a shader above the compile budget."""
    return bool(shared_device("full")._runtime.limits.compile_budget)


# The family to force, the input's shape, and the window, stride and padding.
ONE_PASS = {
    "loop": ((3, 70, 61), (20, 33), (25, 28), 1),
    "unrolled": ((2, 30, 44), (3, 3), 2, 1),
    "long_window": ((4, 300), (41,), 1, 20),
    "slide": ((2, 40, 50), (7, 9), 1, 3),
    "plane": ((20, 13, 13), (5, 5), 1, 2),
    "spread": ((8, 1), (9,), 1, 8),
}


@pytest.mark.slow
@EACH
@pytest.mark.parametrize("family", ONE_PASS)
def test_on_each_family_of_kernels(name, family):
    (reducer, definition), (shape, *window) = DEFINITIONS[name], ONE_PASS[family]
    if family == "spread" and name == "geometric mean":
        family = "loop"  # spread.wgsl does not count elements
    if family == "plane" and compiles_slowly():
        shape = 20, 11, 11
    x = elements(name, shape)
    got, kernels = run(shared_device("full"), family, wgpool.reduce_window, x, reducer, *window)
    assert kernels == {f"{family}.wgsl": 1}
    assert_right(got, reference.reduce_window(x, definition, *window))


CUT = {
    "split by axis": ("full", "long_window", (9, 40, 41), ((5, 9, 11), 1, 2), {}),
    "split into parts": ("full", "auto", (2, 70, 8), ((70, 7),), {}),
    "split into blocks": ("full", "tuned", (1500,), (1101, 1, 100), {}),
    "tiled": ("tiny", "auto", (3, 50, 60), ((4, 5), 2, 1), {}),
    "split and tiled": ("tiny", "auto", (2, 3000), (2500, 400, 50), {}),
    "streamed": ("full", "auto", (50, 60), ((5, 5), 1, 2), {"memory_budget": 40_000}),
}


@pytest.mark.slow
@EACH
@pytest.mark.parametrize("case", CUT)
def test_split_tiled_and_streamed(name, case):
    (reducer, definition), (kind, family, shape, window, options) = DEFINITIONS[name], CUT[case]
    x = elements(name, shape)
    got, kernels = run(shared_device(kind), family, wgpool.reduce_window, x, reducer, *window, **options)
    assert sum(kernels.values()) > 1
    assert_right(got, reference.reduce_window(x, definition, *window))


def _constant_filter(x, op, size, cval, *, device=None, memory_budget=None):
    box = flat.neighbourhood(x, range(x.ndim), size, None, 0, "constant")
    return flat.reduced(x, op._statistic(), box, x.dtype, cval)


# No public function takes both a reducer and a border yet.
CONSTANT_FILTER = Operation("constant_filter", _constant_filter)


@EACH
@pytest.mark.parametrize(
    ("kind", "family", "shape", "size", "budget"),
    [
        ("full", "loop", (20, 21), (3, 4), None),
        ("full", "unrolled", (20, 24), (3, 3), None),
        ("full", "slide", (30, 32), (7, 5), None),
        ("full", "long_window", (7, 20, 21), (5, 9, 11), None),
        ("full", "tuned", (2, 1300), (3, 1001), None),
        ("tiny", "auto", (40, 70), (7, 21), None),
        ("full", "long_window", (40, 70), (5, 7), 60_000),
    ],
)
def test_with_a_constant_border(name, kind, family, shape, size, budget):
    size = (5, 3) if family == "slide" and compiles_slowly() else size
    (reducer, definition), x, cval = DEFINITIONS[name], elements(name, shape), 4 if name == "or" else 1.0078125

    def function(device):
        options = {"device": device, "memory_budget": budget}
        return CONSTANT_FILTER.run(*CONSTANT_FILTER.bind((x, reducer, size, cval), options))[0]

    padded = np.pad(x, [(k // 2, (k - 1) // 2) for k in size], constant_values=cval)
    assert_right(run(shared_device(kind), family, function)[0], reference.reduce_window(padded, definition, size, 1))


def test_a_reducer_survives_pickling_and_its_repr():
    x = elements("product", (8,))
    for copy in pickle.loads(pickle.dumps(LOG_SUM_EXP)), eval(repr(LOG_SUM_EXP)):
        np.testing.assert_array_equal(wgpool.downsample(x, 4, copy), wgpool.downsample(x, 4, LOG_SUM_EXP))


def test_vectors_infinity_and_another_type_of_result():
    positive = Reducer(
        accumulator="vec3f",
        identity="vec3(inf, -inf, 0.0)",
        lift="vec3(x, x, 1.0)",
        combine="vec3(min(a.x, b.x), max(a.y, b.y), a.z + b.z)",
        finish="i32(a.y - a.x) * 1000 + i32(a.z)",
        result="i32",
    )
    x = noise((3, 700), np.uint8)
    got = wgpool.downsample(x, (3, 300), positive, device=shared_device("tiny"))
    want = reference.downsample(x, (3, 300), lambda elements: np.ptp(elements) * 1000 + len(elements))
    np.testing.assert_array_equal(got, want.astype(np.int32), strict=True)


def test_64_bits_run_where_the_device_has_them():
    reducer, x = Reducer(accumulator="i64", identity=0, combine="a ^ b"), noise((6, 9), np.int64) << 40
    with pytest.raises(wgpool.WgpoolError, match="shader-int64"):
        wgpool.downsample(x, 3, reducer, device=shared_device("tiny"))
    if {"shader-f64", "shader-int64"} <= set(shared_device("full").features):
        want = reference.downsample(x, 3, np.bitwise_xor.reduce)
        np.testing.assert_array_equal(wgpool.downsample(x, 3, reducer), want, strict=True)
        product = Reducer(accumulator="f64", identity=1, combine="a * b")
        np.testing.assert_allclose(wgpool.downsample(x / 7, 3, product), reference.downsample(x / 7, 3, np.prod), 1e-14)


@pytest.mark.parametrize("dtype", ["f8", "i4", "u8"])
def test_no_element_is_narrowed_silently(dtype):
    with pytest.raises(TypeError, match=r"f32 cannot hold every .*astype\(numpy.float32\)"):
        wgpool.downsample(np.ones(4, dtype), 2, PRODUCT)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"combine": "a * c"}, r"combine: .*`c`\n    a \* c\n        \^\nIt may use a, b and inf"),
        ({"lift": "x > 0.0"}, r"(?s)lift: .*x > 0.0.*of type f32"),
        ({"finish": "a / count"}, r"(?s)finish: .*a / count"),
        ({"identity": "1.0 +"}, r"(?s)identity: .*1.0 \+"),
        ({"lift": "f32(p.first_group)"}, r"lift: .*`p`"),
        ({"lift": "f32(in0[0])"}, r"lift: .*`in0`"),
        ({"accumulator": {"loop": "f32"}}, r"accumulator has the members \['loop'\]"),
    ],
)
def test_a_mistake_is_shown_in_the_users_own_text(used_device, options, words):
    before = used_device.stats()
    with pytest.raises(wgpool.ShaderError, match=f"^Reducer: {words}".replace("^Reducer: (?s)", "(?s)^Reducer: ")):
        wgpool.downsample(noise((4,)), 2, Reducer(**{"identity": 0, "combine": "a + b"} | options), device=used_device)
    assert all(used_device.stats()[counter] == before[counter] for counter in ("dispatches", "bytes_uploaded"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"combine": "a); } fn other() -> f32 { return (b"}, "';' has no place"),
        ({"combine": "{{ 6 * 7 }}"}, "'{' has no place"),
        ({"combine": "a + b // the sum"}, "'//' has no place"),
        ({"combine": "a\n#include 'x'"}, "'#' has no place"),
        ({"combine": "a) + (b"}, "closes nothing"),
        ({"combine": "max(a, b"}, "never closed"),
        ({"combine": "(" * 33 + "a" + ")" * 33}, "limit of 32"),
        ({"combine": "a + " * 10**6 + "b"}, "limit of 2,000"),
        ({"combine": " "}, "combine is empty"),
        ({"combine": max}, "must be a WGSL expression"),
        ({"accumulator": "f16"}, "accumulator must be one of"),
        ({"accumulator": {"a: f32, b": "f32"}}, "need names"),
    ],
)
def test_anything_but_an_expression_is_refused_at_once(options, words):
    with pytest.raises((ValueError, TypeError), match=f"^Reducer: .*{words}"):
        Reducer(**{"identity": 0, "combine": "a + b"} | options)


@pytest.mark.parametrize("lift", ["exp(x)", "f64(log(f32(x))) + pow(x, x)", "sin(vec2(x)).y"])
def test_a_function_that_gpus_lack_in_float64_is_refused_only_for_a_float64(lift, used_device):
    if not used_device._runtime.limits.native_f64:
        pytest.skip("this adapter has no float64")
    x, wide = np.float64([2, 8]), {"accumulator": "f64", "identity": 0, "combine": "a + b"}
    with pytest.raises(wgpool.ShaderError, match=r"lift: GPUs have no float64 (exp|pow|sin); give it an f32"):
        wgpool.downsample(x, 2, Reducer(lift=lift, **wide), device=used_device)
    mean = Reducer(lift="f64(log(f32(x)))", finish="exp(f32(a) / f32(count))", result="f32", **wide)
    np.testing.assert_allclose(wgpool.downsample(x, 2, mean, device=used_device), [4], 1e-6)


@pytest.mark.driver
@pytest.mark.parametrize("family", ["auto", "tuned", "long_window"])
def test_nan_propagates_as_it_does_in_the_built_in_maximum(family):
    x, greatest = noise((20, 30)), Reducer(identity="-inf", combine="max(a, b)", idempotent=True)
    x[4, 7] = x[19, 29] = np.nan
    with wgpool.use_kernels(family):
        for options in {}, {"nan_policy": "omit"}:
            np.testing.assert_array_equal(wgpool.focal(x, greatest, 5, **options), wgpool.focal(x, "max", 5, **options))


def test_nan_propagates_through_an_accumulator_of_integers():
    parts = {"lift": "u32(x > 1.5)", "combine": "a + b", "finish": "f32(a) / f32(count)"}
    share = Reducer(accumulator="u32", cell="f32", identity=0, **parts)
    np.testing.assert_array_equal(wgpool.downsample(np.float32([1, 2, np.nan, 4]), 2, share), [0.5, np.nan])


def test_each_level_of_a_pyramid_reduces_the_elements_themselves():
    above = Reducer(accumulator="u32", cell="f32", result="u32", identity=0, lift="u32(x > 1.5)", combine="a + b")
    assert [level.tolist() for level in wgpool.pyramid(np.float32([1, 2, 3, 4]), 2, 2, above)] == [[1, 2], [3]]


def test_line_ends_do_not_matter_and_the_longest_text_compiles():
    x = np.float32([1, 2, 3, 4])
    assert wgpool.downsample(x, 2, Reducer(identity=0, combine="a\r\n\t+ b")).tolist() == [3, 7]
    longest = Reducer(identity=0, combine="a + b", finish="a" + "+a" * 999)
    assert wgpool.downsample(x, 2, longest).tolist() == [3000, 7000]


def test_a_reducer_has_no_gradient():
    with pytest.raises(TypeError, match="no gradient"):
        wgpool.vjp(wgpool.reduce_window, noise((4,)), PRODUCT, 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["product", "log-sum-exp", "or"])
def test_check_takes_a_numpy_definition(name):
    reducer, definition = DEFINITIONS[name]
    check(reducer, like=definition, max_examples=12)


def test_check_finds_a_false_identity_and_gives_lines_that_show_it():
    with pytest.raises(AssertionError, match="differs from prod") as caught:
        check(Reducer(identity=0, combine="a * b"), like=np.prod, dtypes=["float32"], max_examples=20)
    exec(str(caught.value).split("\n\n", 1)[1], found := {"prod": np.prod})
    assert not np.allclose(found["got"], found["want"])
