"""Users' own GLSL and WGSL."""

import numpy as np
import pytest

import wgpool
from wgpool import Kernel

from .support import shared_device

pytestmark = pytest.mark.driver

GLSL = """// A licence comment, which may even say @compute.
#version 450
#include "scale.glsl"
layout(local_size_x = 4) in;
layout(constant_id = 3) const int w = 0;
layout(push_constant) uniform Parameters { int w; float bias; ivec2 pair; } p;
layout(binding = 0) readonly buffer In { float x[]; };
#if defined(UNUSED) && UNUSED > 1
layout(binding = 1) buffer Unused { float unused[]; };
#include "missing.glsl"
#endif
layout(binding = OUTPUT) writeonly buffer Out { float y[]; };
#define SIZE(name) (name != 0 ? name : p.name)
void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i < y.length()) y[i] = scale(x[i]) + float(SIZE(w) * 100 + p.pair.y) + p.bias;
}
"""
WGSL = """
override w: i32 = 0;
struct Params { bias: f32, pair: vec2<i32> }
DECLARATION p: Params;
@group(0) @binding(1) var<storage, read> x: array<T>;
@group(0) @binding(2) var<storage, read_write> y: array<T>;
@compute @workgroup_size(4) fn go(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&y) { y[id.x] = x[id.x] + T(w * 100 + p.pair.y) + p.bias; }
}
"""
X = np.arange(7, dtype=np.float32)


def apply(kernel, device, params):
    y = wgpool.empty(7, device=device)
    kernel(wgpool.to_device(X, device), y, workgroups=2, params=params)
    return y


@pytest.mark.parametrize("kind", ["full", "tiny"])
@pytest.mark.parametrize(("constants", "w"), [(None, 5), ({"w": 2}, 2), ({3: np.int64(4)}, 4)])
def test_glsl_includes_defines_and_both_kinds_of_constant_take_effect(tmp_path, kind, constants, w):
    (tmp_path / "scale.glsl").write_text("float scale(float v) { return v * FACTOR; }\r\n")
    defines = {"FACTOR": 3.0, "OUTPUT": 2}
    kernel = Kernel(GLSL, language="glsl", defines=defines, constants=constants, include_dirs=[tmp_path])
    forms = [5, 0.5, (0, 10)], {"w": 5, "bias": 1.5, "pair": (0, 10)}, np.array([5, 0, 0, 12], np.int32)
    # All are queued before any runs, and each must keep its own parameters.
    for y, extra in zip(
        [apply(kernel, shared_device(kind), params) for params in forms], (10.5, 11.5, 12), strict=True
    ):
        np.testing.assert_array_equal(y.numpy(), 3 * X + 100 * w + extra)


@pytest.mark.parametrize("kind", ["full", "tiny"])
@pytest.mark.parametrize("declaration", ["var<immediate>", "@group(0) @binding(0) var<uniform>"])
def test_wgsl_runs_through_the_caches(kind, declaration):
    kernel = Kernel(WGSL, language="wgsl", defines={"T": "f32", "DECLARATION": declaration}, constants={"w": 2})
    device = shared_device(kind)
    np.testing.assert_array_equal(apply(kernel, device, (0.5, 0, 7)).numpy(), X + 207.5)
    before = device.stats()["pipelines_created"]
    np.testing.assert_array_equal(apply(kernel, device, (1.5, 0, 7)).numpy(), X + 208.5)
    assert device.stats()["pipelines_created"] == before


def test_an_array_in_push_constants_is_tightly_packed():
    source = """#version 450
    layout(push_constant) uniform P { int values[3]; };
    layout(binding = 0) buffer B { int y[]; };
    void main() { y[0] = values[1]; }"""
    y = wgpool.empty(1, np.int32, shared_device("full"))
    Kernel(source.replace("void", "layout(local_size_x = 1) in; void"), language="glsl")(
        y, workgroups=1, params=[4, 5, 6]
    )
    assert y.numpy()[0] == 5


@pytest.mark.parametrize(
    ("language", "main", "helper"),
    [
        (
            "glsl",
            '#version 450\n/* é\n*/\nlayout(binding = 0) buffer B { int y[]; };\n#include "helper"\nvoid main() {}',
            "int f() {\n\n    return nonesuch;\n}",
        ),
        (
            "wgsl",
            '@group(0) @binding(0) var<storage> y: array<i32>;\n#include "helper"\n'
            "@compute @workgroup_size(1) fn main() {}",
            "fn f() -> i32 {\n\n    return nonesuch;\n}",
        ),
    ],
)
def test_a_compile_error_names_its_file_and_line(tmp_path, device, language, main, helper):
    (tmp_path / "helper").write_text(helper)
    (tmp_path / "main").write_text(main, encoding="utf-8")
    with pytest.raises(wgpool.ShaderError, match=r"helper:3: .*nonesuch"):
        Kernel(tmp_path / "main", language=language, defines={"A": 1})(wgpool.empty(4, device=device), workgroups=1)
    assert wgpool.max_pool1d(X[None], 7, device=device) == 6


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('\n#include "nowhere"', "<source>:2: cannot find"),
        ("#if 1\n", "<source>:1: #if without #endif"),
        ("#if 2 * (3 - 1) == 4 && !defined X\n#error no good\n#endif", "<source>:2: no good"),
        ("layout(set = 1, binding = 0) buffer B { int y[]; };", "group"),
    ],
)
def test_the_preprocessor_reports_its_own_errors(source, words):
    with pytest.raises(wgpool.ShaderError, match=words):
        Kernel(source, language="glsl")


def test_bad_calls_leave_the_device_usable(device):
    options = {"language": "wgsl", "defines": {"T": "f32", "DECLARATION": "var<immediate>"}}
    kernel, x, y = Kernel(WGSL, **options), wgpool.to_device(X, device), wgpool.empty(7, device=device)
    good = {"workgroups": 2, "params": (0.0, 0, 0)}
    for arrays, changes, words in [
        ((x,), {}, "2 storage buffers"),
        ((x, x), {}, "bound twice"),
        ((x, wgpool.empty(0, device=device)), {}, "0 bytes"),
        ((x, wgpool.empty(7, device=shared_device("tiny"))), {}, "another device"),
        ((x, y), {"workgroups": 70_000}, "workgroups"),
        ((x, y), {"params": None}, "needs params"),
        ((x, y), {"params": (0.0, 0.5, 0)}, "pair"),
        ((x, y), {"params": bytes(4000)}, "room"),
    ]:
        with pytest.raises(ValueError, match=words):
            kernel(*arrays, **good | changes)
    with pytest.raises(ValueError, match="constants"):
        Kernel(WGSL, constants={"v": 1}, **options)
    with pytest.raises(wgpool.ShaderError, match="workgroup memory"):
        Kernel("const N = 1 << 16; var<workgroup> big: array<f32, N>;" + WGSL, **options)(x, y, **good)
    kernel(x, y, **good)
    np.testing.assert_array_equal(y.numpy(), X)
