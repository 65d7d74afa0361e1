"""The numpy functions that stay on the device. Each module enters its own in the table of `dispatch.py`.

Most are numpy code over a few primitives. Where that code never asks for an element, `composed` makes it one step.
"""

from . import counting, elementwise, indexing, moves, quantiles, reductions, ufuncs, views  # noqa: F401
