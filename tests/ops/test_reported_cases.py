"""Small cases modelled on public bug reports against other libraries, each with the right result."""

from math import inf, nan

import numpy as np
import pytest

import wgpool
from wgpool.testing._calls import function

pytestmark = pytest.mark.driver


def case(name, function, dtype, x, kwargs, expected, **more):
    return pytest.param(function, np.array(x, dtype), kwargs, expected, more, id=name)


CASES = [
    # https://github.com/pytorch/pytorch/issues/116420
    case(
        "ceil-drop-last",
        "avg_pool1d",
        "float32",
        [[[2, 4, 6]]],
        {"kernel_size": 2, "stride": 2, "padding": 1, "ceil_mode": True},
        [[[1, 5]]],
    ),
    # https://github.com/onnx/onnx/issues/5276
    case(
        "ceil-overhang-divisor",
        "compat.onnx.run",
        "float32",
        [[[3, 6, 9, 12]]],
        {"kernel_shape": [3], "strides": [2], "pads": [1, 1], "ceil_mode": 1, "count_include_pad": 1},
        [[[3, 9, 6]]],
        op_type="AveragePool",
    ),
    # https://github.com/microsoft/onnxruntime/issues/20938
    case(
        "webgpu-ceil",
        "compat.onnx.run",
        "float32",
        [[[[1, 2, 3], [4, 5, 6], [7, 8, 9]]]],
        {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1},
        [[[[5, 6], [8, 9]]]],
        op_type="MaxPool",
    ),
    # https://github.com/microsoft/onnxruntime/issues/21386
    case(
        "webgpu-1d",
        "compat.onnx.run",
        "float32",
        [[[-4, -2, -7, 5, 1, 3, 9]]],
        {"kernel_shape": [3], "strides": [3]},
        [[[-2, 5]]],
        op_type="MaxPool",
    ),
    # https://github.com/Tencent/ncnn/issues/121
    case("ncnn-valid-size", "max_pool2d", "float32", [[[[1, 2, 9], [3, 4, 9]]]], {"kernel_size": 2}, [[[[4]]]]),
    # https://github.com/ggml-org/llama.cpp/pull/26895
    case(
        "ggml-divisor",
        "avg_pool1d",
        "float32",
        [[[3, 6, 9]]],
        {"kernel_size": 3, "stride": 1, "padding": 1, "count_include_pad": False},
        [[[4.5, 6, 7.5]]],
    ),
    # https://github.com/apache/tvm/pull/20404
    case(
        "same-dilated",
        "compat.onnx.run",
        "float32",
        [[[2, 4, 6, 8, 10]]],
        {"kernel_shape": [2], "dilations": [2], "auto_pad": "SAME_UPPER"},
        [[[4, 4, 6, 8, 8]]],
        op_type="AveragePool",
    ),
    # https://github.com/microsoft/onnxruntime/issues/29637
    case(
        "dilated-begin-pad",
        "compat.onnx.run",
        "float32",
        [[[8, 1, 3, 2]]],
        {"kernel_shape": [2], "dilations": [2], "pads": [1, 1]},
        [[[1, 8, 2, 3]]],
        op_type="MaxPool",
        expected_indices=[[[1, 0, 3, 2]]],
    ),
    # https://github.com/pytorch/pytorch/issues/114216
    case(
        "window-misses-data",
        "max_pool2d",
        "float32",
        [[[[5, 7]]]],
        {"kernel_size": [2, 1], "stride": 1, "padding": [1, 0], "dilation": [2, 1]},
        [[[[-inf, -inf]]]],
    ),
    # https://github.com/pytorch/pytorch/issues/88464
    case(
        "kernel-too-big",
        "max_pool1d",
        "float32",
        [[[1, 2]]],
        {"kernel_size": 6, "stride": 1, "ceil_mode": True},
        ValueError,
    ),
    # https://github.com/microsoft/onnxruntime/issues/25234
    case(
        "negative-floor",
        "compat.onnx.run",
        "float32",
        [[[[1, 2], [3, 4]]]],
        {"kernel_shape": [1, 3], "strides": [1, 2]},
        np.full((1, 1, 2, 0), 0),
        op_type="MaxPool",
    ),
    # https://github.com/pytorch/pytorch/issues/7645
    case(
        "nan-max",
        "max_pool1d",
        "float32",
        [[[nan, 1, 2, nan, 3, 4]]],
        {"kernel_size": 2, "return_indices": True},
        [[[nan, nan, 4]]],
        expected_indices=[[[0, 3, 5]]],
    ),
    # https://github.com/pytorch/pytorch/pull/23161
    case(
        "all-neg-inf",
        "max_pool1d",
        "float32",
        [[[0, 1, -inf, -inf]]],
        {"kernel_size": 2, "return_indices": True},
        [[[1, -inf]]],
        expected_indices=[[[1, 2]]],
    ),
    # https://github.com/pytorch/pytorch/issues/18796
    case(
        "indices-per-plane",
        "max_pool2d",
        "float32",
        [[[[1, 9, 2], [3, 4, 5]], [[1, 2, 3], [8, 4, 5]]]],
        {"kernel_size": [2, 3], "return_indices": True},
        [[[[9]], [[8]]]],
        expected_indices=[[[[1]], [[3]]]],
    ),
    # https://github.com/sonos/tract/pull/2860
    case(
        "indices-column-major",
        "compat.onnx.run",
        "float32",
        [[[[1, 9, 2], [3, 4, 5]], [[1, 2, 3], [8, 4, 5]]]],
        {"kernel_shape": [2, 3], "storage_order": 1},
        [[[[9]], [[8]]]],
        op_type="MaxPool",
        expected_indices=[[[[2]], [[7]]]],
    ),
    # https://github.com/Tencent/ncnn/pull/2698
    case(
        "fp16-overflow", "adaptive_avg_pool2d", "float16", np.full((1, 1, 8, 8), 2000), {"output_size": 1}, [[[[2000]]]]
    ),
    # https://github.com/pytorch/pytorch/pull/169973
    case(
        "adaptive-uneven",
        "adaptive_avg_pool2d",
        "float32",
        [[[[1, 2, 6, 10, 20]]]],
        {"output_size": [2, 3]},
        [[[[1.5, 6, 15], [1.5, 6, 15]]]],
    ),
    # https://github.com/pytorch/pytorch/issues/188344
    case(
        "channels-last-backward",
        "avg_pool2d",
        "float32",
        [[[[4, 8]], [[12, 16]]]],
        {"kernel_size": 2, "stride": 1, "padding": 1},
        [[[[1, 3, 2], [1, 3, 2]], [[3, 7, 4], [3, 7, 4]]]],
        grad_output=[[[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]],
        expected_grad=[[[[3, 4]], [[9, 10]]]],
    ),
    # https://github.com/pytorch/pytorch/pull/62088
    case(
        "empty-batch", "max_pool2d", "float32", np.full((0, 2, 4, 6), 0), {"kernel_size": 2}, np.full((0, 2, 2, 3), 0)
    ),
    # https://github.com/pytorch/pytorch/issues/184037
    case(
        "lp-signed",
        "compat.onnx.run",
        "float32",
        [[[-3, 0, -1, 2]]],
        {"kernel_shape": [2], "strides": [2], "p": 3},
        [[[3, 2.080083823051904]]],
        op_type="LpPool",
    ),
    # https://github.com/pytorch/pytorch/issues/134841
    case("lp-zero-p", "lp_pool1d", "float32", [[[1, 2]]], {"norm_type": 0, "kernel_size": 2}, ValueError),
    # https://github.com/scipy/scipy/issues/7818
    case(
        "box-nan-smear",
        "ndimage.uniform_filter1d",
        "float64",
        [3, nan, 3, 6, 9, 12, 15],
        {"size": 3},
        [nan, nan, nan, 6, 9, 12, 14],
    ),
    # https://github.com/scipy/scipy/pull/17393
    case(
        "box-nan-omit",
        "ndimage.uniform_filter1d",
        "float64",
        [2, nan, 4, nan, nan, nan, 8],
        {"size": 3, "nan_policy": "omit"},
        [2, 3, 4, 4, nan, 8, 8],
    ),
    # https://github.com/scipy/scipy/issues/9077
    case(
        "max-filter-nan", "ndimage.maximum_filter1d", "float64", [1, 2, nan, 2, 1], {"size": 3}, [2, nan, nan, nan, 2]
    ),
    # https://github.com/cupy/cupy/issues/8401
    case(
        "int-box-exact", "ndimage.uniform_filter1d", "int32", [1, 1, 1, 1, 1, 1, 1], {"size": 6}, [1, 1, 1, 1, 1, 1, 1]
    ),
    # https://github.com/pydata/xarray/issues/3855
    case(
        "running-sum-residue",
        "ndimage.uniform_filter1d",
        "float64",
        [3e20, 3, 3, 0, 0, 0, 0],
        {"size": 3},
        [2e20, 1e20, 2, 1, 0, 0, 0],
    ),
    # https://github.com/pydata/xarray/issues/1346
    case(
        "f32-long-mean",
        "adaptive_avg_pool2d",
        "float32",
        np.full((1, 1, 2048, 2048), 280.5),
        {"output_size": 1},
        [[[[280.5]]]],
    ),
    # https://github.com/scikit-image/scikit-image/issues/4940
    case(
        "block-dark-edge",
        "downsample",
        "uint8",
        [[100, 100], [100, 100], [100, 100]],
        {"factors": [2, 2], "op": "mean"},
        [[100], [100]],
    ),
    # https://github.com/earth-mover/xpublish-tiles/pull/191
    case(
        "block-partial-edge",
        "downsample",
        "float32",
        [[1, 3, 10], [5, nan, 20], [7, 9, 30]],
        {"factors": [2, 2], "op": "mean", "nan_policy": "omit"},
        [[3, 15], [8, 30]],
    ),
    # https://github.com/acquire-project/acquire-zarr/issues/101
    case(
        "label-mode",
        "downsample",
        "uint32",
        [[7, 7, 4000000001, 2], [9, 7, 4000000001, 3]],
        {"factors": [2, 2], "op": "mode"},
        [[7, 4000000001]],
    ),
    # https://github.com/JaneliaSciComp/xarray-multiscale/pull/20
    case(
        "block-rank",
        "downsample",
        "uint16",
        [[0, 65535], [900, 10]],
        {"factors": [2, 2], "op": "rank", "rank": -2},
        [[900]],
    ),
    # https://github.com/tinygrad/tinygrad/pull/16448
    case(
        "circular-negative",
        "pad",
        "float32",
        [[[1, 2, 3, 4]]],
        {"pad_width": [[0, 0], [0, 0], [-1, 2]], "mode": "wrap"},
        [[[2, 3, 4, 2, 3]]],
    ),
    # https://github.com/pytorch/pytorch/issues/52205
    case(
        "reflect-long",
        "pad",
        "float32",
        [[[1, 2, 3]]],
        {"pad_width": [[0, 0], [0, 0], [3, 0]], "mode": "reflect"},
        [[[2, 3, 2, 1, 2, 3]]],
    ),
]


REFUSED = [each for each in CASES if each.values[3] is ValueError]


@pytest.mark.parametrize(("name", "x", "kwargs", "expected", "more"), REFUSED)
def test_reported_bad_call(name, x, kwargs, expected, more):
    """The reference trusts its arguments, so these are for wgpool alone."""
    with pytest.raises(expected, match=name):
        function(name)(x, **kwargs)


@pytest.mark.parametrize("prefix", ["", "reference."])
@pytest.mark.parametrize(
    ("name", "x", "kwargs", "expected", "more"), [c for c in CASES if c.values[3] is not ValueError]
)
def test_reported_case(prefix, name, x, kwargs, expected, more):
    fn = function(prefix + name)
    if "op_type" in more:
        y, *indices = fn(more["op_type"], [x], outputs=1 + ("expected_indices" in more), **kwargs)
    elif "expected_grad" in more:
        channels_last = np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)
        y, backward = (wgpool.reference if prefix else wgpool).vjp(fn, channels_last, **kwargs)
        np.testing.assert_array_equal(backward(np.array(more["grad_output"], x.dtype)), more["expected_grad"])
    else:
        y, *indices = fn(x, **kwargs) if "expected_indices" in more else [fn(x, **kwargs)]
    assert y.dtype == x.dtype and y.shape == np.shape(expected)
    np.testing.assert_allclose(
        y, np.array(expected, x.dtype), rtol={"float32": 1e-6, "float64": 1e-15}.get(x.dtype.name, 0)
    )
    if "expected_indices" in more:
        np.testing.assert_array_equal(indices[0], more["expected_indices"])
