"""The manual builds in strict mode, and its examples run."""

import re
import subprocess
import sys

import pytest

from .support import ROOT, needs

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if EXAMPLE.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    code = "\n".join(EXAMPLE.findall(page.read_text()))
    for package in re.findall(r"^(?:import|from) (\w+)", code, re.MULTILINE) + ["ipywidgets"] * ("plot" in code):
        needs(package)
    exec(compile(code, page.name, "exec"), {"__name__": "example"})


def test_the_manual_builds(tmp_path):
    needs("mkdocstrings")
    done = subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "-d", tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "reference.html").read_text()
    assert all(f'id="wgpool.{name}"' in reference for name in ("max_pool2d", "Array.numpy", "ndimage.median_filter"))
