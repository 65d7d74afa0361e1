"""Draws docs/images/performance.png: python scripts/chart.py RESULTS.json, from `wgpool bench --json`."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

SERIES = {"wgpool": "#0072b2", "torch.compile": "#e69f00", "torch": "#999999"}
LONGEST = 5.5

report = json.loads(Path(sys.argv[1]).read_text())
rows = [row for row in report["resident"] if "torch.compile" in row["peers_us"]]
figure, axes = plt.subplots(figsize=(10, 3.6), layout="constrained")
for i, (name, colour) in enumerate(SERIES.items()):
    ratios = np.array([row["peers_us"].get(name, row["wgpool_us"]) / row["floor_us"] for row in rows])
    label = "PyTorch eager" if name == "torch" else name
    bars = axes.bar(np.arange(len(rows)) + 0.28 * (i - 1), ratios.clip(max=LONGEST), 0.28, color=colour, label=label)
    axes.bar_label(bars, [f"{ratio:.1f}" if ratio < LONGEST else f"{ratio:.0f}\n↑" for ratio in ratios], fontsize=7)
axes.axhline(1, color="black", linewidth=0.8, linestyle="--", zorder=0)
axes.set_xticks(range(len(rows)), [row["name"] for row in rows])
axes.set(
    ylabel="time / memory floor (lower is better)", ylim=(0, LONGEST + 0.7), title=report["adapter"].split(" (")[0]
)
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, ncols=3, loc="upper right")
figure.savefig(Path(__file__).parents[1] / "docs/images/performance.png", dpi=110)
