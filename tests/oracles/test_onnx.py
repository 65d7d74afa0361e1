"""Against onnxruntime, and ONNX's own node tests."""

import importlib
import os

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

from wgpool.compat.onnx import run as run_node
from wgpool.reference.compat.onnx import run as reference_run
from wgpool.testing import Call
from wgpool.testing._calls import Drawing
from wgpool.testing._strategies import compat as draws
from wgpool.testing._strategies.maker import Options

from ..support import examples, needs, run

onnx, ort = needs("onnx"), needs("onnxruntime")
if not os.environ.get("CI"):
    pytest.importorskip("onnx", "1.24")
ort.set_default_logger_severity(4)
# It counts the overhang of ceil_mode in its divisor, unlike onnxruntime and PyTorch.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def node_tests():
    cases = importlib.import_module("onnx.backend.test.case.node")
    pools = "averagepool", "globalaveragepool", "globallppool", "globalmaxpool", "lppool", "maxpool"
    for name in *pools, "maxunpool", "roialign":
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
        [
            onnx.helper.make_node(
                op_type, names, results, domain="com.microsoft" * op_type.startswith("QLinear"), **attributes
            )
        ],
        "node",
        [onnx.helper.make_tensor_value_info(*each, None) for each in zip(names, kinds, strict=True)],
        [onnx.helper.make_empty_tensor_value_info(name) for name in results],
    )
    # onnxruntime has some operators only up to opset 21, which differs from 22 in their types alone.
    versions = {"": 21 if op_type in ("GlobalLpPool", "MaxRoiPool", "RoiAlign") else 22, "com.microsoft": 1}
    opsets = [onnx.helper.make_opsetid(*each) for each in versions.items()]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return ort.InferenceSession(model.SerializeToString()).run(None, dict(zip(names, inputs, strict=True)))


def test_the_node_tests_were_found():
    assert len(NODE_TESTS) >= 60 and DISPUTED in NODE_TESTS
    assert sum("roialign" in name for name in NODE_TESTS) >= 3


@pytest.mark.parametrize("name", NODE_TESTS)
def test_node(name):
    case = NODE_TESTS[name]
    (node,), ((inputs, expected),) = case.model.graph.node, case.data_sets
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    if name == DISPUTED:
        expected = onnxruntime(node.op_type, inputs, **attributes)
    for got, want in zip(run_node(node.op_type, inputs, outputs=len(expected), **attributes), expected, strict=True):
        np.testing.assert_allclose(got, want, rtol=case.rtol, atol=case.atol, strict=True)


def drawn(arguments, *dtypes):
    """Calls of some of the operators."""

    @st.composite
    def call(draw):
        maker = Drawing(draw, Options(tuple(map(np.dtype, dtypes)), 1500, layouts=False, finite=True))
        return Call("compat.onnx.run", *arguments(maker), draw(st.booleans()))

    return call()


def avoid_bugs_of_same_padding(sizes, options):
    if options.get("auto_pad", "").startswith("SAME"):
        # Upstream bug: the padding is worked out from the undilated window.
        assume(
            all(d == 1 or k == 1 for d, k in zip(options.get("dilations", ()), options["kernel_shape"], strict=False))
        )
        # Upstream bug: negative padding, from a stride beyond the window, raises or reads out of bounds.
        assume(all((n - 1) % s < k for n, s, k in zip(sizes, options["strides"], options["kernel_shape"], strict=True)))


@pytest.mark.slow
@examples(300)
@given(drawn(draws.onnx_pool, "float32", "uint8"))
def test_onnxruntime_agrees(call):
    op_type, (x, *_), options = *call.args, call.kwargs
    # The two sum in different orders, and so overflow in different windows.
    assume("Max" in op_type or np.abs(x).max() < 1e30)
    avoid_bugs_of_same_padding(x.shape[2:], options)
    ours, theirs = run(call), call(onnxruntime)
    # No defined result: dilation can leave a window with no element.
    filled = ~np.isnan(ours[0]) if len(ours) == 1 else ours[1] >= 0
    tolerance = 0 if "Max" in op_type else 1e-4
    for got, want in zip(ours, theirs, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got[filled], want[filled], tolerance, tolerance * float(np.abs(x).max()) + 1e-30)


