"""Draws the lines of a chain. Each kind takes the name and elements of one array, and all the arrays so far."""

from collections.abc import Callable

import numpy as np

from .._form import NDArray, kind_of
from ._strategies.filters import MODES
from ._strategies.maker import Maker

# Sums of this many elements of this size are exact in float32.
MAX_ELEMENTS, MAX_VALUE = 2000, 4000

Values = list[NDArray]


def _window(m: Maker, v: str, x: NDArray, values: Values) -> str:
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


def _arithmetic(m: Maker, v: str, x: NDArray, values: Values) -> str:
    def fits(other: NDArray) -> bool:
        return other.ndim <= x.ndim and all(a in (1, b) for a, b in zip(other.shape[::-1], x.shape[::-1], strict=False))

    # Integers of 64 bits and of either sign would give float64, which rounds.
    partners = [
        f"v{i}"
        for i, other in enumerate(values)
        if fits(other) and np.result_type(x, other).kind in (x.dtype.kind, other.dtype.kind)
    ]
    w = m.pick(*partners, *partners, "3", "LEVEL")
    sums = f"{v} - {w}", f"{v} + {w}", f"{v} * 2", f"abs({v})"
    picks = f"wgpool.maximum({v}, {w})", f"wgpool.where({v} > {w}, {v}, {w})"
    others = f"(({v} == {w}) | ({v} < 2)).astype('u1')", f"wgpool.clip({v}, 1, 5)"
    cast = f"{v}.astype({m.pick('f4', 'f8')!r})" if np.abs(x).max() <= MAX_VALUE else f"{v} // 7"
    return str(m.pick(*sums, *picks, *others, cast))


def statistic(m: Maker, v: str, x: NDArray, names: tuple[str, ...] = ("max", "min", "sum", "argmax", "argmin")) -> str:
    name = m.pick(*names)
    wide = f"{v}.astype('i8')" if name == "sum" and kind_of(x.dtype) != "f" else v
    return f"{wide}.{name}({m.pick(None, m.integer(0, x.ndim - 1))}, keepdims=True)"


def _box(m: Maker, x: NDArray) -> str:
    axis = m.integer(0, x.ndim - 1)
    at = m.integer(0, x.shape[axis] - 1)
    return ":, " * axis + str(m.pick(f"{at}:", f":{at + 1}", "::2", "::-1", "::3", "::-2", at if x.ndim > 1 else None))


def _view(m: Maker, v: str, x: NDArray, values: Values) -> str:
    sliced = f"{v}[{_box(m, x)}]"
    return str(m.pick(sliced, sliced, sliced, f"{v}.T", f"np.flip({v})", f"np.moveaxis({v}, 0, -1)", v))


def _move(m: Maker, v: str, x: NDArray, values: Values) -> str:
    """Whether a reshape gives a view depends on the order in memory, which a filter need not keep. So it is copied."""
    axis = m.integer(0, x.ndim - 1)
    joined = f"wgpool.concatenate([{v}, {v}[{':, ' * axis}1:]], {axis})"
    reshaped = f"{v}.reshape(-1, {m.pick(*x.shape)}).copy()"
    return str(m.pick(f"{v}.copy()", joined, reshaped, f"np.roll({v}, 2, {axis})", f"np.repeat({v}, 2, {axis})"))


def _mask(m: Maker, v: str) -> str:
    return f"{v} {m.pick('>', '<', '!=')} {m.pick('LEVEL', 2, 5)}"


def _indices(v: str, size: int) -> str:
    """They depend on the data, repeat, and count from either end."""
    return f"{v}.ravel()[:40].astype('i8') % {2 * size} - {size}"


def _scan(m: Maker, v: str, x: NDArray, values: Values) -> str:
    axis, wide = m.integer(0, x.ndim - 1), "" if kind_of(x.dtype) == "f" else ", 'i8'"
    extreme = f"np.{m.pick('maximum', 'minimum')}.accumulate({v}, {axis})"
    return str(m.pick(f"np.cumsum({v}, {m.pick(axis, None)}{wide})", extreme))


def _count(m: Maker, v: str, x: NDArray, values: Values) -> str:
    whole = f"({v}.ravel().astype('i2') % 50)"
    counts: tuple[str, ...] = (
        f"np.histogram({v}, {m.pick(4, 9, 256)}, (0, 8))[0]",
        f"np.bincount({whole})",
        f"np.unique({whole})",
    )
    counts += (f"np.bincount({whole}, {v}.ravel())",)
    rank = f"np.quantile({v}, [0.2, 1], {m.pick(None, x.ndim - 1)}, method='lower')"
    return str(m.pick(*(f"{each}.astype('i8')" for each in counts), rank))


def _select(m: Maker, v: str, x: NDArray, values: Values) -> str:
    mask = _mask(m, v)
    return str(m.pick(f"{v}[{mask}]", f"np.argwhere({mask})", f"np.flatnonzero({mask})"))


def _look_up(m: Maker, v: str, x: NDArray, values: Values) -> str:
    axis = m.integer(0, x.ndim - 1)
    return f"np.take({v}, {_indices(v, x.shape[axis])}, {axis})"


def _search(m: Maker, v: str, x: NDArray, values: Values) -> str:
    return str(m.pick(f"np.digitize({v}, np.sort(TABLE))", f"np.isin({v}, TABLE).astype('u1')"))


def _branch(m: Maker, v: str, x: NDArray, values: Values) -> str:
    """Python asks for a value."""
    test = m.pick(f"({_mask(m, v)}).all()", f"{v}.max() % 2", f"np.count_nonzero({_mask(m, v)}) % 3")
    return str(m.pick(f"{v} + 1 if {test} else {v} * 2", f"{v}[: 1 + int({v}.max()) % 7]", f"{v} * TABLE[:1]"))


def _write(m: Maker, v: str, x: NDArray, values: Values) -> str:
    box, mask, new = f"{v}[{_box(m, x)}]", f"{v}[{_mask(m, v)}]", m.pick(7, "LEVEL", f"{v}.max()")
    slices = f"{box} = {new}", f"{box} += 1", f"{box} = np.flip({box})", f"{v} += np.flip({v})"
    return str(m.pick(*slices, f"{mask} = {new}", f"{mask} *= 2", f"np.minimum({v}, LEVEL, out={v})"))


def _write_by_index(m: Maker, v: str, x: NDArray, values: Values) -> str:
    indices = _indices(v, len(x))
    return f"{v}[{indices}] {m.pick('= LEVEL', '+= 1', f'= np.flip({v}[{indices}])')}"


Kind = Callable[[Maker, str, NDArray, Values], str]
# The lines of these kinds are statements. Those of any other are expressions.
WRITES: tuple[Kind, ...] = _write, _write_by_index
# Between them, these reach the kernels that no operation of `wgpool.reference` does.
RARE: tuple[Kind, ...] = _scan, _count, _select, _look_up, _search, _write_by_index
# These never make Python ask for a value.
PLAIN: tuple[Kind, ...] = (
    *(_window, _arithmetic, _view) * 2,
    _move,
    lambda m, v, x, values: statistic(m, v, x),
    lambda m, v, x, values: f"{v} - {statistic(m, v, x, ('max', 'min'))}",
)
KINDS = *PLAIN, _write, _write, _branch, *RARE
