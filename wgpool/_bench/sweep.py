"""Random calls of the kinds that networks and image pipelines make, to find regimes that are slow."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .workload import Workload, filter_call

MEGABYTES = 64, 100, 150, 250, 400
# (window, stride, padding)
WINDOWS = (2, 2, 0), (2, 2, 0), (3, 2, 1), (3, 2, 1), (3, 2, 0), (3, 1, 1), (3, 3, 0), (4, 4, 0), (5, 1, 2), (5, 3, 0)
LARGE_WINDOWS = (7, 7, 0), (8, 8, 0), (9, 1, 4)
SIDES = {
    1: (256, 500, 1024, 1501, 3000, 4097, 16000),
    2: (13, 14, 17, 20, 27, 28, 32, 35, 55, 56, 64, 71, 96, 111, 112, 128, 147, 224, 256, 299, 512),
    3: (16, 24, 28, 32, 33, 48, 56, 64, 65, 96),
}
CHANNELS = 16, 32, 48, 64, 96, 128, 192, 256, 512


def _network(rng: random.Random, nbytes: int) -> Workload:
    n, dtype = rng.choice((1, 2, 2, 2, 2, 3)), rng.choice(("float32", "float32", "float16"))
    kind = rng.choice(("max", "max", "max", "avg", "avg", "avg", "global", "adaptive", "lp", "pad"))
    side = rng.choice(SIDES[n])
    sides = [side] * n if rng.random() < 0.7 else [rng.choice(SIDES[n]) for _ in range(n)]
    window = rng.choice(WINDOWS + LARGE_WINDOWS if n < 3 else WINDOWS[:8])
    call = Workload("", (), dtype, f"{kind}_pool{n}d", window, channels_last=n > 1 and rng.random() < 0.35)
    if kind in ("max", "avg"):
        flags = ["ceil_mode"] * (rng.random() < 0.2)
        options = dict.fromkeys(flags, True)
        options |= {"count_include_pad": False} if kind == "avg" and rng.random() < 0.3 else {}
        call = replace(call, kwargs=options)
    elif kind == "global":
        call = replace(call, function=rng.choice(("global_avg_pool", "global_avg_pool", "global_max_pool")), args=())
    elif kind == "adaptive":
        op = rng.choice(("avg", "avg", "max"))
        call = replace(call, function=f"adaptive_{op}_pool{n}d", args=(rng.choice((2, 3, 6, 7)),))
    elif kind == "lp":
        call = replace(call, args=(2, *window[:2]))
    else:
        widths = ((0, 0), (0, 0), *[(rng.choice((1, 2, 3)),) * 2] * n)
        call = replace(call, function="pad", args=(widths, rng.choice(("constant", "constant", "reflect", "edge"))))
    elements, channels = math.prod(sides) * np.dtype(dtype).itemsize, rng.choice(CHANNELS)
    while channels > CHANNELS[0] and elements * channels > nbytes:
        channels //= 2
    return replace(call, shape=(math.ceil(nbytes / (elements * channels)), channels, *sides))


def _with_channels(rng: random.Random, call: Workload) -> Workload:
    """The same call on an RGB or RGBA image of about as many bytes."""
    (height, width), channels = call.shape, rng.choice((3, 3, 4))
    call = replace(call, shape=(math.ceil(height / channels), width, channels))
    if call.is_filter:
        return replace(call, kwargs={"size": (*call.window()[:2], 1)})
    return replace(call, args=((call.args[0], call.args[0], 1), *call.args[1:]))


def _image(rng: random.Random, nbytes: int) -> Workload:
    n, dtype = rng.choice((2, 2, 3)), rng.choice(("uint8", "uint16", "uint16", "float32", "float32", "float64"))
    inner = [rng.choice((4096, 5000, 6001, 8192) if n == 2 else (300, 512, 601, 1024)) for _ in range(n - 1)]
    shape = math.ceil(nbytes / (math.prod(inner) * np.dtype(dtype).itemsize)), *inner
    if rng.random() < 0.6:
        factor = rng.choice((2, 2, 2, 3, 4, 8))
        factors = (1, factor, factor) if n == 3 and rng.random() < 0.4 else factor
        return Workload("", shape, dtype, "downsample", (factors, rng.choice(("mean", "mean", "max"))))
    function = f"{rng.choice(('maximum', 'minimum', 'uniform'))}_filter"
    return filter_call("", shape, dtype, function, size=rng.choice((3, 3, 5, 7, 15, 31) if n == 2 else (3, 5)))


def sweep(seed: int, count: int) -> Iterator[Workload]:
    rng, colours = random.Random(seed), random.Random(f"colours {seed}")
    for i in range(count):
        make = _network if rng.random() < 0.8 else _image
        call = replace(make(rng, rng.choice(MEGABYTES) << 20), name=f"#{i}")
        yield _with_channels(colours, call) if len(call.shape) == 2 and colours.random() < 0.25 else call
