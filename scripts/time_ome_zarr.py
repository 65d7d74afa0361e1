"""Times `write_ome_zarr` beside the writers of ome-zarr and ngff-zarr. It needs Linux.

Each writer gets the same uint16 memory map, levels, chunks and codec, in a process of its own. Memory is the most by
which that process's anonymous memory grew while it wrote, so the pages of the memory map are left out.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import zarr
from soak import anonymous_megabytes
from zarr.codecs import BloscCodec, ZstdCodec

import wgpool

CHUNKS, LEVELS, SIDE = (64, 128, 128), 3, 2048
CODECS = {
    "blosc": BloscCodec(cname="zstd", clevel=1, shuffle="shuffle", typesize=2),  # wgpool's default
    "zstd": ZstdCodec(),  # Zarr's default
}


def wgpool_writer(options):
    write = wgpool.write_ome_zarr
    with tempfile.TemporaryDirectory() as folder:  # opens the device, and imports the extra
        write(np.ones((8, 8, 8), np.uint16), Path(folder, "small"), axes="zyx", levels=1)
    settings = {"levels": LEVELS, "chunks": CHUNKS, "shards": options.shards, "compressors": CODECS[options.codec]}
    return lambda x, store: write(x, store, axes="zyx", memory_budget=options.budget << 20, **settings)


def ome_zarr_writer(options):
    import dask.array as da
    from ome_zarr.writer import write_image

    def write(x, store):
        factors = [dict.fromkeys("zyx", 2**level) for level in range(1, LEVELS + 1)]
        storage = {"chunks": CHUNKS, "shards": options.shards, "compressors": [CODECS[options.codec]]}
        lazy = da.from_array(x, options.shards or CHUNKS, name=False)
        write_image(lazy, store, factors, method="local_mean", axes="zyx", storage_options=storage)

    return write


def ngff_zarr_writer(options):
    import dask.array as da
    import ngff_zarr as nz

    def write(x, store):
        image = nz.to_ngff_image(da.from_array(x, CHUNKS, name=False), dims="zyx")
        factors = [2**level for level in range(1, LEVELS + 1)]
        levels = nz.to_multiscales(image, factors, nz.Methods.DASK_BIN_SHRINK, CHUNKS, cache=False)
        per_shard = options.shards and tuple(
            shard // chunk for shard, chunk in zip(options.shards, CHUNKS, strict=True)
        )
        nz.to_ngff_zarr(store, levels, "0.5", chunks_per_shard=per_shard, compressors=[CODECS[options.codec]])

    return write


WRITERS = {"wgpool": wgpool_writer, "ome-zarr": ome_zarr_writer, "ngff-zarr": ngff_zarr_writer}


def make_volume(path: Path, gigabytes: float) -> None:
    """Like a camera's 12 bits: a slow pattern, with noise."""
    planes = max(8, round(gigabytes * 2**30 / (2 * SIDE**2) / 8) * 8)
    x = np.lib.format.open_memmap(path, "w+", np.uint16, (planes, SIDE, SIDE))
    rng, wave = np.random.default_rng(0), np.sin(np.arange(SIDE) / 90)
    pattern = (1000 + 800 * np.outer(wave, wave)).astype(np.uint16)
    noise = rng.poisson(400, 2 * SIDE**2).astype(np.uint16)
    for z, start in enumerate(rng.integers(SIDE**2, size=planes)):
        x[z] = pattern + noise[start : start + SIDE**2].reshape(SIDE, SIDE)
    x.flush()


def measure(options) -> dict[str, float]:
    """Runs in the writer's own process."""
    start = time.perf_counter()
    write, x = WRITERS[options.writer](options), np.load(options.folder / "volume.npy", mmap_mode="r")
    before = peak = anonymous_megabytes()
    done, ready, cpu = threading.Event(), time.perf_counter(), time.process_time()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, anonymous_megabytes())

    threading.Thread(target=watch, daemon=True).start()
    write(x, str(options.folder / "out.ome.zarr"))
    done.set()
    times = {"start": ready - start, "write": time.perf_counter() - ready, "cpu": time.process_time() - cpu}
    return times | {"memory": (peak - before) / 1.024**2}


def check(store: Path, x: np.ndarray, options) -> None:
    """That a writer did the same job as the others. They round the means differently."""
    group = zarr.open_group(store, mode="r")
    levels = [group[each["path"]] for each in group.attrs["ome"]["multiscales"][0]["datasets"]]
    assert [level.shape for level in levels] == [tuple(n >> i for n in x.shape) for i in range(LEVELS + 1)]
    assert all(level.compressors == (CODECS[options.codec],) for level in levels), levels[0].compressors
    assert levels[0].chunks[1:] == CHUNKS[1:] and bool(levels[0].shards) == bool(options.shards)
    corner = x[-8:, -256:, -256:]
    assert np.array_equal(levels[0][-8:, -256:, -256:], corner)
    means = corner.reshape(1, 8, 32, 8, 32, 8).mean((1, 3, 5))
    assert np.abs(levels[-1][-1:, -32:, -32:] - means).max() <= LEVELS


def compare(options, folder: Path) -> None:
    make_volume(folder / "volume.npy", options.gigabytes)
    x, store = np.load(folder / "volume.npy", mmap_mode="r"), folder / "out.ome.zarr"
    print(f"{x.shape} uint16, {x.nbytes / 1e9:.2f} GB; chunks {CHUNKS}, shards {options.shards}, {options.codec}")
    print(f"{len(os.sched_getaffinity(0))} cores; wgpool's budget is {options.budget} MiB")
    print(f"{'':10} {'start, s':>9} {'write, s':>9} {'CPU, s':>9} {'memory, MiB':>12} {'store, MB':>10}", flush=True)
    for name in options.writers:
        command = [sys.executable, __file__, *sys.argv[1:], "--folder", folder, "--writer", name]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=options.limit, check=True)
            check(store, x, options)
        except subprocess.TimeoutExpired:
            row = f"stopped after {options.limit:g} s"
        except subprocess.CalledProcessError as error:
            row = f"failed with status {error.returncode}: {error.stderr[-1000:]}"
        except AssertionError as error:
            row = f"wrote something else: {error!r}"
        else:
            found = json.loads(done.stdout.splitlines()[-1])
            size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) / 1e6
            row = "{start:9.2f} {write:9.2f} {cpu:9.1f} {memory:12.0f} {0:10.0f}".format(size, **found)
        print(f"{name:10} {row}", flush=True)
        shutil.rmtree(store, ignore_errors=True)
        os.sync()  # so that no writer waits for the disk on another's account


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4, help="the size of the volume, in GiB")
    parser.add_argument("--budget", type=int, default=1024, help="wgpool's memory_budget, in MiB")
    parser.add_argument("--limit", type=float, default=120, help="seconds for each writer")
    parser.add_argument("--codec", choices=CODECS, default="blosc")
    parser.add_argument("--shards", action="store_const", const=(256, 256, 256), help="write shards of 256x256x256")
    parser.add_argument("--writers", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--folder", type=Path, help="where to work; by default the temporary directory")
    parser.add_argument("--writer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.writer:
        print(json.dumps(measure(arguments)))
    else:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
            compare(arguments, Path(scratch))
