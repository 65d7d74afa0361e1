"""Users' own GLSL and WGSL."""

import itertools
import os
import pickle
import signal
import sys
import warnings

import numpy as np
import pytest
import wgpu

import wgpool
from wgpool import Kernel

from ..support import shared_device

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
    kernel = Kernel(source.replace("void", "layout(local_size_x = 1) in; void"), language="glsl")
    if "D3D12" in y.device.adapter.summary:
        with pytest.raises(wgpool.ShaderError, match="cannot take arrays in push constants"):
            kernel(y, workgroups=1, params=[4, 5, 6])
        return
    kernel(y, workgroups=1, params=[4, 5, 6])
    assert y.numpy()[0] == 5


@pytest.mark.parametrize(
    ("language", "main", "helper"),
    [
        (
            "glsl",
            '#version 450\n/* é\n*/\nlayout(binding = 0) buffer B { int y[]; };\n#include "helper"\n'
            "void main() { f(); }",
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
        ((x, y), {"params": bytes(9000)}, "room"),
    ]:
        with pytest.raises(ValueError, match=words):
            kernel(*arrays, **good | changes)
    with pytest.raises(ValueError, match="constants"):
        Kernel(WGSL, constants={"v": 1}, **options)
    with pytest.raises(wgpool.ShaderError, match="workgroup memory"):
        Kernel("const N = 1 << 16; var<workgroup> big: array<f32, N>;" + WGSL, **options)(x, y, **good)
    kernel(x, y, **good)
    np.testing.assert_array_equal(y.numpy(), X)


def in_place(declared, statement="x[0] = x[0];", before=""):
    return Kernel(
        f"{before} @group(0) @binding(0) var<storage, read_write> x: {declared};"
        f"@compute @workgroup_size(1) fn main() {{ {statement} }}",
        language="wgsl",
    )


def test_an_array_that_is_not_in_c_order_draws_a_warning(device):
    kernel, host = in_place("array<f32>", "x[1] = -1.0;"), np.zeros((2, 3), np.float32, order="F")
    x = wgpool.to_device(host, device)
    ordered = x.copy()
    with pytest.warns(UserWarning, match="array 0 is not in C order") as caught:
        kernel(x, workgroups=1)
    assert caught[0].filename == __file__ and x.numpy()[1, 0] == -1
    with warnings.catch_warnings(action="error"):
        kernel(ordered, workgroups=1)
    assert ordered.numpy()[0, 1] == -1


@pytest.mark.parametrize(
    ("declared", "statement", "dtype", "name"),
    [
        ("array<f32>", "x[0] += 1.0;", "float64", "float32"),
        ("array<vec4f>", "x[0] += 1.0;", "int32", "float32"),
        ("array<f32, 2>", "x[0] += 1.0;", "float16", "float32"),
        ("array<i32>", "x[0] >>= 1u;", "int64", "int32"),
        ("array<u32>", "x[0] = x[1] >> 1u;", "float32", "uint32"),
        ("array<u32>", "x[0] += 1u;", "uint8", "uint32"),
        ("array<atomic<u32>>", "atomicMax(&x[0], 1u);", "int32", "uint32"),
        ("Outer", "x.elements[0].value += 1.0;", "float64", "float32"),
    ],
)
def test_an_array_of_another_dtype_draws_a_warning_before_anything_runs(declared, statement, dtype, name):
    kernel = in_place(declared, statement, "struct Outer { elements: array<Inner> } struct Inner { value: f32 }")
    x = wgpool.to_device(np.full(8, 4, dtype), shared_device("full"))
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match=f"{dtype}, .* declares {name} "):
        kernel(x, workgroups=1)
    assert (x.numpy() == 4).all()


def test_glsl_buffers_have_dtypes_too(tmp_path, device):
    (tmp_path / "scale.glsl").write_text("float scale(float v) { return v; }")
    kernel = Kernel(GLSL, language="glsl", defines={"OUTPUT": 2}, include_dirs=[tmp_path])
    with pytest.warns(UserWarning, match="array 1 has dtype int32, but the shader declares float32"):
        kernel(wgpool.to_device(X, device), wgpool.empty(7, np.int32, device), workgroups=2, params=bytes(16))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("declared", "statement", "dtype", "first"),
    [
        ("array<u32>", "x[0] = x[0] >> 8u;", "uint8", 2),
        ("array<u32>", "x[0] += 0x01010101u;", "uint8", 2),
        ("array<u32>", "x[0] = extractBits(x[0], 16u, 16u);", "int16", 2),
        ("array<u32>", "x[0] = pack2x16float(unpack2x16float(x[0]) * 3.0);", "float16", 3),
        ("array<i32>", "x[0] = bitcast<i32>(5.0f);", "float32", 5),
        ("array<vec4<u32>>", "x[0] = x[1];", "float64", 3),
    ],
)
def test_elements_packed_into_words_on_purpose_draw_no_warning(declared, statement, dtype, first):
    x = wgpool.to_device(np.arange(1, 9).astype(dtype), shared_device("full"))
    in_place(declared, statement)(x, workgroups=1)
    assert x.numpy()[0] == first


