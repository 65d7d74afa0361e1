"""map/formulas/formula.wgsl: what a kernel that computes formulas must know of them."""

from collections.abc import Iterator, Mapping

from ..._errors import WgpoolError
from ..._ir.element_types import F32, F64, Cell
from ..._program import Limits
from .formula import Formula

# Estimates of the instructions of a function in float32, in the adapter's float64 and in emulated float64.
_FLOAT_COSTS = {
    name: costs
    for names, costs in {
        "add subtract multiply": (1, 4, 150),
        "rint floor ceil trunc": (8, 20, 450),
        "divide reciprocal sqrt": (30, 40, 1200),
        "hypot": (50, 80, 2000),
        "remainder floor_divide": (150, 600, 2500),
        "exp log": (40, 120, 2500),
        "exp2 log2 log10": (40, 2500, 2500),
        "power": (120, 5000, 5500),
    }.items()
    for name in names.split()
}
# The same for integers of 32 and of 64 bits.
_INTEGER_COSTS = {"multiply": (1, 16), "floor_divide": (30, 1500), "remainder": (30, 1500), "power": (60, 1000)}
# These have no code for float64.
_ONLY_FLOAT32 = {"log1p": 50, "expm1": 50, "tanh": 80, "sin": 80, "cos": 80, "tan": 130, "arctan": 70, "arctan2": 70}


def variant(formula: Formula) -> Formula:
    """What is compiled into a shader: the formula with every constant 0."""
    return Formula(formula.inputs, tuple(term._replace(bits=0) for term in formula.terms))


def params(formulas: Mapping[str, Formula]) -> dict[str, int]:
    """The members of `FormulaParams`."""
    return {"zero": 0} | {
        f"{name}_{i}": term.bits << term.cell.spare
        for name, formula in formulas.items()
        for i, term in enumerate(formula.terms)
        if term.op == "constant"
    }


def cost(formula: Formula, limits: Limits) -> int:
    """About how long one cell takes, where a float32 addition takes 1."""
    return max(1, sum(_step_cost(*step, limits) for step in _steps(formula)))


def require(formula: Formula, limits: Limits) -> None:
    """Refuses a formula that the shaders cannot compute. They need no optional feature, so all devices agree."""
    for op, source, _ in _steps(formula):
        if op in _ONLY_FLOAT32 and source == F64:
            raise WgpoolError(f"{op} is not computed in float64; cast its operands with astype('float32')")


def _steps(formula: Formula) -> Iterator[tuple[str, Cell, Cell]]:
    """Each function that is called, with the types of its first argument and of its result."""
    cells = [*formula.inputs, *(term.cell for term in formula.terms)]
    return ((term.op, cells[term.args[0]], term.cell) for term in formula.terms if term.args)


def _step_cost(op: str, source: Cell, result: Cell, limits: Limits) -> int:
    if op == "cast":
        if source == result:
            return 0
        if "f" not in (source.kind, result.kind) or (result == F32 and source.size <= 2):
            return 1
        native = result == F64 and limits.native_f64 and source.kind != "f" and source.size <= 4
        return 4 if native or (source == F32 and result.kind == "f" and result.size == 2) else 40
    if source.kind != "f":
        return _INTEGER_COSTS.get(op, (1, 3))[source.size == 8]
    costs = _FLOAT_COSTS.get(op, (_ONLY_FLOAT32.get(op, 4), 10, 10))
    return costs[0 if source != F64 else 1 if limits.native_f64 else 2]
