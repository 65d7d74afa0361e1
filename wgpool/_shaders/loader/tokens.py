"""Shader text as lines and tokens that know where they came from, and tokens in groups of brackets."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..._errors import ShaderError

TOKEN = re.compile(r"\.?\d(?:[eE][-+]\d|[\w.])*|\w+|<<=|>>=|\|\||&&|\^\^|\+\+|--|<<|>>|[-+*/%&|^=!<>]=|\S")
CLOSING = {"(": ")", "[": "]", "{": "}"}
_SHOWN_CHARACTERS = 200


class Line(NamedTuple):
    text: str
    file: str
    number: int

    def error(self, message: str) -> ShaderError:
        text = self.text.strip()
        shown = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
        return ShaderError(f"{self.file}:{self.number}: {message}\n    {shown}".rstrip())


class Token(str):
    """One of the user's. Text that the loader adds is a plain `str`, and stays on the line of the token before it."""

    row: int  # its place among the lines that are in force
    gap: str  # the spaces before it on that line

    def replaced(self, text: str) -> "Token":
        new = Token(text)
        new.row, new.gap = self.row, self.gap
        return new


# A token, or a list of the items between two brackets, which are its first and its last.
Item = Any
Items = list[Item]


def tokens_of(text: str, pattern: re.Pattern[str] = TOKEN) -> Iterator[Token]:
    for row, line in enumerate(text.split("\n")):
        end = 0
        for match in pattern.finditer(line):
            token = Token(match[0])
            token.row, token.gap, end = row, line[end : match.start()], match.end()
            yield token


def text_of(items: Items) -> str:
    """Each token keeps its line, so that a compiler's line numbers are the user's."""
    parts, row, before = [], 0, ""
    for token in flat(items):
        gap = getattr(token, "gap", "")
        if (own := getattr(token, "row", row)) > row:
            gap, row = "\n" * (own - row) + gap, own
        elif not gap and (before[-1:] + token[0]).replace("_", "a").isalnum():
            gap = " " * bool(before)
        parts.append(gap + (before := token))
    return "".join(parts)


def grouped(tokens: Iterable[str], changed: Callable[[Items], Items] = lambda group: group) -> Items:
    """The brackets must match. Each group is `changed` as it closes, so the inner ones come first."""
    stack: list[Items] = [[]]
    for token in tokens:
        if token in CLOSING:
            stack.append([])
        stack[-1].append(token)
        if token in (")", "]", "}"):
            group = changed(stack.pop())
            stack[-1] += [group] if group else []
    return stack[0]


def flat(items: Items) -> Iterator[str]:
    waiting = items[::-1]
    while waiting:
        if isinstance(item := waiting.pop(), list):
            waiting += item[::-1]
        else:
            yield item


def is_name(item: Item) -> bool:
    return isinstance(item, str) and item.isidentifier()


def opens(item: Item, bracket: str) -> bool:
    return isinstance(item, list) and item[0] == bracket


def parted(items: Sequence[Item], separator: str, nests_angles: bool = False) -> list[Items]:
    """The parts between the separators, but for an empty last one."""
    parts, depth = [Items()], 0
    for item in items:
        depth += nests_angles * ((item == "<") - (item == ">"))
        if item == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(item)
    return parts if parts[-1] else parts[:-1]