@pytest.mark.parametrize("kind", ["full", "tiny"])
@pytest.mark.parametrize(("declared", "elements"), [("array<f32, 100>", 100), ("array<vec4f>", 4)])
def test_an_array_that_is_too_short_is_refused_and_queued_work_survives(kind, declared, elements):
    device, kernel = shared_device(kind), in_place(declared)
    kernel(wgpool.empty(elements, device=device), workgroups=1)
    x, short = wgpool.to_device(np.float32([1, 2, 3, 4]), device), wgpool.empty(3, device=device)
    queued = wgpool.downsample(x, 2, "max")
    for _ in range(2):
        with pytest.raises(wgpool.WgpoolError, match="Kernel: the shader cannot run on arrays of 12 bytes"):
            kernel(short, workgroups=1)
    assert queued.numpy().tolist() == [2, 4]


def test_a_first_call_leaves_nothing_in_wgpu_that_would_keep_its_arrays(used_device):
    def command_buffers():
        used_device.synchronize()
        return wgpu.diagnostics.wgpu_native_counts.get_dict()["CommandBuffer"]["count"]

    kernel, before = in_place("array<f32>", "x[0] += 1.0;"), command_buffers()
    for elements in 1, 2, 3:
        x = wgpool.to_device(np.zeros(elements, np.float32), used_device)
        kernel(x, workgroups=1)
        assert x.numpy()[0] == 1
    assert command_buffers() == before


def test_a_destroyed_buffer_is_refused_in_a_first_call_and_in_a_later_one():
    gpu = wgpu.gpu.request_adapter_sync().request_device_sync()
    device, buffer = wgpool.Device.from_wgpu(gpu), gpu.create_buffer(size=16, usage="STORAGE")
    x, used = wgpool.Array.from_buffer(buffer, 4, np.float32, device=device), in_place("array<f32>")
    used(x, workgroups=1)
    buffer.destroy()
    for kernel in used, in_place("array<f32>"):
        with pytest.raises(wgpool.WgpoolError, match="destroyed"):
            kernel(x, workgroups=1)


def test_a_kernel_that_has_run_can_be_pickled(device):
    kernel, x = in_place("array<f32>", "x[0] += 1.0;"), wgpool.to_device(X, device)
    kernel(x, workgroups=1)
    pickle.loads(pickle.dumps(kernel))(x, workgroups=1)
    assert x.numpy()[0] == 2


@pytest.mark.parametrize("first_call", [False, True])
def test_ctrl_c_at_any_line_leaves_a_kernel_applied_once_or_not_at_all(device, first_call):
    def make():
        return in_place("array<f32>", "x[0] += 1.0; x[6] += 1.0;")

    def interrupt(frame, event, _):
        if os.path.dirname(wgpool.__file__) not in frame.f_code.co_filename:
            return None
        if event == "line" and next(lines) == moment:
            signal.raise_signal(signal.SIGINT)
        return interrupt

    kernel, outcomes = make(), set()
    kernel(wgpool.to_device(X, device), workgroups=1)
    usual, tracer = signal.signal(signal.SIGINT, signal.default_int_handler), sys.gettrace()
    try:
        for moment in itertools.count(0, 3 if first_call else 1):  # noqa: B007
            kernel = make() if first_call else kernel
            x, lines = wgpool.to_device(X, device), itertools.count()
            sys.settrace(interrupt)
            try:
                kernel(x, workgroups=1)
                break
            except KeyboardInterrupt:
                pass
            finally:
                sys.settrace(tracer)
            outcomes.add(tuple(x.numpy() - X))
    finally:
        signal.signal(signal.SIGINT, usual)
    assert outcomes == {(0,) * 7, (1, 0, 0, 0, 0, 0, 1)}


@pytest.mark.parametrize("kind", ["full", "tiny"])
def test_a_kernel_shows_and_explains_the_text_that_is_compiled(tmp_path, kind):
    (tmp_path / "scale.glsl").write_text("float scale(float v) { return v * FACTOR; }")
    kernel = Kernel(GLSL, language="glsl", defines={"FACTOR": 3.0, "OUTPUT": 2}, include_dirs=[tmp_path])
    assert "v*3.0" in kernel.code.replace(" ", "")
    assert "#include" not in kernel.code and "push_constant" in kernel.code
    device, params = shared_device(kind), [5, 0.5, (0, 10)]
    x, y = wgpool.to_device(X, device), wgpool.to_device(X, device)
    plan = wgpool.explain(kernel, x, y, workgroups=(2, 3), params=params)
    assert "binding 2, read and written: float32 (7,)" in plan and "6 workgroups" in plan
    np.testing.assert_array_equal(y.numpy(), X)
    kernel(x, y, workgroups=2, params=params)
    assert kernel.code in [shader.code for shader in device._runtime.dispatcher.pipelines]
    assert plan.shaders[0][1] == kernel.code and "void main" in plan._repr_html_()

    chain = str(wgpool.explain(lambda x: kernel(x + 1, y, workgroups=2, params=params), x))
    assert chain.index("map.wgsl") < chain.index("Kernel on")
    with pytest.raises(ValueError, match="2 storage buffers, but got 1"):
        wgpool.explain(kernel, x, workgroups=2, params=params)
