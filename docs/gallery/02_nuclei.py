"""Divide nuclei that touch.

Around a brown gland, the nuclei are blue. The distance from the background peaks in each, and a watershed parts them.
Data: a stained section of colonic glands, from the Center for Microscopy and Molecular Imaging, through scikit-image.
"""

import matplotlib.pyplot as plt
import numpy as np

from wgpool import ndimage
from wgpool.skimage import data, feature, filters, morphology, segmentation

section = data.immunohistochemistry()[280:, 190:500]
blueness = (section[..., 2].astype("f4") - section[..., 0]).clip(0)
flat = ndimage.white_tophat(ndimage.gaussian_filter(blueness, 1.5), 25)
mask = morphology.remove_small_objects(flat > filters.threshold_otsu(flat), max_size=20)
depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
seeds = np.zeros(mask.shape, bool)
seeds[tuple(feature.peak_local_max(depth, 5, 1.5, exclude_border=False).T)] = True
labels = segmentation.watershed(-depth, ndimage.label(seeds)[0], mask=mask)
print(f"about {round(int(labels.max()), -1)} nuclei")

_, axes = plt.subplots(1, 3, figsize=(10, 2.9), layout="constrained")
axes[0].imshow(section)
axes[1].imshow(depth, cmap="magma")
axes[2].imshow(np.ma.masked_equal(labels, 0) % 20, cmap="tab20", interpolation="nearest")
for each, title in zip(axes, ["section", "distance from the background", "nuclei"], strict=True):
    each.set(title=title, xticks=[], yticks=[])
plt.show()
