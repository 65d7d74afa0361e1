"""`wgpool demo`: three small kernels in GLSL and in WGSL, and then a fused job beside scipy."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import wgpool

from .._bench.timing import seconds_per_call
from .._errors import missing_extra
from .._form import NDArray

with missing_extra("the demo", "demo"):
    import scipy.ndimage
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


def _peaks(ndimage: Any, signal: Any) -> Any:
    return (signal == ndimage.maximum_filter(signal, 11)) & (signal > 0.25)


def _find_spots(ndimage: Any, x: Any) -> tuple[Any, Any]:
    """The job, with the filters of either scipy or wgpool."""
    signal = ndimage.white_tophat(ndimage.gaussian_filter(x, 2), 25)
    return signal, _peaks(ndimage, signal)


def _show_job(name: str, x: NDArray, device: wgpool.Device) -> tuple[list[Panel], bool]:
    """Prints the job's checks and times. Returns its pictures, and whether it was right."""
    print(f"\nA fused job that finds bright spots, on {name}, {x.shape}\n")
    print("  signal = white_tophat(gaussian_filter(x, 2), 25)")
    print("  spots = (signal == maximum_filter(signal, 11)) & (signal > 0.25)\n")
    fused = wgpool.fuse(partial(_find_spots, wgpool.ndimage))
    signal, spots = fused(x, device=device)
    error = np.abs(signal - _find_spots(scipy.ndimage, x)[0]).max()
    # Rounding decides between neighbours that are all but equal, so scipy picks its peaks from our signal.
    differing = np.count_nonzero(spots != _peaks(scipy.ndimage, signal))
    checks = {
        f"signal: within {error:.1e} of scipy's": bool(error <= 1e-5),
        f"spots: {spots.sum():,} found, {differing:,} unlike scipy's": differing == 0,
    }
    for text, agrees in checks.items():
        print(f"{text:46}  {'ok' if agrees else 'WRONG'}")
    ways = {
        "wgpool, from numpy to numpy": partial(fused, x, device=device),
        "wgpool, resident on the device": partial(fused, wgpool.to_device(x, device)),
        "scipy, on one core": partial(_find_spots, scipy.ndimage, x),
    }
    print(f"\n{'the whole job':33}{'milliseconds':>13}")
    for way, call in ways.items():
        print(f"{way:33}{_seconds(call, device) * 1e3:13.2f}")
    panels = [
        Panel("x", x),
        Panel("signal: smoothed, less its background", signal),
        Panel(f"spots: the signal's peaks ({spots.sum():,})", x, spots),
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
