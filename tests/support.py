"""What the tests share."""

import contextlib
import dis
import functools
import getpass
import hashlib
import importlib
import io
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import urllib.request
from pathlib import Path

import hypothesis
import numpy as np
import pytest

import wgpool
from wgpool._form import kind_of
from wgpool.testing._calls import function
from wgpool.testing._fuzz import TINY_LIMITS, spoil_pool

ROOT = Path(__file__).resolve().parents[1]
EFFORT = float(os.environ.get("WGPOOL_TEST_EFFORT", 0.5))
SEED = int(os.environ.get("WGPOOL_TEST_SEED", 0))

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork, timer signals or pthread_kill")


def examples(count):
    """Without a seed, the examples follow from the test's own text."""
    settings = hypothesis.settings(max_examples=max(2, round(count * EFFORT)))
    return (lambda test: hypothesis.seed(SEED)(settings(test))) if SEED else settings


@functools.cache
def shared_device(kind):
    """ "full" has all that the adapter offers; "tiny" has tiny limits and no optional feature."""
    return wgpool.Device() if kind == "full" else wgpool.Device(limits=TINY_LIMITS, features=[])


def run(call, device=None, family="auto"):
    """The result of a `Call` on a device whose idle buffers hold junk. It must have come from a shader."""
    device = device or shared_device("full")
    spoil_pool(device)
    before = device.stats()["dispatches"]
    with wgpool.use_kernels(family):
        result = call(functools.partial(function(call.name), device=device))
    first = result[0] if isinstance(result, tuple | list) else result
    nothing_to_do = not first.size or (call.name == "tensor_shift" and not call.args[1])
    assert nothing_to_do or device.stats()["dispatches"] > before
    return result


def needs(module):
    """An optional package. In CI its absence is a failure, so that no skip can hide it."""
    return importlib.import_module(module) if os.environ.get("CI") else pytest.importorskip(module)


def noise(shape, dtype=np.float32, seed=0):
    rng = np.random.default_rng(seed)
    if kind_of(np.dtype(dtype)) == "f":
        return rng.standard_normal(shape, np.float32).astype(dtype, copy=False)
    return rng.integers(0, 2 if dtype is bool else 100, shape).astype(dtype)


def python(code, timeout=240, **env):
    """Runs `code` in a new process, which must exit cleanly."""
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | {"PYTHONPATH": path} | env,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@contextlib.contextmanager
def ctrl_c_at_line(number):
    """Presses Ctrl-C once wgpool has run so many lines. What it gives becomes true if the block was interrupted."""
    interrupted, lines = [], iter(range(10**9))

    def trace(frame, event, argument):
        if not frame.f_globals.get("__name__", "").startswith("wgpool"):
            return None
        if event == "line" and not _is_leaving_a_block(frame) and next(lines) == number:
            signal.raise_signal(signal.SIGINT)
        return trace

    before = sys.gettrace()
    sys.settrace(None if number is None else trace)
    try:
        yield interrupted
    except KeyboardInterrupt:
        interrupted.append(True)
    finally:
        sys.settrace(before)


def _is_leaving_a_block(frame):
    """A trace sees the line of a `with` again just before `__exit__`, where Python lets no signal in."""
    return frame.f_lasti > _with_entries(frame.f_code).get(frame.f_lineno, float("inf"))


@functools.cache
def _with_entries(code):
    entries = [each for each in dis.get_instructions(code) if each.opname == "BEFORE_WITH"]
    return {each.positions.lineno: each.offset for each in entries}


def spiral(side):
    """The first element, and a corridor one element wide that winds inward from it."""
    free = np.zeros((side, side), bool)
    for low in range(0, side // 2, 2):
        high = side - 1 - low
        free[low, max(low - 2, 0) : high] = free[high, low:high] = True
        free[low : high + 1, high] = free[low + 2 : high, low] = True
    seed = np.zeros_like(free)
    seed[0, 0] = True
    return seed, free


def unpacked(url, sha256, part):
    """The folder of a source distribution's files whose paths hold `part`. They stay out of the repository."""
    folder = Path(tempfile.gettempdir(), f"wgpool-{getpass.getuser()}-{sha256[:12]}")
    if not folder.exists():
        data, unfinished = urllib.request.urlopen(url).read(), Path(tempfile.mkdtemp())
        assert hashlib.sha256(data).hexdigest() == sha256
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            archive.extractall(unfinished, [each for each in archive if part in each.name], filter="data")
        with contextlib.suppress(OSError):  # another worker was quicker
            unfinished.rename(folder)
    return next(folder.iterdir())
