"""`rolling` against pandas and bottleneck. Where a peer's running sum has drifted, numpy decides."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool

from ..support import examples, needs

pandas, bottleneck = needs("pandas"), needs("bottleneck")

SHARED = "sum", "mean", "min", "max", "var", "std", "median"
# The reference compiles nothing, so it can take many more examples.
MODULES = pytest.mark.parametrize(("module", "count"), [(wgpool, 20), (wgpool.reference, 150)], ids=["gpu", "numpy"])


class Case(NamedTuple):
    x: np.ndarray  # one series in each row
    op: str
    window: int
    min_count: int | None
    options: dict
    spiked: bool


@st.composite
def cases(draw, ops, least_count):
    rng, op = np.random.default_rng(draw(st.integers(0, 9999))), draw(st.sampled_from(ops))
    # Hypothesis would spend most of so few examples on series and windows of one element.
    x = rng.normal(0, 40, rng.integers(1, (4, 70))).astype(rng.choice(["f4", "f8", "f4", "f8", "i4"]))
    if spiked := draw(st.booleans()):
        x[:, rng.integers(x.shape[1])] = 2e9
    if x.dtype.kind == "f":
        x[rng.random(x.shape) < draw(st.sampled_from([0.1, 0, 0.7]))] = np.nan
    window = int(rng.integers(1, min(x.shape[1], rng.choice([6, 70])) + 1))
    options = {"ddof": draw(st.integers(0, 1))} if op in ("var", "std") else {}
    options |= {"q": draw(st.sampled_from([0.25, 0.9, 0, 1]))} if op == "quantile" else {}
    return Case(x, op, window, draw(st.none() | st.integers(least_count, window)), options, spiked)


def assert_agrees(case, got, theirs, center=False):
    assert got.dtype == (case.x.dtype if case.x.dtype.kind == "f" else np.float64)
    tolerance = 1e-10 if got.itemsize == 8 else 1e-4 if case.op in ("var", "std") else 1e-5
    # A running sum carries the rounding of every element that has passed through it, and a root magnifies that near 0.
    slack = {"var": 1e4, "std": 1e4 if got.itemsize == 8 else 1e2}.get(case.op, 1e2) * tolerance
    differs = ~np.isclose(got, theirs, tolerance, slack, equal_nan=True)
    runs_a_sum = case.op in ("sum", "mean", "var", "std")
    assert runs_a_sum or not differs.any()
    for row, at in np.argwhere(differs):
        start = at - (case.window // 2 if center else case.window - 1)
        elements = case.x[row, max(start, 0) : start + case.window].astype(np.float64)
        elements = elements[~np.isnan(elements)]
        assert len(elements) >= (case.window if case.min_count is None else case.min_count)
        assert case.spiked or case.op == "std", "only a spike or a root makes a peer drift this far"
        want = getattr(np, case.op)(elements, **case.options)
        scale = want if case.op in ("var", "std") else getattr(np, case.op)(np.abs(elements))
        assert abs(got[row, at] - want) <= tolerance * scale


@MODULES
def test_rolling_is_pandas(module, count):
    @examples(count)
    @given(cases([*SHARED, "quantile"], 0), st.booleans())
    def agrees(case, center):
        frame = pandas.DataFrame(case.x.T)
        theirs = getattr(frame.rolling(case.window, case.min_count, center), case.op)(**case.options)
        got = module.rolling(frame, case.op, case.window, 0, min_count=case.min_count, center=center, **case.options)
        assert_agrees(case, np.asarray(got).T, theirs.to_numpy().T, center)

    agrees()


@MODULES
def test_rolling_is_bottlenecks(module, count):
    @examples(count)
    @given(cases(SHARED, 1))
    def agrees(case):
        # In float32 its sums drift at every step.
        x = case.x.astype(np.float64) if case.x.dtype.kind == "f" else case.x
        theirs = getattr(bottleneck, f"move_{case.op}")(x, case.window, case.min_count, **case.options)
        if case.options.get("ddof"):
            # The deviation of a single element is 0 / 0, which a sum that has drifted turns into an infinity.
            theirs[bottleneck.move_sum(1.0 * ~np.isnan(x), case.window, 1) == 1] = np.nan
        got = module.rolling(case.x, case.op, case.window, min_count=case.min_count, **case.options)
        assert_agrees(case, got, theirs)

    agrees()


def test_a_count_with_no_least_is_pandas():
    series = pandas.Series([1, np.nan, np.nan, np.nan, 5, 6], dtype="f4")
    np.testing.assert_array_equal(wgpool.rolling(series, "count", 3, min_count=0), series.rolling(3, 0).count())
