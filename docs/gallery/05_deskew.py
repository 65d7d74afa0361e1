"""Deskew a light-sheet volume.

A stage-scanned stack is sheared, so round things lean in it. One affine map gives cubic voxels.
Data: simulated beads, as a sheet at 32 degrees would see them.
"""

import matplotlib.pyplot as plt
import numpy as np

from wgpool import ndimage

# It takes (plane, row, column) of the stack to (z, y, x) of the sample. Planes lie two pixels apart.
angle, shape = np.deg2rad(32), (70, 100, 64)
forward = np.array([[0, np.sin(angle), 0], [2, np.cos(angle), 0], [0, 0, 1]])
cubic = tuple(int(size) + 1 for size in forward @ (np.array(shape) - 1))

centres = np.random.default_rng(0).random(cubic) < 4e-5
beads = ndimage.gaussian_filter((ndimage.distance_transform_edt(~centres) < 4).astype("f4"), 0.7) + 0.1
stack = ndimage.affine_transform(beads, forward, output_shape=shape, order=1, mode="nearest")

deskewed = ndimage.affine_transform(stack, np.linalg.inv(forward), output_shape=cubic, order=1)
print(f"from {stack.shape} to {deskewed.shape}")

_, (left, right) = plt.subplots(1, 2, figsize=(10, 2.6), width_ratios=[1, 4], layout="constrained")
left.imshow(stack.max(axis=2).T, cmap="magma", vmin=0)
right.imshow(deskewed.max(axis=2), cmap="magma", vmin=0)
left.set(title="from the side", xticks=[], yticks=[])
right.set(title="deskewed", xticks=[], yticks=[])
plt.show()
