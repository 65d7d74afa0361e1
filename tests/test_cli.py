"""`python -m wgpool`."""

import json
import math
import os
import re
from dataclasses import replace

import numpy as np
import pytest
from wgpool._bench.ndimage import crops, holes, ladder, peer_timing, rows, sweep as filter_sweep, workloads
from wgpool._bench.ndimage.inputs import filter_input
from wgpool._bench.ndimage.peers import Peer
from wgpool._bench.resident import Bench, verdicts

import wgpool
from wgpool._bench import host
from wgpool._bench.sweep import sweep
from wgpool._cli import bench_text
from wgpool._cli.main import main

from .support import needs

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
    spots = int(re.search(r"spots: (\d+) found", printed)[1])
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


def test_bench_writes_json(tmp_path):
    names = ["vgg", "stem-backward", "global-bfloat16", "volume", "max-3-u8", "host-half", "small-round-trip"]
    assert main(["bench", *names, "--no-peers", "--json", str(tmp_path / "out.json")]) == 0
    report = json.loads((tmp_path / "out.json").read_text())
    assert [row["name"] for row in report["resident"] + report["host"]] == names
    assert all(row["x_floor"] == pytest.approx(row["wgpool_us"] / row["floor_us"]) for row in report["resident"])


def test_the_volume_from_the_host_is_the_maximum_that_its_peers_compute():
    assert str(host.ROUND_TRIPS["host-volume"]) == "downsample(512x512x1024 uint16, 2, 'max')"


def test_the_sweep_is_seeded_and_large(capsys):
    calls = list(sweep(3, 120))
    assert calls == list(sweep(3, 120)) != list(sweep(4, 120))
    assert min(call.nbytes for call in calls) >= 64 << 20
    assert main(["bench", "--sweep", "2", "--no-peers"]) == 0
    assert "median of 2 calls" in capsys.readouterr().out


