"""The elements that one invocation of unrolled.wgsl loads along an axis, and the windows that they are in."""

import math
from typing import NamedTuple

from ...._ir import Axis
from ...._program import ceil_div

# Elements of a border that are found among a tile's own. Each costs a comparison in every tile.
MAX_SWAPS = 30

Taps = tuple[tuple[int, int], ...]  # each tap's element in the tile, and its place in the window


class TileAxis(NamedTuple):
    """With `channels`, each position of the axis is that many elements, and all of these count elements."""

    outputs: int
    step: int  # elements from one tile to the next
    corner: int  # where the first tile starts
    elements: tuple[int, ...]
    checked: tuple[int, ...]  # those that may lie outside the array
    windows: tuple[tuple[Taps, Taps], ...]  # each in two parts, in the order of their folding
    channels: int = 1
    # A border's element, the tile's own element that it mirrors, and the corner of the tile in which it
    # does: whether that is counted from the end of the axis, and where it is.
    swaps: tuple[tuple[int, int, bool, int], ...] = ()


def tile_axis(axis: Axis, count: int, vector: int = 1, channels: int = 1) -> TileAxis:
    """A tile of `count` windows, which starts on a `vector`."""
    corner = axis.start(0) * channels // vector * vector
    # Splitting where other windows split too pays once they share several elements.
    shared = axis.taps if axis.is_regular and axis.dilation == 1 and axis.taps > axis.num + 2 else 0
    windows = []
    for j in range(count):
        places = []
        for at in range(axis.start(j), axis.stop(j), axis.dilation):
            first = axis.forward_first
            tap = at - axis.start(j) if first is None else j - (at * axis.den + first) // axis.num
            if tap % axis.forward_dilation == 0:
                places.append((at * channels - corner, tap))
        cut = len(places) - (j * axis.num) % shared if shared else 0
        for channel in range(channels):
            taps = [(element + channel, tap) for element, tap in places]
            windows.append((tuple(reversed(taps[:cut])), tuple(taps[cut:])))
    elements = sorted({element for window in windows for part in window for element, _ in part})
    # The last window may be any of its tile's, unless the tiles come out even.
    high = axis.overhang[1]
    end = (axis.stop(0 if axis.count % count else count - 1) - high) * channels if high else math.inf
    checked = tuple(element for element in elements if not 0 <= corner + element < end)
    step = count * axis.num // axis.den * channels
    return TileAxis(count * channels, step, corner, tuple(elements), checked, tuple(windows), channels)


def with_swaps(axis: Axis, tile: TileAxis, run: int) -> TileAxis | None:
    """Borders from elements that the tile has loaded anyway, in runs of `run`, if it has all that they need."""
    if axis.border in ("skip", "constant"):
        return tile
    if axis.border == "wrap" or sum(axis.overhang) > min(axis.size - 1, MAX_SWAPS):
        return None
    channels, swaps, loaded = tile.channels, [], {element // run for element in tile.elements}
    last = ceil_div(axis.count * channels, tile.outputs) - 1
    near = min(last, sum(axis.overhang))
    for number in sorted({*range(near + 1), *range(last - near, last + 1)}):
        corner = tile.corner + number * tile.step
        for element in tile.elements:
            at, channel = divmod(corner + element, channels)
            if not 0 <= at < axis.size and at < axis.stop(axis.count - 1):
                mirrored = axis.element_at(at) * channels + channel - corner
                if mirrored // run not in loaded:
                    return None
                swaps.append((element, mirrored, at > 0, corner - axis.size * channels * (at > 0)))
    return tile._replace(swaps=tuple(swaps))
