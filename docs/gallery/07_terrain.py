"""Find ridges and rough ground in a GeoTIFF.

An open raster brings its nodata along, so a hole stays a hole and does not spread.
Data: elevations around the Jacksboro fault, from matplotlib's samples, with a hole cut in.
"""

import matplotlib.pyplot as plt
import numpy as np
import rasterio
from matplotlib.cbook import get_sample_data

import wgpool

heights = get_sample_data("jacksboro_fault_dem.npz")["elevation"]
heights[140:190, 220:300] = -32768
place = rasterio.Affine(1 / 1200, 0, -84.41375, 0, -1 / 1200, 36.73292)
with rasterio.open("terrain.tif", "w", "GTiff", *heights.shape[::-1], 1, "EPSG:4269", place, "int16", -32768) as file:
    file.write(heights, 1)

disk = np.hypot(*np.ogrid[-10:11, -10:11]) <= 10
with rasterio.open("terrain.tif") as raster:
    ground = raster.read(1, masked=True)
    position = ground - wgpool.focal(raster, "mean", footprint=disk, dtype="f4")
    roughness = wgpool.focal(raster, "std", 5)
print(f"ridges stand up to {position.max():.0f} m above their surroundings")

panels = (
    ("height", ground, "terrain"),
    ("above the surroundings", position, "RdBu_r"),
    ("roughness", roughness, "magma"),
)
_, axes = plt.subplots(1, 3, figsize=(10, 2.8), layout="constrained")
for each, (title, image, colours) in zip(axes, panels, strict=True):
    plt.colorbar(each.imshow(image, cmap=colours), label="m", shrink=0.8)
    each.set(title=title, xticks=[], yticks=[])
plt.show()
