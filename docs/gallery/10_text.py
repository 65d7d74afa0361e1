"""Threshold under uneven light.

Otsu gives one threshold for the whole page. Sauvola gives each pixel its own, from the window around it.
Data: a scanned page, through scikit-image.
"""

import matplotlib.pyplot as plt

from wgpool.skimage import data, filters

page = data.page()
panels = {
    "page": page,
    "Otsu": page > filters.threshold_otsu(page),
    "Sauvola": page > filters.threshold_sauvola(page, 25),
}
print(f"ink covers {1 - panels['Sauvola'].mean():.0%} of the page")

_, axes = plt.subplots(1, 3, figsize=(10, 2), layout="constrained")
for each, (title, image) in zip(axes, panels.items(), strict=True):
    each.imshow(image, cmap="gray")
    each.set(title=title, xticks=[], yticks=[])
plt.show()
