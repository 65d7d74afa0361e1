"""Checks that need minutes or a large machine. docs/performance.md and docs/limits.md quote them.

python scripts/soak.py memory       100,000 calls of mixed shapes: memory should level off
python scripts/soak.py dispatches   the longest single dispatch of the heaviest calls
python scripts/soak.py interrupt    how soon Ctrl-C ends a large median, and how soon the next call is done
python scripts/soak.py chain DIR    a fused chain from a 4 GB Zarr store in DIR to another, and from a tenth of it
python scripts/soak.py cluster      a fused chain over 1,000 Dask chunks on two workers, beside map_blocks
python scripts/soak.py objects DIR  labels, sums and distances of a 4 GB Zarr store in DIR, and of a tenth of it
python scripts/soak.py labels       labels of 1,000 Dask chunks on two workers, beside dask-image's, which it needs
python scripts/soak.py pyramid DIR  a 4 GB memory map, and a tenth of it, to Zarr pyramids in DIR
"""

import itertools
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

import wgpool
from wgpool._execute.mode import changed


def anonymous_megabytes() -> float:
    fields = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return sum(int(fields[name].split()[0]) for name in ("RssAnon", "RssShmem")) / 1000


def memory() -> None:
    rng, device = np.random.default_rng(0), wgpool.Device(pool_bytes=64 << 20)
    for call in range(1, 100_001):
        x = np.ones((rng.integers(1, 5), *rng.integers(4, 200, 2)), ("f4", "f2", "u1")[call % 3])
        pool = (wgpool.max_pool2d, wgpool.avg_pool2d)[call % 2]
        pool(x if call % 10 == 0 else wgpool.to_device(x, device), 3, 2, 1, device=device)
        if call % 10_000 == 0:
            stats = {name: value for name, value in device.stats().items() if "cached" in name or "bytes_" in name}
            held = sum(stats[f"bytes_{name}"] for name in ("in_use", "pooled", "staging")) / 1e6
            print(f"{call:7,} calls: host {anonymous_megabytes():.0f} MB, device {held:.0f} MB", flush=True)


def dispatches() -> None:
    ndimage, disk = wgpool.ndimage, np.hypot(*np.mgrid[-15:16, -15:16]) <= 15
    cases = [
        ("u1", 1 << 30, "auto", ndimage.uniform_filter, (7,)),
        ("f4", 1 << 26, "auto", ndimage.median_filter, (8,)),
        ("f8", 1 << 22, "auto", ndimage.median_filter, (21,)),
        ("f4", 1 << 26, "auto", ndimage.maximum_filter, (None, disk)),
        ("i8", 1 << 27, "auto", ndimage.uniform_filter, (301,)),
        ("u2", 1 << 28, "auto", wgpool.downsample, (14, "mode")),
        ("f8", 1 << 27, "auto", wgpool.lp_pool2d, (1.5, 3, 1)),
        ("f4", 1 << 28, "auto", wgpool.max_pool2d, (9, 1, 4, 2, False, True)),
        ("f4", 1 << 26, "loop", wgpool.avg_pool2d, (4, 1)),
        ("f4", 1 << 24, "glsl", wgpool.max_pool2d, (60, 1)),
    ]
    for features in None, []:
        device = wgpool.Device(features=features)
        runtime = device._runtime
        for dtype, elements, family, fn, args in cases if features is None else [("f8", 1 << 27, *cases[8][2:])]:
            shape = (1,) * ("pool" in fn.__name__) + (elements >> 12, 4096)
            x = wgpool.to_device(
                np.resize(np.random.default_rng(0).integers(1, 250, 99_991).astype(dtype), shape), device
            )
            times, record = [], runtime.batch.add

            def timed(*details, record=record, runtime=runtime, times=times, **more):
                runtime.batch.synchronize()
                start = time.perf_counter()
                record(*details, **more)
                runtime.batch.synchronize()
                times.append(time.perf_counter() - start)

            with changed(family=family):
                fn(x, *args)
                runtime.batch.add = timed
                fn(x, *args)
                del runtime.batch.add
            print(
                f"{fn.__name__} {dtype} {family}: longest of {len(times)} dispatches {max(times) * 1e3:.1f} ms",
                flush=True,
            )


def interrupt() -> None:
    x = np.random.default_rng(0).random((3000, 3000), np.float32)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for source in x, wgpool.to_device(x):
        for delay in 2, 3, 5:
            threading.Timer(delay, signal.raise_signal, [signal.SIGINT]).start()
            pressed = time.perf_counter() + delay
            try:
                while True:
                    np.asarray(wgpool.ndimage.median_filter(source, 11))
            except KeyboardInterrupt:
                heard = time.perf_counter() - pressed
            wgpool.downsample(x[:4], 2)
            usable = time.perf_counter() - pressed
            print(f"{type(source).__name__}: heard after {heard:.2f} s, usable after {usable:.2f} s")


def top_hat(x):
    return x - wgpool.ndimage.maximum_filter(wgpool.ndimage.minimum_filter(x, (1, 5, 5)), (1, 5, 5))


def watched(function, *args, **kwargs):
    """The seconds that a call takes, and the most anonymous memory in MB that it adds to the process."""
    worker, before = threading.Thread(target=function, args=args, kwargs=kwargs), anonymous_megabytes()
    start, peak = time.perf_counter(), before
    worker.start()
    while worker.is_alive():
        peak = max(peak, anonymous_megabytes())
        worker.join(0.02)
    return time.perf_counter() - start, peak - before


