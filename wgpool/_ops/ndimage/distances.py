"""Distance transforms. All three metrics separate by axis, so each is exact and costs the same for any input."""

import inspect
import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..._form import DType, supported
from ..._frontend.arguments import choice, flag, real_number, require_float
from ..._frontend.by_label import indices_along
from ..._frontend.numpy_table.ufuncs import SHADER
from ..._frontend.operation import Operation, Request, operation
from ..._frontend.symbolic import Symbolic
from ..._ir import Axis, Value
from ..._primitives.envelope import Envelope
from ..._primitives.map.node import as_dtype
from ..._primitives.pack_bits import WORD, PackBits
from ..._primitives.scan import Scan
from ..._primitives.window.reductions import reduction
from .convention import each, true_elements
from .record import scipys_errors
from .structures import generate_binary_structure

METRICS = {"chessboard": "chessboard", "taxicab": "taxicab", "cityblock": "taxicab", "manhattan": "taxicab"}
# Whole values are below this, and an element with no zero in sight has at least this. So no sum overflows.
FAR = 1 << 31
# The same for the gap along one line, which also limits the length of an axis.
NO_GAP = 1 << 30


class _Metric(NamedTuple):
    name: str
    steps: list[Any]  # between neighbours along each axis, in units; integers if uint32 holds every value
    unit: float

    @staticmethod
    def of(name: str, shape: Sequence[int], sampling: Any) -> "_Metric":
        given = [
            abs(float(real_number("sampling", own)))
            for own in each("sampling", 1 if sampling is None else sampling, len(shape))
        ]
        if not all(1e-100 < own < 1e100 for own in given):
            raise ValueError(f"sampling must be finite and not 0, but is {sampling}")
        ratios = list(map(Fraction, given))
        unit = Fraction(math.gcd(*(own.numerator for own in ratios)), math.lcm(*(own.denominator for own in ratios)))
        steps = [int(own / unit) for own in ratios]
        if sum((step * size) ** (1 + (name == "euclidean")) for step, size in zip(steps, shape, strict=True)) < FAR:
            return _Metric(name, steps, float(unit))
        return _Metric(name, given, 1.0)

    @property
    def far(self) -> Any:
        return np.uint32(FAR) if isinstance(self.steps[0], int) else np.float64(np.inf)

    def values(self, gaps: Any, axis: int) -> Any:
        lengths = gaps.astype(self.far.dtype) * self.steps[axis]
        return np.where(gaps >= NO_GAP, self.far, lengths * lengths if self.name == "euclidean" else lengths)

    def distances(self, values: Any, dtype: DType) -> Any:
        """An integer dtype has -1, or its greatest value, where there is no zero."""
        if dtype.kind in "iu":
            return np.where(values >= self.far, np.array(-1).astype(dtype)[()], values.astype(dtype))
        lengths = np.sqrt(values.astype("f8" if 8 in (dtype.itemsize, values.itemsize) else "f4"))
        return np.where(values >= self.far, np.inf, lengths * self.unit if self.unit != 1 else lengths).astype(dtype)


def _nearest_in_line(x: Value, axis: int) -> tuple[Any, Any]:
    """How far each element is from the nearest false one along an axis, and that one's index; of two, the first.

    The axis comes back as two, of words and of their bits. Within a word, the gap is a count of zeros. Running maxima
    over the words find the nearest in any other.
    """

    def from_earlier_words(words: Any, last_zeros: Any) -> Any:
        """How far each word's first element is from a zero before it, given the place of the last in each word."""
        places: Any = np.where(words != 0, starts + last_zeros, 0)
        return starts - Symbolic(
            Scan("max", places.dtype, axis, max(words.shape[axis], 1), exclusive=True)(places.value)
        )

    words, zeros, last = Symbolic(PackBits(axis, inverted=True)(x)), SHADER["leading_zeros"], WORD - 1
    # Places are counted from far before the start, so that 0 stands for none.
    starts, flipped = indices_along(axis, words, "u4") * WORD + NO_GAP, np.flip(words, axis)
    back = from_earlier_words(words, last - zeros(words))
    on = np.flip(from_earlier_words(flipped, zeros(flipped & -flipped)), axis)
    bits, back, on, start = (np.expand_dims(own, axis + 1 - x.ndim + own.ndim) for own in (words, back, on, starts))
    bit: Any = words._adopt(np.arange(WORD, dtype="u4").reshape(-1, *[1] * (x.ndim - 1 - axis)))
    bit = np.broadcast_to(bit, np.broadcast_shapes(bit.shape, bits.shape))
    low, high = bits << last - bit, bits >> bit
    back, on = (
        np.where(low != 0, zeros(low), back + bit),
        np.where(high != 0, last - zeros(high & -high), on + (last - bit)),
    )
    return np.minimum(back, on), start + bit + np.where(back <= on, -back, on) - NO_GAP


