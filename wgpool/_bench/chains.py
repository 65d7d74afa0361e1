"""Times fused functions: on the device beside the floor, and from the host beside CuPy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import wgpool

from .._form import NDArray
from .peers import installed
from .resident import Bench
from .workloads import random


class Chain(NamedTuple):
    text: str
    side: int
    inputs: int
    function: Callable[..., Any]  # takes a module of filters, and then the arrays
    resident: bool = True


def _top_hat(filters: Any, x: Any) -> Any:
    return x - filters.maximum_filter(filters.minimum_filter(x, 31), 31)


CHAINS = {
    "fused-arithmetic": Chain("a * b + c", 8192, 3, lambda _, a, b, c: a * b + c),
    "fused-max-3": Chain("maximum_filter(x, 3) - x", 8192, 1, lambda filters, x: filters.maximum_filter(x, 3) - x),
    **{f"host-tophat-{side}": Chain("31x31 top-hat", side, 1, _top_hat, resident=False) for side in (2048, 4096, 8192)},
}
# The result is checked in its first and last row, which depend on no more rows than this.
CHECKED_ROWS = 32


def _row(bench: Bench, name: str, chain: Chain) -> dict[str, Any]:
    side = 128 if bench.most_bytes else chain.side
    inputs = [np.roll(random((side, side), "float32"), i, 1) for i in range(chain.inputs)]
    given = [wgpool.to_device(x, bench.device) for x in inputs] if chain.resident else inputs
    fused = wgpool.fuse(lambda *arrays: chain.function(wgpool.ndimage, *arrays))
    options = {} if chain.resident else {"device": bench.device}
    result = np.asarray(fused(*given, **options))
    for rows, row in (np.s_[:CHECKED_ROWS], 0), (np.s_[-CHECKED_ROWS:], -1):
        expected = chain.function(wgpool.reference.ndimage, *(x[rows] for x in inputs))
        if not np.allclose(result[row], expected[row], 1e-5, 1e-5):
            raise wgpool.WgpoolError(f"the result of {chain.text} is wrong")
    seconds = bench.seconds(lambda: fused(*given, **options))
    found = {"name": name, "call": f"{chain.text}, fused, of {side}x{side} float32", "wgpool_us": seconds * 1e6}
    if chain.resident:
        found |= bench.beside_floor(seconds, sum(x.nbytes for x in inputs) + result.nbytes)
    return found | {"peers_us": _cupy(bench, chain, inputs)}


def _cupy(bench: Bench, chain: Chain, inputs: Sequence[NDArray]) -> dict[str, float]:
    if not bench.with_peers or bench.most_bytes or not (filters := installed("cupyx.scipy.ndimage")):
        return {}
    cupy = installed("cupy")
    if not chain.resident:
        return {"cupy": 1e6 * bench.seconds(lambda: filters.white_tophat(cupy.asarray(inputs[0]), 31).get())}
    arrays = list(map(cupy.asarray, inputs))
    return {"cupy": 1e6 * bench.seconds(lambda: chain.function(filters, *arrays), cupy.cuda.runtime.deviceSynchronize)}


def rows(bench: Bench, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    return (_row(bench, name, chain) for name, chain in CHAINS.items() if name in names)
