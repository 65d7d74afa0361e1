"""A node that wgpool does not have streams and runs on Dask, by saying how it splits."""

from dataclasses import dataclass

import numpy as np

import wgpool
from wgpool._frontend.core import compute
from wgpool._ir import Axis, Link, Node, Split
from wgpool._primitives.map.elementwise import apply
from wgpool._primitives.window.reductions import reduction

from ..support import needs, noise


@dataclass(frozen=True)
class BelowPeak(Node):
    """A series less its maximum. Each tile needs the merged maximum, so its split has a finish."""

    size: int

    def results(self, *inputs):
        return inputs

    def lower(self, builder, inputs, results):
        raise AssertionError("the whole series was planned at once")

    def follows(self, x):
        return [Link(0, 0, 0, Axis.plain(x.size))]

    def widened(self, region):
        return ((range(self.size),),)

    def cropped(self, region, x):
        return self, [region]

    def global_axes(self, *inputs):
        return [0]

    def split(self, blocks, x):
        count = -(-x.shape[0] // blocks[0])
        partial = reduction(x, "max", {0: Axis.sliding(x.shape[0], count, blocks[0], blocks[0])})
        peak = reduction(partial, "max", {0: Axis.whole(count)})
        return Split((partial,), (peak,), (apply("subtract", x, peak),))


below_peak = wgpool.fuse(lambda x: compute("below peak", BelowPeak(x.size), x * 2) + 1)


def test_it_streams():
    x = noise(300_000)
    np.testing.assert_array_equal(below_peak(x, memory_budget=1 << 20), x * 2 - x.max() * 2 + 1)


def test_it_runs_on_dask():
    x = noise(1000)
    found = below_peak(needs("dask.array").from_array(x, 150))
    assert found.numblocks == (7,)
    np.testing.assert_array_equal(found.compute(), x * 2 - x.max() * 2 + 1)
