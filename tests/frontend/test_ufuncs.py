"""The ufuncs that are written in terms of others, against numpy. tests/primitives/test_map.py has the shaders' own."""

import numpy as np
import pytest

import wgpool
from wgpool._frontend.dispatch import TABLE

from ..primitives.test_map import DTYPES, FLOATS, OF_NUMPY, needs_numpy_2, operands, outcome
from ..support import shared_device

UFUNCS = {each.__name__: each for each in vars(np).values() if isinstance(each, np.ufunc) and not each.signature}
del UFUNCS["isnat"]
COMPOSED = sorted(UFUNCS.keys() - OF_NUMPY)
# The error that docs/semantics.md allows, in units of the last place. Every other function is exact.
ULPS = dict.fromkeys(["deg2rad", "rad2deg", "radians", "degrees", "cbrt"], 2)
ULPS |= dict.fromkeys(["arcsin", "arccos", "sinh", "cosh", "arcsinh", "arccosh", "arctanh", "float_power"], 6)
ULPS |= dict.fromkeys(["logaddexp", "logaddexp2"], 4)


def test_the_table_has_every_ufunc_of_real_numbers():
    assert not [name for name, ufunc in UFUNCS.items() if ufunc not in TABLE]


def results(function, *args):
    with np.errstate(all="ignore"):
        found = function(*args)
    return found if isinstance(found, tuple) else (found,)


def is_subnormal(x):
    return (x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny) if x.dtype.kind == "f" and x.itemsize > 2 else False


def mistakes(name, args, found, expected):
    """Arithmetic may flush the subnormals of float32 and float64."""
    with np.errstate(all="ignore"):
        right = (found == expected) & (np.signbit(found) == np.signbit(expected)) | np.isnan(found) & np.isnan(expected)
        if name in ULPS:
            exact = UFUNCS[name](*(x.astype(np.longdouble) for x in args))
            size = np.minimum(np.abs(expected), np.nextafter(np.finfo(found.dtype).max, found.dtype.type(0)))
            if name.startswith("logaddexp"):  # a sum, whose terms may cancel
                size = np.maximum(size, np.minimum(np.abs(np.maximum(*args)), 1))
            right |= np.abs(found - exact) <= ULPS[name] * np.spacing(size) + np.finfo(found.dtype).tiny * (
                size < 1e-30
            )
        if name == "frexp" and found.dtype.kind == "i":  # C leaves the exponent of an infinity or a NaN open
            right |= ~np.isfinite(args[0]) & (found == 0)
        for x in (*args, expected, *([np.fmod(*args)] if name == "divmod" else [])):
            right |= is_subnormal(x)
    return np.flatnonzero(~right)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "kind"),
    [
        pytest.param("float32", "full", marks=pytest.mark.driver),
        *((dtype, "full") for dtype in ("float16", "float64", "int8", "uint64")),
        ("float64", "tiny"),
    ],
)
def test_each_agrees_with_numpy(dtype, kind):
    pair, wrong = operands(dtype, 3000 if kind == "full" else 300), []
    if dtype in FLOATS:
        pair = np.concatenate([pair, np.linspace(-1.1, 1.1, 1000).astype(dtype).reshape(2, -1)], 1)
    for name in COMPOSED:
        args = list(pair[: UFUNCS[name].nin])
        if name == "ldexp":
            args[1] = np.resize(
                np.int32([0, 1, -1, 7, 100, -130, 260, -1100, 2100, 2**31 - 1, -(2**31)]), pair.shape[1]
            )
        try:
            expected = results(UFUNCS[name], *args)
        except TypeError:
            continue
        # An integer is cast before a function of floats, and the floats' own cases test those.
        if dtype not in FLOATS and expected[0].dtype.kind == "f":
            continue
        found = results(UFUNCS[name], *(wgpool.to_device(x, shared_device(kind)) for x in args))
        for got, want in zip([each.numpy() for each in found], expected, strict=True):
            assert got.dtype == want.dtype, name
            wrong += [
                f"{name}{[x[i] for x in args]} = {got[i]!r}, not {want[i]!r}"
                for i in mistakes(name, args, got, want)[:3]
            ]
    assert not wrong, "\n".join(wrong)


@needs_numpy_2
@pytest.mark.parametrize("name", COMPOSED)
def test_types_and_errors_are_numpys(name):
    ufunc, device = UFUNCS[name], shared_device("full")
    arrays = [np.ones(0, dtype) for dtype in DTYPES]
    others = [*arrays[::3], arrays[-2], 3, 2.5, np.float32(2)]
    pairs = [pair for x in arrays for y in others for pair in ((x, y), (y, x))]
    for args in pairs if ufunc.nin == 2 else [(x,) for x in arrays]:
        own = [wgpool.to_device(x, device) if isinstance(x, np.ndarray) else x for x in args]
        assert outcome(lambda: results(ufunc, *own)[0]) == outcome(lambda: results(ufunc, *args)[0]), args  # noqa: B023
