"""The manual builds in strict mode, and its examples run, as do those of the docstrings."""

import doctest
import re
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


@pytest.mark.slow
def test_the_manual_builds(tmp_path):
    needs("mkdocstrings")
    done = subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "-d", tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "reference.html").read_text()
    assert all(f'id="wgpool.{name}"' in reference for name in ("max_pool2d", "Array.numpy", "ndimage.median_filter"))
