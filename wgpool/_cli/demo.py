"""`wgpool demo`: three small kernels in GLSL and in WGSL, and then a whole job beside scipy and scikit-image."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

import wgpool

from .._bench.software_rows import COLUMNS, signal_of, table_of, whole_job
from .._bench.timing import seconds_per_call
from .._bench.workload import on_the_cpu
from .._errors import missing_extra
from .._form import NDArray

with missing_extra("the demo", "demo"):
    import skimage.data

    from .demo_pictures import Panel, read, save

WARM_SECONDS = 0.02


def _planes(pixels: NDArray) -> NDArray:
    """Pixels of shape (H, W, 3) as float32 of shape (3, H, W), from 0 to 1. A deep image is stretched to that."""
    black, white = (0.0, 255.0) if pixels.dtype == np.uint8 else (float(pixels.min()), float(pixels.max()))
    return np.ascontiguousarray((pixels.transpose(2, 0, 1).astype(float) - black) / (white - black or 1), np.float32)


def _seconds(call: Callable[[], object], device: wgpool.Device) -> float:
    device.synchronize()
    return seconds_per_call(call, device.synchronize, WARM_SECONDS)


def _show_kernels(name: str, photograph: NDArray, device: wgpool.Device) -> tuple[list[Panel], bool]:
    """Prints a table of the kernels. Returns their pictures, and whether every result was right."""
    x = photograph[None]
    window, shift = min(8, *x.shape[2:]), x.shape[3] // 5
    calls = {"max_pool2d": [window], "avg_pool2d": [window], "global_avg_pool": [], "tensor_shift": [shift]}
    print(f"\nThree kernels in GLSL and in WGSL, on {name}, {x.shape}\n")
    print(f"{'call':24}{'kernels':9}{'microseconds':>13}  against numpy")
    panels, right = [Panel("x", photograph)], True
    for function, args in calls.items():
        title = f"{function}({', '.join(map(str, ['x', *args]))})"
        expected = getattr(wgpool.reference, function)(x.copy(), *args)
        for family in "glsl", "wgsl":
            with wgpool.use_kernels(family):
                call = partial(getattr(wgpool, function), wgpool.to_device(x, device), *args)
                result = call().numpy()
                seconds = _seconds(call, device)
            agrees = np.allclose(result, expected, rtol=1e-5 * ("avg" in function), atol=0)
            right &= agrees
            print(f"{title:24}{family:9}{seconds * 1e6:13.0f}  {'ok' if agrees else 'WRONG'}")
        panels.append(Panel(title, result.reshape(3, *(result.shape[2:] or (1, 1)))))
    return panels, right


def _print_largest(table: dict[str, NDArray]) -> None:
    print("".join(f"{name:>16}" for name in table))
    for row in np.argsort(-table["area"], kind="stable")[:5]:
        print("".join(f"{column[row]:16.5g}" for column in table.values()))
    print(f"The largest are shown, of {len(table['area']):,}.\n")


def _show_job(name: str, x: NDArray, device: wgpool.Device) -> tuple[list[Panel], bool]:
    """Prints the job's table, checks and times. Returns its pictures, and whether it was right."""
    print(f"\nA fused job that measures bright objects, on {name}, {x.shape}\n")
    print("  signal = white_tophat(gaussian_filter(x, 2), 25)")
    print("  labels, count = label(signal > 0.1)")
    print(f"  table = regionprops_table(labels, x, {COLUMNS})\n")
    fused = wgpool.fuse(partial(whole_job, wgpool))
    signal, table = wgpool.fuse(partial(signal_of, wgpool))(x, device=device), fused(x, device=device)
    _print_largest(table)
    error = np.abs(signal - signal_of(on_the_cpu(), x)).max()
    # Rounding decides for an element that lies at the threshold, so the peers label our signal.
    theirs = table_of(on_the_cpu(), signal, x)
    same = all(table[key].shape == own.shape and np.allclose(table[key], own, 1e-5) for key, own in theirs.items())
    checks = {f"signal: within {error:.1e} of scipy's": bool(error <= 1e-5), "table: as scikit-image's": same}
    for text, agrees in checks.items():
        print(f"{text:46}  {'ok' if agrees else 'WRONG'}")
    ways = {
        "wgpool, from numpy to the table": partial(fused, x, device=device),
        "wgpool, from the device": partial(fused, wgpool.to_device(x, device)),
        "scipy, with scikit-image": partial(whole_job, on_the_cpu(), x),
    }
    print(f"\n{'the whole job':33}{'milliseconds':>13}")
    for way, call in ways.items():
        print(f"{way:33}{_seconds(call, device) * 1e3:13.2f}")
    centres = np.column_stack([table["centroid-0"], table["centroid-1"]])
    panels = [
        Panel("x", x),
        Panel("signal: smoothed, less its background", signal),
        Panel(f"the centroids of the table ({len(centres):,})", x, centres),
    ]
    return panels, all(checks.values())


def main(options: argparse.Namespace) -> int:
    if options.image is None:
        photograph, field = _planes(skimage.data.astronaut()), _planes(skimage.data.hubble_deep_field())
        names = "NASA's portrait of Eileen Collins", "NASA's Hubble eXtreme Deep Field"
    else:
        photograph = field = _planes(read(options.image))
        names = str(options.image), str(options.image)
    device = wgpool.Device(options.adapter)
    print(f"adapter: {device.adapter.summary}")
    if device.adapter.info["adapter_type"] == "CPU":
        print("This driver runs on the CPU, so the times below say nothing about a GPU.")
    kernels, kernels_right = _show_kernels(names[0], photograph, device)
    job, job_right = _show_job(names[1], field.mean(axis=0), device)
    save([kernels, job], options.output)
    print(f"\nsaved {options.output}")
    return 0 if kernels_right and job_right else 1
