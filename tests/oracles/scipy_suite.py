"""Runs scipy's own tests of `ndimage`, from the installed package, with our functions swapped in.

    python -m tests.oracles.scipy_suite [--share 0.05] [--seed 0] [further arguments for pytest]

It passes if enough of the tests that reach our functions do, and each of the others is in `KNOWN`. The words of
an error or a warning are not compared.
"""

import argparse
import functools
import random
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
import scipy.ndimage
from scipy._lib._array_api import xp_capabilities_table

import wgpool
from wgpool._ops.ndimage import in_scipy

FILES = "filters", "morphology", "measurements", "interpolation", "splines"
OBJECTS = r".*(test_(measurements|interpolation|splines)\.py|test_distance)"
# The parts of the suite, each with a pattern for its tests and the share of them that must pass.
PARTS = ("filters and morphology", f"(?!{OBJECTS})", 0.99), ("objects and resampling", OBJECTS, 0.97)

# The tests that fail on purpose, by their cause. docs/semantics.md gives each of these differences.
KNOWN = {
    "we round an integer Gaussian once, and they expect each of its terms to be rounded": (
        r"test_(gaussian_laplace0[12]|gaussian_gradient_magnitude0[12]|generic_laplace01)\[numpy-u?int\d+\]"
    ),
    "we take a mode for each axis of a footprint or of weights, where they expect an error": (
        r"test_(correlate_mode_sequence|minimum_filter07|maximum_filter07|rank08)\[numpy\]"
    ),
    "we stop a sum of element and height at the dtype's end, where they expect the byte of a bool to wrap": (
        r"test_(white|black)_tophat03\[numpy\]"
    ),
    "we give the first in Fortran order of the nearest zeros, and they the one that their sweeps meet": (
        r"test_distance_transform_cdt0[12]\[numpy-\w+\]"
    ),
    "we read a metric that is an array, where they expect a distance of -1 everywhere": (
        r"test_distance_transform_cdt05\[numpy-\w+\]"
    ),
    "we filter float16, where they expect an error": r"test_gaussian_filter_float16\[numpy\]",
    "we sum float32 in float32, and they hold the total of an image to 3e-8": r"test_gauss03\[numpy\]",
    "we take the axes in our own order, and they expect the last bit of theirs": (
        r"test_multiple_modes_sequentially\[numpy\]"
    ),
}


def ignoring_words(expect):
    """`pytest.raises` or `pytest.warns`, without its `match`."""

    @functools.wraps(expect)
    def expecting(*args, match=None, **kwargs):
        return expect(*args, **kwargs)

    return expecting


class Swap:
    """A plugin for pytest. It swaps the functions before the tests are collected, and keeps the score."""

    known, parts = KNOWN, PARTS

    def __init__(self, share, seed):
        self.share, self.seed = share, seed
        self.running, self.reached, self.failed = None, set(), set()
        self.patch = pytest.MonkeyPatch()

    def swap(self):
        for name in set(wgpool.ndimage.__all__) - set(in_scipy.__all__):
            ours = self.counted(getattr(wgpool.ndimage, name))
            # scipy's tests look each function up in this table, to learn which kinds of array it takes.
            self.patch.setitem(xp_capabilities_table, ours, xp_capabilities_table[getattr(scipy.ndimage, name)])
            self.patch.setattr(scipy.ndimage, name, ours)

    def pytest_sessionstart(self):
        self.swap()
        for name in "raises", "warns":
            self.patch.setattr(pytest, name, ignoring_words(getattr(pytest, name)))

    def pytest_sessionfinish(self):
        self.patch.undo()

    def counted(self, function):
        @functools.wraps(function)
        def ours(*args, **kwargs):
            self.reached.add(self.running)
            return function(*args, **kwargs)

        return ours

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if random.Random(f"{self.seed} {item.name}").random() < self.share]

    def pytest_runtest_logstart(self, nodeid):
        self.running = nodeid

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.failed.add(report.nodeid)

    def known_cause(self, test):
        return next((cause for cause, pattern in self.known.items() if re.fullmatch(pattern, test)), None)

    def verdict(self):
        """Prints the score, and says whether it is good enough."""
        reached = self.reached - {None}
        causes = {test: self.known_cause(test.rpartition("::")[2]) for test in sorted(reached | self.failed)}
        is_enough = True
        for part, pattern, least in self.parts:
            tests = {test for test in reached if re.match(pattern, test)}
            passed = len(tests - self.failed)
            print(f"{part}: {len(tests)} tests reach wgpool, and {passed} pass: {passed / max(len(tests), 1):.2%}")
            is_enough &= passed >= least * len(tests)
        for cause, count in Counter(causes[test] for test in sorted(self.failed) if causes[test]).items():
            print(f"{count:4} fail because {cause}")
        surprises = [test for test, cause in causes.items() if test in self.failed and not cause]
        for test in surprises:
            print(f"     {test} fails, and is not listed")
        # A share may by chance hold many of the known failures, so only the whole suite is held to the ratio.
        return bool(reached) and not surprises and (self.share < 1 or is_enough)


def run_suite(description, plugin, root, files):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--share", type=float, default=1.0, help="the part of the tests to run")
    parser.add_argument("--seed", type=int, default=0, help="chooses that part")
    options, for_pytest = parser.parse_known_args()
    # Neither this project's settings nor other plugins apply, and nothing is written into the peer's folder.
    sys.dont_write_bytecode, swap = True, plugin(options.share, options.seed)
    apart = ["-c", __file__.removesuffix(".py") + ".ini", f"--rootdir={root}", f"--confcutdir={root}"]
    code = pytest.main([*map(str, files), *apart, *for_pytest], plugins=[swap])
    return 0 if swap.verdict() and code in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) else 1


if __name__ == "__main__":
    package = Path(scipy.__file__).parent
    sys.exit(run_suite(__doc__, Swap, package, [package / "ndimage" / "tests" / f"test_{name}.py" for name in FILES]))
