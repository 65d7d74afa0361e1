"""Draws docs/images/performance.png from the tables of docs/performance.md: python scripts/chart.py"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
# The first cell of a row of those tables, and what the chart calls it.
JOBS = {"count": "Count and measure objects"}
ON_THE_GPU = {
    "regionprops": "Table of regions",
    "canny": "Canny's edges",
    "label-blobs": "Labels",
    "edt-blobs": "Distance transform",
    "rotate-1": "Rotation",
    "gauss-2": "Gaussian, sigma 2",
    "median-31": "31x31 median",
    "stem": "3x3 max pool",
    "nonzero": "Indices of a mask",
    "power": "Power of float64",
}
FROM_THE_HOST = {
    "rolling median of 101 over 256x65536": "Rolling median of 101",
    "31x31 mean": "31x31 mean",
    "3x3 maximum": "3x3 maximum",
    "2x2 block mean": "Halving an image",
}


def time(cell):
    """In the unit of its table. Only tables of microseconds give some times in seconds."""
    return float(re.sub(r"[^\d.]", "", cell)) * (1e6 if " s" in cell else 1)


def leads():
    """For each row that has peers: the fastest of them, and its time over wgpool's."""
    for table in re.findall(r"(?:^\|.*\n)+", (DOCS / "performance.md").read_text(), re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        if "wgpool" not in header:
            continue
        ours = header.index("wgpool")
        for row in rows:
            cells = list(zip(header, row, strict=True))[ours + 1 :]
            if peers := {name.split(",")[0]: time(cell) for name, cell in cells if cell and name != "x floor"}:
                best = min(peers, key=peers.get)
                yield row[0], (best, peers[best] / time(row[ours]))


found = dict(leads())
groups = {
    "A whole job, from numpy to the table": JOBS,
    "Data on the GPU, against CUDA libraries": ON_THE_GPU,
    "numpy to numpy, against CPU libraries": FROM_THE_HOST,
}
heights = [len(labels) for labels in groups.values()]
figure, panels = plt.subplots(3, figsize=(8.5, 5.6), sharex=True, height_ratios=heights, layout="constrained")
for panel, (title, labels) in zip(panels, groups.items(), strict=True):
    for y, name in enumerate(labels):
        peer, lead = found[name]
        panel.barh(y, lead - 1, left=1, color="#0072b2" if lead > 1 else "#e69f00")
        figures = f"{lead:.2f}" if lead < 2 else f"{float(f'{lead:.2g}'):g}"
        panel.annotate(f"{figures} x {peer}", (max(lead, 1), y), (4, 0), textcoords="offset points", va="center")
    panel.axvline(1, color="black", linewidth=0.8)
    panel.set(xscale="log", xlim=(0.04, 2500), ylim=(len(labels) - 0.4, -0.6))
    panel.set_yticks(range(len(labels)), labels.values())
    panel.set_title(title, loc="left", fontsize=11, fontweight="bold")
    panel.spines[["top", "right"]].set_visible(False)
panels[-1].set_xticks([0.1, 1, 10, 100, 1000], ["0.1", "1", "10", "100", "1,000"])
panels[-1].set_xlabel("wgpool's speed over that of the fastest peer that was timed, on an NVIDIA H100")
figure.savefig(DOCS / "images/performance.png", dpi=100)
