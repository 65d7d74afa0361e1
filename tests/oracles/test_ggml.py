"""Against ggml's CPU backend. WGPOOL_GGML_LIB names the folder of its libraries; .ci/run installs them."""

import ctypes
import os
from ctypes import c_bool, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given

from wgpool.testing import calls

from ..support import examples, run

FOLDER = os.environ.get("WGPOOL_GGML_LIB")
if not FOLDER and not os.environ.get("CI"):
    pytest.skip("ggml is not installed: set WGPOOL_GGML_LIB", allow_module_level=True)


class Settings(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("memory", c_void_p), ("no_alloc", c_bool))


BASE = ctypes.CDLL(str(Path(FOLDER, "libggml-base.so")), ctypes.RTLD_GLOBAL)
CPU = ctypes.CDLL(str(Path(FOLDER, "libggml-cpu.so")))


def ggml(name, *args):
    function = getattr(CPU if "compute" in name else BASE, f"ggml_{name}")
    function.restype = c_void_p
    return c_void_p(function(*args))


def compute(name, arrays, op, *geometry):
    context = ggml("init", Settings(32 << 20, None, False))
    tensors = []
    for x in arrays:
        sizes = [*x.shape[::-1], 1, 1, 1][:4]
        tensors.append(ggml("new_tensor_4d", context, c_int(x.itemsize == 2), *map(c_int64, sizes)))
        ctypes.memmove(ggml("get_data", tensors[-1]), x.tobytes(), x.nbytes)
    numbers = [c_float(value) if i >= 4 else c_int(value) for i, value in enumerate(geometry)]
    result, graph = ggml(name, context, *tensors, c_int(op == "avg"), *numbers), ggml("new_graph", context)
    ggml("build_forward_expand", graph, result)
    ggml("graph_compute_with_ctx", context, graph, c_int(1))
    shape = np.frombuffer(ctypes.string_at(result.value + 16, 32), np.int64)[: arrays[0].ndim][::-1]
    y = np.frombuffer(ctypes.string_at(ggml("get_data", result), 4 * int(shape.prod())), np.float32).reshape(shape)
    ggml("free", context)
    return y


@pytest.mark.parametrize("name", ["pool_1d", "pool_2d", "pool_2d_back"])
def test_ggml_agrees(name):
    back = name.endswith("back")

    # Upstream's backward pass takes float32 only.
    @examples(150)
    @given(
        calls(
            f"compat.ggml.{name}", dtypes=["float32", "float16"][: 2 - back], layouts=False, finite=True, max_cells=1500
        )
    )
    def agrees(call):
        arrays, (op, *geometry) = call.args[: 1 + back], call.args[1 + back :]
        exact, scale = op == "max" and not back, float(np.abs(arrays[0]).max())
        # The two sum in different orders, and so overflow in different windows.
        assume(exact or scale < 1e30)
        # Upstream bug: a maximum equal to the lowest finite float gets no gradient.
        assume(not back or arrays[1].min() > np.finfo(np.float32).min)
        tolerance = 0 if exact else 1e-4
        np.testing.assert_allclose(
            run(call), compute(name, arrays, op, *geometry), tolerance, tolerance * scale + 1e-30, strict=True
        )

    agrees()
