"""The fuzzer finds planted faults, and shrinks them to lines that reproduce them."""

import re

import numpy as np
import pytest

import wgpool
from wgpool import reference
from wgpool._cli.main import main
from wgpool.testing import Call, check
from wgpool.testing._fuzz import Fuzzer
from wgpool.testing._shrink import shrunk


def wrapping_window_end(x, op, k0, k1, s0, s1, p0, p1):
    """A window that ends before the row starts has its end wrap round, and so spans the whole row."""
    y = reference.compat.ggml.pool_2d(x, op, k0, k1, s0, s1, p0, p1)
    for j in range(y.shape[-1]):
        if j * s0 - int(p0) + k0 < 0 and op == "max":
            y[..., j] = reference.compat.ggml.pool_2d(x, op, x.shape[-1], k1, 1, s1, 0, p1)[..., 0]
    return y


def odd_half_shift(x, pad_x, width=None):
    stale = x[..., pad_x - 1].copy()
    reference.tensor_shift(x, pad_x, width)
    if x.dtype == np.float16 and pad_x % 2 and 3 <= pad_x < x.shape[-1] and width != 0:
        x[..., pad_x] = stale
    return x


def half_accumulator(x):
    if x.dtype != np.float16:
        return reference.global_avg_pool(x)
    with np.errstate(all="ignore"):
        planes = x.reshape(*x.shape[:2], -1)
        return np.cumsum(planes, -1, np.float16)[..., -1] / np.float16(planes.shape[-1])


def lowest_finite_start(x, kernel_size, stride=None, padding=0):
    y = reference.max_pool2d(x, kernel_size, stride, padding)
    return np.maximum(y, np.finfo(y.dtype).min) if y.dtype.kind == "f" else y


def surplus_window(x, kernel_size, stride=None, padding=0, ceil_mode=False):
    y = reference.max_pool1d(x, kernel_size, stride, padding, ceil_mode=ceil_mode)
    count = -(-(x.shape[-1] + 2 * padding - kernel_size) // (stride or kernel_size)) + 1
    return np.concatenate([y, y[..., -1:]], -1) if ceil_mode and count > y.shape[-1] else y


@pytest.mark.slow
@pytest.mark.parametrize(
    ("candidate", "like"),
    [
        (wrapping_window_end, wgpool.compat.ggml.pool_2d),
        (odd_half_shift, wgpool.tensor_shift),
        (half_accumulator, wgpool.global_avg_pool),
        (lowest_finite_start, wgpool.max_pool2d),
        (surplus_window, wgpool.max_pool1d),
    ],
)
def test_a_planted_fault_is_found_and_shrunk(candidate, like):
    with pytest.raises(AssertionError) as caught:
        check(candidate, like=like)
    lines = str(caught.value).split("\n\n", 1)[1]
    assert lines.count("\n") == 4 and lines.count(",") < 100, lines
    with pytest.raises(AssertionError, match="expected"):
        exec(lines, {candidate.__name__: candidate})
    exec(lines, {candidate.__name__: like})


def starts_at_zero(x, kernel_size):
    return np.maximum(reference.max_pool1d(x, kernel_size), 0)


def drops_nan(x, kernel_size):
    return reference.max_pool1d(np.where(np.isnan(x), -np.inf, x), kernel_size)


def stops_a_element_short(x, kernel_size):
    if x.shape[-1] > 1:
        x[..., -1] = x[..., -2]
    return reference.max_pool1d(x, kernel_size)


def forgets_the_second_workgroup(x, kernel_size):
    x[..., 64:] = 0
    return reference.max_pool1d(x, kernel_size)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("candidate", "needed"),
    [
        (starts_at_zero, [-1]),
        (drops_nan, [np.nan]),
        (stops_a_element_short, [0, 1]),
        (forgets_the_second_workgroup, [0] * 64 + [1]),
    ],
)
def test_a_failure_keeps_only_the_plain_elements_that_it_needs(candidate, needed):
    with pytest.raises(AssertionError) as caught:
        check(candidate, like=wgpool.max_pool1d, dtypes=["float32"])
    lines, names = str(caught.value).split("\n\n", 1)[1], {candidate.__name__: candidate}
    with pytest.raises(AssertionError, match="elements are wrong"):
        exec(lines, names)
    x, window = names["call"].args
    np.testing.assert_array_equal(np.sort(x, None), needed)
    assert window == 1 and len(lines) < 300


def test_shrinking_keeps_to_the_fault_that_was_found():
    def test(call):
        x = call.args[0]
        if x.size < 3:
            raise IndexError("another fault")
        if np.signbit(x).any():
            raise AssertionError("a sign")

    call, error = shrunk(Call("max_pool1d", (np.float32([[5, 6, -0.0, 7, 8]]), 4)), AssertionError("a sign"), test)
    assert sorted(call.args[0][0]) == [-1, 0, 0] and isinstance(error, AssertionError)


def test_a_right_function_passes_and_may_decline_calls():
    tried = []

    def plain(x, kernel_size):
        if x.dtype.kind != "f":
            raise NotImplementedError
        tried.append(x)
        return reference.avg_pool2d(x, kernel_size)

    check(plain, like=wgpool.avg_pool2d, max_examples=50)
    assert len(tried) >= 50


@pytest.mark.slow
def test_the_fuzz_command_counts_kernels(capsys):
    assert main(["fuzz", "--seconds", "3", "--seed", "1"]) == 0
    assert re.search(r"loop\.wgsl +[1-9]", capsys.readouterr().out)


def test_the_fuzz_command_fails_with_a_reproducer(capsys, monkeypatch):
    monkeypatch.setattr("wgpool.testing._fuzz.ARGUMENTS", ["global_max_pool"])
    with monkeypatch.context() as patch:
        patch.setattr(
            wgpool, "global_max_pool", lambda x, **options: np.zeros_like(reference.global_max_pool(x, **options))
        )
        assert main(["fuzz", "--seconds", "60", "--seed", "1"]) == 1
        lines = capsys.readouterr().out.split("FAILED")[1].split("\n\n", 1)[1]
        with pytest.raises(AssertionError):
            exec(lines, {})
    exec(lines, {})


@pytest.mark.parametrize("seed", [7, 8])
def test_the_fuzzers_first_turns_meet_every_family(seed):
    order = [family for _, family in Fuzzer(None, seed)._schedule]
    assert set(order[: len(set(order))]) == set(order)


def test_any_function_is_held_against_a_definition_in_numpy():
    def forgetful_product(a, b):
        return a[:, :5] @ b[:5]

    shapes = [("m", "k"), ("k", range(2, 9, 2))]
    wgpool.testing.check(lambda a, b: (b.T @ a.T).T, np.matmul, shapes=shapes, dtypes=["f4", ("f8", "u1")], finite=True)
    wgpool.testing.check(
        lambda x, y: (np.maximum(x, y), x > y), lambda x, y: (np.maximum(y, x), y < x), max_examples=50
    )
    with pytest.raises(AssertionError, match="forgetful_product differs from matmul") as caught:
        wgpool.testing.check(forgetful_product, np.matmul, shapes=shapes, finite=True)
    exec(str(caught.value).split("\n\n")[1], names := {"forgetful_product": forgetful_product})
    assert [x.shape for x in names["arrays"]] == [(1, 6), (6, 2)] and (names["got"] != names["want"]).any()
    with pytest.raises(AssertionError, match="expected nan"):
        wgpool.testing.check(lambda x: np.fmax(x, 0), lambda x: np.maximum(x, 0))
    with pytest.raises(TypeError, match="a shape for each array"):
        wgpool.testing.check(np.abs, np.abs, shapes=(3, 4))
