"""Shares a memory budget among the threads that make one level, and sizes their work."""

import math
from typing import NamedTuple

from .. import _threads
from .._program import ceil_div
from .boxes import Shape, elements_within, grown
from .layout import Chunking, Level

# A tile of this size is worth a call to the GPU.
TILE_BYTES = 16 << 20
# While a store is read, its elements exist as chunks and as the array that they are put into.
READ_COPIES = 2
# While elements are written, all of them may exist compressed, and a chunk this many times more.
CHUNK_COPIES = 2
# The shares of the budget for the threads, and for chunks of the input that wait. The GPU has what is left.
THREADS_SHARE, WAITING_SHARE = 5 / 8, 1 / 8
# Threads beyond the cores keep those busy while others wait for the disk or the GPU.
SPARE_THREADS = 2
# This many threads use the GPU at once, if each can have this much of the budget.
MAX_LANES, LANE_BYTES = 4, 64 << 20


class Source(NamedTuple):
    """What a pass reads."""

    shape: Shape
    itemsize: int
    chunks: Shape | None
    is_viewed: bool  # whether a tile of it is a view, which takes no memory


class Sizing(NamedTuple):
    """A thread takes a job, which gives whole files of the new level, and reads it a tile at a time."""

    job: Shape  # both in elements of the source
    tile: Shape
    piece: Shape | None  # whole chunks of the source, if the tiles cut across those
    tiles: int
    threads: int
    least_budget: int
    waiting_bytes: int
    lanes: int
    lane_bytes: int


def size_pass(source: Source, copy: Chunking | None, made: tuple[Level, Chunking] | None, budget: int) -> Sizing:
    """For a pass that stores the source as it is, or makes the next level of it, or both."""
    shape, itemsize, cores = source.shape, source.itemsize, _threads.cores()
    ones = (1,) * len(shape)
    factors = made[0].factors if made else ones
    elements = min(TILE_BYTES, budget // (4 * cores)) // itemsize

    least_tile = tuple(map(math.lcm, copy.file if copy else source.chunks or ones, factors))
    least_job = tuple(map(int.__mul__, made[1].file, factors)) if made else least_tile
    # A small level is still shared among the cores.
    job = grown(least_job, shape, min(elements, math.prod(shape) // cores))
    tile = tuple(map(min, grown(least_tile, tuple(map(min, job, shape)), elements), job))

    # The elements that a thread holds at most: those that it has read, those that it has made, and those being written.
    read, reduced = elements_within(tile, shape), elements_within(job, shape) // math.prod(factors) if made else 0
    chunk = max(math.prod(each.chunks) for each in (copy, made and made[1]) if each)
    held = (0 if source.is_viewed else READ_COPIES * read) + reduced
    held += max(read if copy else 0, reduced) + CHUNK_COPIES * chunk
    least_budget = math.ceil(held * itemsize / THREADS_SHARE)
    budget = max(budget, least_budget)

    piece, waiting = None, 0
    if source.chunks and any(
        side < size and side % chunk
        for block in (job, tile)
        for side, size, chunk in zip(block, shape, source.chunks, strict=True)
    ):
        piece, waiting = grown(source.chunks, shape, elements // 4), int(budget * WAITING_SHARE)
        held += READ_COPIES * elements_within(piece, shape)

    room = int(budget * THREADS_SHARE)
    threads = max(1, min(cores + SPARE_THREADS, math.prod(map(ceil_div, shape, job)), room // (held * itemsize)))
    left = budget - waiting - min(room, threads * held * itemsize)
    lanes = max(1, min(MAX_LANES, threads, left // LANE_BYTES))
    sides = zip(shape, job, tile, strict=True)
    tiles = math.prod(n // outer * ceil_div(outer, inner) + ceil_div(n % outer, inner) for n, outer, inner in sides)
    return Sizing(job, tile, piece, tiles, threads, least_budget, waiting, lanes, left // lanes)
