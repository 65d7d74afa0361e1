"""`python -m wgpool`."""

import json

import numpy as np
import pytest

import wgpool
from wgpool._bench.sweep import sweep
from wgpool._cli.main import main

from .support import needs


def test_info(capsys):
    assert main(["info"]) == 0
    assert f"* {wgpool.default_device().adapter.summary}" in capsys.readouterr().out


@pytest.mark.parametrize("own", [None, np.zeros((3, 5, 4), np.uint8), np.arange(600, dtype=np.uint16).reshape(20, 30)])
def test_demo(tmp_path, capsys, own):
    image = needs("PIL.Image")
    if own is not None:
        image.fromarray(own).save(tmp_path / "in.png")
    assert main(["demo", *[str(tmp_path / "in.png")] * (own is not None), "-o", str(tmp_path / "out.png")]) == 0
    assert capsys.readouterr().out.count("  ok") == 8
    assert np.asarray(image.open(tmp_path / "out.png")).std() > 10


@pytest.mark.parametrize(
    "argv", [["demo", "nowhere.png"], ["demo", __file__], ["bench", "nothing"], ["demo", "--adapter", "none"]]
)
def test_a_bad_command_gets_one_line(capsys, argv):
    assert main(argv) == 1
    assert capsys.readouterr().err.count("\n") == 1


def test_bench_writes_json(tmp_path):
    names = ["vgg", "stem-backward", "volume", "host-half", "small-round-trip"]
    assert main(["bench", *names, "--no-peers", "--json", str(tmp_path / "out.json")]) == 0
    report = json.loads((tmp_path / "out.json").read_text())
    assert [row["name"] for row in report["resident"] + report["host"]] == names
    assert all(row["x_floor"] == pytest.approx(row["wgpool_us"] / row["floor_us"]) for row in report["resident"])


def test_the_sweep_is_seeded_and_large(capsys):
    calls = list(sweep(3, 120))
    assert calls == list(sweep(3, 120)) != list(sweep(4, 120))
    assert min(call.nbytes for call in calls) >= 64 << 20
    assert main(["bench", "--sweep", "2", "--no-peers"]) == 0
    assert "median of 2 calls" in capsys.readouterr().out