def _unpacked(by_words: Any, axis: int, shape: tuple[int, ...]) -> Any:
    joined = by_words.reshape(*shape[:axis], by_words.shape[axis] * WORD, *shape[axis + 1 :])
    return joined if joined.shape == shape else joined[(slice(None),) * axis + (slice(shape[axis]),)]


def _by_envelopes(x: Value, metric: _Metric, shifts: list[int] | None) -> list[Any]:
    """The values and, given each axis's place among their bits, the indices of the nearest zeros."""
    # The axis that comes last decides between ties. Without indices, lanes do best if they read across lines.
    backward = sorted(range(x.ndim), key=lambda i: (x.shape[i] < min(WORD, max(x.shape)), -i))
    first, *others = range(x.ndim) if shifts else backward
    gaps, places = _nearest_in_line(x, first)
    by_words = metric.values(gaps, first), np.where(gaps < NO_GAP, places, 0).astype("u8")
    arrays = [_unpacked(own, first, x.shape) for own in by_words[: 1 + bool(shifts)]]
    for i in (i for i in others if x.shape[i] > 1):
        node = Envelope(i, x.shape[i], metric.name, metric.steps[i], shifts[i] if shifts else 0)
        arrays = list(map(Symbolic, node.apply(*(own.value for own in arrays))))
    return arrays


def _by_boxes(x: Any, shifts: list[int]) -> list[Any]:
    """The same for the chessboard, whose ties do not separate by axis.

    Each element has a key: its distance, and then the index. Any distance is a sum of distinct powers of two, so it is
    enough to offer the keys once across a box of each such radius.
    """
    levels, bits = (max(x.shape) - 1).bit_length(), shifts[-1]
    if bits + levels > 62:
        raise ValueError(f"a shape of {x.shape} is above the limit for the chessboard's indices")
    keys = sum((indices_along(i, x, "u8") << shifts[i] for i in range(x.ndim)), x.astype("u8") << bits + levels)
    for radius in (1 << level for level in range(levels)):
        reaches = {i: min(radius, size - 1) for i, size in enumerate(x.shape)}
        box = {i: Axis.sliding(x.shape[i], x.shape[i], 2 * reach + 1, low=reach) for i, reach in reaches.items()}
        keys = np.minimum(keys, Symbolic(reduction(keys.value, "min", box)) + (radius << bits))
    return [np.where(keys >> bits + levels != 0, np.uint32(FAR), (keys >> bits).astype("u4")), keys]


def _transform(input: Value, name: str, sampling: Any, dtype: DType, *wanted: Any, last: bool = False) -> list[Value]:
    """Of several nearest zeros it takes the first in Fortran order, or else the `last` in C order."""
    distances, indices = map(flag, ("return_distances", "return_indices"), wanted)
    if not distances and not indices:
        raise ValueError("at least one of return_distances and return_indices must be True")
    x: Any = Symbolic(as_dtype(input, np.dtype(bool))).reshape(input.shape or (1,))
    if max(x.shape) > NO_GAP - WORD:
        raise ValueError(f"an axis of {max(x.shape):,} elements is above the limit of 2^30 - 32")
    metric = _Metric.of(name, x.shape, sampling)
    if last := last and indices:
        x, metric = np.flip(x).T, metric._replace(steps=metric.steps[::-1])
    shifts = [0, *itertools.accumulate(max(size - 1, 0).bit_length() for size in x.shape)]
    is_boxed = indices and name == "chessboard" and x.size
    values, *sources = _by_boxes(x, shifts) if is_boxed else _by_envelopes(x.value, metric, shifts if indices else None)
    along = [
        ((own & (1 << end) - 1) >> start).astype("i4") for own in sources for start, end in itertools.pairwise(shifts)
    ]
    if last:
        values, along = (
            np.flip(values).T,
            [np.flip(size - 1 - own).T for size, own in zip(x.shape, along, strict=True)][::-1],
        )
    results = [metric.distances(values, dtype)] * distances
    if indices:
        results.append(np.stack([np.where(values >= metric.far, -1, own) for own in along]))
    return [own.value for own in results]


