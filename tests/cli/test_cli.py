"""`python -m wgpool`."""

import re

import numpy as np
import pytest

import wgpool
from wgpool._cli.main import main

from ..support import needs

RAMP = np.arange(600, dtype=np.uint16).reshape(20, 30)
# The mean of its first 8 x 8 block is 0, where no relative tolerance holds.
SIGNED_WITH_A_GAP = np.where(RAMP == 599, np.nan, RAMP - 108.5).astype(np.float32)


def test_info(capsys):
    assert main(["info"]) == 0
    assert f"* {wgpool.default_device().adapter.summary}" in capsys.readouterr().out


@pytest.fixture
def quick_demo(monkeypatch):
    """Its timings are short, and its default images are corners of the real ones."""
    data = needs("skimage.data")
    for name in "astronaut", "hubble_deep_field":
        monkeypatch.setattr(data, name, getattr(data, name)()[:200, :300].copy)
    monkeypatch.setattr("wgpool._cli.demo.WARM_SECONDS", 0)


@pytest.mark.slow
@pytest.mark.usefixtures("quick_demo")
@pytest.mark.parametrize("own", [None, np.zeros((3, 5, 4), np.uint8), RAMP, SIGNED_WITH_A_GAP])
def test_demo(tmp_path, capsys, own):
    image = needs("PIL.Image")
    if own is not None:
        image.fromarray(own).save(tmp_path / "in.tif")
    assert main(["demo", *[str(tmp_path / "in.tif")] * (own is not None), "-o", str(tmp_path / "out.png")]) == 0
    printed = capsys.readouterr().out
    assert printed.count("  ok") == 10
    assert len(re.findall(r"^(wgpool|scipy), .* \d+\.\d\d$", printed, re.MULTILINE)) == 3
    picture = np.asarray(image.open(tmp_path / "out.png"))
    assert picture.std() > 10
    spots = int(re.search(r"are shown, of (\d+)", printed)[1])
    assert own is not None or spots > 10
    has_rings = (picture[-300:, -550:] == (255, 165, 0)).all(axis=-1).any()
    assert has_rings == (spots > 0)


@pytest.mark.usefixtures("quick_demo")
def test_the_demo_fails_if_scipy_disagrees(tmp_path, capsys, monkeypatch):
    needs("PIL.Image").fromarray(RAMP).save(tmp_path / "in.tif")
    monkeypatch.setattr(needs("scipy.ndimage"), "white_tophat", lambda x, size: x)
    assert main(["demo", str(tmp_path / "in.tif"), "-o", str(tmp_path / "out.png")]) == 1
    assert capsys.readouterr().out.count("WRONG") == 1


@pytest.mark.parametrize(
    "argv", [["demo", "nowhere.png"], ["demo", __file__], ["bench", "nothing"], ["demo", "--adapter", "none"]]
)
def test_a_bad_command_gets_one_line(capsys, argv):
    assert main(argv) == 1
    assert capsys.readouterr().err.count("\n") == 1
