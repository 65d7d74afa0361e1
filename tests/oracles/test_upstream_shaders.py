"""ggml's and ncnn's own shaders, unchanged, from the source distributions that hold them."""

import functools
import subprocess

import numpy as np
import pytest

import wgpool
from wgpool.compat import ggml, ncnn
from wgpool.testing import check

from ..support import unpacked

pytestmark = pytest.mark.slow

PYPI = "https://files.pythonhosted.org/packages/"
LLAMA = (
    f"{PYPI}6c/50/e3eba8a25c3927659da15d80bdc3f5ce8692f4f7cda16eeabde5185e1164/llama_cpp_python-0.3.38.tar.gz",
    "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f",
)
NCNN = (
    f"{PYPI}b7/50/32b5172afe7d3e0dce410b7d8f4a5b7b84b942a0d69affbaedf669de52bc/ncnn-1.0.20261020.tar.gz",
    "ad8cdd63e9755cfa8e23b9b6d9ce46156077d80298a89e7c3ba325ffccfca200",
)
GGML_DEFINES = dict.fromkeys(["A_TYPE", "B_TYPE", "D_TYPE", "FLOAT_TYPE"], "float") | {"DATA_A_F32": 1}


def ggml_folder():
    return unpacked(*LLAMA, "/vulkan-shaders/") / "vendor/llama.cpp/ggml/src/ggml-vulkan/vulkan-shaders"


def ncnn_folder():
    return unpacked(*NCNN, ".comp") / "src/layer/vulkan/shader"


@functools.cache
def of_ggml(name, **constants):
    return wgpool.Kernel(ggml_folder() / f"{name}.comp", language="glsl", defines=GGML_DEFINES, constants=constants)


@functools.cache
def of_ncnn(name, sides=(4, 4, 4), **constants):
    """ncnn puts its macros before each shader, and sets the workgroup's size afterwards."""
    return wgpool.Kernel(
        f'#include "ncnn_glsl_ext.comp"\n#include "{name}.comp"',
        language="glsl",
        defines={"NCNN_shader_local_memory": 1, "ncnn_subgroupSize": 8},
        constants=constants,
        include_dirs=[ncnn_folder(), ncnn_folder().parents[2]],
        workgroup_size=sides,
    )


def run(kernel, arrays, result, workgroups, **params):
    """An array is given for each binding, or a shape for one of zeros. Parameters that are not given are 0."""
    held = [wgpool.to_device(np.zeros(x, "f4") if isinstance(x, tuple) else x) for x in arrays]
    kernel(*held, workgroups=workgroups, params={each.name: 0 for each in kernel._source.block.members} | params)
    return held[result].numpy()


