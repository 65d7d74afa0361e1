"""Runs the scripts of docs/gallery/, and writes their pictures and the gallery's page: python scripts/gallery.py"""

import ast
import contextlib
import io
import runpy
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "gallery"
OPENING = """# Gallery

Find your job by its picture. Each script runs as it is, with the extras `plot` and `skimage`; the GeoTIFF also needs
rasterio.
"""


def run(script, picture):
    """Saves the script's figure, and gives what it printed."""
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cannot be shown")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            runpy.run_path(script)
    plt.savefig(picture, dpi=90, pil_kwargs={"quality": 85})
    plt.close()
    return printed.getvalue().strip()


def section(script, printed):
    title, _, text, credit = ast.get_docstring(ast.parse(script.read_text("utf-8"))).splitlines()
    link = f"[{script.name}]({script.name})"
    return f"\n## {title[:-1]}\n\n![{title[:-1]}]({script.stem}.jpg)\n\n{text}\n{link} prints `{printed}`.\n{credit}\n"


if __name__ == "__main__":
    sections = [section(script, run(script, script.with_suffix(".jpg"))) for script in sorted(FOLDER.glob("*.py"))]
    (FOLDER / "index.md").write_text(OPENING + "".join(sections), "utf-8")
