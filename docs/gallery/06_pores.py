"""Measure the pores of a volume.

Labels tell which pores reach through the sample. The largest ball that covers a voxel gives its pore's radius.
Data: scikit-image's synthetic blobs.
"""

import matplotlib.pyplot as plt
import numpy as np

import wgpool
from wgpool import ndimage
from wgpool.skimage import data

pores = wgpool.to_device(data.binary_blobs(128, n_dim=3, volume_fraction=0.2, rng=1))
labels, count = ndimage.label(pores)
through = np.isin(labels, np.intersect1d(labels[0], labels[-1])) & pores
depth = ndimage.distance_transform_edt(pores, dtype="f4")
radius = np.zeros_like(pores, "u1")
for r in range(1, int(depth.max()) + 1):
    radius[ndimage.distance_transform_edt(depth < r, dtype="f4") < r] = r
print(f"{count} pores fill {float(pores.mean()):.0%}; those that reach through, {float(through.mean()):.0%}")

_, (left, middle, right) = plt.subplots(1, 3, figsize=(10, 3.3), layout="constrained")
left.imshow(pores[64].astype("u1") + through[64], cmap="Blues")
middle.imshow(radius[64], cmap="magma")
sizes = np.bincount(radius[pores]).numpy()
right.bar(range(1, len(sizes)), sizes[1:] / sizes.sum())
left.set(title="dark pores reach through", xticks=[], yticks=[])
middle.set(title="radius", xticks=[], yticks=[])
right.set(xlabel="radius in voxels", ylabel="share of the pores' volume")
plt.show()