@examples(60)
@given(drawn(draws.onnx_rois, "float32"))
def test_onnxruntime_agrees_on_regions(call):
    op_type, (x, boxes, *_) = call.args
    if op_type == "RoiAlign":
        assume(np.abs(x).max() < 1e30)
        # onnxruntime raises if swapped corners make the number of samples negative.
        counted = call.kwargs.keys() & {"sampling_ratio", "coordinate_transformation_mode"}
        assume(counted or (boxes[:, :2] <= boxes[:, 2:]).all())
    (ours,), (theirs,) = run(call), call(onnxruntime)
    call.verify([ours])
    tolerance = 0 if op_type == "MaxRoiPool" else 1e-5 * float(np.abs(x).max()) + 1e-37
    np.testing.assert_allclose(ours, theirs, 0, tolerance, strict=True)


@examples(40)
@given(drawn(draws.onnx_quantised, "uint8", "int8"))
def test_onnxruntime_agrees_on_quantised_means(call):
    op_type, (x, x_scale, x_zero, y_scale, y_zero) = call.args
    avoid_bugs_of_same_padding(x.shape[1:-1] if "channels_last" in call.kwargs else x.shape[2:], call.kwargs)
    (ours,), (theirs,) = run(call), call(onnxruntime)
    call.verify([ours])
    if np.log2(x_scale) % 1:
        # onnxruntime rounds as it sums, so a mean next to a half may go either way. A nudge either way finds those.
        nudged = [[x, x_scale * np.float32(nudge), x_zero, y_scale, y_zero] for nudge in (1 - 2e-5, 1 + 2e-5)]
        ends = [reference_run(op_type, inputs, **call.kwargs)[0] for inputs in nudged]
        theirs = np.where((theirs == ends[0]) | (theirs == ends[1]), ours, theirs)
    np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("runner", [run_node, reference_run])
def test_quantised_halves_round_as_in_onnxruntime(runner):
    inputs = [np.uint8([[[0, 1]]]), 1, None, 1.0, 1]
    assert runner("QLinearGlobalAveragePool", inputs)[0].item() == 1
    assert runner("QLinearAveragePool", inputs, kernel_shape=[2])[0].item() == 1
    assert runner("QLinearAveragePool", inputs, kernel_shape=[2], pads=[0, 1])[0].tolist() == [[[2, 2]]]
    assert runner("QLinearAveragePool", inputs[:4], kernel_shape=[2], pads=[0, 1])[0].tolist() == [[[0, 1]]]


IMAGE, CORNERS, BYTES = np.ones((1, 1, 4, 4), np.float32), np.float32([[0, 0, 2, 2]]), np.ones((1, 1, 4), np.uint8)


@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes", "message"),
    [
        ("MaxRoiPool", [IMAGE, CORNERS], {}, "pooled_shape is missing"),
        ("MaxRoiPool", [IMAGE, CORNERS], {"pooled_shape": [2, 2]}, r"shape \(K, 5\)"),
        ("RoiAlign", [IMAGE, CORNERS], {}, "takes 3 inputs"),
        ("RoiAlign", [IMAGE, CORNERS, [1]], {}, "box 0 is in image 1, but the batch has 1"),
        ("RoiAlign", [IMAGE, CORNERS, [0, 0]], {}, "batch_indices has shape"),
        ("RoiAlign", [IMAGE, CORNERS, [0.0]], {}, "batch_indices must be integers"),
        ("RoiAlign", [IMAGE, CORNERS, [0]], {"mode": b"min"}, "mode must be one of"),
        ("QLinearGlobalAveragePool", [IMAGE, 1, 0, 1, 0], {}, "uint8 or int8"),
        ("QLinearGlobalAveragePool", [BYTES, [1, 2], 0, 1, 0], {}, "x_scale must be one number"),
        ("QLinearGlobalAveragePool", [BYTES, 1, 0, 0, 0], {}, "y_scale must be above 0"),
        ("QLinearGlobalAveragePool", [BYTES, 1, 0.5, 1, 0], {}, "x_zero_point must be one integer"),
        ("QLinearGlobalAveragePool", [BYTES, 1, 0, 1, -1], {}, "uint8 cannot hold"),
        ("QLinearAveragePool", [BYTES, 1, 0, 1], {"kernel_shape": [2], "pads": [2, 0]}, "holds no element"),
    ],
)
def test_bad_regions_and_quantisation_are_refused(op_type, inputs, attributes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run_node(op_type, inputs, **attributes)


@pytest.mark.parametrize("runner", [run_node, reference_run])
@pytest.mark.parametrize(("op_type", "count"), [("Conv", 2), ("Relu", 1), ("maxpool", 1), ("Constant", 0), (None, 1)])
def test_an_unknown_operator_is_called_unsupported(runner, op_type, count):
    with pytest.raises(ValueError, match=f"{op_type!r} is unsupported.*GlobalLpPool"):
        runner(op_type, [np.ones((1, 1, 4), np.float32)] * count)
