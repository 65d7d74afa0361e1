"""Find spots of any size.

`blob_log` looks for maxima over position and scale.
Data: NASA's Hubble eXtreme Deep Field, through scikit-image.
"""

import matplotlib.pyplot as plt

from wgpool.skimage import color, data, feature

sky = data.hubble_deep_field()[:300, :500]
blobs = feature.blob_log(color.rgb2gray(sky).astype("f4"), min_sigma=2, max_sigma=12, num_sigma=6, threshold=0.1)
print(f"{len(blobs)} spots")

_, axes = plt.subplots(1, 2, figsize=(10, 3.3), layout="constrained")
for each, title in zip(axes, ["sky", "spots"], strict=True):
    each.imshow(sky)
    each.set(title=title, xticks=[], yticks=[])
for row, column, sigma in blobs:
    axes[1].add_patch(plt.Circle((column, row), 2 * sigma, color="orange", fill=False))
plt.show()
