"""Random chains of windows, arithmetic, slices and statistics, and the ways to run one that must agree.

A chain is Python text, so a failure can be pasted and run. Its elements stay small whole numbers, so every way must
give the same bits. Only its last line may round.
"""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

from .. import _api, ndimage, reference
from .._form import NDArray, kind_of
from ._calls import Drawing
from ._compare import assert_close, assert_same
from ._literal import literal
from ._strategies.filters import MODES
from ._strategies.maker import Maker, Options, installed_dtypes

WAYS = "eager", "fused", "resident", "tiled", *(["dask"] if importlib.util.find_spec("dask") else [])
# Sums of this many elements of this size are exact in float32.
MAX_ELEMENTS, MAX_VALUE = 2000, 4000


@dataclass(frozen=True, repr=False)
class Chain:
    inputs: tuple[NDArray, ...]
    lines: tuple[str, ...]  # each defines the next of v0, v1, ..., after the inputs
    outputs: tuple[int, ...]
    rounds: bool  # whether the last line does

    def source(self) -> str:
        count = len(self.inputs)
        body = [f"    v{i} = {line}" for i, line in enumerate(self.lines, count)]
        results = "".join(f"v{i}, " for i in self.outputs)
        return "\n".join([f"def chain({', '.join(f'v{i}' for i in range(count))}):", *body, f"    return ({results})"])

    def function(self, module: Any = _api, filters: Any = ndimage) -> Callable[..., tuple[Any, ...]]:
        exec(self.source(), scope := {"wgpool": module, "ndimage": filters})
        return scope["chain"]  # type: ignore[no-any-return]

    def run(self, way: str, device: _api.Device | None = None) -> list[NDArray]:
        chain = self.function()
        if way in ("eager", "resident"):
            found = (chain if way == "eager" else _api.fuse(chain))(*(_api.to_device(x, device) for x in self.inputs))
        elif way == "dask":
            import dask.array as da

            lazy = _api.fuse(chain)(*(da.from_array(x, [size // 3 + 1 for size in x.shape]) for x in self.inputs))
            found = da.compute(*lazy)
        else:
            budget = self._budget(way)
            found = within_budget(budget, lambda own: _api.fuse(chain)(*self.inputs, device=device, memory_budget=own))
        return list(map(np.asarray, found))

    def call_source(self, way: str) -> str:
        """Python for what `run` does first, given `inputs` and `device`."""
        if way in ("eager", "resident"):
            function = "chain" if way == "eager" else "wgpool.fuse(chain)"
            return f"{function}(*(wgpool.to_device(x, device) for x in inputs))"
        return f"wgpool.fuse(chain)(*inputs, device=device, memory_budget={self._budget(way)})"

    def _budget(self, way: str) -> int | None:
        return 2000 + 30 * max(x.size for x in self.inputs) if way == "tiled" else None

    def verify(self, results: list[NDArray], filters: Any = reference.ndimage) -> None:
        expected = self.function(reference, filters)(*self.inputs)
        for i, got, want in zip(self.outputs, results, expected, strict=True):
            if self.rounds and i == len(self.inputs) + len(self.lines) - 1:
                assert_close(got, np.asarray(want), MAX_VALUE + np.abs(want), 1e-6)
            else:
                assert_same(got, np.asarray(want))

    def __repr__(self) -> str:
        return f"{self.source()}\ninputs = [{', '.join(map(literal, self.inputs))}]"


def within_budget(budget: int | None, call: Callable[[int | None], Any]) -> Any:
    """The call under this budget, or under the first double of it that holds a window."""
    try:
        return call(budget)
    except ValueError as error:
        if not budget or "one window needs" not in str(error):
            raise
        return within_budget(2 * budget, call)


def _window(m: Maker, v: str, x: NDArray) -> str:
    sizes = tuple(m.integer(1, 5) if m.sometimes(4) else m.pick(3, 1, 2) for _ in x.shape)
    kind = m.pick("maximum", "minimum", "maximum", "median", "sum", "blocks", "pad")
    if kind == "sum":
        return f"wgpool.reduce_window({v}, 'sum', {sizes}, {m.pick(1, 1, 2)}, 'same')"
    if kind == "blocks":
        return f"wgpool.downsample({v}, {sizes}, {m.pick('max', 'sum', 'range', 'count', 'mode')!r})"
    if kind == "pad":
        widths = [(size - 1, m.integer(0, 2)) for size in sizes]
        return f"wgpool.pad({v}, {widths}, {m.pick('constant', 'edge', 'wrap', 'symmetric')!r})"
    return f"ndimage.{kind}_filter({v}, {sizes}, mode={m.pick(*MODES)!r}, cval={m.pick(0, 3)})"


def _arithmetic(m: Maker, v: str, x: NDArray, values: list[NDArray]) -> str:
    def fits(other: NDArray) -> bool:
        return other.ndim <= x.ndim and all(a in (1, b) for a, b in zip(other.shape[::-1], x.shape[::-1], strict=False))

    # Integers of 64 bits and of either sign would give float64, which rounds.
    partners = [
        f"v{i}"
        for i, other in enumerate(values)
        if fits(other) and np.result_type(x, other).kind in (x.dtype.kind, other.dtype.kind)
    ]
    w = m.pick(*partners, *partners, "3")
    sums = f"{v} - {w}", f"{v} + {w}", f"{v} * 2", f"abs({v})"
    picks = f"wgpool.maximum({v}, {w})", f"wgpool.where({v} > {w}, {v}, {w})"
    others = f"(({v} == {w}) | ({v} < 2)).astype('u1')", f"wgpool.clip({v}, 1, 5)"
    cast = f"{v}.astype({m.pick('f4', 'f8')!r})" if np.abs(x).max() <= MAX_VALUE else f"{v} // 7"
    return str(m.pick(*sums, *picks, *others, cast))


def _view(m: Maker, v: str, x: NDArray) -> str:
    axis = m.integer(0, x.ndim - 1)
    before, at = ":, " * axis, m.integer(0, x.shape[axis] - 1)
    slices = f"{v}[{before}{at}:]", f"{v}[{before}:{at + 1}]", f"{v}[{before}::{m.pick(2, -1, 3, -2)}]"
    indexed = f"{v}[{before}{at}]" if x.ndim > 1 else f"{v}[None]"
    return str(m.pick(*slices, indexed, f"{v}.T", f"wgpool.concatenate([{v}, {slices[0]}], {axis})"))


def _statistic(m: Maker, v: str, x: NDArray, names: tuple[str, ...] = ("max", "min", "sum", "argmax", "argmin")) -> str:
    name = m.pick(*names)
    wide = f"{v}.astype('i8')" if name == "sum" and kind_of(x.dtype) != "f" else v
    return f"{wide}.{name}({m.pick(None, m.integer(0, x.ndim - 1))}, keepdims=True)"


@st.composite
def chains(draw: st.DrawFn, max_lines: int = 7) -> Chain:
    m = Drawing(draw, Options(installed_dtypes(), MAX_ELEMENTS // 2, layouts=False, finite=True))
    shape = [m.integer(1, 24) for _ in range(m.pick(2, 1))] + [3] * m.sometimes(5)
    rng = np.random.default_rng(m.integer(0, 9))
    inputs = []
    for i in range(m.pick(1, 1, 2)):
        elements = rng.integers(0, 9, shape[m.pick(0, 0, len(shape) - 1) if i else 0 :])
        inputs.append(elements.astype(m.pick("f4", "u1", "i2", "f8"), order=m.pick("C", "C", "F")))
    values, lines = list(inputs), list[str]()

    def add(line: str) -> None:
        scope = {"wgpool": reference, "ndimage": reference.ndimage} | {f"v{i}": x for i, x in enumerate(values)}
        y = np.asarray(eval(line, scope))
        if y.size <= MAX_ELEMENTS and (kind_of(y.dtype) != "f" or np.abs(y).max() <= MAX_VALUE):
            values.append(y)
            lines.append(line)

    for _ in range(m.integer(1, max_lines)):
        i = len(values) - 1 if not m.sometimes(4) else m.integer(0, len(values) - 1)
        v, x = f"v{i}", values[i]
        kind = m.pick("window", "arithmetic", "window", "arithmetic", "view", "centred", "statistic")
        if kind == "centred":
            add(f"{v} - {_statistic(m, v, x, ('max', 'min'))}")
        elif kind == "arithmetic":
            add(_arithmetic(m, v, x, values))
        else:
            add({"window": _window, "view": _view, "statistic": _statistic}[kind](m, v, x))
    count = len(lines)
    if m.sometimes(3) and np.abs(values[-1]).max() <= MAX_VALUE:
        v, x = f"v{len(values) - 1}.astype('f4')", values[-1]
        add(m.pick(f"{v} / 3", f"ndimage.uniform_filter({v}, 3)", f"{v} - {_statistic(m, v, x, ('mean', 'std'))}"))
    others = {m.integer(0, len(values) - 1) for _ in range(m.pick(0, 0, 1, 2))}
    return Chain(tuple(inputs), tuple(lines), tuple(sorted({len(values) - 1, *others})), len(lines) > count)
