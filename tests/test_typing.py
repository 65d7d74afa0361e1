"""Type checkers see each function's true signature and result."""

import re
import runpy
import subprocess
import sys

import pytest

from .support import ROOT, needs

# A line that ends in a comment must get that error, or reveal that type. No other line may get an error.
CALLS = """
import numpy as np
import wgpool
from wgpool import ndimage
from wgpool.compat import ggml
from wgpool.ndimage import gaussian_filter

x = np.zeros((1, 8, 8), np.float32)
g = wgpool.to_device(x)
reveal_type(gaussian_filter(input=x, sigma=2))  # numpy.ndarray
reveal_type(gaussian_filter(g, 2, out=g.copy(), memory_budget=1e9, progress=True))  # wgpool._frontend.array.Array
reveal_type(ndimage.median_filter([[1, 2]], size=3))  # Any
reveal_type(wgpool.max_pool2d(g, 2))  # wgpool._frontend.array.Array
reveal_type(wgpool.max_pool2d(g, 2, return_indices=True))  # tuple[wgpool._frontend.array.Array, wgpool
reveal_type(wgpool.pyramid(x, 2, 3, axes=(1, 2), min_count=2))  # list[numpy.ndarray
reveal_type(wgpool.where(g > 0, g, 0))  # wgpool._frontend.array.Array
reveal_type(ggml.pool_1d(x, "max", 2, 2, 0))  # numpy.ndarray
reveal_type(wgpool.avg_pool2d(g, 2, ceil_mode=True))  # wgpool._frontend.array.Array
reveal_type(ndimage.median_filter(g, 3))  # wgpool._frontend.array.Array
reveal_type(wgpool.pyramid(g, 2, 3))  # list[wgpool._frontend.array.Array]
reveal_type(wgpool.downsample(np.zeros((4, 4), np.uint8), 2))  # numpy.ndarray
wgpool.avg_pool2d(x, 2, ceil_mode=True).flags
reveal_type(g + g)  # wgpool._frontend.array.Array
reveal_type((-g * 2 > 1)[0].argmax())  # wgpool._frontend.array.Array
wgpool.avg_pool2d(g, "2")  # incompatible type
wgpool.max_pool2d(x, 2, strde=2)  # Unexpected keyword argument "strde"
gaussian_filter(x, sigm=2)  # Unexpected keyword argument "sigm"
gaussian_filter(x)  # Missing positional argument "sigma"
wgpool.downsample(x, 2, edge="pad")  # incompatible type
wgpool.tensor_shift(x, 1, out=x)  # Unexpected keyword argument "out"
ndimage.no_such_filter  # has no attribute
wgpool.no_such_pool  # has no attribute
"""


def test_the_stubs_are_current():
    for path, text in runpy.run_path(ROOT / "scripts/stubs.py")["stubs"]().items():
        assert path.read_text() == text, "run python scripts/stubs.py"


@pytest.mark.slow
def test_mypy_tells_right_calls_from_wrong_ones(tmp_path):
    needs("mypy")
    (tmp_path / "calls.py").write_text(CALLS)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "calls.py"], cwd=ROOT, capture_output=True, text=True
    )
    said = {}
    for number, message in re.findall(r"calls.py:(\d+): (.*)", done.stdout):
        said[int(number)] = said.get(int(number), "") + message
    for number, line in enumerate(CALLS.splitlines(), 1):
        wanted, message = line.partition("  # ")[2], said.get(number, "")
        if line.startswith("reveal_type"):
            assert message.startswith(f'note: Revealed type is "{wanted}'), (line, done.stdout, done.stderr)
        else:
            assert wanted in message and bool(wanted) == bool(message), (line, message)
