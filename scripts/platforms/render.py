"""Writes a broad set of wgpool's WGSL shaders into a folder, for compilers that cannot run them here.

python scripts/platforms/render.py FOLDER [EFFORT]

It plans random calls with every kernel family, random fused chains, numpy's functions, labels, resampling and the large
calls of the benchmark, for four kinds of device.
"""

import contextlib
import functools
import hashlib
import sys
from pathlib import Path

import numpy as np

import wgpool
from wgpool import ndimage
from wgpool._bench.sweep import sweep
from wgpool._bench.table import GROUPS
from wgpool._form import Form, supported
from wgpool._frontend import by_label
from wgpool._frontend.core import compute
from wgpool._gpu.traits import FXC_BUDGET
from wgpool._primitives.compact import compact
from wgpool._primitives.label.nodes import labelled
from wgpool._program import Limits
from wgpool.testing._calls import ARGUMENTS, calls, function
from wgpool.testing._chain_lines import PLAIN
from wgpool.testing._chains import chains
from wgpool.testing._fuzz import has_gradient, is_declined, use_callers_objects
from wgpool.testing._search import search
from wgpool.testing._strategies import families

CORE = Limits(binding_bytes=1 << 30)
PROBED = CORE._replace(subgroup=32, shared_bytes=32768, unpacks_halves=True)
# NVIDIA's GPUs have half as much workgroup memory again, but the software drivers could not validate a shader for that.
TUNED = PROBED._replace(
    widest=1024,
    native_f64=True,
    native_f16=True,
    packs_halves=True,
    reads_before_start=True,
    registers=256,
)
DIRECT3D = PROBED._replace(subgroup=1, compile_budget=FXC_BUDGET)
KINDS = {"core": CORE, "probed": PROBED, "tuned": TUNED, "direct3d": DIRECT3D}


def with_gradient(fn, x, *args, **kwargs):
    y, backward = wgpool.vjp(fn, x, *args, **kwargs)
    backward(y[0] if isinstance(y, tuple) else y)


def planned(fn, *args, **kwargs):
    try:
        return wgpool.explain(fn, *args, **kwargs).shaders
    except wgpool.WgpoolError as error:
        if not is_declined(error):
            raise
        return []


def small_calls(device, seed, share):
    pairs = [(name, family) for name in ARGUMENTS for family in families(name) if family != "glsl"]
    for turn in np.random.default_rng(seed).permutation(len(pairs))[: round(share * len(pairs))]:
        (name, family), drawn = pairs[turn], []
        search(calls(name), drawn.append, 4, seed + int(turn))
        call = drawn[-1]
        fn = functools.partial(with_gradient, function(name)) if has_gradient(call) else function(name)
        with wgpool.use_kernels(family):
            yield from call(functools.partial(planned, fn, device=device))


def fused_calls(device, seed, count):
    drawn = []
    search(chains(kinds=PLAIN), drawn.append, count, seed)
    for chain in drawn:
        with wgpool.use_kernels("tuned"):
            yield from planned(wgpool.fuse(chain.function()), *chain.inputs, device=device)


def numpy_calls(x):
    """The host's counts of a mask are made up, because nothing is run."""
    k, made_up = x.astype("i2"), {"block": 1 << 14, "counts": np.uint32([1]).tobytes()}
    x.cumsum(0), np.maximum.accumulate(x, 1), np.percentile(x, 1), np.percentile(x, range(9)), x.T + x[::-1]
    np.histogram(x, 9, (0, 1)), np.histogram(k, 5000, (0, 9), weights=x), np.searchsorted(x[0], x), x[k], x[0][k]
    np.sin(x), np.tan(x), np.arctan2(x, x.T), np.tanh(x), np.log1p(x), x**2.2, np.frexp(x), np.gcd(k, 9), np.fmod(k, 9)
    compute("compact", compact, x, x, flat=True, **made_up), compute("compact", compact, x, flat=False, **made_up)
    x[k[0]] = 1


def large_calls(device, seed, count):
    rows = [
        row for group in ("pooling", "bfloat16", "boxes", "statistics") for row in GROUPS[group] if not row.from_host
    ]
    filters = *GROUPS["everyday"][:9], *GROUPS["ndimage"][:5]
    for each in *rows, *GROUPS["narrow"][::3], *GROUPS["gradients"][::3], *filters, *sweep(seed, count):
        order = (0, *range(2, len(each.shape)), 1) if each.channels_last else None
        x = wgpool.Array._of(device, Form.of(each.shape, supported(each.dtype), order), None)
        fn = function(each.function)
        yield from planned(functools.partial(with_gradient, fn) if each.backward else fn, x, *each.args, **each.kwargs)


def object_calls(x):
    k = x.astype("i4")
    ndimage.binary_fill_holes(x), ndimage.label(x), ndimage.distance_transform_edt(x, 0.3, return_indices=True)
    by_label.variances(k, x, slots=9), by_label.extremes(k, None, slots=9, axes=(0,)), by_label.sums(k, k, slots=9)
    ndimage.rotate(x, 30), ndimage.zoom(x, 2, order=1), ndimage.map_coordinates(x, x[:2], mode="wrap")
    compute("label", labelled, x != 0, k.astype("u4"), offsets=((-1, 0), (0, -1)))
    (
        wgpool.skimage.segmentation.watershed(x, k, watershed_line=True),
        wgpool.skimage.restoration.denoise_bilateral(x, 3, 1),
    )


def main(folder, effort="1"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for seed, (kind, limits) in enumerate(KINDS.items()):
        device = wgpool.Device(features=[] if kind == "core" else None)
        with contextlib.closing(device):
            use_callers_objects(device, seed)
            shaders = [(shader.name, shader.code) for shader in device._runtime.dispatcher.pipelines]
            device._runtime.limits = limits
            shaders += small_calls(device, seed, min(1.0, float(effort)))
            shaders += planned(lambda x: (x.argmax(), x.astype("f8").argmin(0)), wgpool.empty((99, 99), "f2", device))
            for dtype in "f2", "f8":
                for steps in numpy_calls, object_calls:
                    shaders += planned(steps, wgpool.empty((99, 99), dtype, device))
            shaders += fused_calls(device, seed, round(30 * float(effort)))
            shaders += large_calls(device, seed, round(60 * float(effort)))
        for name, code in shaders:
            if name.endswith(".wgsl"):
                digest = hashlib.sha256(code.encode()).hexdigest()[:8]
                Path(folder, f"{kind}-{Path(name).stem}-{digest}.wgsl").write_text(code)
    print(f"{len(list(Path(folder).glob('*.wgsl')))} shaders in {folder}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
