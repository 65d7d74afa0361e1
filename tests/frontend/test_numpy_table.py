"""numpy's functions and indexing stay on the device, and give numpy's results: eager, fused, streamed and on Dask."""

import re

import numpy as np
import pytest

from wgpool._frontend.dispatch import TABLE

from ..support import ROOT, noise
from ..ways import WAYS, assert_like_numpy

ARRAYS = {
    "x": noise((37, 50)),
    "d": np.asfortranarray(noise((37, 50), np.float64, 1)) / 3,
    "n": np.where(noise((37, 50), seed=2) > 0.7, np.nan, noise((37, 50), seed=3)).astype("f4"),
    "u": noise((37, 50), np.uint8),
    "i": noise((5, 21, 18), np.int16) - 50,
    "k": noise(1300, np.int64, 4) % 37,
    "m": noise((37, 50), bool),
}
ARRAYS["n"][5] = np.nan

# Each of these gives numpy's bits.
EXACT = """
np.where(m, x, 2); np.where(m); np.clip(x, -1, d); x.clip(max=0); np.clip(u, 3, None); np.round(x, 2); x.round()
np.round(i, -1); np.nan_to_num(n / (x > 0), nan=7, neginf=-2); np.select([x > 1, m], [d, 3], -1)
np.isin(u, [3, 9, 400]); np.isin(i, k, invert=True); np.isin(k, np.uint64([3, 2**63])); np.isin(x, [])
np.digitize(x, [-1, 0, 0, 0.5]); np.digitize(u, [90, 50, 7], right=True); np.searchsorted(np.arange(2000) / 20, u)
np.zeros_like(x); np.ones_like(d, bool); np.full_like(u, 7, shape=(4, 9)); np.full_like(i, np.arange(18))
x.reshape(-1); d.reshape(10, -1); i.reshape(21, 9, 10); i.reshape(6, -1, order="F"); d.ravel("F"); i[:, ::2].flatten()
i[:1].squeeze(); np.expand_dims(x, (0, 2)); np.moveaxis(i, 0, -1); i.swapaxes(0, 2); np.transpose(i, (1, 2, 0))
np.broadcast_to(x[3], (2, 4, 50)) + 1; np.flip(i, (0, 2)); np.rot90(x); np.rot90(i, -1, (2, 0)); np.rot90(d, 2)
np.roll(x, 7); np.roll(i, (1, -30), (0, 2)); np.repeat(x, 3, 1); u.repeat(2); np.repeat(i, [1, 0, 2, 1, 3], 0)
np.pad(x, 2); np.pad(i, ((0, 1), (3, 0), (2, 2)), "reflect"); np.pad(u, 1, constant_values=9)
np.concatenate([x, d[:3], np.ones((1, 50))]); np.stack([u, m], -1); np.concatenate([i, x], None)
np.diff(x); np.diff(i, 2, 0); np.diff(m, axis=0); np.diff(u, prepend=0, append=u[:, :1]); np.gradient(i)
np.gradient(x, 0.5, axis=1); x[1:] - x[:-1]; x.T.copy() + x.T; u[::-1, 3::2] + u[:, 2:-1:2]; u.view("i1")
np.cumsum(u); i.cumsum(1); np.cumsum(m, 0); np.cumsum(u, 1, "u1"); np.add.accumulate(k)
np.maximum.accumulate(n, 1); np.minimum.accumulate(i); np.maximum.accumulate(m.ravel()); np.minimum.accumulate(k)
np.sum(i, (0, 2)); np.max(x, 1, keepdims=True); np.ptp(u, 0); np.any(x > 2, 0); np.all(m); np.argmin(d, 0)
np.count_nonzero(u % 3, 1); np.maximum.reduce(i); np.nanmin(n, 1); np.nanmax(n); np.nanargmax(n, 0); np.nansum(u)
np.median(x); np.median(u, 0); np.median(i, (0, 1), keepdims=True); np.median(n, 1); np.nanmedian(n); np.median(k)
np.quantile(d, [0, 0.3, 1], method="lower"); np.nanquantile(n[:, :9], 0.4, 1, method="higher")
np.median(i.astype("f2")); np.nanquantile(n, [0.2, 1], method="nearest"); np.ravel(np.copy(x, "F"), "K")
np.percentile(i, np.arange(0, 101, 5), 2, method="nearest"); np.percentile(n, 10, method="lower")
np.histogram(x)[0]; np.histogram(u, 7, (10, 80))[0]; np.histogram(d, [-np.inf, -0.1, 0, 0.3, np.inf])[0]
np.histogram(n, 256, (-1, 1))[0]; np.histogram(i, 3000)[0]; np.histogram(k, 5, weights=k)[0]
np.histogram(u, 9, (-9, 900))[0]; np.histogram(u, 256, (0, 256))[0]
np.bincount(k); np.bincount(u.ravel(), minlength=3000); np.bincount(k, k); np.unique(i); np.unique(m)
np.unique(k << 40 | k, return_counts=True); np.unique(u, return_inverse=True)[1].ravel()
np.nonzero(m); np.nonzero(i > 45); np.flatnonzero(x > 2); np.argwhere(d > 0.5); np.flatnonzero(x > 99); np.nonzero(k)
np.take(x, k); np.take(i, [[1, -1]], 2); u.take(k * 99, 0, mode="wrap"); np.take(k, u)
x[m]; d[x > 0]; i[i[:, :, 0] > 0]; x[:, m[0]]; x[k]; x[k, k]; i[1, :, [2, 3]]; i[:, [[1], [2]], [0, 5, -1]]
i[..., k[:9] % 18, None]; x[[]]; x[True]; x[3, 4]; i[m[0, :5], 2]; x[x.argmax(0), np.arange(50)]
"""
# These round in another order.
CLOSE = """
np.cumsum(x); np.cumsum(d, 0); np.nancumsum(n, 1); np.mean(x, 0); np.std(d, 1, ddof=1); np.var(u)
np.nansum(n, 0); np.nanmean(n, 1); np.nanvar(n + 100, 0); np.nanstd(n, ddof=1); np.nanmedian(n, 1)
np.percentile(x, [1, 99]); np.percentile(u, 33.3, 0); np.quantile(d, [[0.1], [0.7]], 1); np.nanpercentile(n, [5, 60], 1)
np.nanquantile(n, 0.21); np.bincount(k, d.ravel()[:1300]); np.histogram(x, 12, weights=d, density=True)[0]
np.gradient(d, np.arange(37) ** 1.5, 2, edge_order=2)
"""
# Each of these changes its first name.
WRITES = """
x[3] = 1; x[::-2, 5:] = d[::2, 5:]; x[1:] = x[:-1]; x += x[::-1]; u.T[7] += 3; u[m] = 200; d[m] *= 2; x[m] = x[~m].max()
i.reshape(-1)[100:900:7] = -1; i[i[:, :, 0] > 0] = np.arange(18); x[k, k] = k; u[:, k] = 0
i[1, :, [2, 2]] = i[0, :, :2].T; x[[]] = 1; i[:, ::-1, 3].T[k[:5] % 21] = 7
x[...] = d[0]; x[2, 3] = x[3, 2]; u[k] += 1; x.fill(3); np.copyto(x, d, where=m); np.add(x, 1, out=x, where=m)
np.clip(d, 0, 1, out=d); np.multiply(x[0], 2, out=x[1]); u[x > 99] = u[x > 99] + 1; np.nan_to_num(n, copy=False)
"""


