"""The package as users install it: in a clean environment, outside the checkout."""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from .support import ROOT, needs

pytestmark = pytest.mark.install

PROGRAM = """
import sys, numpy as np, wgpool
assert sys.prefix in wgpool.__file__
x = np.arange(32, dtype=np.float32).reshape(1, 2, 4, 4)
for family in "wgsl", "glsl":
    with wgpool.use_kernels(family):
        assert np.array_equal(wgpool.max_pool2d(x, 2), x[..., 1::2, 1::2])
        assert wgpool.global_avg_pool(x).tolist() == [[7.5, 23.5]]
        assert np.array_equal(wgpool.tensor_shift(x.copy(), 1)[..., 1:], x[..., :3])
assert wgpool.default_device().stats()["dispatches"] >= 6
@wgpool.fuse
def spots(image):
    signal = wgpool.ndimage.white_tophat(wgpool.ndimage.gaussian_filter(image.astype("f4"), 1), 9)
    return (signal == wgpool.ndimage.maximum_filter(signal, 5)) & (signal > 50)
image = np.full((24, 32), 100, np.uint16)
image[6, 8] = image[15, 20] = 1000
assert np.argwhere(spots(image)).tolist() == [[6, 8], [15, 20]]
for extra in "torch", "testing", "plot", "xarray":
    try:
        getattr(wgpool, extra)
        sys.exit(f"{extra} needs nothing")
    except ImportError as error:
        assert f"wgpool[{extra}]" in str(error)
"""


def run(*command, cwd):
    clean = {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYTHONPATH", "XDG_RUNTIME_DIR", "NODEVICE_SELECT")
    }
    done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def check_installed(folder, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    python = folder / "env" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *requirements, cwd=folder)
    assert run(python, "-c", PROGRAM, cwd=folder).stderr == ""
    assert run(python.with_name("wgpool"), "--version", cwd=folder).stdout.startswith("wgpool ")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", "wgpool[skimage]", cwd=folder)
    run(python, "-c", re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], cwd=folder)


def test_a_wheel_from_the_sdist_with_the_oldest_dependencies(tmp_path):
    needs("build")
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    check_installed(tmp_path, *tmp_path.glob("*.whl"), *(re.sub(r">=([\d.]+).*", r"==\1", each) for each in required))


@pytest.mark.skipif(not (ROOT / ".git").exists() and not os.environ.get("CI"), reason="not a git checkout")
def test_a_git_url(tmp_path):
    check_installed(tmp_path, f"git+{ROOT.as_uri()}")
