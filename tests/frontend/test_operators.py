"""The operators and methods of an `Array`, the public element-wise functions, and numpy's functions on an `Array`."""

import itertools
import operator
import warnings

import numpy as np
import pytest

import wgpool

from ..support import ctrl_c_at_line, needs, noise, shared_device

BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]
BINARY += ["eq", "ne", "lt", "le", "gt", "ge"]


def up(x, kind="full"):
    return wgpool.to_device(x, shared_device(kind))


def assert_holds(array, expected, rtol=0):
    assert type(array) is wgpool.Array
    found, expected = array.numpy(), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if rtol:
        np.testing.assert_allclose(found, expected, rtol)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", BINARY)
def test_each_operator_is_numpys(name):
    function, a, b = getattr(operator, name), np.int32([[1, 7, 3], [4, 2, 6]]), np.int32([2, 5, 3])
    assert_holds(function(up(a), up(b)), function(a, b))
    for scalar in 3, np.int32(3):
        assert_holds(function(up(a), scalar), function(a, scalar))
        assert_holds(function(scalar, up(a)), function(scalar, a))
    for found in function(up(a), b), function(a, up(b)):
        assert_holds(found, function(a, b))


def test_unary_operators():
    x = np.int16([-3, 0, 5])
    for function in operator.neg, operator.pos, operator.invert, abs:
        assert_holds(function(up(x)), function(x))


def test_scalars_that_python_takes_for_equal_are_told_apart():
    x = up(np.uint8([1]))
    assert [(x * each).dtype for each in (1, 1.0, True, np.float32(1), np.int8(1))] == ["u1", "f8", "u1", "f4", "i2"]
    assert [np.signbit((x * zero).item()) for zero in (0.0, -0.0)] == [False, True]
    assert [x.sum(dtype=dtype).dtype for dtype in (None, "f8")] == ["u8", "f8"]


def test_a_new_scalar_compiles_nothing(device):
    x = wgpool.to_device(np.float32([1, 2]), device)
    assert_holds(x * 1.5, np.float32([1.5, 3]))
    before = device.stats()["pipelines_created"]
    for factor in range(2, 9):
        assert_holds(x * factor, np.float32([factor, 2 * factor]))
    assert device.stats()["pipelines_created"] == before


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x + 300, OverflowError, "300 out of bounds for uint8"),
        (lambda x: x - -1, OverflowError, "out of bounds"),
        (lambda x: (x > 0) - (x > 0), TypeError, r"use \^"),
        (lambda x: -(x > 0), TypeError, "use ~"),
        (lambda x: x & 1.5, TypeError, "integers"),
        (lambda x: x.astype("i4") ** -1, ValueError, "negative integer powers"),
        (lambda x: x + None, TypeError, "unsupported operand"),
        (lambda x: x + x[:, :2], ValueError, r"broadcast together with shapes \(2, 3\) \(2, 2\)"),
        (lambda x: x + up(np.uint8(1), "tiny"), ValueError, "different devices"),
        (lambda x: operator.iadd(x, 1.5), TypeError, "same_kind"),
        (lambda x: operator.iadd(x[0], x), ValueError, "cannot be written"),
        (lambda x: x[x.T > 0], IndexError, "does not match"),
        (lambda x: x[[0, 2]], IndexError, "index 2 is out of bounds"),
        (lambda x: x[[0, 1], [0, 1, 2]], IndexError, "do not broadcast"),
        (lambda x: x[0.5], IndexError, "must be an integer"),
        (lambda x: operator.setitem(x, 0, [1, 2]), ValueError, "could not broadcast"),
        (lambda x: operator.setitem(x, x > 0, [1, 2]), ValueError, "could not broadcast"),
        (lambda x: operator.setitem(np.broadcast_to(x, (4, 2, 3)), 0, 1), ValueError, "read-only"),
        (lambda x: np.add.at(x, 0, 1), TypeError, "bincount"),
        (lambda x: np.fill_diagonal(x, 0), TypeError, r"assign x\[\.\.\.\] = y"),
        (lambda x: np.bincount(x[0].astype("i1") - 2), ValueError, "negative"),
        (lambda x: np.percentile(x, 101), ValueError, "range"),
        (lambda x: np.histogram(x / 0), ValueError, "not finite"),
        (lambda x: x[2], IndexError, "out of bounds for axis 0"),
        (lambda x: x[0, 0, 0], IndexError, "too many"),
        (lambda x: x[..., ...], IndexError, "single ellipsis"),
        (lambda x: x[::0], ValueError, "zero"),
        (lambda x: iter(x[0, 0]), TypeError, "no axes"),
        (lambda x: x.transpose(0), ValueError, "do not match"),
        (lambda x: x.sum(2), np.exceptions.AxisError, "out of bounds"),
        (lambda x: x.sum((0, -2)), ValueError, "twice"),
        (lambda x: x.sum(1.0), TypeError, "integer"),
        (lambda x: x[:0].max(), ValueError, "no identity"),
        (lambda x: x.std(dtype=int), TypeError, "float"),
        (bool, ValueError, "ambiguous"),
        (float, TypeError, "6 elements"),
        (lambda x: x.item(), ValueError, "size 1"),
        (lambda x: wgpool.minimum(x, None), TypeError, "minimum: .* not None"),
        (lambda x: wgpool.where(x), TypeError, "where: missing"),
        (lambda x: wgpool.concatenate([]), ValueError, "at least one"),
        (lambda x: wgpool.concatenate([x, x.T]), ValueError, r"array 1 \(3, 2\)"),
        (lambda x: wgpool.concatenate(iter([x])), TypeError, "sequence"),
        (lambda x: wgpool.stack([x, x[0]]), ValueError, "same shape"),
        (lambda x: np.copyto(x, 1.5), TypeError, "same_kind"),
        (lambda x: np.sort(x).sum(0, None, x[0]), TypeError, "array"),
    ],
)
def test_bad_input_is_refused(call, error, words):
    with pytest.raises(error, match=words):
        call(up(np.ones((2, 3), np.uint8)))


