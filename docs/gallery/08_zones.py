"""Take statistics by zone.

Any array of labels serves as the zones. Here they are bands of height, and the values are slopes.
Data: elevations around the Jacksboro fault, from matplotlib's samples.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import get_sample_data

from wgpool import ndimage

heights = get_sample_data("jacksboro_fault_dem.npz")["elevation"].astype("f4")
# A pixel is 93 m from north to south, and 74 m from west to east.
south, east = ndimage.sobel(heights, 0) / (8 * 93), ndimage.sobel(heights, 1) / (8 * 74)
slope = np.degrees(np.arctan(np.hypot(south, east)))
zones = (heights // 100).astype("i4")
index = np.unique(zones)
mean, spread = ndimage.mean(slope, zones, index), ndimage.standard_deviation(slope, zones, index)
print(f"the steepest band starts at {100 * index[mean.argmax()]} m, with {mean.max():.0f} degrees")

_, (left, middle, right) = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")
left.imshow(zones, cmap="terrain", interpolation="nearest")
middle.imshow(slope, cmap="magma")
right.errorbar(100 * index + 50, mean, spread, fmt="o")
left.set(title="zones", xticks=[], yticks=[])
middle.set(title="slope", xticks=[], yticks=[])
right.set(xlabel="height in m", ylabel="slope in degrees")
plt.show()
