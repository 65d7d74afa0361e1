"""The properties that come from counts, boxes, moments and intensities, for all regions at once."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._form import NDArray
from ..._frontend import by_label
from ..._frontend.symbolic import composed
from ..._ops.ndimage.measurements import medians
from ..._ops.ndimage.zones import table_length

# A statistic of the GPU: its name, and then any channel; or for a moment, a channel or None and the powers.
Key = tuple[Any, ...]
BY_AXIS = ("place",), ("first",), ("last",)


@composed
def _statistics(labels: Any, image: Any, *, keys: Sequence[Key], slots: int) -> Any:
    """A row of float64 for each key, or for each axis."""
    table, axes, names = {"slots": slots, "origin": 1}, range(labels.ndim), {name for name, *_ in keys}

    def channel(i: int) -> Any:
        return image if image.ndim == labels.ndim else image[..., i]

    # The indices take the same two passes as the first channel does.
    @functools.cache
    def sums(i: int) -> Any:
        values = channel(i) if ("sum", i) in keys else None
        along = axes if "place" in names and not i else ()
        return by_label.sums(labels, values, axes=along, **table) if along or values is not None else None

    @functools.cache
    def ends(i: int) -> Any:
        values = channel(i) if {("min", i), ("max", i)} & set(keys) else None
        along = axes if names & {"first", "last", "moment"} and not i else ()
        return by_label.extremes(labels, values, axes=along, **table)

    @functools.cache
    def local(i: int) -> Any:
        return by_label.indices_along(i, labels, "u4") - by_label.of_each(ends(0)[-2][:, i], labels, **table)

    def moment(weight: int | None, *powers: int) -> Any:
        """From the corner of the box. Up to the second order, integers hold it exactly."""
        dtype = "i8" if weight is None and sum(powers) <= 2 else "f8"
        terms = [local(i).astype(dtype) for i, power in enumerate(powers) for _ in range(power)]
        return by_label.sums(
            labels, math.prod(terms, start=1 if weight is None else channel(weight).astype(dtype)), **table
        )[1]

    rows: dict[str, Callable[..., Any]] = {
        "count": lambda: sums(0)[0] if sums(0) else by_label.counts(labels, **table),
        "place": lambda: sums(0)[-1],
        "first": lambda: ends(0)[-2],
        "last": lambda: ends(0)[-1],
        "sum": lambda i: sums(i)[1],
        "min": lambda i: ends(i)[1],
        "max": lambda i: ends(i)[2],
        "variance": lambda i: by_label.variances(labels, channel(i), **table),
        "median": lambda i: medians(labels, channel(i), **table)[1],
        "moment": moment,
    }
    return np.concatenate(
        [rows[name](*details).astype(float, copy=False).T.reshape(-1, slots) for name, *details in keys]
    )


class Columns:
    """Each public method gives the property of its name, once `_fetch` has been asked for that."""

    def __init__(self, labels: Any, image: Any, spacing: NDArray, offset: NDArray) -> None:
        self._labels, self._image, self._spacing, self._offset = labels, image, spacing, offset
        self._ndim, self._count, self._names = labels.ndim, max(int(labels.max()), 0) if labels.size else 0, None
        if self._count > max(labels.size, 1 << 16):  # a table could not have a row for each number
            self._names = (names := np.asarray(np.unique(labels)))[names > 0]
            self._labels, self._count = np.searchsorted(self._names, labels, "right"), len(self._names)
        self._known: dict[Key, NDArray] = {}
        self._used: Any = None

    def _fetch(self, names: Sequence[str]) -> None:
        """Computes all that these properties need, with one wait."""
        needed = _keys_for(tuple(names), self._ndim, None if self._image is None else self._image.shape[self._ndim :])
        if keys := [key for key in needed if key not in self._known]:
            rows = np.asarray(_statistics(self._labels, self._image, keys=keys, slots=table_length(self._count)))
            self._used = np.flatnonzero(rows[0]) if self._used is None else self._used
            rows = rows[:, slice(self._count) if len(self._used) == self._count else self._used]
            for key in keys:
                self._known[key], rows = (
                    (rows[: self._ndim].T, rows[self._ndim :]) if key in BY_AXIS else (rows[0], rows[1:])
                )

    def _row(self, *key: Any) -> NDArray:
        return self._known[key]

    def _by_channel(self, column: Callable[[int], NDArray]) -> NDArray:
        if self._image is None:
            raise AttributeError("there is no intensity image")
        if self._image.ndim == self._ndim:
            return column(0)
        return np.stack([column(i) for i in range(self._image.shape[-1])], -1)

    def _moments(self, weight: int | None, order: int, is_central: bool = False) -> NDArray:
        """An axis of powers for each of the image's. Below order 3, those of a greater total power are left at 0."""
        moments = np.zeros((len(self._row("count")), *[order + 1] * self._ndim))
        for powers in itertools.product(range(order + 1), repeat=self._ndim):
            if order == 3 or sum(powers) <= order:
                key = ("moment", weight, *powers) if any(powers) else ("count",) if weight is None else ("sum", weight)
                moments.T[powers[::-1]] = self._row(*key) * np.prod(self._spacing ** np.array(powers))
        powers = np.arange(order + 1)  # type: ignore[assignment]
        for i, centre in enumerate(self._centres(moments).T if is_central else ()):
            # The binomial theorem moves the origin to the centre.
            lower = np.subtract.outer(powers, powers).clip(0)
            shift = np.vectorize(math.comb)(*np.ix_(powers, powers)) * (-centre[:, None, None]) ** lower
            moments = np.einsum("rpq,r...q->r...p", shift, moments.swapaxes(i + 1, -1)).swapaxes(i + 1, -1)
        return moments

    def _centres(self, moments: NDArray) -> NDArray:
        units = np.eye(self._ndim, dtype=int)
        return np.asarray(moments[:, *units] / moments[:, *units * 0])

    def label(self) -> NDArray:
        return np.asarray(self._used + 1 if self._names is None else self._names[self._used])

    def num_pixels(self) -> NDArray:
        return self._row("count").astype(np.int64)

    def area(self) -> NDArray:
        return np.asarray(self._row("count") * self._spacing.prod())

    def bbox(self) -> NDArray:
        return np.vstack([self._row("first").T, self._row("last").T + 1]).astype(np.int64).T

    def area_bbox(self) -> NDArray:
        return np.asarray(((self._row("last") + 1 - self._row("first")) * self._spacing).prod(1))

    def extent(self) -> NDArray:
        return np.asarray(self.area() / self.area_bbox())

    def equivalent_diameter_area(self) -> NDArray:
        return np.asarray((2 * self._ndim * self.area() / np.pi) ** (1 / self._ndim))

    def centroid(self) -> NDArray:
        return np.asarray(self._row("place") / self._row("count")[:, None] * self._spacing + self._offset)

    def centroid_local(self) -> NDArray:
        return np.asarray((self._row("place") / self._row("count")[:, None] - self._row("first")) * self._spacing)

    def centroid_weighted_local(self) -> NDArray:
        return self._by_channel(lambda i: self._centres(self._moments(i, 1)))

    def centroid_weighted(self) -> NDArray:
        corners = self._row("first") * self._spacing + self._offset
        return self._by_channel(lambda i: self._centres(self._moments(i, 1)) + corners)

    def moments(self) -> NDArray:
        return self._moments(None, 3)

    def moments_central(self) -> NDArray:
        return self._moments(None, 3, True)

    def moments_weighted(self) -> NDArray:
        return self._by_channel(lambda i: self._moments(i, 3))

    def moments_weighted_central(self) -> NDArray:
        return self._by_channel(lambda i: self._moments(i, 3, True))

    def inertia_tensor(self) -> NDArray:
        units = np.eye(self._ndim, dtype=int)
        spread = self._moments(None, 2, True)[:, *(units[:, None] + units).T] / self._row("count")[:, None, None]
        return np.asarray(np.einsum("rii->r", spread)[:, None, None] * units - spread)

    def inertia_tensor_eigvals(self) -> NDArray:
        return np.asarray(np.linalg.eigvalsh(self.inertia_tensor())[:, ::-1].clip(0))

    def _axis_length(self, i: int) -> NDArray:
        """Of the ellipse or the ellipsoid with the same second moments."""
        values = self.inertia_tensor_eigvals()
        return np.asarray(
            np.sqrt((16 if self._ndim == 2 else 20) * (values.sum(1) / (self._ndim - 1) - values[:, i]).clip(0))
        )

    def axis_major_length(self) -> NDArray:
        return self._axis_length(-1)

    def axis_minor_length(self) -> NDArray:
        return self._axis_length(0)

    def _require_plane(self) -> None:
        if self._ndim != 2:
            raise NotImplementedError("this property is only for images with two axes")

    def eccentricity(self) -> NDArray:
        self._require_plane()
        major, minor = self.inertia_tensor_eigvals().T
        return np.asarray(np.sqrt(1 - np.divide(minor, major, out=np.ones_like(major), where=major > 0)))

    def orientation(self) -> NDArray:
        self._require_plane()
        (a, b), (_, c) = self.inertia_tensor().transpose(1, 2, 0)
        return np.where(a == c, np.where(b < 0, np.pi / 4, -np.pi / 4), np.arctan2(-2 * b, c - a) / 2)

    def intensity_mean(self) -> NDArray:
        return self._by_channel(lambda i: self._row("sum", i) / self._row("count"))

    def intensity_std(self) -> NDArray:
        return self._by_channel(lambda i: np.sqrt(self._row("variance", i)))

    def intensity_min(self) -> NDArray:
        return self._by_channel(functools.partial(self._row, "min"))

    def intensity_max(self) -> NDArray:
        return self._by_channel(functools.partial(self._row, "max"))

    def intensity_median(self) -> NDArray:
        return self._by_channel(functools.partial(self._row, "median"))


class _Rehearsal(Columns):
    """Has one made-up region, and notes the statistics that it is asked for."""

    def _row(self, *key: Any) -> NDArray:
        return self._known.setdefault(key, np.ones((1, self._ndim) if key in BY_AXIS else 1))


@functools.lru_cache(256)
def _keys_for(names: Sequence[str], ndim: int, channels: tuple[int, ...] | None) -> list[Key]:
    labels = np.ones((1,) * ndim, int)
    image = None if channels is None else np.ones(labels.shape + channels)
    rehearsal = _Rehearsal(labels, image, np.ones(ndim), np.zeros(ndim))
    rehearsal._used = np.flatnonzero(rehearsal.num_pixels())
    with np.errstate(all="ignore"):
        for name in names:
            getattr(rehearsal, name)()
    return list(rehearsal._known)


NAMES = [name for name in vars(Columns) if not name.startswith("_")]
