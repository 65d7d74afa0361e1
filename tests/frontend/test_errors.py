"""Bad calls are refused clearly, before any GPU work."""

import numpy as np
import pytest

import wgpool
from wgpool import compat, ndimage

X = np.zeros((1, 2, 6, 6), np.float32)
BAD = [
    (ValueError, "kernel_size must be at least 1, but is 0", wgpool.max_pool2d, (X, 0), {}),
    (TypeError, "kernel_size must be an integer, not 2.0", wgpool.max_pool2d, (X, 2.0), {}),
    (ValueError, "stride must be one value or 2", wgpool.max_pool2d, (X, 2, (1, 1, 1)), {}),
    (ValueError, "at most half", wgpool.avg_pool2d, (X, 2, 2, 2), {}),
    (ValueError, "window 5 with dilation 2 spans 9 elements, but axis 2", wgpool.max_pool2d, (X, 5, 1, 1, 2), {}),
    (ValueError, "must have 3 axes", wgpool.max_pool2d, (X[0, 0], 2), {}),
    (ValueError, "only its batch may be empty", wgpool.max_pool2d, (X[:, :0], 2), {}),
    (TypeError, "ceil_mode", wgpool.max_pool2d, (X, 2), {"ceil_mode": "yes"}),
    (TypeError, "unexpected keyword", wgpool.max_pool2d, (X, 2), {"strides": 2}),
    (TypeError, "complex64 is not supported", wgpool.max_pool2d, (X.astype(np.complex64), 2), {}),
    (TypeError, "masked", wgpool.max_pool2d, (np.ma.array(X, mask=True), 2), {}),
    (ValueError, "out is float64", wgpool.max_pool2d, (X, 2), {"out": np.zeros((1, 2, 3, 3))}),
    (ValueError, "read-only", wgpool.max_pool2d, (X, 2), {"out": np.broadcast_to(X[..., :1, :1].copy(), (1, 2, 3, 3))}),
    (ValueError, "sequence of 2", wgpool.max_pool2d, (X, 2), {"return_indices": True, "out": X}),
    (ValueError, "divisor_override", wgpool.avg_pool2d, (X, 2), {"divisor_override": 0}),
    (TypeError, "must be float", wgpool.lp_pool2d, (X.astype(int), 2, 2), {}),
    (TypeError, "indices must be integers", wgpool.max_unpool2d, (X, X, 2), {}),
    (ValueError, "op must be one of", wgpool.reduce_window, (X, "avg", 2), {}),
    (ValueError, "names an axis twice", wgpool.reduce_window, (X, "max", 2), {"axes": (1, -3)}),
    (ValueError, "no NaN", wgpool.reduce_window, (X.astype(int), "mean", 1, 1, 1), {}),
    (ValueError, "need rows of 7", wgpool.tensor_shift, (X, 2, 5), {}),
    (ValueError, "read-only", wgpool.tensor_shift, (np.broadcast_to(X, X.shape), 1), {}),
    (TypeError, "in place", wgpool.tensor_shift, ([1.0, 2.0], 1), {}),
    (ValueError, "crops more", wgpool.pad, (X, -4), {}),
    (ValueError, "uint8 cannot hold", wgpool.pad, (X.astype(np.uint8), 1, "constant", np.nan), {}),
    (ValueError, "rank must be from -16 to 15", wgpool.downsample, (X, 2, "rank"), {"rank": 16}),
    (ValueError, "memory_budget", wgpool.downsample, (X, 2), {"memory_budget": 10}),
    (ValueError, "levels", wgpool.pyramid, (X, 2, 10**9), {}),
    (ValueError, "tuples for 1 levels, but levels is 2", wgpool.pyramid, (X, [(1, 1, 2, 2)], 2), {}),
    (ValueError, "all integers, or all tuples", wgpool.pyramid, (X, [(1, 1, 2, 2), 2], 2), {}),
    (ValueError, "one for each axis", wgpool.pyramid, (X, [(2, 2)], 1), {}),
    (ValueError, "size or footprint", ndimage.median_filter, (X,), {}),
    (ValueError, "origin must be from -1 to 1", ndimage.uniform_filter, (X, 3), {"origin": 2}),
    (TypeError, "axis must be an integer, not None", ndimage.maximum_filter1d, (X, 3, None), {}),
    (ValueError, "mode must be one of", ndimage.maximum_filter, (X, 3), {"mode": "edge"}),
    (RuntimeError, "weights must have 4 axes", ndimage.correlate, (X, [1, 2]), {}),
    (RuntimeError, "at least one element", ndimage.convolve1d, (X, []), {}),
    (TypeError, "weights must hold numbers", ndimage.convolve1d, (X, ["a"]), {}),
    (TypeError, "cval must be a real number", ndimage.sobel, (X,), {"mode": "constant", "cval": 1j}),
    (RuntimeError, "out is float32 of shape", ndimage.laplace, (X, X[0].copy()), {}),
    (RuntimeError, "the result is complex64", ndimage.correlate1d, (X, [1j]), {"output": X.copy()}),
    (ValueError, "order must be at least 0", ndimage.gaussian_filter, (X, 1, -1), {}),
    (ValueError, "sigma is NaN", ndimage.gaussian_laplace, (X, np.nan), {}),
    (ValueError, "radius must be an integer", ndimage.gaussian_filter1d, (X, 1), {"radius": 1.5}),
    (ValueError, "apply to a derivative", ndimage.gaussian_filter, (X, 1, 1), {"nan_policy": "omit"}),
    (ValueError, "not flat", ndimage.grey_opening, (X,), {"structure": X + 1, "nan_policy": "omit"}),
    (ValueError, "shape of structure", ndimage.grey_erosion, (X, None, X[..., 1:] + 1, X), {}),
    (TypeError, "not defined for bool", ndimage.morphological_gradient, (X > 0, 3), {}),
    (RuntimeError, "rank must be from -81 to 80", ndimage.rank_filter, (X, 81, 3), {}),
    (RuntimeError, "from -100 to 100", ndimage.percentile_filter, (X, 101, 3), {}),
    (TypeError, "complex64 is not supported", ndimage.median_filter, (X * 1j, 3), {}),
    (RuntimeError, "mask has shape", ndimage.binary_erosion, (X, None, 1, X[0]), {}),
    (TypeError, "complex64 is not supported", ndimage.binary_dilation, (X,), {"mask": X * 1j}),
    (TypeError, "iterations must be an integer", ndimage.binary_closing, (X, None, 2.0), {}),
    (TypeError, "must be a function", ndimage.generic_laplace, (X, "sobel"), {}),
    (RuntimeError, "mode must be one value or 4", ndimage.generic_laplace, (X, ndimage.sobel), {"mode": ["wrap"]}),
    (TypeError, "must return its result", ndimage.generic_laplace, (X, lambda *args: None), {}),
    (ValueError, "gave shape", ndimage.generic_laplace, (X, lambda x, *args: x[0]), {}),
    (TypeError, "float32 or float16", compat.ggml.pool_1d, (X.astype(float), "max", 2, 2, 0), {}),
    (TypeError, "unknown parameters", compat.ncnn.pooling, (X[0],), {"kernel": 2}),
    (ValueError, "multiple of 4", compat.ncnn.pack4, (X,), {}),
    (ValueError, "kernel_shape is missing", compat.onnx.run, ("MaxPool", [X]), {}),
    # Absurd requests.
    (ValueError, "limit", wgpool.max_pool2d, (X, 2**40, 1, 2**39), {}),
    (ValueError, "limit", wgpool.max_pool2d, (X, 2**20, 1, 2**19, 2**20), {}),
    (ValueError, "limit", wgpool.pad, (X, 10**12), {}),
    (ValueError, "limit", wgpool.adaptive_avg_pool2d, (X, 10**10), {}),
    (ValueError, "limit", wgpool.reduce_window, (np.zeros((2,) * 14), "max", [2] * 14), {}),
    (ValueError, "limit", ndimage.maximum_filter, (X, 10**12), {}),
    (ValueError, "limit", ndimage.gaussian_filter, (X, 10**8), {}),
    (ValueError, "limit", ndimage.gaussian_filter, (X, np.inf), {}),
    (ValueError, "limit", ndimage.gaussian_filter, (X, 1, 10**6), {}),
    (ValueError, "limit", ndimage.laplace, (np.zeros((1,) * 30),), {}),
    (ValueError, "limit", ndimage.binary_dilation, (np.zeros((99, 99)), None, 2000), {}),
    (ValueError, "limit", ndimage.uniform_filter, (X, 10**8), {}),
    (wgpool.WgpoolError, "", ndimage.median_filter, (X, 10**4), {}),
    (wgpool.OutOfMemoryError, "", wgpool.pad, (X, 10**5), {}),
    (wgpool.OutOfMemoryError, "", wgpool.adaptive_avg_pool2d, (X, 10**8), {}),
    (wgpool.OutOfMemoryError, "", wgpool.reduce_window, (X, "max", (1, 1), 1, 10**8), {}),
    (wgpool.OutOfMemoryError, "", wgpool.max_unpool2d, (X, X.astype(int), 10**8), {}),
    (wgpool.OutOfMemoryError, "", wgpool.empty, ((10**7, 10**7),), {}),
    (wgpool.OutOfMemoryError, "", wgpool.to_device, (np.broadcast_to(np.float32(0), (10**7, 10**7)),), {}),
    (wgpool.WgpoolError, "", wgpool.global_avg_pool, (np.broadcast_to(np.float32(0), (1, 1, 10**7, 10**7)),), {}),
]


