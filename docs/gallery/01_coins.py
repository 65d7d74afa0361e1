"""Count and measure objects.

A top-hat evens out the light, Otsu's threshold finds the objects, and `regionprops_table` measures them.
Data: Greek coins from Pompeii, in the Brooklyn Museum, through scikit-image.
"""

import matplotlib.pyplot as plt
import numpy as np

from wgpool import ndimage
from wgpool.skimage import data, filters, measure, morphology

image = data.coins()
flat = ndimage.white_tophat(ndimage.gaussian_filter(image.astype("f4"), 2), 81)
mask = ndimage.binary_fill_holes(flat > filters.threshold_otsu(flat))
labels = measure.label(morphology.remove_small_objects(mask, max_size=60))
table = measure.regionprops_table(labels, image, ["label", "area", "centroid"])
print(f"{len(table['area'])} coins")

_, (left, middle, right) = plt.subplots(1, 3, figsize=(10, 2.9), layout="constrained")
left.imshow(image, cmap="gray")
middle.imshow(np.ma.masked_equal(labels, 0) % 20, cmap="tab20", interpolation="nearest")
for label, row, column in zip(table["label"], table["centroid-0"], table["centroid-1"], strict=True):
    middle.text(column, row, label, ha="center", va="center")
right.bar(table["label"], table["area"])
left.set(title="image", xticks=[], yticks=[])
middle.set(title="labels", xticks=[], yticks=[])
right.set(title="table", xlabel="label", ylabel="area in pixels")
plt.show()
