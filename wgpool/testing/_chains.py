"""Random programs of windows, arithmetic, views, writes and branches, and the ways to run one that must agree.

A chain is Python text, so a failure can be pasted and run. Its elements stay small whole numbers, so every way must
give the same bits. Only its last line may round.
"""

import contextlib
import functools
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

from .. import _api, ndimage, reference
from .._form import NDArray, kind_of
from ._calls import Drawing
from ._chain_lines import KINDS, MAX_ELEMENTS, MAX_VALUE, WRITES, Kind, statistic
from ._compare import assert_close, assert_same
from ._literal import literal
from ._strategies.maker import Options, installed_dtypes

WAYS = "eager", "fused", "resident", "tiled", *(["dask"] if importlib.util.find_spec("dask") else [])
# The globals of a chain. It is run with other values of them first, and must not remember those.
LEVEL, TABLE = 4, (2, 6, 3)


def _globals(module: Any = reference, filters: Any = reference.ndimage) -> dict[str, Any]:
    return {"np": np, "wgpool": module, "ndimage": filters, "LEVEL": LEVEL, "TABLE": np.array(TABLE, "u1")}


@dataclass(frozen=True, repr=False)
class Chain:
    inputs: tuple[NDArray, ...]  # v0, and perhaps v1
    lines: tuple[str, ...]  # each defines the next of v1, v2, ..., or writes into an earlier one
    outputs: tuple[int, ...]
    rounds: bool  # whether the last output does
    writes_inputs: bool

    def source(self) -> str:
        names, results = ", ".join(f"v{i}" for i in range(len(self.inputs))), "".join(f"v{i}, " for i in self.outputs)
        return "\n    ".join([f"def chain({names}):", *self.lines, f"return ({results})"])

    def function(self, module: Any = _api, filters: Any = ndimage) -> Callable[..., tuple[Any, ...]]:
        exec(self.source(), scope := _globals(module, filters))
        return scope["chain"]  # type: ignore[no-any-return]

    def run(self, way: str, device: _api.Device | None = None) -> list[NDArray]:
        """The outputs, and then the inputs as the chain has left them."""
        chain = self.function()
        scope, function = chain.__globals__, chain if way == "eager" else _api.fuse(chain)
        if way == "dask" and self.writes_inputs:
            function = _api.fuse(lambda *inputs: (*chain(*(own := [x.copy() for x in inputs])), *own))
        if "LEVEL" in self.source() or "TABLE" in self.source():
            scope["LEVEL"], scope["TABLE"][:] = 1, 0
            with contextlib.suppress(ValueError, IndexError):  # a shape may depend on them
                self._call(function, way, device)
            scope["LEVEL"], scope["TABLE"][:] = LEVEL, TABLE
        return self._call(function, way, device)[: len(self.outputs) + len(self.inputs)]

    def _call(self, function: Callable[..., Any], way: str, device: _api.Device | None) -> list[NDArray]:
        inputs: list[Any] = [x.copy("K") for x in self.inputs]
        if way in ("eager", "resident"):
            found = function(*(inputs := [_api.to_device(x, device) for x in inputs]))
        elif way == "dask":
            import dask.array as da

            found = da.compute(*function(*(da.from_array(x, [size // 3 + 1 for size in x.shape]) for x in inputs)))
        else:
            call = functools.partial(function, *inputs, device=device)
            found = within_budget(self._budget(way), lambda own: call(memory_budget=own))
        return [np.asarray(x) for x in (*found, *inputs)]

    def call_source(self, way: str) -> str:
        """Python for what `run` does first, given `inputs` and `device`."""
        if way in ("eager", "resident"):
            function = "chain" if way == "eager" else "wgpool.fuse(chain)"
            return f"{function}(*(wgpool.to_device(x, device) for x in inputs))"
        return f"wgpool.fuse(chain)(*map(np.copy, inputs), device=device, memory_budget={self._budget(way)})"

    def _budget(self, way: str) -> int | None:
        return 2000 + 30 * max(x.size for x in self.inputs) if way == "tiled" else None

    def verify(self, results: list[NDArray], filters: Any = reference.ndimage) -> None:
        inputs = [x.copy("K") for x in self.inputs]
        expected = *self.function(reference, filters)(*inputs), *inputs
        for i, (got, want) in enumerate(zip(results, expected, strict=True)):
            if self.rounds and i == len(self.outputs) - 1:
                assert_close(got, np.asarray(want), MAX_VALUE + np.abs(want), 1e-6)
            else:
                assert_same(got, np.asarray(want))

    def __repr__(self) -> str:
        constants = f"LEVEL, TABLE = {LEVEL}, np.uint8({TABLE})"
        return f"{constants}\n{self.source()}\ninputs = [{', '.join(map(literal, self.inputs))}]"


def within_budget(budget: int | None, call: Callable[[int | None], Any]) -> Any:
    """The call under this budget, or under the first double of it that holds a window."""
    try:
        return call(budget)
    except ValueError as error:
        if not budget or "one window needs" not in str(error):
            raise
        return within_budget(2 * budget, call)


def _after(inputs: list[NDArray], lines: list[str]) -> list[NDArray]:
    """v0, v1, ... once numpy has run these lines."""
    scope = _globals() | {f"v{i}": x.copy("K") for i, x in enumerate(inputs)}
    exec("\n".join(lines), scope)
    return [x for name, x in scope.items() if name[0] == "v"]


@st.composite
def chains(draw: st.DrawFn, max_lines: int = 7, first: Kind | None = None, kinds: tuple[Kind, ...] = KINDS) -> Chain:
    m = Drawing(draw, Options(installed_dtypes(), MAX_ELEMENTS // 2, layouts=False, finite=True))
    shape = [m.integer(1, 24) for _ in range(m.pick(2, 1))] + [3] * m.sometimes(5)
    rng = np.random.default_rng(m.integer(0, 9))
    inputs = []
    for i in range(m.pick(1, 1, 2)):
        elements = rng.integers(0, 9, shape[m.pick(0, 0, len(shape) - 1) if i else 0 :])
        inputs.append(elements.astype(m.pick("f4", "u1", "i2", "f8"), order=m.pick("C", "C", "F")))
    values, lines, writes_inputs = list(inputs), list[str](), False

    def add(line: str) -> bool:
        changed = _after(inputs, [*lines, line])
        if all(0 < y.size <= MAX_ELEMENTS and (kind_of(y.dtype) != "f" or abs(y).max() <= MAX_VALUE) for y in changed):
            values[:] = changed
            lines.append(line)
        return values[-1] is changed[-1]

    for _ in range(m.integer(1, max_lines)):
        i = len(values) - 1 if not m.sometimes(3) else m.integer(0, len(values) - 1)
        kind = first if first and not lines else m.pick(*kinds)
        line = kind(m, f"v{i}", values[i], values)
        if add(line if kind in WRITES else f"v{len(values)} = {line}") and kind in WRITES:
            writes_inputs |= any(np.may_share_memory(values[i], x) for x in values[: len(inputs)])
    rounds = False
    if m.sometimes(3) and np.abs(values[-1]).max() <= MAX_VALUE:
        v, x = f"v{len(values) - 1}.astype('f4')", values[-1]
        line = m.pick(f"{v} / 3", f"ndimage.uniform_filter({v}, 3)", f"{v} - {statistic(m, v, x, ('mean', 'std'))}")
        rounds = add(f"v{len(values)} = {line}")
    others = {m.integer(0, len(values) - 1) for _ in range(m.pick(0, 1, 1, 2))}
    return Chain(tuple(inputs), tuple(lines), tuple(sorted({len(values) - 1, *others})), rounds, writes_inputs)
