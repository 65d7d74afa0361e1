"""The text of users' shaders: comments, macros, declarations, and the limits on them all."""

import contextlib
import time

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import Kernel, ShaderError
from wgpool._program import Limits
from wgpool._shaders.loader import limits
from wgpool._shaders.loader.glsl import GlslSource
from wgpool._shaders.loader.integers import evaluate
from wgpool._shaders.loader.source import Build
from wgpool._shaders.loader.wgsl import WgslSource

from ..support import ROOT, examples, python, shared_device

LANGUAGES = "glsl", "wgsl"


def shader(language, body, before=""):
    """A shader whose one invocation runs `body` on the floats `x`."""
    if language == "glsl":
        head = "#version 450\nlayout(local_size_x = 1) in; layout(binding = 0) buffer D { float x[]; };"
        return f"{head}\n{before}\nvoid main() {{\n{body}\n}}"
    head = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;"
    return f"{head}\n{before}\n@compute @workgroup_size(1) fn main() {{\n{body}\n}}"


def result(language, body, before=""):
    x = wgpool.to_device(np.ones(2, np.float32), shared_device("full"))
    Kernel(shader(language, body, before), language=language)(x, workgroups=1)
    return x.numpy().tolist()


def loaded(language, text):
    return {"glsl": GlslSource, "wgsl": WgslSource}[language](text, Build())


def functions(language, count, calls):
    """Each function but the first returns `calls`, in which `{0}` is the one before."""
    head = "float g{}(float v)" if language == "glsl" else "fn g{}(v: f32) -> f32"
    values = ["v", *(calls.format(f"g{i}") for i in range(count - 1))]
    return "\n".join(f"{head.format(i)} {{ return {value}; }}" for i, value in enumerate(values))


def doubling(first, template, count=40):
    return "\n".join([first, *(template.format(i + 1, i) for i in range(count))])


@pytest.mark.parametrize(
    ("language", "body", "expected"),
    [
        ("wgsl", "/* off /* old */ x[1] = 9.0; // */\nx[0] = 2.0;", [2, 1]),
        ("glsl", "/* off /* old */ x[1] = 9.0; // */\nx[0] = 2.0;", [2, 9]),
        ("wgsl", "/* /* */\n#error hidden\n*/ x[0] = 2.0;", [2, 1]),
        ("wgsl", "// /*\nx[0] = 2.0; /*/ x[1] = 9.0; /**/ */", [2, 1]),
        ("wgsl", "// off\u2028x[0] = 2.0;", [2, 1]),
        ("glsl", "// off\rx[0] = 2.0;", [2, 1]),
    ],
)
def test_comments_end_where_their_language_says(language, body, expected):
    assert result(language, body) == expected


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("before", "value", "expected"),
    [
        ("#define SUB(a, b) ((a) - (b))", "SUB(SUB(9.0, 2.0),\n max(1.0, 3.0))", 4),
        ("#define TWO() 2.0\n#define CALL TWO", "CALL\n()", 2),
        ("#define FIRST(a, b) a", "FIRST(2.0, FIRST(unused))", 2),
        ("#define x x\n#define SAME(a) a", "SAME(SAME(x[1]))", 1),
        ("#define APPLY(f, a) f(a)\n#define TWICE(a) (2.0 * a)", "APPLY(TWICE, TWICE(3.0))", 12),
        ("#define SAME(a) a", "SAME(\n#if SAME(0)\n2.0\n#else\n3.0\n#endif\n)", 3),
        ("#define JOIN(a, b) a ## b\n#define A2 7.0\n#define A 1", "JOIN(A, 2)", 7),
        ("#define A 1.0\n#define B A\n#undef A\n#define A \\\n 5.0", "B", 5),
    ],
)
def test_macros_expand_as_in_c(language, before, value, expected):
    assert result(language, f"x[0] = {value};", before)[0] == expected


def test_a_glsl_macro_does_not_join_its_neighbours():
    assert result("glsl", "x[0] = 5.0-MINUS;", "#define MINUS -x[1]") == [6, 1]


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_error_after_a_macro_of_several_lines_names_its_line(language):
    body, before = "x[0] = ADD(1.0,\n\n2.0);\nx[1] = nonesuch;", "#define ADD(a, b) a + b"
    number = shader(language, body, before).split("\n").index("x[1] = nonesuch;") + 1
    with pytest.raises(ShaderError, match=f"<source>:{number}: .*nonesuch"):
        result(language, body, before)


