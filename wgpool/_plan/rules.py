"""What a pass does with the cells of a window. shaders_wgsl/rules/ holds the other half."""

from dataclasses import dataclass, replace

from .._program import Limits
from .cells import U32, Cell


@dataclass(frozen=True, slots=True)
class Rule:
    op: str  # max, min, sum or move
    source: Cell
    work: Cell  # the type of partial results
    sink: Cell
    rounding: str = ""  # a sum is divided, if this is "even" or "zero"
    negated: bool = False
    floored: bool = False  # no cells give the lowest finite float as their maximum, and 0 as their mean
    absolute: bool = False
    powered: bool = False  # cells are raised to a power,
    rooted: bool = False  # and the result to its inverse
    squares: bool = False  # that power is 2 in float32, which needs no special cases
    # A second array that travels with the values: "offset", "route", "count" or "weight".
    tag: str = ""
    tag_source: Cell | None = None
    tag_sink: Cell | None = None
    zero_at_zero: bool = False  # a weight of zero gives zero, whatever its power

    @property
    def sources(self) -> tuple[Cell, ...]:
        return (self.source, self.tag_source) if self.tag_source else (self.source,)

    @property
    def sinks(self) -> tuple[Cell, ...]:
        return (self.sink, self.tag_sink) if self.tag_sink else (self.sink,)

    @property
    def words(self) -> int:
        """The size of an accumulator."""
        return self.work.words + (self.tag not in ("", "weight"))

    def cost(self, limits: Limits) -> int:
        """Roughly how much arithmetic a cell takes, where a float32 sum takes 1."""
        powers = (self.powered or self.rooted or self.tag == "weight") and not self.squares
        wide = self.op == "sum" and self.work.size > 4
        emulated = wide and self.work.kind == "f" and not limits.native_f64
        return self.words**2 * (1 + 3 * wide) * (1 + 3 * powers) * (1 + 3 * emulated)

    @property
    def is_idempotent(self) -> bool:
        """Whether reading a cell twice changes nothing."""
        return self.op in ("max", "min") and not self.tag

    def split(self) -> tuple["Rule", "Rule"]:
        """A rule that leaves partial results, and one that finishes them."""
        tag = U32 if self.tag == "count" else self.tag_sink or self.tag_source
        head = replace(self, sink=self.work, tag_sink=tag, rounding="", negated=False, floored=False, rooted=False)
        return head, replace(self, source=self.work, tag_source=tag, absolute=False, powered=False)
