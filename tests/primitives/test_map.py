"""Every element-wise function against numpy, in every dtype, and the kernel that computes them."""

import itertools
import warnings
from functools import partial

import numpy as np
import pytest

import wgpool
from wgpool._execute.plans import prepare
from wgpool._execute.resident import run
from wgpool._form import Form
from wgpool._ir.graph import Graph, Value
from wgpool._primitives.map import elementwise
from wgpool._primitives.map.elementwise import OPERATIONS, apply
from wgpool._primitives.map.node import Map
from wgpool.testing._fuzz import spoil_pool

from ..support import noise, shared_device

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS]
# These are not numpy's. The tests of what is made of them cover them.
OF_NUMPY = OPERATIONS - {"ldexp", "logb", "leading_zeros"}
UFUNCS = sorted(OF_NUMPY - {"where", "clip"})
# The error that docs/semantics.md allows, in units of the last place. Every other function is exact.
ULPS = dict.fromkeys(["exp", "exp2", "log", "log2", "log10", "hypot"], 2)
ULPS |= dict.fromkeys(["log1p", "expm1", "tanh", "sin", "cos", "tan", "arctan", "arctan2", "power"], 4)
# numpy itself gives either zero for these, depending on the processor.
EITHER_ZERO = {"minimum", "maximum", "fmin", "fmax"}

needs_numpy_2 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="the oracle is numpy 2")


def computed(function, *arrays, kind="full"):
    """Runs a function of `Value`s on numpy arrays."""
    device = shared_device(kind)
    inputs = [wgpool.to_device(x, device) for x in arrays]
    prepared = prepare(Graph.trace(function, *(x._form for x in inputs)))
    return run(prepared, prepared.program(device, "auto"), inputs)[0].numpy()


def hard_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, 0.1, 0.5, 0.75, 1, 1 + info.eps, 1 - info.epsneg, 1.5, 2, 2.5, 3, 6, 7, 10, 49, 88.5, 709, 1000]
        sizes += [np.pi, 2.0**info.nmant - 0.5, 2.0**info.nmant + 1, info.tiny, info.max, np.inf, np.nan]
        return np.array([*sizes, *np.negative(sizes)], dtype)
    info = np.iinfo(dtype)
    sizes = [
        0,
        1,
        2,
        3,
        7,
        8,
        31,
        32,
        33,
        63,
        64,
        100,
        65537,
        2**31,
        2**32 + 1,
        2**53 + 1,
        2**63,
        info.max - 1,
        info.max,
    ]
    return np.array([n for n in sorted({*sizes, *(-n for n in sizes), info.min}) if info.min <= n <= info.max], dtype)


def operands(dtype, count=3000):
    """Each pair of hard values, then numbers of ordinary size, then any bits at all."""
    dtype, rng, hard = np.dtype(dtype), np.random.default_rng(0), hard_values(dtype)
    pairs = np.stack([np.repeat(hard, len(hard)), np.tile(hard, len(hard))])
    if dtype.kind == "b":
        return pairs
    ordinary = rng.normal(0, 4, (2, count)) if dtype.kind == "f" else rng.integers(-99, 99, (2, count))
    anything = rng.integers(0, 256, (2, count * dtype.itemsize), np.uint8).view(dtype)
    with np.errstate(all="ignore"):
        # Adding 0 quiets a signalling NaN, which C's functions treat differently.
        return np.concatenate([pairs, ordinary.astype(dtype), anything + dtype.type(0)], axis=1)


def numpy_result(op, *args):
    """What numpy 2 gives. A function that is not exact is computed with more digits."""
    if op in ("floor", "ceil", "trunc") and args[0].dtype.kind != "f":
        return args[0]
    with np.errstate(all="ignore"):
        result = getattr(np, op)(*args)
        if op in ULPS and result.dtype.kind == "f":
            wide = np.longdouble if result.dtype == np.float64 else np.float64
            return getattr(np, op)(*(x.astype(wide) for x in args)).astype(result.dtype)
    return result


