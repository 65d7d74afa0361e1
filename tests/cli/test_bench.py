"""`python -m wgpool bench`."""

import contextlib
import json
import math
import os
import sys
from dataclasses import replace

import pytest

import wgpool
from wgpool._bench import peer_process, sweep_filters, sweep_objects
from wgpool._bench.check import check
from wgpool._bench.peers import PEERS, Peer
from wgpool._bench.runner import Runner, judged
from wgpool._bench.sweep import sweep
from wgpool._bench.table import GROUPS, ROWS
from wgpool._bench.workload import ball, filter_call
from wgpool._cli.bench import summaries, text
from wgpool._cli.main import main


def timed_rows(path, *names):
    assert main(["bench", *names, "--no-peers", "--json", str(path / "out.json")]) == 0
    return json.loads((path / "out.json").read_text())["rows"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [
        [
            "vgg",
            "stem-backward",
            "global-bfloat16",
            "volume",
            "fused-max-3",
            "max-3-u8",
            "host-half",
            "small-round-trip",
        ],
        ["disk-2", "median-3-u8", "roll-mean-101-t0", "roll-mean-10001", "host-roll-median"],
        ["fractional", "roi-align-2", "grad-roi-pool", "grad-fractional"],
    ],
)
def test_bench_writes_json(tmp_path, names):
    rows = timed_rows(tmp_path, *names)
    assert [row["name"] for row in rows] == names
    resident = [row for row in rows if not ROWS[row["name"]].from_host]
    assert all(row["x_floor"] == pytest.approx(row["wgpool_us"] / row["floor_us"]) for row in resident)


def test_each_row_has_its_own_name_and_each_peer_a_row():
    rows = [(group, row) for group in GROUPS for row in GROUPS[group]]
    assert len(ROWS) == len(rows) and not ROWS.keys() & GROUPS.keys()
    assert all(any(peer.takes(*row) for row in rows) for peer in PEERS)


def test_the_volume_from_the_host_is_the_maximum_that_its_peers_compute():
    assert str(ROWS["host-volume"]) == "downsample(512x512x1024 uint16, 2, 'max')"


def test_the_sweep_is_seeded_and_large(capsys):
    calls = list(sweep(3, 120))
    assert calls == list(sweep(3, 120)) != list(sweep(4, 120))
    assert min(call.nbytes for call in calls) >= 64 << 20
    assert main(["bench", "--sweep", "2", "--no-peers"]) == 0
    assert "median of 2 calls" in capsys.readouterr().out


def test_the_ladder_gives_its_greatest_step(tmp_path, capsys):
    three, five = timed_rows(tmp_path, "ladder-3", "ladder-5")
    assert f"size before: {five['wgpool_us'] / three['wgpool_us']:.2f}, in ladder-5" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("row", "name", "wrong"),
    [
        ("roi-pool", "roi_pool", wgpool.roi_align),
        ("roll-mean-101-t0", "rolling", lambda x, *args, **kwargs: x),
        ("roll-mean-10001", "rolling", lambda x, *args, **kwargs: x),
        ("disk-2", "ndimage.maximum_filter", wgpool.ndimage.minimum_filter),
    ],
)
def test_a_wrong_result_fails_its_row_and_the_run_goes_on(capsys, monkeypatch, row, name, wrong):
    monkeypatch.setattr(f"wgpool.{name}", wrong)
    assert main(["bench", row, "small-resident", "--no-peers"]) == 1
    assert f"wgpool failed: 1 of 2 {row}\n" in capsys.readouterr().out