@pytest.mark.parametrize("kind", ["full", "tiny"])
def test_in_place_operators_write_into_the_left_array(kind):
    host = np.asfortranarray(noise((70, 45)))
    x = alias = up(host, kind)
    x += up(row := noise(45, np.float64), kind)
    x *= x
    x -= 2
    host += row
    assert x is alias and x.strides == host.strides
    assert_holds(alias, host * host - 2)
    flat = up(np.arange(6, dtype=np.uint8), kind)
    square = flat.reshape(2, 3)
    square <<= 1
    assert flat.numpy().tolist() == [0, 2, 4, 6, 8, 10]


def test_ctrl_c_leaves_an_in_place_operator_done_or_not_begun(ctrl_c_interrupts):
    x, outcomes = up(np.zeros(2500, np.int32), "tiny"), set()
    x += 1
    for line in itertools.count(0, 7):
        before = x.numpy()
        with ctrl_c_at_line(line) as interrupted:
            operator.iadd(x, 1)
        outcomes.add(tuple(np.unique(x.numpy() - before)))
        if not interrupted:
            break
    assert outcomes == {(0,), (1,)}


def test_a_result_leaves_the_rest_of_a_callers_buffer_alone():
    whole = up(np.full(64, 7, np.uint8))
    start = wgpool.Array.from_buffer(whole.buffer, 21, np.uint8, device=whole.device)
    wgpool.minimum(up(np.full(21, 3, np.uint8)), 5, out=start)
    start += 1
    assert whole.numpy().tolist() == [4] * 21 + [7] * 43


def test_results_share_no_memory_with_their_operands():
    x = up(np.zeros((2, 3), np.int32))
    copies = [
        x[0, 0],
        x[[0, 1]],
        x[x == 0],
        x.flatten(),
        x.T.ravel(),
        x.copy(),
        +x,
        x.astype("i4"),
        x.max(()),
        wgpool.clip(x),
    ]
    x += 1
    assert not any(each.numpy().any() for each in copies)


@pytest.mark.parametrize("kind", ["full", "tiny"])
def test_basic_indexing_and_transposing(kind):
    s = np.s_
    keys = [0, -1, s[1, 2, 3], s[::-1], s[:, 3:40:7], s[..., ::-3], s[None, 1, ..., None], s[4:2], s[-99::-1], ()]
    keys += [s[:: 10**30], s[np.int8(1), :, np.array(-2)], s[:, 99:, 0], s[3:0:-2, -1, 5:]]
    for x in noise((5, 41, 33), np.int16), noise((33, 5, 41)).transpose(1, 2, 0):
        array = up(x, kind)
        for key in keys:
            assert_holds(array[key], x[key])
        for axes in (), (None,), (1, 0, 2), ((2, 0, -2),):
            assert_holds(array.transpose(*axes), x.transpose(*axes))
        assert_holds(array.T.copy(), x.T)
        assert array.T.copy().strides == x.T.copy().strides
        assert_holds(wgpool.stack(list(array)), x)


