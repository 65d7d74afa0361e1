"""Compiles WGSL files on the default adapter, and fails if any is refused or takes more than ten seconds.

python scripts/platforms/compile.py FOLDER [PATTERN [--verbose]]
"""

import sys
import time
from pathlib import Path

from wgpool._gpu.adapters import candidates, chosen_features

MOST_SECONDS = 10


def open_device():
    """Unlike `wgpool.Device`, this runs nothing, so it also serves a GPU that is only pretended."""
    adapter = candidates(None)[0]
    return adapter.request_device_sync(required_features=sorted(chosen_features(adapter, None)))


def main(folder, pattern="*", verbose=""):
    gpu, times, failed = open_device(), {}, False
    for path in sorted(Path(folder).glob(f"{pattern}.wgsl")):
        code, start = path.read_text(), time.perf_counter()
        needs = {"shader-f64": "f64(" in code, "shader-f16": "enable f16" in code, "subgroup": "subgroup" in code}
        if any(needed and feature not in gpu.features for feature, needed in needs.items()):
            continue
        if verbose:
            print("compiling", path.name)
        try:
            gpu.create_compute_pipeline(layout="auto", compute={"module": gpu.create_shader_module(code=code)})
        except Exception as error:
            print(f"{path.name} is refused: {' '.join(str(error).split())[:500]!a}")
            failed = True
        times[path.name] = seconds = time.perf_counter() - start
        if seconds > MOST_SECONDS:
            print(f"{path.name} takes {seconds:.1f} s")
            failed = True
    slowest = max(times, key=times.get)
    print(f"{len(times)} shaders on {gpu.adapter.summary}; the slowest, {slowest}, took {times[slowest]:.1f} s")
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
