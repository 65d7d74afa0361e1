"""The notebooks in docs/ run from top to bottom."""

import os

import pytest

from .support import ROOT, needs

# What each must show somewhere among its outputs.
SHOWN = {
    "tour": {"text/html", "image/png", "application/vnd.jupyter.widget-view+json"},
    "microscopy": {"image/png", "stdout", "application/vnd.jupyter.widget-view+json"},
    "terrain": {"image/png", "stdout"},
    "kernels": {"text/html"},
    "fuzzing": {"stdout"},
}
ALSO_NEEDED = {"microscopy": ("tensorstore", "yaozarrs", "zarr"), "terrain": ("xarray",)}
FOLDER = ROOT / "docs" / "notebooks"


def test_every_notebook_is_listed():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == set(SHOWN)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHOWN)
def test_a_notebook_is_stored_without_outputs_and_runs(name, tmp_path):
    """The lengths that microscopy.ipynb invites its reader to change are changed."""
    for package in "ipykernel", "ipywidgets", "matplotlib", "skimage", *ALSO_NEEDED.get(name, ()):
        needs(package)
    notebook = needs("nbformat").read(FOLDER / f"{name}.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    for cell in cells:
        cell.source = cell.source.replace("SIGMA, SIZE = 2.0, 25", "SIGMA, SIZE = 3.5, 15")
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    client = needs("nbclient").NotebookClient(notebook, timeout=240)
    client.execute(cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})
    outputs = [output for cell in cells for output in cell.outputs]
    # A display that raises does not fail its cell.
    assert not [output for output in outputs if output.output_type == "error"]
    assert {kind for output in outputs for kind in output.get("data") or [output.name]} >= SHOWN[name]
