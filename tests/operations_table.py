"""Writes the table of docs/operations.md from the operations' records: python -m tests.operations_table"""

import math
import re

import numpy as np

from wgpool import ndimage
from wgpool._form import supported
from wgpool.testing._call import OPERATIONS
from wgpool.testing._calls import ARGUMENTS
from wgpool.testing._strategies.maker import ALL_DTYPES, FLOATS, Maker, Options

from .support import ROOT

PAGE = ROOT / "docs/operations.md"
TABLE = re.compile(r"^\| Operations \|.*\n(\|.*\n)*", re.MULTILINE)
COLUMNS = "Operations", "Dtypes", "Missing data", "Streams", "Gradient"
COMPLEX = "c8", "c16"
# What the words of the second column stand for.
DTYPES = {
    "Real": ALL_DTYPES,
    "Real, complex": ALL_DTYPES + COMPLEX,
    "Real but bool": tuple(name for name in ALL_DTYPES if name != "?"),
    "Floats": FLOATS,
    "float16, float32": ("f4", "f2"),
}


class Plain(Maker):
    """Takes the simplest choice of each draw, and gives every array one dtype, whether or not the function takes it."""

    def __init__(self, dtype, elements):
        self.options = Options((supported(dtype, complex=True),), max_elements=elements, layouts=False, finite=True)

    def integer(self, low, high):
        return max(low, min(high, 2))

    def pick(self, *choices):
        return choices[0]

    def permutation(self, n):
        return list(range(n))

    def dtype(self, allowed=()):
        return self.options.dtypes[0]

    def shape(self, spatial, leading=0):
        rank = leading + spatial
        return [max(4, round(self.options.max_elements ** (1 / rank)))] * rank

    def values(self, shape, dtype, tame=False):
        return (np.arange(math.prod(shape)) % 7).reshape(shape).astype(dtype)


def plain_call(name, dtype="f4", elements=36):
    args, kwargs = ARGUMENTS[name](Plain(dtype, elements))
    # The derivative that is drawn for the generic filters takes fewer dtypes than they do.
    return tuple(ndimage.sobel if callable(each) else each for each in args), kwargs


def translates(name, dtype):
    try:
        OPERATIONS[name].graph(*plain_call(name, dtype))
    except TypeError:
        return False
    return True


def support(name):
    """The elements of an operation's row."""
    operation = OPERATIONS[name]
    taken = tuple(dtype for dtype in ALL_DTYPES + COMPLEX if translates(name, dtype))
    (dtypes,) = (words for words, meant in DTYPES.items() if meant == taken)
    return (
        dtypes,
        "Left out" if operation.takes_masks else "No",
        "No" if operation.graph(*plain_call(name)).uncut_nodes() else "Yes",
        "Yes" if operation.differentiable else "No",
    )


def table():
    """The operations of one module share a row if they support the same things."""
    rows = {}
    for name in sorted(OPERATIONS):
        module, _, own = name.rpartition(".")
        rows.setdefault((module, support(name)), []).append(f"`{own}`")
    lines = [COLUMNS, ["---"] * len(COLUMNS)]
    for (module, elements), names in sorted(
        rows.items(), key=lambda row: (row[0][0].count("."), row[0][0], -len(row[1]))
    ):
        lines.append([f"**{module or 'wgpool'}**: {', '.join(names)}", *elements])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def current_page():
    return TABLE.sub(table(), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_page())