def test_the_photograph_is_left_out_without_its_package(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.data", None)
    assert main(["bench", "host-fill-holes", "--no-peers"]) == 0
    assert "left out: it needs the package skimage" in capsys.readouterr().out


@pytest.mark.parametrize("kwargs", [{"size": 17}, {"size": (5, 3), "mode": "wrap"}, {"footprint": ball(2)}])
def test_the_check_of_a_filter_sees_the_corners_and_the_middle(kwargs):
    call = filter_call("", (40, 50), "uint16", "median_filter", **kwargs)
    right = wgpool.reference.ndimage.median_filter(*call.inputs(), **kwargs)
    check(call, call.inputs(), right)
    for place in (0, 0), (0, -1), (-1, 0), (-1, -1), (20, 25):
        wrong = right.copy()
        wrong[place] += 1
        with pytest.raises(wgpool.WgpoolError, match="is wrong"):
            check(call, call.inputs(), wrong)


def test_the_sweep_of_filters_is_seeded_and_varied():
    calls = list(sweep_filters.sweep(3, 120))
    assert [*map(str, calls)] == [*map(str, sweep_filters.sweep(3, 120))] != [*map(str, sweep_filters.sweep(4, 120))]
    assert all(8e6 <= math.prod(call.shape) < 33e6 for call in calls)
    assert len({call.function for call in calls}) > 20
    assert {call.dtype for call in calls} == {"bool", *sweep_filters.DTYPES}
    assert any("nodata" in call.kwargs for call in calls)


def test_the_sweep_of_objects_varies_shapes_and_dtypes():
    calls = list(sweep_objects.sweep(3, 48))
    assert {"label", "rotate", "canny"} <= {call.short_name for call in calls if 8e6 <= math.prod(call.shape) < 33e6}
    double = next(call for call in calls if call.dtype == "float64" and call.short_name == "zoom")
    assert [(x.shape, x.dtype) for x in replace(double, shape=(5, 6)).inputs()] == [((5, 6), "float64")]


@pytest.mark.slow
def test_the_rows_without_a_gpu_are_whole_and_beside_scipy(tmp_path):
    assert main(["bench", "cpu-dilate", "cpu-demo", "--json", str(tmp_path / "out.json")]) == 0
    dilation, job = json.loads((tmp_path / "out.json").read_text())["rows"]
    assert "2000x2003" in dilation["call"] and job["target_us"] == pytest.approx(job["peers_us"]["scipy"] / 1.5)


def _unreliable_peer(workload, arrays):
    if workload.name == "crashes":
        os._exit(3)
    if workload.name == "raises":
        raise MemoryError("no room")
    return None if workload.name == "lacks it" else (arrays[0].sum, lambda: None)


def test_a_peer_that_fails_costs_one_figure():
    median = filter_call("", (23, 23), "uint8", "median_filter", size=3)
    peer = Peer("other", "numpy", _unreliable_peer, lambda group, row: True)
    with contextlib.closing(Runner(wgpool.default_device(), [peer])) as runner:
        found = [runner.row("", replace(median, name=name)) for name in ("crashes", "lacks it", "works", "raises")]
    assert ["other" in row["peers_us"] for row in found] == [False, False, True, False]
    crashes, lacks_it, _, raises = map(text, found)
    assert "other FAILED (its process ended with the status 3)" in crashes
    assert "other" not in lacks_it
    assert "other FAILED (MemoryError: no room)" in raises


@pytest.mark.parametrize(("whole_seconds", "heights"), [(0.5, [16, 4096]), (5, [16, 64, 256]), (100, [16])])
def test_a_slow_peer_is_timed_on_a_strip(monkeypatch, whole_seconds, heights):
    # This peer's call does no work, and gives the time that it is meant to have taken.
    monkeypatch.setattr(peer_process, "seconds_each", lambda call, wait: call())
    monkeypatch.setattr(peer_process, "seconds_per_call", lambda call, wait, warm: call())
    seen = []

    def prepare(workload, arrays):
        seen.append(len(arrays[0]))
        return lambda: whole_seconds * len(arrays[0]) / 4096, None

    call = filter_call("", (4096, 8), "uint8", "median_filter", size=31)
    assert list(peer_process.stages(prepare, call)) == [None, (whole_seconds, heights[-1] / 4096)]
    assert seen == heights


def test_the_summaries_name_the_rows_that_lose():
    def row(name, us, **peers):
        return judged(
            {"group": "", "name": name, "wgpool_us": us, "peers_us": peers}, replace(ROWS["stem"], target_us=10)
        )

    found = [row("good", 10, cupy=20), row("late", 11), row("behind", 5, cupy=4, npp=9)]
    assert list(summaries(found)) == ["targets missed: 1 of 3 late", "not ahead of every peer: 1 of 2 behind"]
