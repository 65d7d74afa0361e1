"""Reads GLSL, and leaves it as a build would: with its constants and its workgroup set, and without what is unused."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from .blocks import Declared
from .buffer_types import element_types
from .glsl_for_naga import for_glslc, for_naga
from .glsl_syntax import declarators, plain_tokens, with_lengths, without_lists
from .integers import folded
from .outline import Declaration, needed
from .source import Build, TextSource, as_scalar
from .tokens import Items, Token, flat, grouped, is_name, opens, parted, text_of

_NUMBERS = {"int": ("i", 1), "uint": ("I", 1), "float": ("f", 1), "bool": ("I", 1)}
_NUMBERS |= {
    f"{start}vec{n}": (code, n) for start, code in zip(("i", "u", "", "b"), "iIfI", strict=True) for n in (2, 3, 4)
}
_SIDES = "local_size_x", "local_size_y", "local_size_z"


def _layout(items: Items) -> dict[str, Items]:
    """Each name in a `layout(...)`, with its value."""
    groups = (group for word, group in itertools.pairwise(items) if word == "layout" and opens(group, "("))
    return {part[0]: part[2:] for group in groups for part in parted(group[1:-1], ",") if part and is_name(part[0])}


def _without_layout(items: Items) -> Items:
    return [item for before, item in zip(["", *items], items, strict=False) if "layout" not in (before, item)]


class _Block(NamedTuple):
    """The declaration of a buffer, or of the parameters."""

    qualifiers: Items  # without the layout
    space: Token
    name: Token
    body: Items  # with its braces
    instance: Items  # with any brackets, but not the semicolon

    @staticmethod
    def of(declaration: Declaration) -> "_Block | None":
        items = _without_layout(declaration.items)
        at = next((i for i, item in enumerate(items) if opens(item, "{")), 0)
        spaces = [item for item in items[:at] if item in ("buffer", "uniform")]
        if not spaces or declaration.function or "buffer_reference" in declaration.tokens or not is_name(items[at - 1]):
            return None
        return _Block(
            [x for x in items[: at - 1] if x != spaces[0]], spaces[0], items[at - 1], items[at], items[at + 1 : -1]
        )


def _names(declaration: Declaration) -> Iterator[str]:
    block, items = _Block.of(declaration), declaration.items
    yield from (items[i] for i in declarators(items))
    yield from (block.body[i] for i in declarators(block.body)) if block and not block.instance else ()
    # A function's name is followed by its parameters, and a type's by its members.
    pairs = itertools.pairwise(items[: items.index("=") if "=" in items else None])
    yield from (
        name for name, group in pairs if is_name(name) and name != "layout" and (opens(group, "(") or opens(group, "{"))
    )


class GlslSource(TextSource):
    language = "glsl"

    def __init__(self, text: str, build: Build, path: Path | None = None) -> None:
        super().__init__(text, build, path)
        for each in self.declarations:
            each.tokens = plain_tokens(each.tokens)
            each.items = grouped(each.tokens)
        self.declarations = [each for each in self.declarations if each.tokens[1:]]
        blocks = {each: block for each in self.declarations if (block := _Block.of(each))}
        roots = [each for each in self.declarations if each.function == "main" or "uniform" in each.items[:16]]
        sizes = [each for each in self.declarations if any(key.startswith(_SIDES) for key in _layout(each.items))]
        self._frozen = self._freeze(sizes)
        used = needed(self.declarations, [*roots, *sizes], _names)
        self._used = [each for each in used if each not in sizes]
        self._constants: dict[str, int | None] = {}
        self._sides = self._workgroup(sizes)
        self._bind(blocks)
        self._items = {each: self._prepared(each) for each in self._used}
        # A specialization constant is often 0 where it is not used, and a quotient of two is then NaN.
        self._unfolded = {name for name in self._numbered_names.values() if not self._constants.get(name)}
        for declaration in self._used:
            items, block = self._items[declaration], blocks.get(declaration)
            if "shared" in items:
                self.shared_bytes += sum(map(_least_bytes, parted(items, ";")))
            elif block and block.space == "uniform":
                self._take_parameters(declaration, next(item for item in items if opens(item, "{")))

    def _freeze(self, sizes: list[Declaration]) -> dict[Declaration, Items]:
        """The items of each specialization constant, as an ordinary one with its value."""
        numbered, keys = dict[int, Declaration](), dict[Any, int | str]()
        for each in self.declarations:
            if (number := self._number(each.line, _layout(each.items).get("constant_id"))) is not None:
                numbered[number] = each
                keys |= dict.fromkeys([*_names(each), number], number)
        self._side_numbers = [
            next(
                (self._number(each.line, own) for each in sizes if (own := _layout(each.items).get(f"{side}_id"))), None
            )
            for side in _SIDES
        ]
        self._given = self._values(keys | {number: number for number in self._side_numbers if number is not None})
        sides = zip(self._side_numbers, self.build.workgroup_size or (), strict=False)
        self._given |= {number: side for number, side in sides if number is not None}
        self._numbered_names = {number: next(_names(each), "") for number, each in numbered.items()}
        frozen = {}
        for each in (each for each in self.declarations if "constant_id" in _layout(each.items)):
            items, number = _without_layout(each.items), self._number(each.line, _layout(each.items)["constant_id"])
            if number in self._given and "=" in items[2:] and is_name(kind := items[(at := items.index("=")) - 2]):
                value = as_scalar(self._given[number], kind, items[at - 1])
                literal = f"{value}u" if kind == "uint" else str(value).lower()
                literal = "(-2147483647 - 1)" if literal == "-2147483648" else literal
                items = [*items[: at + 1], f" {literal}" if kind in _NUMBERS else f" {kind}({literal})", items[-1]]
            frozen[each] = items
        return frozen

    def _workgroup(self, sizes: list[Declaration]) -> tuple[int, ...]:
        """A side that a constant sets is that constant's value, given or by default."""
        constants: dict[str, int | None] = {}
        for each in self.declarations:
            if "const" in each.items and not each.function:
                with_lengths(list(flat(self._frozen.get(each, each.items))), constants)
        sides = []
        for side, number in zip(_SIDES, self._side_numbers, strict=True):
            stated = [(each.line, own) for each in sizes if (own := _layout(each.items).get(side))]
            value = (
                self._given.get(number, constants.get(self._numbered_names.get(number, "")))
                if number is not None
                else None
            )
            if value is None and stated and (value := folded(stated[0][1], constants)) is None:
                raise stated[0][0].error(f"{side} must be an expression of integer constants")
            sides.append(1 if value is None else int(as_scalar(value, "uint", number)))
        return self.build.workgroup_size or tuple(sides)

    def _bind(self, blocks: dict[Declaration, _Block]) -> None:
        """All the views of a binding that are used are written if any is, since wgpu cannot bind it both ways."""
        used, views = set(self._used), dict[int, list[Declaration]]()
        for each in (each for each in self.declarations if each in blocks):
            block, layout = blocks[each], _layout(each.items)
            if block.space == "uniform" and "push_constant" in layout:
                continue
            lack = "this needs layout(binding = N)" + " or layout(push_constant)" * (block.space == "uniform")
            lack += f", but has {', '.join(layout) or 'no qualifier'}"
            number = self._binding(each.line, layout.get("set"), layout.get("binding"), lack)
            if block.space == "uniform":
                self.uniform = number
                continue
            if each in used and block.instance[1:]:
                raise each.line.error("an array of buffers cannot be bound; give each a binding of its own")
            views.setdefault(number, []).append(each)
            self.buffers[number] = False
        self._bindings: dict[Declaration, tuple[int, bool]] = {}
        for number, declared in sorted(views.items()):
            views[number] = [each for each in declared if each in used]
            self.buffers[number] = any("readonly" not in each.items for each in views[number] or declared)
            for i, each in enumerate(views[number]):
                self._bindings[each] = self._new_view(number) if i else number, self.buffers[number]
        structs = {each.tokens[1]: each.tokens for each in self._used if each.tokens[0] == "struct"}
        bodies = [[token for each in own for token in flat(blocks[each].body)] for _, own in sorted(views.items())]
        self.element_types = element_types(bodies, structs, "glsl", self._used)

    def _prepared(self, declaration: Declaration) -> Items:
        tokens = flat(self._frozen.get(declaration, declaration.items))
        items = without_lists(grouped(_with_sides(list(tokens), self._sides), without_lists))
        return grouped(with_lengths(list(flat(items)), self._constants))

    def _take_parameters(self, declaration: Declaration, body: Items) -> None:
        layout = _layout(declaration.items)
        members = [_declared(member) for member in parted(body[1:-1], ";")]
        is_pushed = "push_constant" in layout
        self._take_block(
            declaration.line, None if is_pushed else self.uniform, members, not is_pushed and "std430" not in layout
        )

    def items(self, uniform: int | None) -> Items:
        """The declarations that are used. Any push constants go to that binding."""
        items = Items()
        for each in self._used:
            if (block := _Block.of(replace(each, items=(own := self._items[each])))) is None:
                items += own
                continue
            layout = [key for key in _layout(own) if key not in ("set", "binding", "push_constant")]
            qualifiers = [word for word in block.qualifiers if word not in ("readonly", "writeonly", "restrict")]
            if block.space == "buffer":
                binding, is_written = self._bindings[each]
                layout, qualifiers = [*layout, f"binding = {binding}"], qualifiers + [" readonly "] * (not is_written)
            elif uniform is None:
                layout = ["push_constant", "std430"]  # without std430, naga pads the elements of an array
            else:
                layout = [*(layout if self.uniform is not None else []), f"binding = {uniform}"]
            head = [each.tokens[0].replaced(f"layout({', '.join(layout)}) "), *qualifiers, block.space, block.name]
            if block.space == "uniform" and block.instance and "layout" not in block.body:
                # naga leaks a named block's members into global scope, where they hide constants of the same name.
                kind = f" {block.name}_Members "
                items += (
                    each.tokens[0].replaced("struct"),
                    kind,
                    block.body,
                    "; ",
                    *head,
                    [" {", kind, *block.instance, "; }"],
                    ";",
                )
            else:
                items += *head, block.body, *block.instance, ";"
        return items

    def _text(self, items: Items) -> str:
        return "layout({}) in; {}".format(", ".join(map("{} = {}".format, _SIDES, self._sides)), text_of(items))

    def _written(self, uniform: int | None) -> dict[str, Any]:
        # wgpu knows GLSL by its first line, and naga reads only version 450.
        return {"code": f"#version 450\n{self._text(for_naga(self.items(uniform), self._unfolded))}"}

    def text_for_glslc(self, uniform: int | None) -> str:
        head = [line.text for line in self.extensions if "GL_GOOGLE" not in line.text]
        body = self._text(for_glslc(self.items(uniform), self._unfolded))
        return "\n".join(["#version 460", "#extension GL_KHR_shader_subgroup_ballot : enable", *head, "#line 1", body])


