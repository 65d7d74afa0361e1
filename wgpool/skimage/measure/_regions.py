"""Regions as objects and as tables. What `_columns.py` lacks, scikit-image computes from each region's crop."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import skimage.measure
from skimage.measure._regionprops import PROPS, RegionProperties, _props_to_dict

from ..._form import NDArray
from .._calls import on_gpu
from ._columns import NAMES, Columns

# A larger image is read a crop at a time, and a smaller one is downloaded once.
MOST_DOWNLOADED = 1 << 30
TUPLES = "bbox", "centroid", "centroid_weighted"


class _Crops:
    """Stands for an image, of which nothing is read until a crop is asked for."""

    def __init__(self, x: Any) -> None:
        self.x, self.shape, self.ndim, self.dtype = x, x.shape, x.ndim, x.dtype

    def __getitem__(self, box: Any) -> NDArray:
        self.x = np.asarray(self.x) if self.x.nbytes <= MOST_DOWNLOADED else self.x
        return np.asarray(self.x[box])


class _Table:
    def __init__(self, labels: Any, image: Any, spacing: Any, offset: Any) -> None:
        if labels.ndim not in (2, 3) or labels.dtype.kind not in "iu":
            raise TypeError(f"the labels must be integers with 2 or 3 axes, not {labels.dtype} of shape {labels.shape}")
        if image is not None and (image.shape[: labels.ndim] != labels.shape or image.ndim > labels.ndim + 1):
            raise ValueError(f"the intensity image must have the shape {labels.shape}, and at most a last axis more")
        steps = np.ones(labels.ndim) if spacing is None else np.asarray(spacing)
        if steps.dtype.kind not in "iuf" and steps.shape in ((), (labels.ndim,)):
            raise TypeError(f"spacing must hold numbers, but is {spacing!r}")
        shifts = np.zeros(labels.ndim, int) if offset is None else np.asarray(offset)
        if steps.shape not in ((), (labels.ndim,)) or not np.isfinite(steps).all() or shifts.shape != (labels.ndim,):
            raise ValueError(f"spacing and offset must have a finite number for each of {labels.ndim} axes")
        self.columns = Columns(labels, image, np.broadcast_to(steps, labels.ndim).astype(float), shifts)
        self.images = [x if x is None else _Crops(x) for x in (labels, image)]
        self.options, self.known = {"spacing": spacing, "offset": shifts}, dict[str, NDArray]()

    def fetch(self, names: Sequence[str]) -> dict[str, NDArray]:
        if missing := [name for name in names if name not in self.known]:
            self.columns._fetch(missing)
            with np.errstate(all="ignore"):
                self.known |= {name: getattr(self.columns, name)() for name in missing}
        return self.known

    def regions(self, cache: bool, extra_properties: Any) -> list["Region"]:
        known, regions = self.fetch(["label", "bbox"]), []
        for row, (label, box) in enumerate(zip(known["label"].tolist(), known["bbox"].tolist(), strict=True)):
            slices = tuple(map(slice, box, box[len(box) // 2 :]))
            regions.append(
                Region(slices, label, *self.images, cache, extra_properties=extra_properties, **self.options)
            )
            regions[-1]._table, regions[-1]._row = self, row
        return regions


class Region(RegionProperties):  # type: ignore[misc]
    """scikit-image's. The first time that one region is asked for a property of `Columns`, all regions get it."""

    def __reduce__(self) -> Any:
        """A pickle holds scikit-image's own kind of region, with the images."""
        images = [x if x is None else np.asarray(x[...]) for x in self._table.images]
        options = self._table.options | {"extra_properties": list(self._extra_properties.values())}
        return functools.partial(RegionProperties, **options), (self.slice, self.label, *images, self._cache_active)

    def _from_table(self, name: str) -> Any:
        value = self._table.fetch([name])[name][self._row]
        return tuple(value.tolist()) if name in TUPLES and value.ndim == 1 else value


for _name in set(NAMES) - {"label"}:
    setattr(Region, _name, property(functools.partial(Region._from_table, name=_name)))


@on_gpu
def regionprops(
    label_image: Any,
    intensity_image: Any = None,
    cache: bool = True,
    *,
    extra_properties: Any = None,
    spacing: Any = None,
    offset: Any = None,
) -> list[Any]:
    """An object for each label above 0, whose properties are computed when they are first read."""
    return _Table(label_image, intensity_image, spacing, offset).regions(cache, extra_properties)


@on_gpu
def regionprops_table(
    label_image: Any,
    intensity_image: Any = None,
    properties: Sequence[str] = ("label", "bbox"),
    *,
    cache: bool = True,
    separator: str = "-",
    extra_properties: Any = None,
    spacing: Any = None,
) -> dict[str, NDArray]:
    """A column on the host for each property, or for each entry of one, with a row for each label above 0."""
    table, found = _Table(label_image, intensity_image, spacing, None), dict[str, NDArray]()
    names = {name: PROPS.get(name, name) for name in (*properties, *(own.__name__ for own in extra_properties or ()))}
    known = table.fetch(["label", *(own for own in names.values() if own in NAMES)])
    if not len(known["label"]):
        empty = (
            x if x is None else np.zeros([*[3] * label_image.ndim, *x.shape[label_image.ndim :]], x.dtype)
            for x in (label_image, intensity_image)
        )
        return found | skimage.measure.regionprops_table(  # type: ignore[no-any-return]
            *empty, properties, separator=separator, extra_properties=extra_properties
        )
    regions = functools.cache(lambda: table.regions(cache, extra_properties))
    for name, own in names.items():
        if own not in NAMES:
            found |= _props_to_dict(regions(), [name], separator)
            continue
        for entry in np.ndindex(known[own].shape[1:]):
            found[separator.join([name, *map(str, entry)])] = np.ascontiguousarray(known[own][:, *entry])
    return found