@pytest.fixture(scope="module")
def untouched():
    with wgpool.Device() as device:
        yield device
        assert wgpool.max_pool2d(X + 1, 2, device=device).all()


@pytest.mark.parametrize(
    ("kind", "words", "fn", "args", "kwargs"), BAD, ids=[f"{row[2].__name__}: {row[1]}" for row in BAD]
)
def test_a_bad_call_is_refused(untouched, kind, words, fn, args, kwargs):
    with pytest.raises(kind, match=f"{fn.__name__}.*{words}"):
        fn(*args, **kwargs, device=untouched)
    assert untouched.stats()["dispatches"] == untouched.stats()["buffers_created"] == 0


def test_a_cached_call_does_not_excuse_an_equal_bad_one():
    wgpool.max_pool2d(X, 2)
    with pytest.raises(TypeError):
        wgpool.max_pool2d(X, 2.0)


def test_a_float64_norm_names_the_feature_and_the_cast():
    with wgpool.Device(features=[]) as device, pytest.raises(wgpool.WgpoolError, match=r"shader-f64.*float32"):
        wgpool.lp_pool2d(X.astype(np.float64), 2, 2, device=device)


@pytest.mark.parametrize(
    "options",
    [
        {"limits": {"max-speed": 1}},
        {"limits": {"max-buffer-size": 1 << 62}},
        {"features": ["magic"]},
        {"pool_bytes": -1},
    ],
)
def test_bad_device_options(options):
    with pytest.raises(ValueError, match="Device"):
        wgpool.Device(**options)


def test_bad_gradient_calls():
    with pytest.raises(TypeError, match="vjp"):
        wgpool.vjp(np.sum, X)
    with pytest.raises(TypeError, match="must be float"):
        wgpool.vjp(wgpool.max_pool2d, X.astype(int), 2)
    with pytest.raises(ValueError, match="grad_y has shape"):
        wgpool.vjp(wgpool.max_pool2d, X, 2)[1](X)
    with pytest.raises(ValueError, match="use_kernels"):
        wgpool.use_kernels("fast")
