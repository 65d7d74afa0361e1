"""Against the ncnn package, on the CPU."""

import numpy as np
import pytest
from hypothesis import assume, given

from wgpool.compat.ncnn import pack4, unpack4
from wgpool.testing import calls

from ..support import examples, needs, noise, run

ncnn = needs("ncnn")
LAYERS = {"pooling1d": "Pooling1D", "pooling": "Pooling", "pooling3d": "Pooling3D"}
NAMES = (
    "pooling_type kernel_w stride_w pad_left global_pooling pad_mode avgpool_count_include_pad adaptive_pooling out_w"
)
IDS = {name: i for i, name in enumerate(NAMES.split())}
IDS |= {"kernel_h": 11, "stride_h": 12, "pad_top": 13, "pad_right": 14, "pad_bottom": 15, "pad_behind": 16}
IDS |= {"out_h": 18, "kernel_d": 21, "stride_d": 22, "pad_front": 23, "out_d": 28}


def layer(kind, x, params):
    with ncnn.Net() as net:
        for option in "fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage", "packing_layout":
            setattr(net.opt, f"use_{option}", False)
        settings = " ".join(f"{IDS[name]}={value}" for name, value in params.items())
        net.load_param_mem(f"7767517\n2 2\nInput in 0 1 x\n{kind} pool 1 1 x y {settings}\n")
        net.load_model(ncnn.DataReaderFromEmpty())
        with net.create_extractor() as extractor:
            extractor.input("x", ncnn.Mat(x).clone())
            status, y = extractor.extract("y")
            assert status == 0
            result = np.array(y)
            del y  # before the net, whose allocator owns it
    return result


@pytest.mark.slow
@pytest.mark.parametrize("name", LAYERS)
def test_ncnn_agrees(name):
    @examples(150)
    @given(calls(f"compat.ncnn.{name}", dtypes=["float32"], layouts=False, finite=True, max_cells=1500))
    def agrees(call):
        params, (x,) = dict(call.kwargs), call.args
        # The two sum in different orders, and so overflow in different windows.
        assume(not params["pooling_type"] or np.abs(x).max() < 1e30)
        if params.get("pad_mode", 0) >= 2:
            # Upstream bug: cropping one axis while padding another writes out of bounds.
            sizes = zip("dhw"[-int((name + "2")[7]) :], x.shape[1:], strict=False)
            needed = [params[f"kernel_{letter}"] - 1 - (n - 1) % params[f"stride_{letter}"] for letter, n in sizes]
            assume(min(needed) >= 0 or max(needed) <= 0)
        ours = run(call)
        if params.pop("elempack", 1) == 4:
            x, ours = unpack4(x), unpack4(ours)
        tolerance = 1e-4 * params["pooling_type"]
        np.testing.assert_allclose(
            ours, layer(LAYERS[name], x, params), tolerance, tolerance * np.abs(x).max() + 1e-30, strict=True
        )

    agrees()


@pytest.mark.parametrize(
    "params",
    [{"kernel_w": 3, "pad_left": 1}, {"kernel_w": 2, "stride_w": 2, "pad_top": 1}, {"kernel_w": 9, "stride_w": 4}],
)
def test_defaults_follow_one_another(params):
    from wgpool.compat.ncnn import pooling, pooling3d

    for fn, x in (pooling, noise((4, 7, 8))), (pooling3d, noise((4, 7, 7, 8))):
        np.testing.assert_array_equal(
            unpack4(fn(pack4(x), elempack=4, **params)), layer(LAYERS[fn.__name__], x, params)
        )


@pytest.mark.parametrize("pad_mode", [2, 3])
@pytest.mark.parametrize(("axis", "sampled"), [(0, [1, 4]), (1, [0, 3]), (2, [1, 4])])
def test_negative_same_padding_crops_as_ncnn_does(axis, sampled, pad_mode):
    from wgpool import compat, reference

    # These are ncnn's results, recorded because it overruns its own buffers on the way to them.
    x = np.moveaxis(np.broadcast_to(np.arange(6, dtype=np.float32), (3, 3, 6)), -1, axis)[None]
    params = {f"{name}_{letter}": 1 for name in ("kernel", "stride") for letter in "dhw"}
    params |= {f"stride_{'dhw'[axis]}": 3, f"kernel_{'dhw'[axis - 1]}": 2, "pad_mode": pad_mode}
    for module in compat, reference.compat:
        assert (np.moveaxis(module.ncnn.pooling3d(x, **params)[0], axis, -1) == sampled).all()