def mistakes(op, args, found, expected):
    """Which elements differ by more than is promised."""
    if expected.dtype.kind != "f":
        return found != expected
    with np.errstate(all="ignore"):
        ulps = ULPS.get(op, 0)
        if op == "power" and found.dtype == np.float32:
            ulps += 1.5 * np.minimum(np.abs(args[1]), 256)
        size = np.minimum(np.abs(expected), np.nextafter(np.finfo(found.dtype).max, found.dtype.type(0)))
        close = (found == expected) | (np.abs(found - expected) <= ulps * np.spacing(size))
        if op not in EITHER_ZERO:
            close &= np.signbit(found) == np.signbit(expected)
        close |= np.isnan(found) & np.isnan(expected)
        # Arithmetic may flush the subnormals of float32 and float64: also a product that would round up to the least
        # normal number, and the `fmod` from which // and % start.
        if op == "multiply" and found.itemsize > 2:
            close |= (found == 0) & (np.abs(expected) == np.finfo(found.dtype).tiny)
        for x in (*args, expected, *([np.fmod(*args)] if op in ("remainder", "floor_divide") else [])):
            if x.dtype.kind == "f" and x.itemsize > 2:
                close |= (x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny)
    return ~close


def chosen_by_element(ops):
    """One formula that computes, in each element, the function which a third input picks. It is a single shader."""

    def function(a, b, pick):
        result = apply(ops[0], *(a, b)[: getattr(np, ops[0]).nin])
        for i, op in enumerate(ops[1:], 1):
            result = apply("where", apply("equal", pick, i), apply(op, *(a, b)[: getattr(np, op).nin]), result)
        return as_one_map(result, [a, b, pick])

    return function


def as_one_map(value, inputs):
    def inlined(value):
        formula, arrays = value.source.node.formula, list(value.source.args)
        while inner := [x for x in arrays if x not in inputs]:
            place = arrays.index(inner[0])
            own, more = inlined(arrays.pop(place))
            formula, arrays = formula.substituted(place, own), arrays + more
        distinct = list(dict.fromkeys(arrays))
        return formula.with_inputs([distinct.index(x) for x in arrays]), distinct

    formula, arrays = inlined(value)
    return Map(formula)(*arrays)


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize(
    ("dtype", "kind"), [*itertools.product(DTYPES, ["full"]), *itertools.product(FLOATS, ["tiny"]), ("int64", "tiny")]
)
def test_every_function_agrees_with_numpy(dtype, kind):
    a, b = operands(dtype, 3000 if kind == "full" else 500)
    cases = {}
    for op in UFUNCS:
        args = [a, b][: getattr(np, op).nin]
        if a.dtype.kind == "i" and op == "power":
            args[1] = np.maximum(b, b.dtype.type(0))
        if a.dtype.kind != "f" and op == "reciprocal":
            args[0] = a | a.dtype.type(1)  # numpy's result for 0 depends on the processor
        try:
            expected = numpy_result(op, *args)
        except TypeError:
            continue
        # An integer is cast before a function of floats, and the floats' own cases test those.
        if a.dtype.kind != "f" and op in elementwise._OF_FLOATS - {"sqrt"}:
            continue
        cases.setdefault(expected.dtype, []).append((op, args, expected))
    wrong = []
    for same_type in cases.values():
        size = 3 if dtype == "float64" else 8
        for batch in (same_type[i : i + size] for i in range(0, len(same_type), size)):
            left, right = (np.concatenate([args[i] for _, args, _ in batch]) for i in (0, -1))
            pick = np.repeat(np.arange(len(batch), dtype=np.int32), len(a))
            results = computed(chosen_by_element([op for op, _, _ in batch]), left, right, pick, kind=kind)
            for (op, args, expected), found in zip(batch, results.reshape(len(batch), -1), strict=True):
                assert found.dtype == expected.dtype, op
                bad = np.flatnonzero(mistakes(op, args, found, expected))
                wrong += [f"{op}{[x[i] for x in args]} = {found[i]!r}, not {expected[i]!r}" for i in bad[:3]]
    assert not wrong, "\n".join(wrong)


@pytest.mark.driver
@pytest.mark.parametrize("kind", ["full", "tiny"])
@pytest.mark.parametrize(
    ("shapes", "dtypes"),
    [
        ([(70, 64), (64,), (70, 1)], "f4 f4 f4"),
        ([(67, 61), (61,), (67, 1)], "u1 u1 u1"),
        ([(5, 1, 33), (1, 31, 1), ()], "i2 f8 u1"),
        ([(9001,), (9001,), (1,)], "u1 f4 f2"),
        ([(3, 48, 48), (48, 48), (3, 1, 48)], "i8 ? i1"),
        ([(0, 3), (3,), ()], "f4 f4 f4"),
        ([(), (), ()], "f2 f2 f2"),
    ],
)
def test_inputs_broadcast_and_lie_in_any_order(shapes, dtypes, kind):
    arrays = [
        noise(shape, np.dtype(each).type, i) for i, (shape, each) in enumerate(zip(shapes, dtypes.split(), strict=True))
    ]

    def function(a, b, c):
        return as_one_map(apply("add", apply("multiply", a, b), c), [a, b, c])

    for turned in None, 0, 1:
        a, b, c = (np.array(x, order="F" if i == turned else "C") for i, x in enumerate(arrays))
        spoil_pool(shared_device(kind))
        product = np.multiply(a, b, dtype=np.result_type(a.dtype, b.dtype))
        expected = np.add(product, c, dtype=np.result_type(product.dtype, c.dtype))
        np.testing.assert_array_equal(computed(function, a, b, c, kind=kind), expected, strict=True)


