"""The manual builds in strict mode, and its examples run, as do those of the docstrings."""

import doctest
import importlib
import inspect
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

import wgpool
from wgpool import ndimage

from .support import ROOT, needs

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if EXAMPLE.search(page.read_text())]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    code = "\n".join(EXAMPLE.findall(page.read_text()))
    for package in re.findall(r"^(?:import|from) (\w+)", code, re.MULTILINE) + ["ipywidgets"] * ("plot" in code):
        needs(package)
    exec(compile(code, page.name, "exec"), {"__name__": "example"})


def test_docstring_examples_give_what_they_show():
    names = {"np": np, "wgpool": wgpool, "ndimage": ndimage, "xr": needs("xarray")}
    documented = [getattr(module, name) for module in (wgpool, ndimage, wgpool.xarray) for name in module.__all__]
    # Without a module, the finder also looks into classes that were defined in a private one.
    found = [test for each in documented for test in doctest.DocTestFinder().find(each, module=False, globs=names)]
    runner, report = doctest.DocTestRunner(verbose=False), []
    for test in found:
        runner.run(test, out=report.append)
    assert not report, "".join(report)
    # No example in the source lies where this test does not look.
    assert runner.tries == sum(path.read_text().count(" >>> ") for path in ROOT.glob("wgpool/**/*.py")) > 0


@pytest.mark.parametrize("path", sorted(ROOT.glob("docs/gallery/*.py")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_gallery_script_gives_what_the_gallery_shows(path, tmp_path):
    needs("rasterio")
    gallery = runpy.run_path(ROOT / "scripts" / "gallery.py")
    printed = gallery["run"](path, picture := tmp_path / "picture.jpg")
    assert gallery["section"](path, printed) in (ROOT / "docs/gallery/index.md").read_text("utf-8")
    found, shown = (np.asarray(needs("PIL.Image").open(each), float) for each in (picture, path.with_suffix(".jpg")))
    assert found.shape == shown.shape and abs(found - shown).mean() < 8


# Their first sentences say it, or they are for a `with` block.
WITHOUT_RETURNS = "adapters", "default_device", "profile", "use_kernels", "write_ome_zarr"
SUBMODULES = "color exposure feature filters measure morphology restoration segmentation transform util"


@pytest.mark.parametrize("name", ["", ".ndimage", *(f".skimage.{each}" for each in SUBMODULES.split())])
def test_a_docstring_says_what_each_parameter_means_and_what_is_returned(name):
    needs("skimage")
    module = importlib.import_module(f"wgpool{name}")
    functions = [each for each in map(vars(module).get, module.__all__) if inspect.isfunction(each)]
    for function in (each for each in functions if each.__module__.startswith("wgpool")):
        own = inspect.signature(function).parameters.keys() - {"device", "out", "memory_budget", "progress"}
        assert own <= set(re.findall(r"^    \**(\w+): ", function.__doc__, re.MULTILINE)), function.__name__
        assert "Returns:" in function.__doc__ or function.__name__ in WITHOUT_RETURNS


@pytest.mark.slow
def test_the_manual_builds(tmp_path):
    needs("mkdocstrings")
    done = subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "-d", tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "reference.html").read_text()
    assert all(f'id="wgpool.{name}"' in reference for name in ("max_pool2d", "Array.numpy", "ndimage.median_filter"))