def test_bench_times_filters_and_the_ladder(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(ladder, "SIZES", (3, 5))
    assert main(["bench", "disk-2", "median-3-u8", "median-ladder", "--no-peers", "--json", str(tmp_path / "out")]) == 0
    report = json.loads((tmp_path / "out").read_text())
    assert [row["name"] for row in report["ndimage"]] == ["disk-2", "median-3-u8"]
    three, five = report["ladder"]
    assert five["x_before"] == pytest.approx(five["wgpool_us"] / three["wgpool_us"])
    assert f"to the size before: {five['x_before']:.2f} x, in ladder-5" in capsys.readouterr().out


def test_bench_times_regions_and_checks_their_results(capsys, monkeypatch):
    assert main(["bench", "roi-align-2", "--no-peers"]) == 0
    assert "us  roi_align(" in capsys.readouterr().out
    assert main(["bench", "fractional", "grad-fractional", "grad-roi-pool", "--no-peers"]) == 0
    assert capsys.readouterr().out.count("us  gradient of ") == 2
    monkeypatch.setattr(wgpool, "roi_pool", wgpool.roi_align)
    assert main(["bench", "roi-pool", "--no-peers"]) == 1
    assert "wgpool failed: 1 of 1" in capsys.readouterr().out


def test_bench_times_statistics_and_checks_their_results(tmp_path, capsys, monkeypatch):
    names = ["roll-mean-101-t0", "host-roll-median"]
    assert main(["bench", *names, "--no-peers", "--json", str(tmp_path / "out")]) == 0
    assert [row["name"] for row in json.loads((tmp_path / "out").read_text())["statistics"]] == names
    monkeypatch.setattr(wgpool, "rolling", lambda x, *args: x)
    assert main(["bench", names[0], "--no-peers"]) == 1
    assert "wgpool failed: 1 of 1" in capsys.readouterr().out


def test_a_wrong_filter_fails_its_row_and_the_run_goes_on(capsys, monkeypatch):
    monkeypatch.setattr(wgpool.reference.ndimage, "maximum_filter", wgpool.reference.ndimage.minimum_filter)
    assert main(["bench", "disk-2", "median-3-u8", "--no-peers"]) == 1
    assert "wgpool failed: 1 of 2 disk-2\n" in capsys.readouterr().out


def test_the_photograph_is_left_out_without_its_package(capsys, monkeypatch):
    monkeypatch.setattr(holes, "installed", lambda name: None)
    assert main(["bench", "host-fill-holes"]) == 0
    assert "left out: its photograph needs scikit-image" in capsys.readouterr().out


@pytest.mark.parametrize("kwargs", [{"size": 17}, {"size": (5, 3), "mode": "wrap"}, {"footprint": workloads.ball(2)}])
def test_the_check_of_a_filter_sees_the_corners_and_the_middle(kwargs):
    call, x = workloads.filter_call("", (40, 50), "uint16", "median_filter", **kwargs), filter_input((40, 50), "uint16")
    right = wgpool.reference.ndimage.median_filter(x, **kwargs)
    crops.check(call, x, right)
    for element in (0, 0), (0, -1), (-1, 0), (-1, -1), (20, 25):
        wrong = right.copy()
        wrong[element] += 1
        with pytest.raises(wgpool.WgpoolError, match="is wrong"):
            crops.check(call, x, wrong)


def test_the_sweep_of_filters_is_seeded_and_varied():
    calls = list(filter_sweep.sweep(3, 120))
    assert [*map(str, calls)] == [*map(str, filter_sweep.sweep(3, 120))] != [*map(str, filter_sweep.sweep(4, 120))]
    assert all(8e6 <= math.prod(call.shape) < 33e6 for call in calls)
    assert len({call.function for call in calls}) > 20
    assert {call.dtype for call in calls} == {"bool", *filter_sweep.DTYPES}


def _unreliable_peer(workload, x):
    if workload.name == "crashes":
        os._exit(3)
    if workload.name == "raises":
        raise MemoryError("no room")
    return None if workload.name == "lacks it" else (x.sum, lambda: None)


def test_a_peer_that_fails_costs_one_figure(capsys):
    median = workloads.filter_call("", (23, 23), "uint8", "median_filter", size=3)
    calls = [replace(median, name=name) for name in ("crashes", "lacks it", "works", "raises")]
    found = list(rows.rows(Bench(wgpool.default_device(), True, 2 << 20), calls, [Peer("other", _unreliable_peer)]))
    assert ["other" in row["peers_us"] for row in found] == [False, False, True, False]
    for row in found:
        bench_text.print_row(row)
    crashes, lacks_it, _, raises = capsys.readouterr().out.splitlines()
    assert "other FAILED (its process ended with the status 3)" in crashes
    assert "other" not in lacks_it
    assert "other FAILED (MemoryError: no room)" in raises


@pytest.mark.parametrize(("whole_seconds", "heights"), [(0.5, [16, 4096]), (5, [16, 64, 256]), (100, [16])])
def test_a_slow_peer_is_timed_on_a_strip(monkeypatch, whole_seconds, heights):
    # This peer's call does no work, and gives the time that it is meant to have taken.
    monkeypatch.setattr(peer_timing, "seconds_once", lambda call, wait: call())
    monkeypatch.setattr(peer_timing, "quick_seconds_per_call", lambda call, wait, warm: call())
    seen = []

    def prepare(workload, x):
        seen.append(len(x))
        return lambda: whole_seconds * len(x) / 4096, None

    call = workloads.filter_call("", (4096, 8), "uint8", "median_filter", size=31)
    assert list(peer_timing.stages(Peer("slow", prepare), call)) == [None, (whole_seconds, heights[-1] / 4096)]
    assert seen == heights


def test_the_summaries_name_the_rows_that_lose(capsys):
    def row(name, us, **peers):
        found = {"name": name, "wgpool_us": us, "target_us": 10, "floor_us": 1, "x_floor": us, "peers_us": peers}
        return found | verdicts(found)

    found = [row("good", 10, cupy=20), row("late", 11), row("behind", 5, cupy=4, npp=9)]
    bench_text.summarize_verdicts(found)
    assert capsys.readouterr().out == "targets missed: 1 of 3 late\nnot ahead of every peer: 1 of 2 behind\n"
    bench_text.summarize_sweep(found, "cupy", "CuPy")
    assert "slower than CuPy: 1 of 2 behind\n" in capsys.readouterr().out
