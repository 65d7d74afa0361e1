"""What people write in compute shaders, and naga's GLSL front end alone would refuse or get wrong."""

import subprocess

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import Kernel, ShaderError
from wgpool._shaders.loader.tokens import TOKEN
from wgpool._user_kernel import trial

from ..support import examples, shared_device

HEAD = "#version 450\nlayout(binding = 0) buffer B { int x[]; };\n"


def result(body, before="", device="full", **options):
    x = wgpool.to_device(np.int32([1, 2, 3, 4]), shared_device(device))
    Kernel(f"{HEAD}{before}\nvoid main() {{\n{body}\n}}", language="glsl", **options)(x, workgroups=1)
    return x.numpy().tolist()


CASES = {
    "lists": ("shared int a[64], b[64], c[64], d[64], e[64];", "int f[2], g = 5; f[1] = a[0] = 1; x[0] = f[1] + g;", 6),
    "members": ("struct S { int a[2], b; } s, t;", "s.b = 2; t.a[1] = 3; x[0] = s.b * t.a[1];", 6),
    "attributes": ("", "[[unroll]] for (int i = 0; i < 3; i++) [[flatten]] if (i > 0) x[0] += i;", 4),
    "sized names": ("", "uint32_t a = 2; i32vec2 b = i32vec2(3); x[0] = int32_t(float32_t(a) * b.y);", 6),
    "unused": ("struct Q { uint8_t q[16]; }; layout(binding = 0) buffer V { Q q[]; }; int16_t f();", "x[0] = 7;", 7),
    "views": ("layout(binding = 0) readonly buffer V { ivec2 pairs[]; };", "x[0] = pairs[1].y;", 4),
    "lengths": (
        "layout(constant_id = 0) const int N = 3; const uint M = N > 2 ? max(N, 4) * 2 : 1; shared int s[M];",
        "const int K = N + 1; int own[K][N]; x[0] = s.length() * 100 + own.length() * 10 + own[0].length();",
        843,
    ),
    "rows": (
        "shared int s[2][5]; int f(int a[2][3]) { return a[1][2]; }",
        "s[1][4] = 10; s[1][1] = 20; int a[2][3] = int[2][3](int[3](1, 2, 3), int[3](4, 5, 6)); x[0] = s[1][4] + f(a);",
        16,
    ),
    "globals": ("int a = x[1]; int b[2] = {a, 2 * a}; float c = 0.5;", "x[0] = int(b[1] * 3 * c);", 6),
    "hidden constant": ("const int N = 3;", "int N = x[0]; x[0] = x[N];", 2),
    "unsigned constant": ("const uint N = (1u - 3u) / 0x40000000u;", "x[0] = int(N);", 3),
    "product": ("", "uint high, low; umulExtended(0xfffffffeu, uint(x[3]), high, low); x[0] = int(high - low);", 11),
    "mixed": ("", "uint u = x[2]; x[0] = int(min(-x[0], u) + max(u, 0) * 10 + clamp(uvec2(u), 0, 1).y * 100);", 133),
    "remainders": ("", "ivec2 v = 2 * ivec2(x[2], x[3]) % +5 * 3; x[0] = v.x + 10 * int((7 % v % 5u).y);", 23),
    "returned": ("uint f(int a) { if (a > 5) return 1; return a + 1; }", "x[0] = int(f(x[1]));", 3),
    "and": (
        "bool f() { x[0] += 10; return true; }",
        "if (x[1] < 0 && f() || x[1] > 0 && f() || f()) x[0] += 100;",
        111,
    ),
    "or": ("", "int i = 0; bool b = x[1] > 0 || i++ > 0; b = x[1] < 0 || ++i > 0 && b; x[0] = b ? i : -1;", 1),
    "infinity": (
        "const float TOP = 1.0 / 0.0; const float LOW = -TOP;",
        "x[0] = int(max(LOW, x[1]) + min(TOP, 1));",
        3,
    ),
    "idle quotient": ("layout(constant_id = 0) const int N = 0;", "x[0] = N == 0 ? 5 : int(1.0 / float(N));", 5),
}


@pytest.mark.driver
@pytest.mark.usefixtures("no_glslc")
@pytest.mark.parametrize("name", CASES)
def test_it_loads_without_glslc(name):
    before, body, expected = CASES[name]
    assert result(body, before) == [expected, 2, 3, 4]


