"""What kernels are given: a reducer, with a wrapper that suits any.

Each class has a file in shaders_wgsl/window/wrappers/ with the other half.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

from ..._ir import ELEMENT_TYPES, U32, ElementType, Missing, integer
from ..._program import Limits, round_up
from .reducers import Reducer


@dataclass(frozen=True)
class Wrapped:
    """A reducer as kernels see it. This class adds nothing, and each subclass carries one more word, its tag."""

    reducer: Reducer

    shader: ClassVar[str] = "plain"  # its file in shaders_wgsl/window/wrappers/
    tracks_taps: ClassVar[bool] = False  # whether it needs to know where in its window each element lies

    @property
    def tag(self) -> ElementType | None:
        """The type that the tag is stored as."""
        return None

    @property
    def sources(self) -> tuple[ElementType, ...]:
        return self.reducer.sources

    @property
    def sinks(self) -> tuple[ElementType, ...]:
        return (self.reducer.sink,)

    @property
    def idempotent(self) -> bool:
        return self.reducer.idempotent and not self.tag

    @property
    def words(self) -> int:
        return sum(element.words for element in self.reducer.fields.values()) + bool(self.tag)

    @property
    def stride(self) -> int:
        """The bytes of an accumulator in workgroup memory."""
        end, sizes = 0, [4 * element.words for element in self.reducer.fields.values()]
        for size in sizes:
            end = round_up(end, size) + size
        return round_up(round_up(end, max(sizes)) + 4 * bool(self.tag), max(sizes))

    def partials(self, whole_words: bool = False) -> tuple[ElementType, ...]:
        """The arrays in which a partial pass stores raw accumulators: up to four words each, and then the tag."""
        (first, *others), words = self.reducer.fields.values(), self.words - bool(self.tag)
        sizes = [4 * min(4, words - at) for at in range(0, words, 4)] if others or whole_words else [first.size]
        return *(integer(16 if size == 12 else size) for size in sizes), *([self.tag] if self.tag else [])

    def cost(self, limits: Limits) -> int:
        return self.reducer.cost(limits) * (4 if self.tag else 1)

    def params(self) -> dict[str, Any]:
        """The members of the shader's `WrapperParams`."""
        return {}


@dataclass(frozen=True)
class Omitting(Wrapped):
    """Leaves out missing elements, and counts the others."""

    missing: Missing
    shader = "omitting"
    tag = U32

    @property
    def sources(self) -> tuple[ElementType, ...]:
        return (self.reducer.source, ELEMENT_TYPES["bool"]) if self.missing.masked else self.reducer.sources

    def params(self) -> dict[str, Any]:
        return self.missing.params(self.reducer.source, self.reducer.sink)


@dataclass(frozen=True)
class Uncounted(Omitting):
    """For a `WeightedMean` that `shares_range`, if one element is enough: its weight says whether there was any.

    It notes the range of the elements that an invocation loads. A kernel whose invocations exchange sums must
    `clear_range`, and then `share_range` between two barriers.
    """

    shader = "uncounted"
    tag = None  # type: ignore[assignment]


@dataclass(frozen=True)
class _Tracking(Wrapped):
    offset: ElementType
    tracks_taps = True

    @property
    def tag(self) -> ElementType:
        return self.offset


@dataclass(frozen=True)
class Indexed(_Tracking):
    """For a reducer that picks one element. A second result has the offset of that element in its window."""

    offset: ElementType
    shader = "indexed"

    @property
    def sinks(self) -> tuple[ElementType, ...]:
        return self.reducer.sink, self.offset


@dataclass(frozen=True)
class Routed(_Tracking):
    """Over transposed windows, keeps only those that picked this element. A second input has each window's pick."""

    offset: ElementType
    shader = "routed"

    @property
    def sources(self) -> tuple[ElementType, ...]:
        return self.reducer.source, self.offset