def expressions(text):
    return [each for line in text.strip().splitlines() for each in line.split("; ")]


def function_of(text, writes=False):
    names = list(dict.fromkeys(re.findall(r"\b[xdnuikm]\b(?!=)", text)))
    body = f"{names[0]} = np.copy({names[0]}); {text}; return {names[0]}" if writes else f"return {text}"
    exec(f"def function({', '.join(names)}): {body}", scope := {"np": np})
    return scope["function"], *(ARRAYS[name] for name in names)


ALL_WAYS = [
    pytest.param(way, marks=pytest.mark.driver if way == "eager" else pytest.mark.slow)
    for way in WAYS
    if way != "fused"
]


@pytest.mark.parametrize("way", ALL_WAYS)
@pytest.mark.parametrize("text", expressions(EXACT))
def test_exact_functions(way, text):
    assert_like_numpy(way, *function_of(text), budget=30_000)


@pytest.mark.parametrize("way", ALL_WAYS)
@pytest.mark.parametrize("text", expressions(CLOSE))
def test_functions_that_round(way, text):
    function, *arrays = function_of(text)
    rtol = 2e-5 if any(x.dtype == "f4" for x in arrays) else 1e-13
    assert_like_numpy(way, function, *arrays, rtol=rtol, budget=30_000)


@pytest.mark.parametrize("way", ALL_WAYS)
@pytest.mark.parametrize("text", expressions(WRITES))
def test_writes(way, text):
    assert_like_numpy(way, *function_of(text, writes=True), budget=30_000)


def test_the_manual_names_every_function_of_the_table():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/operations.md").read_text().partition("## numpy")[2]))
    names = {each.__name__ for each in TABLE if not isinstance(each, np.ufunc | tuple)} - {"getitem", "setitem"}
    assert not {name for name in names if not {name, name.removeprefix("nan")} & listed}
