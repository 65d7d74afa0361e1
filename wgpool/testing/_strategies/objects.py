"""Valid arguments for labels and distance transforms."""

from typing import Any

import numpy as np

from ..._form import NDArray
from .maker import Arguments, Maker, given
from .morphology import shapes


def _mask(m: Maker) -> NDArray:
    x = shapes(m, m.shape(m.pick(2, 1, 3, 2, 4)))
    if x.dtype == bool and m.sometimes(4):
        # Long runs, and zeros that are far apart or missing.
        x = np.random.default_rng(m.integer(0, 99)).random(x.shape) * x.size > m.pick(2, 8, 0)
    return x


def label(m: Maker) -> Arguments:
    x, kind = _mask(m), m.pick("cross", "box", "any")
    structure = (np.random.default_rng(m.integer(0, 99)).random((3,) * x.ndim) < 0.3) | (kind == "box")
    options: dict[str, Any] = {} if kind == "cross" else {"structure": structure | np.flip(structure)}
    return (x,), options | given(output=(m.pick(None, None, None, "int64", "uint32", "float32"), None))


def _results(m: Maker) -> dict[str, Any]:
    indices = m.sometimes()
    return given(return_indices=(indices, False), return_distances=(not (indices and m.sometimes(3)), True))


def euclidean(m: Maker, takes_dtype: bool = True) -> Arguments:
    x, options = _mask(m), _results(m)
    # Rounding would decide between the ties of a spacing whose square is not exact.
    spacings = 1, 2, 0.5, 1.25, 129, *[0.3, 1e-7] * ("return_indices" not in options)
    options |= {"sampling": tuple(m.pick(*spacings) for _ in x.shape)} if m.sometimes() else {}
    return (x,), options | ({"dtype": "float32"} if takes_dtype and m.sometimes(3) else {})


def steps(m: Maker) -> Arguments:
    return (_mask(m), m.pick("chessboard", "taxicab")), _results(m)


def any_metric(m: Maker) -> Arguments:
    return steps(m) if m.sometimes() else euclidean(m, takes_dtype=False)