class _Transform(Operation):
    """`distances` and `indices` are arrays to fill, which are then not returned."""

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        given = dict(**inspect.signature(self.translate).bind_partial(*args).arguments, **kwargs)
        outs = {name: given.pop(name, None) for name in ("distances", "indices")}
        wanted = {"distances": given.get("return_distances", True), "indices": given.get("return_indices", False)}
        with scipys_errors():
            for name in (name for name, out in outs.items() if out is not None):
                if not wanted[name] or given.get("out") is not None:
                    raise ValueError(f"{name} is given, so return_{name} must be True, and out must not be given")
        request = super().bind((), given)
        fills = [outs[name] for name in outs if wanted[name]]
        return request if all(out is None for out in fills) else request._replace(out=_Fills(fills))

    def plain_arguments(self) -> int:
        return self.parameters.index("distances")

    def _translated(self, *arguments: Any) -> Any:
        with scipys_errors():
            return super()._translated(*arguments)

    def run(self, *fields: Any, **named: Any) -> list[Any]:
        request = Request(*fields, **named)
        if type(fills := request.out) is not _Fills:
            return super().run(*request)
        if all(out is not None for out in fills):
            super().run(*request._replace(out=fills if fills[1:] else fills[0]))
            return [None]
        # One result is filled and the other is returned, so each is a call of its own.
        alone = [request.kwargs | {"return_distances": not i, "return_indices": bool(i)} for i in range(2)]
        found = [
            Operation.run(self, *request._replace(kwargs=own, out=out)) for own, out in zip(alone, fills, strict=True)
        ]
        return found[fills[0] is not None]


class _Fills(list[Any]):
    """For each result, the array to fill or None."""


@operation("ndimage", _Transform)
def distance_transform_edt(
    input: Value,
    sampling: float | Sequence[float] | None = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
    *,
    dtype: Any = np.float64,
) -> Sequence[Value]:
    """The exact Euclidean distance from each element to the nearest that is 0, or infinity if none is.

    Args:
        sampling: The spacing of the elements: one for all axes, or one for each.
        return_distances: Whether to give the distances.
        return_indices: Whether to give the index of that nearest element, as int32 with a first axis that has an entry
            for each of the input's. Of several it is the first in Fortran order, and if there is none it is -1.
        distances: An array to fill, in place of returning the distances.
        indices: The same for the indices.
        dtype: The float type of the distances.

    Examples:
        >>> ndimage.distance_transform_edt([1, 0, 1, 1], sampling=0.5).tolist()
        [0.5, 0.0, 0.5, 1.0]
    """
    require_float(input.form._replace(dtype=supported(dtype)), "dtype")
    return _transform(input, "euclidean", sampling, supported(dtype), return_distances, return_indices)


@operation("ndimage", _Transform)
def distance_transform_cdt(
    input: Value,
    metric: Any = "chessboard",
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Sequence[Value]:
    """The steps from each element to the nearest that is 0, as int32, or -1 if none is. See `distance_transform_edt`.

    Args:
        metric: "chessboard", where a step may be diagonal, or "taxicab"; or the structure that has the steps of either.
    """
    if not isinstance(metric, str):
        steps, ranks = true_elements("metric", metric, input.ndim), {"chessboard": input.ndim, "taxicab": 1}
        structures = {name: generate_binary_structure(input.ndim, rank) for name, rank in ranks.items()}
        centre = generate_binary_structure(input.ndim, 1).size // 2
        alike = (
            name
            for name, own in structures.items()
            if own.shape == steps.shape and set(np.flatnonzero(own != steps)) <= {centre}
        )
        if not (metric := next(alike, None)):
            raise ValueError("metric must have the steps of the chessboard or of the taxicab; for others use scipy's")
    name = METRICS[choice("metric", metric, METRICS)]
    return _transform(input, name, None, np.dtype("i4"), return_distances, return_indices)


@operation("ndimage", _Transform)
def distance_transform_bf(
    input: Value,
    metric: str = "euclidean",
    sampling: float | Sequence[float] | None = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Sequence[Value]:
    """`distance_transform_edt`, or with another `metric` `distance_transform_cdt` as uint32.

    As in scipy, of several nearest elements it takes the last in C order.
    """
    if (name := choice("metric", str(metric).lower(), ["euclidean", *METRICS])) == "euclidean":
        return _transform(input, name, sampling, np.dtype("f8"), return_distances, return_indices, last=True)
    return _transform(input, METRICS[name], None, np.dtype("u4"), return_distances, return_indices, last=True)
