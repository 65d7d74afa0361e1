"""A reducer that is made of a user's WGSL expressions."""

import re
from dataclasses import dataclass, replace

from ..._ir.element_types import F32, F64, I32, I64, U32, U64, ElementType
from ..._program import Limits
from .reducers import Fields, Reducer, require_native

SCALARS = {f"{each.kind}{8 * each.size}": each for each in (F32, U32, I32, F64, U64, I64)}


@dataclass(frozen=True)
class Expressions:
    """What the user wrote, once it is known that each piece is a single expression."""

    identity: str
    lift: str
    combine: str
    finish: str
    element: str  # these two are keys of `SCALARS`
    result: str
    accumulator: str  # a scalar or vector type, or "Accumulator" for a struct
    members: tuple[tuple[str, str], ...]  # the name and the type of each scalar in it
    idempotent: bool

    @property
    def is_wide(self) -> bool:
        return any(SCALARS[name].size == 8 for name in (self.element, self.result, *dict(self.members).values()))

    @property
    def uses_count(self) -> bool:
        return bool(re.search(r"(?<![\w.])count\b", self.finish))


@dataclass(frozen=True)
class UserReducer(Reducer):
    code: Expressions
    propagates_nan: bool  # whether a float of the accumulator notes a NaN among the elements, which is then the result
    shader = "user"

    @property
    def fields(self) -> Fields:
        members = {f"member{i}": SCALARS[scalar] for i, (_, scalar) in enumerate(self.code.members)}
        has_float = any(element.kind == "f" for element in members.values())
        return members | {"spare": F32} if self.propagates_nan and not has_float else members

    def without_nan(self) -> Reducer:
        return replace(self, propagates_nan=False)

    @property
    def element(self) -> ElementType:
        return SCALARS[self.code.element]

    @property
    def result(self) -> ElementType:
        return SCALARS[self.code.result]

    @property
    def count_type(self) -> ElementType | None:
        return U32 if self.code.uses_count else None

    @property
    def idempotent(self) -> bool:
        return self.code.idempotent

    def cost(self, limits: Limits) -> int:
        return (1 + len(self.code.lift + self.code.combine) // 8) * (16 if self.code.is_wide else 1)

    def require(self, limits: Limits) -> None:
        if self.code.is_wide:
            require_native(limits, "a Reducer with 64-bit types", "use f32, u32 or i32")