def test_conversions_to_python():
    x = up(np.float32([[1.5, 0], [3, 4]]))
    assert (float(x[0, 0]), int(x[0, 0]), bool(x[0, 1]), bool(x[:1, :1])) == (1.5, 1, False, True)
    assert (x.item(2), x.item(1, 1), x.item((0, 0)), x.sum().item()) == (3, 4, 1.5, 8.5)
    assert 3 in x and 2 not in x and np.float32([3, 9]) in x and None not in x
    assert operator.eq(x, None) is False and operator.ne(x, "auto") is True


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize(
    ("dtype", "kind"), [(bool, "full"), ("u1", "tiny"), ("i8", "full"), ("f2", "full"), ("f4", "full")]
)
def test_reductions_are_numpys(dtype, kind):
    x = np.abs(noise((3, 40, 17), dtype))
    array, rtol = up(x, kind), {"f2": 1e-3, "f4": 1e-5}.get(dtype, 1e-13)
    for op in "sum", "mean", "min", "max", "var", "std", "any", "all":
        for options in {}, {"axis": (0, -1), "keepdims": True}:
            expected = getattr(x.astype(np.float64) if x.dtype.kind == "f" else x, op)(**options)
            expected_type = getattr(x, op)(**options).dtype
            if op == "sum" and x.dtype.kind != "f":
                expected_type = np.uint64 if x.dtype.kind == "u" else np.int64
            inexact = np.dtype(expected_type).kind == "f" and op not in ("min", "max")
            assert_holds(getattr(array, op)(**options), expected.astype(expected_type), rtol * inexact)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.sum(()),
        lambda x: x[0, 0].std(),
        lambda x: x.sum(0, np.int8),
        lambda x: x.sum(1, bool),
        lambda x: x.mean(1, np.int32),
        lambda x: x.astype("u1").mean(0, np.float32),
        lambda x: x.var(1, ddof=1),
        lambda x: x.std(1, ddof=0.5),
        lambda x: x.var(0, ddof=2),
        lambda x: x[:0].sum(0),
        lambda x: x[:0].mean(0),
        lambda x: x[:0].var(0),
        lambda x: x[:0].max(1),
        lambda x: x[:0].all(),
        lambda x: x[:0].any(0),
    ],
)
def test_odd_reductions_are_numpys(call):
    x = np.array([[100.5, 0, 3.25], [90.75, 0, 7]])
    with warnings.catch_warnings(action="ignore"):
        expected = call(x)
    assert_holds(call(up(x)), expected, 1e-13 * (expected.dtype.kind == "f"))


def test_a_mean_of_large_integers_does_not_wrap():
    assert up(np.full(5, 2**63, np.uint64)).mean().item() == 2.0**63


def test_numpys_other_functions_download_and_give_numpy():
    host = np.abs(noise((3, 4)))
    x = up(host)
    functions = [np.sort, np.prod, np.fft.fft, np.unique, lambda a: np.split(a, 3)[1], lambda a: np.array([a, a])]
    functions += [lambda a: a + 1j, lambda a: a @ a.T, lambda a: np.pad(a, 1, "mean"), lambda a: np.max([a, host], 0)]
    functions += [lambda a: np.sum(a, where=host > 1), lambda a: np.add.outer(a[0], a[1])]
    functions += [lambda a: np.roll(a.astype("c8"), 1)]
    for function in functions:
        found, expected = function(x), function(host)
        assert type(found) is type(expected)
        np.testing.assert_array_equal(found, expected, strict=True)
    total = alias = np.ones_like(host)
    total += x
    assert total is alias
    np.testing.assert_array_equal(total, host + 1)


def test_numpys_functions_leave_dask_lazy():
    lazy, x = needs("dask.array").ones(3), up(np.zeros(3))
    joined = np.concatenate([x, lazy])
    assert type(joined) is type(lazy) and joined.compute().tolist() == [0, 0, 0, 1, 1, 1]


def test_operators_are_explained_and_not_run():
    def normalize(x):
        x -= x.mean()
        return wgpool.sqrt(abs(x[::2]))

    x = up(np.float32([1, 2, 3]))
    assert "map.wgsl" in wgpool.explain(normalize, x)
    assert x.numpy().tolist() == [1, 2, 3]


def test_functions_take_any_kind_of_operand():
    x = noise((40, 50))
    assert_holds(wgpool.where(x > 0, up(x), 0), np.where(x > 0, x, np.float32(0)))
    assert_holds(wgpool.clip(up(np.uint8([0, 9, 255])), a_min=-1, a_max=300), np.uint8([0, 9, 255]))
    streamed = wgpool.maximum(x, x[0], out=np.empty_like(x), memory_budget=1 << 20)
    np.testing.assert_array_equal(streamed, np.maximum(x, x[0]))
    for found, expected in [
        (wgpool.sqrt(4), np.float64(2)),
        (wgpool.maximum(2.5, np.float16(1)), np.float16(2.5)),
        (wgpool.minimum([1.0, 5.0], 2), np.array([1.0, 2.0])),
    ]:
        assert type(found) is np.ndarray
        np.testing.assert_array_equal(found, expected, strict=True)
    lazy = needs("dask.array").from_array(x, (16, 20))
    np.testing.assert_array_equal(wgpool.clip(lazy, x[0], 1).compute(), np.minimum(np.maximum(x, x[0]), 1))
    np.testing.assert_array_equal(wgpool.stack([lazy, lazy], 1).compute(), np.stack([x, x], 1))


def test_very_many_arrays_are_joined():
    parts = [np.full(i % 3, i, np.int16 if i % 2 else np.uint8 if i < 256 else np.int32) for i in range(2000)]
    assert_holds(wgpool.concatenate([up(each) for each in parts]), np.concatenate(parts))
