"""sort.wgsl: sorts rows of keys in a buffer."""

from .._program import ceil_div
from .._shaders.templates import wgsl
from .builder import Builder, View
from .kernels.networks import sorting_network
from .kernels.rank_tile import HELD


def sort_rows(builder: Builder, keys: View, cells: int, row: int) -> None:
    """A row is a power of two, and at least `HELD`."""
    visits = [(4, 0)]
    visits += [(level, bit) for level in range(5, row.bit_length()) for bit in reversed(range(0, level, 4))]
    for level, bit in visits:
        shader = wgsl("sort", builder.limits, keyed=keys.cell, merges=level > 4, exchanges=sorting_network(HELD))
        params = {"items": cells // HELD, "row": row, "level": level, "bit": bit}
        builder.dispatch(shader, [(keys, cells)], params, ceil_div(cells // HELD, builder.limits.workgroup), 4 * cells)