# Each gives the body and the declarations of a shader, and has words that its refusal must hold.
TOO_MUCH = {
    "characters": (lambda _: ("", "// " + "long " * 10**6), "characters"),
    "lines": (lambda _: ("\n" * 10**6, ""), "lines"),
    "tokens": (lambda _: ("x[0]=1.;" * 10**5, ""), "tokens"),
    "sum": (lambda _: ("x[0] = " + "+".join(["x[1]"] * 10**4) + ";", ""), "operators"),
    "sums in sums": (lambda _: ("x[0] = " + "(" * 20 + "1.0" + ("+1.0" * 1000 + ")") * 20 + ";", ""), "operators"),
    "signs": (lambda _: ("x[0] = " + "- " * 10**5 + "1.0;", ""), "operators"),
    "members": (lambda _: ("x[0] = x[1]" + ".x" * 10**5 + ";", ""), "operators"),
    "parentheses": (lambda _: ("x[0] = " + "(" * 10**4 + "1.0" + ")" * 10**4 + ";", ""), "brackets nest"),
    "blocks": (lambda _: ("{" * 10**4 + "}" * 10**4, ""), "brackets nest"),
    "else if": (lambda _: (" else ".join(["if (true) { x[0] = 1.0; }"] * 10**4), ""), "branches"),
    "bare loops": (lambda _: ("for (;;) " * 10**4 + "{}", ""), "branches"),
    "calls": (lambda language: ("", functions(language, 5000, "{0}(v)")), "calls nest"),
    "inlining": (lambda language: ("", functions(language, 40, "{0}({0}(v))")), "inlined"),
    "#if": (lambda _: ("", "#if 1\n" * 10**4 + "#endif\n" * 10**4), "#if nests"),
    "condition": (lambda _: ("", "#if " + "(" * 10**4 + "1" + ")" * 10**4 + "\n#endif"), "nests"),
    "macros": (lambda _: ("M40", doubling("#define M0 1", "#define M{0} M{1} M{1}")), "macros"),
    "empty macros": (lambda _: ("M40", doubling("#define M0", "#define M{0} M{1} M{1}")), "macros"),
    "macro calls": (lambda _: ("M40(1)", doubling("#define M0(a) a a", "#define M{0}(a) M{1}(M{1}(a))")), "macros"),
    "long macro": (lambda _: ("M " * 10**4, "#define M " + "a" * 10**5), "macros"),
    "macro tokens": (lambda _: ("M " * 900, "#define M " + ";" * 1000), "tokens"),
    "macro arguments": (lambda _: ("M(" * 300 + ")" * 300, "#define M(a) a"), "arguments nest"),
    "sum from macros": (
        lambda _: ("x[0] = M(M(M(M(M(1.0)))));", "#define M(a) a+a+a+a+a+a+a+a"),
        "operators",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", TOO_MUCH)
@pytest.mark.usefixtures("without_the_collector")
def test_source_past_a_limit_is_refused_within_a_second(name, language):
    make, words = TOO_MUCH[name]
    source, start = shader(language, *make(language)), time.process_time()
    with pytest.raises(ShaderError, match=f"<source>:\\d+: .*{words}") as caught:
        Kernel(source, language=language)
    assert time.process_time() - start < 1
    assert "limit of" in str(caught.value) and len(str(caught.value)) < 500


@pytest.mark.usefixtures("without_the_collector")
def test_includes_past_a_limit_are_refused_within_a_second(tmp_path):
    for i in range(30):
        (tmp_path / f"fan{i}").write_text(f'#include "fan{i + 1}"\n' * 2)
    (tmp_path / "fan30").write_text("")
    (tmp_path / "loop").write_text('#include "loop"')
    (tmp_path / "half").write_text(" " * (limits.MAX_CHARACTERS // 2))
    (tmp_path / "twice").write_text('#include "half"\n' * 2)
    for name, words in ("fan0", "1,024 includes"), ("loop", "include each other"), ("twice", "characters"):
        start = time.process_time()
        with pytest.raises(ShaderError, match=words):
            Kernel(tmp_path / name, language="glsl")
        assert time.process_time() - start < 1


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "before",
    [
        "/* " * 10**5,
        "#define A" + " " * 500_000 + "1",
        "readonly " * 40_000 + ";",
        "@compute " * 20_000 + ";",
        "@a(1) " * 15_000 + ";",
        "#if " + "1 << 64 << " * 40_000 + "1\n#endif",
        doubling("const c0 = 1;", "const c{0} = c{1} * c{1} + 1;") + "var<workgroup> w: array<f32, c40>;",
        "layout(push_constant) uniform P { float p[1000000000]; };",
        "var<immediate> p: array<f32, 1000000000>;",
        "struct P { " + "a" * 500_000 + " } var<immediate> p: P;",
        "\n".join(f"#define M{i + 1} M{i}" for i in range(20_000)) + "\nM20000;",
    ],
    ids=lambda text: text[:16],
)
@pytest.mark.usefixtures("without_the_collector")
def test_repetitive_source_is_read_within_a_second(language, before):
    start = time.process_time()
    with contextlib.suppress(ShaderError):
        loaded(language, shader(language, "", before)).shader(Limits(immediate_bytes=128))
    assert time.process_time() - start < 1


@pytest.mark.driver
def test_deep_source_within_the_limits_runs_from_a_thread_with_a_small_stack():
    python("""
        import concurrent.futures, threading
        from tests.user_kernel.test_kernel_source import LANGUAGES, limits, result, shared_device

        def deep():
            # OpenGL's driver and FXC parse the shader again, and raise at lower limits of their own.
            backend = shared_device("full").adapter.info["backend_type"]
            terms = {"OpenGL": 3000, "D3D12": 500}.get(backend, limits.MAX_OPERATORS - 10)
            for language in LANGUAGES:
                assert result(language, "x[0] = x[1]" + " + 1.0" * terms + ";") == [terms + 1, 1]
                assert result(language, "x[0] = " + "abs(" * 100 + "-x[1]" + ")" * 100 + ";") == [1, 1]
                links = range(20 if backend == "D3D12" else 200)
                chain = " else ".join(f"if (x[1] == {i}.0) {{ x[0] = {i + 5}.0; }}" for i in links)
                assert result(language, chain) == [6, 1]
            assert result("glsl", "x[0] = " + "- " * terms + "x[1];") == [1, 1]
            assert result("glsl", "x[0] = " + "(" * 250 + "2.0" + ")" * 250 + ";") == [2, 1]

        assert result("wgsl", "") == [1, 1]
        threading.stack_size(128 << 10)
        concurrent.futures.ThreadPoolExecutor(1).submit(deep).result()
        assert threading.stack_size() == 128 << 10
    """)


def test_a_long_table_is_not_a_long_expression():
    table = f"const table = array({', '.join(f'-{i}.0' for i in range(20_000))});"
    assert result("wgsl", "x[0] = table[12345];", table) == [-12345, 1]


def test_the_guide_states_every_limit():
    guide = (ROOT / "docs" / "guides" / "kernels.md").read_text()
    assert all(f" {value:,} " in guide for name, value in vars(limits).items() if name.startswith("MAX_"))


@pytest.mark.parametrize(
    ("language", "before", "words"),
    [
        ("glsl", "layout(bindng = 1) buffer B { float y[]; };", r"needs layout\(binding = N\), .*bindng"),
        ("glsl", "layout(push_constnt) uniform P { float a; };", r"needs .*layout\(push_constant\), .*push_constnt"),
        ("glsl", "buffer B { float y[]; };", "needs .*no qualifier"),
        ("wgsl", "@group(0) @bindng(1) var<storage> y: array<f32>;", r"needs @binding\(N\), .*bindng"),
        ("wgsl", "@group(0) var<uniform> p: f32;", r"needs @binding\(N\)"),
        ("wgsl", "var<push_constnt> p: f32;", "push_constnt"),
        ("wgsl", "@group(0) @binding(-1) var<uniform> p: f32;", "from 0 to"),
        ("glsl", "layout(binding = 0) uniform B { float y; };", "binding 0 is declared twice"),
        ("wgsl", "/* /* */", "never closed"),
        ("glsl", "#defin A 1", "#defin is not a directive"),
        ("glsl", "#define F(a) a\nF(1, 2)", "takes 1 arguments, not 2"),
    ],
)
def test_a_mistake_is_called_what_it_is(language, before, words):
    with pytest.raises(ShaderError, match=rf"<source>:\d: .*{words}"):
        result(language, "", before)


def test_a_missing_file_says_so(tmp_path):
    for path in tmp_path / "absent.wgsl", str(tmp_path / "absent.wgsl"), "absent":
        with pytest.raises(FileNotFoundError, match="absent"):
            Kernel(path, language="wgsl")


FRAGMENTS = [
    *"( ) [ ] { } < > , ; : = + - / * << ! # ## \\ /* */ // 0 1 -1 4u 0x10 99999999999 A B F x é".split(),  # noqa: SIM905
    *"if else fn struct alias const shared override buffer uniform readonly float vec3 f32 defined".split(),  # noqa: SIM905
    *(f"\n#{word} " for word in ("if", "ifdef", "elif", "else", "endif", "define", "undef", "include", "pragma")),
    *("\n", "\r", "\0", "\n#define F(a, b) ", "\n#define A ", "F(", "layout(binding = ", "layout(push_constant)"),
    *("@binding(", "@id(", "@compute", "var<storage>", "var<immediate>", "var<workgroup>", "array<"),
]
SAMPLES = {
    "glsl": "layout(push_constant) uniform P { int a [ 2 ] , b ; vec3 c ; } p ; const int N = 4 ; "
    "shared float s [ N ] ; layout(constant_id = 1 ) const int k = 0 ; "
    "layout(binding = 1 ) readonly buffer B { float y [ ] ; } ;",
    "wgsl": "struct P { a : array< i32 , 2 > , c : vec3f } var<immediate> p : P ; const N = 4 ; alias T = f32 ; "
    "var<workgroup> s : array< f32 , N > ; @id( 1 ) override k = 0 ; @binding( 1 ) var<storage> y : array< T > ;",
}


@pytest.mark.parametrize("language", LANGUAGES)
@examples(500)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 3), st.lists(st.sampled_from(FRAGMENTS))), max_size=4))
def test_damaged_source_is_read_or_refused_with_its_line(language, edits):
    words = SAMPLES[language].split(" ")
    for place, removed, added in edits:
        words[place : place + removed] = added
    try:
        source = loaded(language, shader(language, "", " ".join(words)))
        code = source.shader(Limits(immediate_bytes=128)).code
    except ShaderError as error:
        assert str(error).startswith("<source>:")
    else:
        assert code.count("\n") <= len(source.lines) - (language == "wgsl")
        assert len(source.element_types) == len(source.buffers)


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
@examples(100)
@given(st.dictionaries(st.integers(0, 40), st.tuples(st.booleans(), st.booleans(), st.booleans())), st.data())
def test_the_buffers_in_force_are_found_however_they_are_spelt(language, buffers, data):
    gaps = [" ", "\n", "\t", " \\\n", "/* ; } */", "// {\n", "\r\n", "/* /* */" + " */" * (language == "wgsl")]
    text = "#define NEXT(n) n + 1\n"
    for number, (written, in_force, by_macro) in buffers.items():
        binding = f"NEXT ( {number - 1} )" if by_macro else number
        if language == "glsl":
            words = (
                f"layout ( binding = {binding} ) {'restrict' if written else 'readonly'} buffer B {{ int y [ ] ; }} ;"
            )
        else:
            access = "read_write" if written else "read"
            words = f"@group ( 0 ) @binding ( {binding} ) var < storage , {access} > y : array < i32 > ;"
        spelt = "".join(word + data.draw(st.sampled_from(gaps)) for word in words.split())
        text += f"#if {int(in_force)}\n{spelt}\n#endif\n"
    source = loaded(language, text + "void main() { y[0]; }" * (language == "glsl"))
    assert source.buffers == {number: written for number, (written, in_force, _) in buffers.items() if in_force}
    assert all(types.declared == ("int32",) for types in source.element_types)


# These operators have the same meaning and precedence in Python as in C.
EXPRESSIONS = st.recursive(
    st.integers(0, 99).map(str),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*&|^"), inner).map(" ".join)
        | st.tuples(st.sampled_from(["({})", "- {}", "~{}", "({} << 3)"]), inner).map(lambda two: two[0].format(two[1]))
    ),
    max_leaves=8,
)


@examples(200)
@given(EXPRESSIONS)
def test_integer_expressions_agree_with_python(expression):
    assert evaluate(expression) == eval(expression)


def test_integer_division_is_exact_and_rounds_toward_zero():
    assert [evaluate(text) for text in ("-7 / 2", "7 / -2", "-7 % 2", f"{2**60 + 1} / 1")] == [-3, -3, -1, 2**60 + 1]
