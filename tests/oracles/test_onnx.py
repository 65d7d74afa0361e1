"""Against onnxruntime, and ONNX's own node tests."""

import importlib
import os

import numpy as np
import pytest
from hypothesis import assume, given

from wgpool.compat.onnx import run as run_node
from wgpool.reference.compat.onnx import run as reference_run
from wgpool.testing import calls

from ..support import examples, needs, run

onnx, ort = needs("onnx"), needs("onnxruntime")
if not os.environ.get("CI"):
    pytest.importorskip("onnx", "1.24")
ort.set_default_logger_severity(4)
# It counts the overhang of ceil_mode in its divisor, unlike onnxruntime and PyTorch.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def node_tests():
    cases = importlib.import_module("onnx.backend.test.case.node")
    for name in "averagepool", "globalaveragepool", "globallppool", "globalmaxpool", "lppool", "maxpool", "maxunpool":
        importlib.import_module(f"{cases.__name__}.{name}")
    return {
        case.name: case
        for case in cases._NodeTestCases
        if len(case.model.graph.node) == 1 and "expanded" not in case.name
    }


NODE_TESTS = node_tests()


def onnxruntime(op_type, inputs, outputs=1, **attributes):
    names, results = [f"in{i}" for i in range(len(inputs))], [f"out{i}" for i in range(outputs)]
    kinds = [onnx.helper.np_dtype_to_tensor_dtype(x.dtype) for x in inputs]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(op_type, names, results, **attributes)],
        "node",
        [onnx.helper.make_tensor_value_info(*each, None) for each in zip(names, kinds, strict=True)],
        [onnx.helper.make_empty_tensor_value_info(name) for name in results],
    )
    # onnxruntime has GlobalLpPool only up to opset 21, which differs from 22 in its types alone.
    opset = onnx.helper.make_opsetid("", 21 if op_type == "GlobalLpPool" else 22)
    model = onnx.helper.make_model(graph, opset_imports=[opset], ir_version=10)
    return ort.InferenceSession(model.SerializeToString()).run(None, dict(zip(names, inputs, strict=True)))


def test_the_node_tests_were_found():
    assert len(NODE_TESTS) >= 60 and DISPUTED in NODE_TESTS


@pytest.mark.parametrize("name", NODE_TESTS)
def test_node(name):
    case = NODE_TESTS[name]
    (node,), ((inputs, expected),) = case.model.graph.node, case.data_sets
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    if name == DISPUTED:
        expected = onnxruntime(node.op_type, inputs, **attributes)
    for got, want in zip(run_node(node.op_type, inputs, outputs=len(expected), **attributes), expected, strict=True):
        np.testing.assert_allclose(got, want, rtol=case.rtol, atol=case.atol, strict=True)


@examples(300)
@given(calls("compat.onnx.run", dtypes=["float32", "uint8"], layouts=False, finite=True, max_cells=1500))
def test_onnxruntime_agrees(call):
    op_type, (x, *_), options = *call.args, call.kwargs
    # The two sum in different orders, and so overflow in different windows.
    assume("Max" in op_type or np.abs(x).max() < 1e30)
    if options.get("auto_pad", "").startswith("SAME"):
        # Upstream bug: the padding is worked out from the undilated window.
        assume(all(d == 1 or k == 1 for d, k in zip(options["dilations"], options["kernel_shape"], strict=True)))
        # Upstream bug: negative padding, from a stride beyond the window, raises or reads out of bounds.
        assume(
            all(
                (n - 1) % s < k
                for n, s, k in zip(x.shape[2:], options["strides"], options["kernel_shape"], strict=True)
            )
        )
    ours, theirs = run(call), call(onnxruntime)
    # No defined result: dilation can leave a window with no cell.
    filled = ~np.isnan(ours[0]) if len(ours) == 1 else ours[1] >= 0
    tolerance = 0 if "Max" in op_type else 1e-4
    for got, want in zip(ours, theirs, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got[filled], want[filled], tolerance, tolerance * float(np.abs(x).max()) + 1e-30)


@pytest.mark.parametrize("runner", [run_node, reference_run])
@pytest.mark.parametrize(("op_type", "count"), [("Conv", 2), ("Relu", 1), ("maxpool", 1), ("Constant", 0), (None, 1)])
def test_an_unknown_operator_is_called_unsupported(runner, op_type, count):
    with pytest.raises(ValueError, match=f"{op_type!r} is unsupported.*GlobalLpPool"):
        runner(op_type, [np.ones((1, 1, 4), np.float32)] * count)
