"""Reads WGSL, and zeroes its workgroup memory, which the language promises and wgpu-native leaves undone."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .blocks import Declared
from .buffer_types import element_types
from .integers import folded
from .limits import MAX_NESTING
from .outline import Declaration, needed
from .source import Build, TextSource
from .tokens import Items, flat, is_name, opens, parted, text_of

_SCALARS = {"i32": "i", "u32": "I", "f32": "f"}
_NUMBERS = {
    **{name: (code, 1) for name, code in _SCALARS.items()},
    **{
        f"vec{n}{end}": (code, n)
        for name, code in _SCALARS.items()
        for n in (2, 3, 4)
        for end in (name[0], f"<{name}>")
    },
}


class _Named(NamedTuple):
    """A declaration, a member or a parameter."""

    attributes: dict[str, Items]  # what each has in its parentheses
    keyword: str
    space: Items  # of a `var`
    name: str
    type: Items
    rest: Items  # what follows `=`, or else the name

    @staticmethod
    def of(items: Items) -> "_Named":
        attributes, at = dict[str, Items](), 0
        while items[at : at + 1] == ["@"] and len(items) > at + 2 and is_name(items[at + 1]):
            has_arguments = opens(items[at + 2], "(")
            attributes[items[at + 1]] = items[at + 2][1:-1] if has_arguments else []
            at += 2 + has_arguments
        head, space = [item for item in items[at:] if item != ";"], Items()
        keyword = head.pop(0) if head and head[1:2] != [":"] and is_name(head[0]) else ""
        if head[:1] == ["<"] and ">" in head:
            space, head = head[1 : head.index(">")], head[head.index(">") + 1 :]
        name, end = head[0] if head and is_name(head[0]) else "", head.index("=") if "=" in head else len(head)
        return _Named(
            attributes, keyword, space, name, head[2:end] if head[1:2] == [":"] else [], head[end + 1 :] or head[1:]
        )


def _listed(group: Any) -> list[_Named]:
    return [_Named.of(each) for each in parted(group[1:-1], ",", nests_angles=True)] if isinstance(group, list) else []


def _spelt(items: Items) -> str:
    """On one line."""
    return "".join(f"{getattr(token, 'gap', '') and ' '}{token}" for token in flat(items)).strip()


class WgslSource(TextSource):
    language = "wgsl"

    def __init__(self, text: str, build: Build, path: Path | None = None) -> None:
        super().__init__(text, build, path)
        self._parsed = parsed = {each: _Named.of(each.items) for each in self.declarations}
        self._types = {own.name: own for own in parsed.values() if own.keyword in ("struct", "alias")}
        self._parameters: _Named | None = None  # their struct
        self._constants: dict[str, int | None] = {}
        keys: dict[Any, int | str] = {}
        for declaration in self.declarations:
            own = parsed[declaration]
            if own.keyword == "const":
                self._constants[own.name] = folded(own.rest, self._constants)
            elif own.keyword == "override":
                key = self._number(declaration.line, own.attributes.get("id"))
                keys |= {own.name: own.name} if key is None else {own.name: key, key: key}
        self.overrides, self.has_overrides = tuple(self._values(keys).items()), bool(keys)
        stored = dict(filter(None, map(self._bind, self.declarations)))
        named = {each.tokens[1]: each.tokens for each in self.declarations if each.tokens[0] in ("struct", "alias")}
        self.element_types = element_types(
            [list(flat(stored[n])) for n in sorted(stored)], named, "wgsl", self.declarations
        )
        entries = [each for each in self.declarations if "compute" in parsed[each].attributes and each.function]
        self._entry = next((each for each in entries if len(entries) == 1 or each.function == "main"), None)
        used = needed(self.declarations, filter(None, [self._entry]), lambda each: [parsed[each].name])
        self._shared = [own for each in used if (own := parsed[each]).space[:1] == ["workgroup"]]
        self.shared_bytes = sum(
            self._least_bytes(own.type) for own in parsed.values() if own.space[:1] == ["workgroup"]
        )

    def _bind(self, declaration: Declaration) -> tuple[int, Items] | None:
        """A storage buffer gives its binding and its type."""
        own, line, binding = self._parsed[declaration], declaration.line, None
        if (space := own.space[:1]) in (["storage"], ["uniform"]):
            lack = (
                f"this needs @binding(N), but has {' '.join(f'@{name}' for name in own.attributes) or 'no attribute'}"
            )
            binding = self._binding(line, own.attributes.get("group"), own.attributes.get("binding"), lack)
        if space in (["immediate"], ["uniform"]):
            self._parameters = self._types.get(_spelt(self._resolved(own.type)))
            members = self._members(own.type) or [own._replace(attributes={})]
            self._take_block(line, binding, list(map(self._declared, members)), padded_arrays=False)
        elif binding in self.buffers:
            raise line.error(f"binding {binding} is declared twice")
        elif binding is not None:
            self.buffers[binding] = "read_write" in own.space
            return binding, own.type
        return None

    def _resolved(self, kind: Items) -> Items:
        for _ in range(MAX_NESTING):
            if (known := self._types.get(_spelt(kind))) is None or known.keyword != "alias":
                break
            kind = known.rest
        return kind

    def _members(self, kind: Items) -> list[_Named]:
        known = self._types.get(_spelt(self._resolved(kind)))
        return _listed(known.rest[-1]) if known and known.rest else []

    def _array(self, kind: Items) -> tuple[Items, Items | None]:
        """The type of the elements and the length; or the type itself and None, if it is no array of a fixed length."""
        kind = self._resolved(kind)
        parts = parted(kind[2:-1], ",", nests_angles=True) if kind[:2] == ["array", "<"] else []
        return (self._resolved(parts[0]), parts[1]) if len(parts) == 2 else (kind, None)

    def _declared(self, member: _Named) -> Declared | None:
        element, length = self._array(member.type)
        given = (length, member.attributes.get("align", ["0"]), member.attributes.get("size", ["0"]))
        count, alignment, size = (each and folded(each, self._constants) for each in given)
        numbers = _NUMBERS.get("".join(flat(element)))
        if not numbers or (length and not count) or not isinstance(alignment, int) or not isinstance(size, int):
            return None
        return Declared(member.name, *numbers, count or None, alignment, size)

    def _least_bytes(self, kind: Items) -> int:
        lengths = list[int]()
        while (found := self._array(kind))[1] and len(lengths) < 32:
            kind = found[0]
            lengths.append(folded(found[1], self._constants) or 1)
        name = "".join(flat(found[0]))
        return math.prod(lengths) * (2 if "16" in name or name[-1:] == "h" else 4 * _NUMBERS.get(name, ("", 1))[1])

    def _zeroing(self, place: str, kind: Items, first: str, step: str, depth: int = 0) -> str:
        """The invocations share the first array on the way. Whatever lies in no array is left to the first of them."""
        element, length = self._array(kind)
        if depth > 32:
            return ""  # such a type holds itself, as the compiler will say
        if length:
            i, inner = f"wgpool_{depth}", self._zeroing(f"{place}[wgpool_{depth}]", element, "0u", "1u", depth + 1)
            return f"for (var {i} = {first}; {i} < u32({_spelt(length)}); {i} += {step}) {{ {inner} }} "
        if (members := self._members(element)) and depth < 8:
            return "".join(self._zeroing(f"{place}.{own.name}", own.type, first, step, depth + 1) for own in members)
        store = f"atomicStore(&{place}, 0);" if element[:1] == ["atomic"] else f"{place} = {_spelt(element)}();"
        return store if first == "0u" else f"if {first} == 0u {{ {store} }} "

    def _entry_items(self, entry: Declaration) -> Iterator[Any]:
        own, items = self._parsed[entry], list(entry.items)
        sides = list(map(_spelt, parted(own.attributes.get("workgroup_size", []), ",")))
        if self.build.workgroup_size:
            if sides:
                del items[items.index("workgroup_size") - 1 : items.index("workgroup_size") + 2]
            sides = list(map(str, self.build.workgroup_size))
            items.insert(items.index("fn"), f" @workgroup_size({', '.join(sides)}) ")
        if not self._shared or not sides or not own.rest or not opens(parameters := own.rest[0], "("):
            yield from items
            return
        given = [(each.name, each) for each in _listed(parameters)]
        given += [(f"{name}.{member.name}", member) for name, each in given for member in self._members(each.type)]
        index = next((name for name, each in given if each.attributes.get("builtin") == ["local_invocation_index"]), "")
        added = [] if index else ["@builtin(local_invocation_index) wgpool_index: u32, "]
        yield from ([item[0], *added, *item[1:]] if item is parameters else item for item in items[:-1])
        yield [items[-1][0], f" wgpool_zero({index or 'wgpool_index'});", *items[-1][1:]]
        step = " * ".join(f"u32({side})" for side in sides)
        stores = "".join(self._zeroing(each.name, each.type, "wgpool_index", step) for each in self._shared)
        yield f" fn wgpool_zero(wgpool_index: u32) {{ {stores}workgroupBarrier(); }}"

    def _padded(self, items: Items) -> Items:
        """The struct of the parameters with members for its gaps, since naga drops `@align` and `@size` for OpenGL."""
        (*head, body), end, kept = items, 0, Items()
        pairs: Any = (pair for each in self.declarations for pair in itertools.pairwise(each.tokens))
        if "@" not in body or not self.block or not self.block.members or (head[-1], "(") in pairs:
            return items
        for own, member in zip(parted(body[1:-1], ",", nests_angles=True), self.block.members, strict=True):
            kept += [f" wgpool_gap{at}: u32," for at in range(end, member.offsets[0], 4)]
            kept, end = [*kept, *own[own.index(":") - 1 :], ","], member.offsets[-1] + 4
            end += 4 * ("array" in own and "vec3" in "".join(flat(own)))
        return [*head, body[0], *kept, body[-1]]

    def _written(self, uniform: int | None) -> dict[str, Any]:
        items = Items()
        for declaration in self.declarations:
            if declaration is self._entry:
                items += self._entry_items(declaration)
            elif self._parsed[declaration] is self._parameters:
                items += self._padded(declaration.items)
            elif uniform is not None and self._parsed[declaration].space == ["immediate"]:
                (first, *rest), bound = declaration.items, f"@group(0) @binding({uniform}) "
                items += (
                    first.replaced(bound + first),
                    *(x.replaced("uniform") if x == "immediate" else x for x in rest),
                )
            else:
                items += declaration.items
        return {"code": text_of(items), "entry_point": self._entry.function if self._entry else "main"}