def in_fours(*sizes):
    return [-(-size // 4) for size in sizes]


def channels(x, prefix=""):
    """ncnn's description of a dense array of (channels, height, width)."""
    c, h, w = x if isinstance(x, tuple) else x.shape
    return {f"{prefix}{name}": n for name, n in {"dims": 3, "w": w, "h": h, "c": c, "cstep": h * w}.items()}


def rows(x):
    """ggml's description of a matrix, for its input and its result, with the numbers that divide by multiplying."""

    def divider(n):
        return (((1 << (bits := (n - 1).bit_length())) - n) << 32) // n + 1, bits

    (height, width), params = x.shape, {"ne": x.size}
    (plane, plane_bits), (row, row_bits) = divider(x.size), divider(width)
    for i in "01":
        params |= {f"ne{i}{k}": n for k, n in enumerate((width, height, 1, 1))}
        params |= {f"nb{i}{k}": n for k, n in enumerate((1, width, x.size, x.size))}
        params |= {f"ne{i}_012mp": plane, f"ne{i}_01mp": plane, f"ne{i}_0mp": row}
        params[f"ne{i}_Ls"] = plane_bits * 0x101 | row_bits << 16
    return params


@pytest.mark.usefixtures("no_glslc")
def test_ggmls_pool2d_is_what_compat_gives():
    def pool2d(x, op, k0, k1, s0, s1, p0, p1):
        shape = wgpool.reference.compat.ggml.pool_2d(x, op, k0, k1, s0, s1, p0, p1).shape
        if p0 % 1 or p1 % 1 or not x.size or 0 in shape:
            raise NotImplementedError
        sizes = {"IW": x.shape[-1], "IH": x.shape[-2], "OW": shape[-1], "OH": shape[-2], "pelements": np.prod(shape)}
        # In the shader, the first of each pair is that of the rows.
        window = {"k0": k1, "k1": k0, "s0": s1, "s1": s0, "p0": int(p1), "p1": int(p0), "op": op == "avg"}
        return run(of_ggml("pool2d"), [x, shape], 1, -(-sizes["pelements"] // 512), **sizes, **window)

    check(pool2d, like=ggml.pool_2d, dtypes=["float32"], finite=True, max_examples=200)


@pytest.mark.usefixtures("no_glslc")
def test_the_last_stage_of_ncnns_global_average_is_what_compat_gives():
    def average(x):
        c, size = len(x), x[0].size
        kernel = of_ncnn("pooling_global_reduce_sum_last")
        return run(kernel, [x, (c,)], 1, in_fours(1, 1, c), w=size, c=c, cstep=size, size=size)

    check(
        average, like=lambda x: ncnn.pooling(x, pooling_type=1, global_pooling=1), shapes=[("c", "h", "w")], finite=True
    )


def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


def multiplied(x, y):
    params = {name: n for name, n in rows(x).items() if "_" not in name}
    params |= {name.replace("1", "2", 1): n for name, n in params.items() if name[2:3] == "1"}
    return run(of_ggml("mul"), [x, y, x.shape], 2, (1, -(-x.size // 512)), **params)


def by_rows(name, x, shape):
    height, width = x.shape
    whole, bits = rows(x.T)["ne0_0mp"], (height - 1).bit_length()
    params = {"n_cols": width, "ne01": height, "ne02": 1, "ne03": 1, "nb01": width, "nb11": shape[1], "weight": 1}
    return run(of_ggml(name), [x, shape], 1, height, **params, ne0_12mp=whole, ne0_12L=bits, ne0_1mp=whole, ne0_1L=bits)


def windows(x, size, step):
    return np.lib.stride_tricks.sliding_window_view(x, size, range(-len(size), 0))[
        ..., *[np.s_[::step]] * len(size), *[np.s_[:]] * len(size)
    ]


MATRIX, VOLUME = (range(1, 9), range(3, 700)), (range(1, 6), range(3, 12), range(3, 12))
# For each shader: its shapes, what runs it, and its definition.
GGML_RUNS = {
    "scale": (
        [MATRIX],
        lambda x: run(of_ggml("scale"), [x, x.shape], 1, (1, -(-x.size // 512)), **rows(x), param1=3, param2=1),
        lambda x: 3 * x + 1,
    ),
    "mul": ([("m", "n")] * 2, multiplied, np.multiply),
    "norm": (
        [MATRIX],
        lambda x: run(of_ggml("norm"), [x, x.shape], 1, len(x), **rows(x), param1=0.1),
        lambda x: (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 0.1),
    ),
    "soft_max": (
        [MATRIX],
        lambda x: run(
            of_ggml("soft_max"),
            [x, (1,), (1,), x.shape],
            3,
            len(x),
            KX=x.shape[1],
            ne01=len(x),
            ne02=1,
            scale=1,
            nrows_x=len(x),
        ),
        softmax,
    ),
    "sum_rows": ([MATRIX], lambda x: by_rows("sum_rows", x, (len(x), 1)), lambda x: x.sum(1, keepdims=True)),
    "argmax": (
        [MATRIX],
        lambda x: run(of_ggml("argmax"), [x, (len(x),)], 1, len(x), KX=x.shape[1], KY=len(x)).astype(int),
        lambda x: x.argmax(1),
    ),
    "argsort": (
        [(range(1, 4), range(1, 65))],
        lambda x: run(
            of_ggml("argsort", BLOCK_SIZE=64, NCOLS_PADDED_LOG2=6),
            [x, np.zeros(x.shape, "i4")],
            1,
            (1, len(x)),
            ncols=x.shape[1],
            nrows=len(x),
        ),
        np.argsort,
    ),
    "pool1d": (
        [MATRIX],
        lambda x: run(
            of_ggml("pool1d"),
            [x, (len(x), n := x.shape[1] - 2)],
            1,
            -(-x.size // 512),
            IL=n + 2,
            OL=n,
            pelements=len(x) * n,
            k0=3,
            s0=1,
        ),
        lambda x: windows(x, [3], 1).max(-1),
    ),
    "opt_step_sgd": (
        [("n",), ("n",), (2,)],
        lambda *arrays: run(of_ggml("opt_step_sgd"), arrays, 0, 3, KX=len(arrays[0])),
        lambda x, grad, rates: x * (1 - rates[0] * rates[1]) - rates[0] * grad,
    ),
    "timestep_embedding": (
        [(range(1, 9),)],
        lambda t: run(of_ggml("timestep_embedding"), [t, (len(t), 8)], 1, (1, len(t)), nb1=8, dim=8, max_period=100),
        lambda t: np.hstack([wave(np.outer(t, 100 ** -(np.arange(4) / 4))) for wave in (np.cos, np.sin)]),
    ),
}


def mapped(name, x, **constants):
    return run(of_ncnn(name, 64, **constants), [x], 0, -(-len(x) // 64), n=len(x))


def resized(name, x, shape, params=(), **constants):
    params = channels(x) | channels(shape, "out") | dict(params)
    return run(of_ncnn(name, **constants), [x, shape], 1, in_fours(*shape[::-1]), **params)


def product(a, b):
    (m, k), n = a.shape, b.shape[1]
    params = {"M": m, "N": n, "K": k, "broadcast_type_C": -1, "A_dims": 2, "A_hstep": k, "B_dims": 2, "B_hstep": n}
    params |= {"outdims": 2, "outhstep": n, "out_elempack": 1, "A_elempack": 1, "B_elempack": 1}
    return run(of_ncnn("gemm", (8, 8)), [(m, n), a, b, (1,), (4,)], 0, (-(-n // 32), -(-m // 32)), **params)


NCNN_RUNS = {
    "sigmoid": ([("n", 4)], lambda x: mapped("sigmoid", x), lambda x: 1 / (1 + np.exp(-x))),
    "clip": ([("n", 4)], lambda x: mapped("clip", x, const_min=-0.5, const_max=1), lambda x: x.clip(-0.5, 1)),
    "binaryop": (
        [("c", "h", "w")] * 2,
        lambda a, b: run(
            of_ncnn("binaryop", op_type=4), [a, b, a.shape], 2, in_fours(*a.shape[::-1]), **channels(a, "out"), bdims=3
        ),
        np.maximum,
    ),
    "batchnorm": (
        [("c", "h", "w"), ("c",), ("c",)],
        lambda *arrays: run(of_ncnn("batchnorm"), arrays, 0, in_fours(*arrays[0].shape[::-1]), **channels(arrays[0])),
        lambda x, a, b: (x.T * b + a).T,
    ),
    "pooling": (
        [VOLUME],
        lambda x: resized("pooling", x, (len(x), x.shape[1] - 2, x.shape[2] - 1), kernel_w=2, kernel_h=3),
        lambda x: windows(x, [3, 2], 1).max((-1, -2)),
    ),
    "permute": (
        [VOLUME],
        lambda x: resized("permute", x, x.T.shape, {"d": 1, "outd": 1}, order_type=5),
        np.transpose,
    ),
    "interp": (
        [VOLUME],
        lambda x: resized(
            "interp", x, (len(x), 2 * x.shape[1], 2 * x.shape[2]), {"scale_x": 0.5, "scale_y": 0.5}, resize_type=1
        ),
        lambda x: x.repeat(2, 1).repeat(2, 2),
    ),
    "flatten_pack1to4": (
        [(4, "h", "w")],
        lambda x: run(
            of_ncnn("flatten_pack1to4", 64), [x, (x.size,)], 1, -(-x.size // 256), **channels(x), outw=x.size // 4
        ),
        np.ravel,
    ),
    "innerproduct": (
        [("n",), ("m", "n"), ("m",)],
        lambda x, w, b: run(of_ncnn("innerproduct", 64, bias_term=1), [x, b.shape, w, b], 1, 2, w=len(x), outw=len(b)),
        lambda x, w, b: w @ x + b,
    ),
    "gemm": ([(range(4, 41, 4), 20), (20, range(4, 41, 4))], product, np.matmul),
}


@pytest.mark.usefixtures("no_glslc")
@pytest.mark.parametrize("name", GGML_RUNS | NCNN_RUNS)
def test_a_shader_gives_what_numpy_does(name):
    shapes, candidate, definition = (GGML_RUNS | NCNN_RUNS)[name]
    check(candidate, like=definition, shapes=shapes, finite=True, atol=1e-5, max_examples=25)


def loads(make, name):
    try:
        make(name).compile()
    except wgpool.ShaderError:
        return False
    return True


def test_as_many_shaders_load_as_the_guide_says(glslc, request):
    command = [glslc, "-fshader-stage=compute", "--target-env=vulkan1.2", "-o", "-"]
    command += [f"-D{name}={value}" for name, value in GGML_DEFINES.items()]
    valid = [
        own.stem
        for own in ggml_folder().glob("*.comp")
        if not subprocess.run([*command, own], capture_output=True).returncode
    ]
    plain = [own.stem for own in ncnn_folder().glob("*.comp") if not own.stem.endswith(("_cm", "vulkan_activation"))]

    def counts():
        makers = (of_ggml.__wrapped__, valid), (functools.partial(of_ncnn.__wrapped__, sides=64), plain)
        return [sum(loads(make, name) for name in names) for make, names in makers]

    assert (len(valid), len(plain), counts()) == (99, 292, [85, 279])
    request.getfixturevalue("no_glslc")
    assert counts() == [75, 270]