def _with_sides(tokens: list[str], sides: tuple[int, ...]) -> Iterator[str]:
    """`gl_WorkGroupSize` as numbers."""
    skipped = 0
    for i, token in enumerate(tokens):
        if i < skipped:
            continue
        if token != "gl_WorkGroupSize":
            yield token
        elif tokens[i + 1 : i + 3] in ([".", "x"], [".", "y"], [".", "z"]):
            skipped = i + 3
            yield f" {sides['xyz'.index(tokens[i + 2])]}u"
        else:
            yield " uvec3({}, {}, {})".format(*sides)


def _declared(member: Items) -> Declared | None:
    layout, words = _layout(member), _without_layout(member)
    lengths = [folded(item[1:-1], {}) for item in words if opens(item, "[")]
    names = [word for word in words if is_name(word)]
    alignment, offset = (folded(layout.get(key, ["0"]), {}) for key in ("align", "offset"))
    if len(names) != 2 or names[0] not in _NUMBERS or lengths[1:] or None in (*lengths, alignment, offset):
        return None
    return Declared(names[1], *_NUMBERS[names[0]], lengths[0] if lengths else None, alignment or 0, 0, offset or 0)


def _least_bytes(items: Items) -> int:
    # The first axes are enough for a lower bound, and keep the product small.
    lengths = [folded(item[1:-1], {}) or 1 for item in items if opens(item, "[")][:32]
    widths = [_NUMBERS[word][1] for word in items if is_name(word) and word in _NUMBERS]
    return math.prod(lengths) * (4 * widths[0] if widths else 2)
