"""What a call computes, as frozen values: element types, windows, reducers and graphs. Nothing here knows a GPU."""

# ruff: noqa: F401
from .accuracy import DEVIATION, DIFFERENCE, EXACT, NORM, ROOT_MEAN_SQUARE, SERIES, SUM, Accuracy
from .axis import PERIODIC, Axis, Runs, have_simple_ratio
from .element_types import BF16, ELEMENT_TYPES, F16, F32, F64, I32, I64, U32, U64, ElementType, integer, sum_type
from .gradients import differentiate, forward_and_backward
from .graph import Application, Graph, Link, Node, Split, Step, Value
from .missing import Missing
from .window import MAX_REACH, MAX_TAPS, MAX_WEIGHTS_PER_PASS, MAX_WINDOWED_AXES, Box, Region, Window, pieces, shape_of
