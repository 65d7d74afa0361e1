"""Says the same in plainer GLSL: with the usual names of types, one declarator at a time, and numbers for lengths."""

from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence

from .integers import folded
from .tokens import Items, Token, flat, grouped, is_name, opens

_USUAL = {"int32_t": "int", "uint32_t": "uint", "float32_t": "float", "float64_t": "double"}
_USUAL |= {
    f"{sized}{shape}": f"{usual}{shape}"
    for sized, usual in (("i32", "i"), ("u32", "u"), ("f32", ""), ("f64", "d"))
    for n in "234"
    for shape in (f"vec{n}", f"mat{n}", *(f"mat{n}x{m}" for m in "234"))
}
# These change nothing in Vulkan's GLSL, or are only hints.
_IDLE = "highp", "mediump", "lowp"
_HAVE_MEMBERS = "struct", "buffer", "uniform"
_STARTS_NO_DECLARATION = "return", "else", "do", "case"


def plain_tokens(tokens: Sequence[Token]) -> list[Token]:
    """Attributes such as `[[unroll]]` are left out too."""
    kept = (token.replaced(_USUAL[token]) if token in _USUAL else token for token in tokens if token not in _IDLE)
    return list(flat(grouped(kept, lambda group: [] if group[0] == "[" and opens(group[1], "[") else group)))  # type: ignore[arg-type]


def declarators(items: Items) -> Iterator[int]:
    """The places of the names that variables or members are declared with. No group is looked into."""
    is_within = False
    for i, item in enumerate(items):
        is_within = is_within and item != ";"
        if not i or not is_name(item):
            continue
        before, end = items[i - 1], i + 1
        while end < len(items) and opens(items[end], "["):
            end += 1
        follows_type = (is_name(before) and before not in _STARTS_NO_DECLARATION) or opens(before, "[")
        follows_type |= opens(before, "{") and any(word in _HAVE_MEMBERS for word in items[max(i - 5, 0) : i])
        if items[end : end + 1] in ([","], ["="], [";"]) and (before == "," if is_within else follows_type):
            is_within = True
            yield i


def without_lists(items: Items) -> Items:
    """`float a[2], b;` becomes two declarations. naga would take each length for a part of the next one's type."""
    if "," not in items or items[0] in ("(", "["):
        return items
    items, head = list(items), Items()
    for i in list(declarators(items)):
        if items[i - 1] != ",":
            start = i
            while start and (is_name(items[start - 1]) or opens(items[start - 1], "[")):
                start -= 1
            head = list(map(str.strip, flat(items[start:i])))
        elif head:
            items[i - 1] = [";", *head]
    return items


def with_lengths(tokens: list[str], constants: MutableMapping[str, int | None]) -> list[str]:
    """Evaluates integer constants and the lengths of arrays. Global constants are added to `constants`."""
    scopes, kept, brackets, start = ChainMap(constants), list[str](), list[int](), 0
    for token in tokens:
        if token == "[":
            brackets.append(len(kept))
        elif token == "]" and (at := brackets.pop()) > 1 and _declares_array(kept, at):
            if (length := folded(kept[at + 1 :], scopes)) is not None:
                kept[at + 1 :] = [str(length)]
        elif token == ";" and kept[start : start + 1] == ["const"] and kept[start + 3 : start + 4] == ["="]:
            kind, name = kept[start + 1 : start + 3]
            scopes[name] = value = folded(kept[start + 4 :], scopes) if kind in ("int", "uint", "bool") else None
            if value is not None:
                kept[start + 4 :] = [
                    f" {str(bool(value)).lower() if kind == 'bool' else value}{'u' * (kind == 'uint')}"
                ]
        kept.append(token)
        if token in (";", "{", "}"):
            start, scopes = (
                len(kept),
                scopes if token == ";" else scopes.new_child() if token == "{" else scopes.parents,
            )
    return kept


def _declares_array(tokens: list[str], at: int) -> bool:
    """Whether the bracket at that place holds a length, and not an index."""
    while at > 3 and tokens[at - 1] == "]" and tokens[at - 3] == "[":
        at -= 3
    return is_name(tokens[at - 1]) and is_name(tokens[at - 2]) and tokens[at - 2] not in _STARTS_NO_DECLARATION
