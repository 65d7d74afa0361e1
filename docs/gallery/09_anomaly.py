"""Mark what stands out in a series.

A rolling median and a rolling spread say what is usual. The same calls take a million series side by side.
Data: the daily volume of trade in Google's shares, through matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import get_sample_data

import wgpool

days = get_sample_data("goog.npz")["price_data"]
volume = np.log10(days["volume"])
usual = wgpool.rolling(volume, "median", 60, min_count=20)
spread = wgpool.rolling(volume, "std", 60, min_count=20)
unusual = volume > usual + 3 * spread
print(f"{unusual.sum()} of {len(days):,} days stand out")

_, axes = plt.subplots(figsize=(10, 2.8), layout="constrained")
axes.fill_between(days["date"], 10 ** (usual - 3 * spread), 10 ** (usual + 3 * spread), color="lightblue")
axes.plot(days["date"], days["volume"], linewidth=0.6)
axes.plot(days["date"][unusual], days["volume"][unusual], "o", color="orangered")
axes.set(yscale="log", ylabel="shares a day")
plt.show()