@pytest.mark.driver
@pytest.mark.usefixtures("no_glslc")
@pytest.mark.parametrize(
    ("before", "options"),
    [
        ("layout(local_size_x_id = 0) in; layout(constant_id = 0) const uint N = 4;", {}),
        ("layout(local_size_x_id = 0) in; layout(constant_id = 0) const uint N = 1;", {"constants": {"N": 4}}),
        ("layout(local_size_x_id = 0) in; layout(constant_id = 0) const uint N = 1;", {"workgroup_size": 4}),
        ("layout(local_size_x_id = 7) in; const uint N = gl_WorkGroupSize.x;", {"constants": {7: 4}}),
        ("const uint N = 2 * 2; layout(local_size_x = N) in;", {}),
        ("const uint N = 4;", {"workgroup_size": (4, 1)}),
    ],
)
def test_a_workgroup_has_its_size_and_meets_at_a_barrier(before, options):
    body = "uint i = gl_LocalInvocationID.x; s[i] = x[i]; memoryBarrier(); barrier(); x[i] = s[N - 1 - i];"
    if "subgroup-barrier" in shared_device("full").wgpu_device.features:
        assert result(body, before + "shared int s[N];", **options) == [4, 3, 2, 1]
    else:
        with pytest.raises(ShaderError, match="5: barrier: this needs the feature 'subgroup-barrier'"):
            result(body, before + "shared int s[N];", **options)


@pytest.mark.usefixtures("no_glslc")
@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("atomicAdd(x[0], 1);", "atomicAdd: only glslc reads atomics"),
        ("x[0] = subgroupAdd(1);", "subgroupAdd: only glslc reads subgroups"),
        ("uint8_t a;", "uint8_t: wgpu cannot run 8- and 16-bit integers"),
        ("x[0] = nonesuch;", "unknown variable nonesuch"),
        ("x[0] = 1 1;", "'1' is not expected here"),
        ("x[0] = (1;", "this } cannot close the \\( before it"),
        ("ivec2 v = ivec2(x[0]) + ivec3(x[1]);", "vector of 2 ints"),
        ("if (x[0]) x[1] = 1;", "condition"),
    ],
)
def test_what_cannot_run_is_named_in_plain_words_with_its_line(statement, words):
    body = f"x[1] = 1;\ndo {{\n    x[2]++;\n}} while (x[2] < 3);\n{statement}"
    with pytest.raises(ShaderError, match=f"<source>:{10 if 'close' in words else 9}: .*{words}") as caught:
        result(body + "\nx[3] = 1;" * ("close" not in words))
    assert not any(word in str(caught.value) for word in ("Span", "Handle", "Scalar {", "void main"))


def test_a_crash_of_the_compiler_is_an_error_and_the_next_shader_runs(glslc):
    with pytest.raises(ShaderError, match=f"5: atomicCompSwap: .*{trial.CRASHED}"):
        result("x[1] = atomicCompSwap(x[0], 0, 5) + 1;")
    assert result("x[0] = 41;")[0] == 41


def test_glslc_reads_atomics_and_subgroups_and_names_the_users_lines(glslc):
    before = "#extension GL_KHR_shader_subgroup_arithmetic : require\nconst float LOW = -1.0 / 0.0;"
    body = "int sum = subgroupAdd(int(max(LOW, 2)));\nif (subgroupElect()) atomicAdd(x[0], sum);"
    assert result(body, before, workgroup_size=24)[0] == 49
    assert result("atomicAdd(x[0], (x[1] + 1000000001) % (x[2] + 7));")[0] == 4
    with pytest.raises(ShaderError, match="<source>:8: 'nonesuch': undeclared identifier"):
        result(f"{body}\nnonesuch++;", before)


