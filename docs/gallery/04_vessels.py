"""Trace vessels.

Sato's filter brings out ridges. Hysteresis keeps the faint ones that join strong ones, and a skeleton gives the length.
Data: a photograph of a retina by Mikael Häggström (CC0), through scikit-image.
"""

import matplotlib.pyplot as plt
import numpy as np

import wgpool
from wgpool import ndimage
from wgpool.skimage import data, filters, morphology

green = wgpool.downsample(wgpool.to_device(data.retina()[250:1150, 250:1150, 1]), 2, dtype="f4")
ridges = filters.sato(green, sigmas=(1, 2, 3))
vessels = filters.apply_hysteresis_threshold(ridges, *np.percentile(ridges, [86, 97]).tolist())
skeleton = morphology.skeletonize(vessels)
print(f"about {round(int(skeleton.sum()), -3):,} pixels of vessel")

panels = {"green channel": green, "ridges": np.sqrt(ridges), "skeleton": ndimage.maximum_filter(skeleton, 2)}
_, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
for each, (title, image) in zip(axes, panels.items(), strict=True):
    each.imshow(image, cmap="gray")
    each.set(title=title, xticks=[], yticks=[])
plt.show()