def chain(folder: str) -> None:
    import zarr

    fused, budget = wgpool.fuse(top_hat), 256 << 20
    for planes in 8, 48, 480:  # the first only compiles the shaders
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            options = {"shape": (planes, 2048, 2048), "dtype": "u2", "chunks": (8, 256, 256)}
            x, y = (zarr.create_array(Path(scratch, name), **options) for name in "xy")
            block = np.random.default_rng(0).integers(0, 4096, (8, 2048, 2048), np.uint16)
            for plane in range(0, planes, 8):
                x[plane : plane + 8] = block + plane
            del block
            seconds, megabytes = watched(fused, x, out=y, memory_budget=budget)
            assert np.array_equal(y[-1:], fused(x[-1:]))
            on_device = wgpool.default_device().stats()["peak_bytes"]
            print(
                f"{x.nbytes / 1e9:.2f} GB in {seconds:.1f} s under a budget of {budget / 1e6:.0f} MB: the process grew "
                f"by {megabytes:.0f} MB, and the device held {on_device / 1e6:.0f} MB",
                flush=True,
            )


def cluster() -> None:
    import dask.array as da
    import distributed

    fused = wgpool.fuse(top_hat)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as local, distributed.Client(local):
        for side in 4, 10, 10:  # the first only starts the workers' devices
            x = da.random.default_rng(0).random((side, 64 * side, 64 * side), "f4", chunks=(1, 64, 64))
            for name, build in ("map_blocks", lambda x: x.map_blocks(fused, meta=x._meta)), ("fused", fused):
                start = time.perf_counter()
                build(x).sum().compute()
                print(f"{name}: {x.npartitions:,} chunks in {time.perf_counter() - start:.1f} s", flush=True)


def blobs(shape, seed=0):
    """Smoothed noise, which is 0 but for an eighth of its elements."""
    smooth = wgpool.ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape, np.float32), 3)
    return np.maximum(smooth - np.quantile(smooth.ravel()[::61], 0.875), 0)


def measured(x, numbers, distances, found):
    ndimage, budget = wgpool.ndimage, {"memory_budget": 256 << 20}
    for name, step in (
        ("label", lambda: ndimage.label(x, output=numbers, **budget)),
        ("sum", lambda: ndimage.sum_labels(x, numbers, range(1, found["label"] + 1), **budget)),
        ("edt", lambda: ndimage.distance_transform_edt(x, distances=distances, dtype="f4", **budget)),
    ):
        seconds, megabytes = watched(lambda name=name, step=step: found.update({name: step()}))
        print(f"{name} of {x.nbytes / 1e9:.2f} GB in {seconds:.1f} s; the process grew by {megabytes:.0f} MB")


def objects(folder: str) -> None:
    import zarr

    ndimage, slab = wgpool.ndimage, blobs((32, 1024, 1024))
    for shape in (32, 256, 256), (96, 1024, 1024), (240, 2048, 2048):  # the first only compiles the shaders
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            x, numbers, distances = (
                zarr.create_array(Path(scratch, str(i)), shape=shape, dtype=dtype, chunks=(32, 128, 128))
                for i, dtype in enumerate(("f4", "i4", "f4"))
            )
            for corner in itertools.product(*map(range, (0, 0, 0), shape, slab.shape)):
                sides = np.minimum(slab.shape, np.subtract(shape, corner))
                x[tuple(map(slice, corner, corner + sides))] = slab[tuple(map(slice, sides))]
            measured(x, numbers, distances, found := {})
            corner = np.s_[-32:, -256:, -256:]
            assert np.array_equal(
                distances[corner][12:, 30:, 30:], ndimage.distance_transform_edt(x[corner], dtype="f4")[12:, 30:, 30:]
            )
            assert np.array_equal(numbers[corner] > 0, x[corner] > 0) and found["sum"].min() > 0
            print(f"{found['label']:,} objects", flush=True)


def labels() -> None:
    import dask
    import dask.array as da
    import dask_image.ndmeasure
    import distributed

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as local, distributed.Client(local):
        for side in 3, 10:  # the first only starts the workers' devices
            x = da.from_array(blobs((32 * side,) * 3) > 0, 32).persist()
            for name, label in ("wgpool", wgpool.ndimage.label), ("dask-image", dask_image.ndmeasure.label):
                start = time.perf_counter()
                found, count = label(x)
                _, count = dask.compute(found.max(), count)
                print(
                    f"{name}: {count:,} objects in {x.npartitions:,} chunks, in {time.perf_counter() - start:.1f} s",
                    flush=True,
                )


def pyramid(folder: str) -> None:
    import zarr

    wgpool.pyramid(np.zeros((64, 512, 512), np.uint16), 2, 4)
    for planes in 48, 480:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            x = np.memmap(Path(scratch, "volume"), np.uint16, "w+", shape=(planes, 2048, 2048))
            for plane in range(planes):
                x[plane] = np.random.default_rng(plane).integers(0, 4096, x.shape[1:], np.uint16)
            x.flush()
            shapes = [[size >> level for size in x.shape] for level in range(1, 5)]
            outs = [
                zarr.create_array(Path(scratch, str(i)), shape=shape, dtype=x.dtype, chunks=(8, 256, 256))
                for i, shape in enumerate(shapes)
            ]
            seconds, megabytes = watched(wgpool.pyramid, x, 2, 4, out=outs)
            assert np.array_equal(outs[-1][-1], wgpool.reference.pyramid(x[-16:], 2, 4)[-1][0])
            print(f"{x.nbytes / 1e9:.1f} GB in {seconds:.1f} s; the process grew by {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    checks = {
        check.__name__: check for check in (memory, dispatches, interrupt, chain, cluster, objects, labels, pyramid)
    }
    checks[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:2] and sys.argv[1] in checks else sys.exit(__doc__)