SPIRV = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint N = 4;
layout(constant_id = 1) const int SHIFT = 0;
layout(constant_id = 2) const float SCALE = 1.0;
layout(constant_id = 3) const bool FLIPS = false;
layout(push_constant) uniform P { float bias; layout(offset = 16) ivec2 pair; } p;
layout(binding = 1) readonly buffer A { float x[]; };
layout(binding = 1) readonly buffer V { vec2 pairs[]; };
layout(binding = 3) writeonly buffer B { float y[]; };
const int LESS = SHIFT / 2 - 1;
shared float s[N * 2];
void main() {
    uint i = gl_LocalInvocationID.x;
    s[2 * i] = x[i] * SCALE;
    barrier();
    y[i] = s[2 * (FLIPS ? gl_WorkGroupSize.x - 1 - i : i)] + LESS + p.bias + p.pair.y + pairs[0].y;
}
"""


def compiled(glslc, target="vulkan1.1"):
    command = [glslc, "-fshader-stage=compute", f"--target-env={target}", "-o", "-", "-"]
    return subprocess.run(command, input=SPIRV.encode(), capture_output=True, check=True).stdout


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3"])
@pytest.mark.parametrize("features", [None, []])
def test_spirv_takes_constants_params_and_a_workgroup_size(glslc, tmp_path, target, features):
    module, device = compiled(glslc, target), wgpool.Device(features=features)
    (tmp_path / "swapped.spv").write_bytes(np.frombuffer(module, "u4").byteswap().tobytes())
    constants = {"SHIFT": -5, 2: 10, "FLIPS": True}
    for kernel, expected in (
        (Kernel(module), [1, 2, 3, 4]),
        (Kernel(module, constants=constants | {"N": 2}), [18, 8]),
        (Kernel(tmp_path / "swapped.spv", language="spirv", constants=constants, workgroup_size=3), [28, 18, 8]),
    ):
        x, y = (wgpool.to_device(np.float32(own), device) for own in ([1, 2, 3, 4], [0] * 4))
        kernel(x, y, workgroups=1, params={"bias": 0.5, "pair": (0, 100)})
        assert y.numpy().tolist() == [each + 101.5 for each in expected] + [0] * (4 - len(expected))


def is_compiled_or_refused(*args, **options):
    try:
        Kernel(*args, **options).compile(shared_device("full"))
    except ShaderError as error:
        assert str(error).startswith("<source>")
    assert result("x[0] = 41;")[0] == 41


WORDS = TOKEN.findall(SPIRV.partition("\n")[2] + " ".join(f"{a} void f() {{ {b} }}" for a, b, _ in CASES.values()))


@examples(200)
@given(st.sampled_from(list(CASES.values())), st.data())
def test_mutated_glsl_is_compiled_or_refused(case, data):
    words = TOKEN.findall(
        data.draw(st.sampled_from([f"{HEAD}{case[0]} void main() {{ {case[1]} }}", SPIRV])).partition("\n")[2]
    )
    for _ in range(data.draw(st.integers(1, 2))):
        at = data.draw(st.integers(0, len(words) - 1))
        words[at : at + data.draw(st.integers(0, 2))] = data.draw(st.lists(st.sampled_from(WORDS), max_size=2))
    is_compiled_or_refused(" ".join(words), language="glsl")


def test_mutated_spirv_is_compiled_or_refused(glslc):
    module, rng = np.frombuffer(compiled(glslc), "u4"), np.random.default_rng(0)
    for _ in range(60):
        changed = module.copy()
        changed[rng.integers(len(module))] = rng.choice([rng.integers(70), rng.choice(module)])
        is_compiled_or_refused(changed[: len(module) - rng.choice([0, 0, 0, 9])].tobytes())


@pytest.mark.driver
@pytest.mark.parametrize(
    ("parameters", "before"),
    [
        ("", ""),
        ("@builtin(local_invocation_index) i: u32", ""),
        ("own: In", "struct In { @builtin(local_invocation_index) i: u32 }"),
    ],
)
def test_workgroup_memory_of_wgsl_starts_as_zeros(parameters, before):
    source = f"""{before}
    @group(0) @binding(0) var<storage, read_write> x: array<u32>;
    override N = 40;
    struct Pair {{ counts: array<array<atomic<u32>, 2>, 3>, plain: vec2<u32> }}
    var<workgroup> count: atomic<u32>; var<workgroup> pairs: array<Pair, 37>; var<workgroup> row: array<u32, N>;
    @compute @workgroup_size(2) fn main(@builtin(workgroup_id) group: vec3<u32>, {parameters}) {{
        atomicAdd(&count, 1u + row[N - 1] + pairs[36].plain.y);
        atomicAdd(&pairs[36].counts[2][1], 100u);
        workgroupBarrier();
        x[group.x] = atomicLoad(&count) + atomicLoad(&pairs[36].counts[2][1]);
        row[N - 1] = 7u;
        pairs[36].plain.y = 7u;
    }}"""
    x = wgpool.empty(64, "u4", shared_device("full"))
    Kernel(source, language="wgsl", workgroup_size=(4, 2))(x, workgroups=64)
    assert (x.numpy() == 808).all()


@pytest.mark.driver
@pytest.mark.parametrize("space", ["@group(0) @binding(1) var<uniform>", "var<immediate>"])
def test_attributes_move_the_parameters(space):
    source = f"""const A = 16; struct P {{ a: u32, @align(A) b: u32, @size(12) c: u32, d: u32, }} {space} p: P;
    @group(0) @binding(0) var<storage, read_write> x: vec4<u32>;
    @compute @workgroup_size(1) fn main() {{ x = vec4(p.a, p.b, p.c, p.d); }}"""
    x = wgpool.empty(4, "u4", shared_device("full"))
    Kernel(source, language="wgsl")(x, workgroups=1, params={"a": 1, "b": 2, "c": 3, "d": 4})
    assert x.numpy().tolist() == [1, 2, 3, 4]