def outcome(function):
    """The dtype of a result, or the kind of error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return function().dtype
    except (TypeError, OverflowError, ValueError) as error:
        return next(kind.__name__ for kind in (TypeError, OverflowError, ValueError) if isinstance(error, kind))


@needs_numpy_2
@pytest.mark.parametrize("op", sorted(OF_NUMPY))
def test_types_and_errors_are_numpys(op):
    arrays = [np.ones(2, dtype) for dtype in DTYPES]
    scalars = [True, 3, 2.5, np.int8(3), np.uint64(3), np.float32(2), np.float64(2)]
    # numpy's `where` wraps an integer that does not fit.
    scalars += [-3, 300] * (op != "where")
    pairs = [*itertools.product(arrays, arrays + scalars), *itertools.product(scalars, arrays)]
    if op in ("where", "clip"):
        cases = [(arrays[0], a, b) if op == "where" else (a, b, b) for a, b in pairs]
    else:
        cases = pairs if getattr(np, op).nin == 2 else [(x,) for x in arrays]
    for args in cases:
        values = [Value.input(Form.of_host(x)) if isinstance(x, np.ndarray) else x for x in args]
        assert outcome(partial(apply, op, *values)) == outcome(partial(getattr(np, op), *args)), args


@pytest.mark.driver
@pytest.mark.parametrize("op", ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"])
def test_integers_compare_exactly(op):
    signed, unsigned, compare = hard_values("int64")[:, None], hard_values("uint64"), getattr(np, op)
    for a, b in (signed, unsigned), (unsigned, signed):
        expected = compare(a.astype(object), b.astype(object))
        np.testing.assert_array_equal(computed(partial(apply, op), a, b), expected)
    for number in -1, 2**64 - 1, 2**64, -(10**30):
        found = computed(lambda x, number=number: apply(op, x, number), unsigned)
        np.testing.assert_array_equal(found, compare(unsigned.astype(object), np.array(number, object)))


@pytest.mark.driver
@pytest.mark.parametrize("dtype", FLOATS)
def test_no_step_is_simplified_away(dtype):
    def steps(call, a, b):
        cancelled = call("subtract", call("add", a, b), a)
        return call("add", call("multiply", cancelled, b), call("subtract", a, a))

    a, b = operands(dtype, 0)
    a, b = (x[(np.abs(a) != np.finfo(dtype).tiny) & (np.abs(b) != np.finfo(dtype).tiny)] for x in (a, b))
    found = computed(lambda a, b: as_one_map(steps(apply, a, b), [a, b]), a, b)
    np.testing.assert_array_equal(found, steps(numpy_result, a, b))


@pytest.mark.driver
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_whole_powers_that_a_float_holds_are_exact(dtype):
    cases = [(a, b) for a in range(-12, 13) for b in range(17) if abs(a**b) < 2**24] + [(2, 100), (2, -20), (4, 0.5)]
    a, b = np.array(cases, dtype).T
    np.testing.assert_array_equal(computed(partial(apply, "power"), a, b), [float(a**b) for a, b in cases])


@pytest.mark.driver
def test_a_dear_formula_fills_words_of_narrow_results():
    def function(a, b):
        return as_one_map(apply("greater", apply("floor_divide", a, b), 1), [a, b])

    a, b = noise((2, 1001), np.float64)
    np.testing.assert_array_equal(computed(function, a, b, kind="tiny"), a // b > 1, strict=True)


def test_what_numpy_refuses_or_leaves_open_for_integers_is_defined():
    bases = np.int32([-2, -1, 0, 1, 2])
    assert computed(partial(apply, "power"), bases, np.int32([-3])).tolist() == [0, -1, 0, 1, 0]
    assert computed(partial(apply, "reciprocal"), bases).tolist() == [0, -1, 0, 1, 0]
