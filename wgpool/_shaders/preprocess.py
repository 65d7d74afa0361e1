"""Includes, defines and conditionals, which wgpu has no way to pass to naga."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .._errors import ShaderError

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(.*?)\s*$")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
MAX_INCLUDE_DEPTH = 32

_BINARY: list[dict[str, Callable[[int, int], int]]] = [  # by precedence, loosest first
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 64), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: int(a / b), "%": lambda a, b: a - b * int(a / b)},
]
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": lambda a: -1 - a,
}


class Line(NamedTuple):
    text: str
    file: str
    number: int

    def error(self, message: str) -> ShaderError:
        return ShaderError(f"{self.file}:{self.number}: {message}\n    {self.text.strip()}")


def evaluate(expression: str) -> int:
    """A C integer expression. Raises ValueError if it is not one."""
    tokens = re.findall(r"\w+|\|\||&&|[=!<>]=|<<|>>|\S", expression)[::-1]

    def operand(level: int) -> int:
        if level < len(_BINARY):
            value = operand(level + 1)
            while tokens and tokens[-1] in _BINARY[level]:
                value = _BINARY[level][tokens.pop()](value, operand(level + 1))
            return value
        token = tokens.pop()
        if token in _UNARY:
            return _UNARY[token](operand(level))
        if token != "(":
            return int(token.rstrip("uUi"), 0)
        value = operand(0)
        if tokens.pop() != ")":
            raise ValueError(expression)
        return value

    try:
        value = operand(0)
    except (IndexError, ZeroDivisionError):
        raise ValueError(expression) from None
    if tokens:
        raise ValueError(expression)
    return int(value)


class Preprocessor:
    """Keeps the lines that are in force, without comments, and where each came from."""

    def __init__(self, include_dirs: Sequence[Path], predefined: Mapping[str, str]) -> None:
        self.include_dirs = include_dirs
        self.macros: dict[str, str | None] = dict(predefined)  # None for those with arguments
        self.lines: list[Line] = []
        self.expanded: list[str] = []  # the same lines with plain macros replaced, and directives blank
        self._once: set[Path] = set()

    def expand(self, text: str, hidden: frozenset[str] = frozenset()) -> str:
        def replacement(match: re.Match[str]) -> str:
            body = None if match[0] in hidden else self.macros.get(match[0])
            return match[0] if body is None else self.expand(body, hidden | {match[0]})

        return _NAME.sub(replacement, text)

    def feed(self, text: str, name: str, path: Path | None = None, depth: int = 0) -> None:
        text = _COMMENT.sub(lambda match: " " + "\n" * match[0].count("\n"), text.lstrip("\ufeff"))
        branches: list[tuple[bool, bool, Line]] = []  # in force, some branch was, and the opening line
        pending = ""
        for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
            if raw.endswith("\\"):
                pending += raw[:-1]
                continue
            line, pending = Line(pending + raw, name, number), ""
            match = _DIRECTIVE.match(line.text)
            word, rest = match.groups() if match else ("", "")
            if word in ("if", "ifdef", "ifndef"):
                branches.append((False, not all(branch[0] for branch in branches), line))
            if word in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                if not branches:
                    raise line.error(f"#{word} without #if")
                _, taken, opening = branches.pop()
                if word != "endif":
                    holds = not taken and self._holds(word, rest, line)
                    branches.append((holds, taken or holds, opening))
            elif all(branch[0] for branch in branches):
                self._take(line, word, rest, path, depth)
        if branches:
            raise branches[-1][2].error("#if without #endif")

    def _holds(self, word: str, rest: str, line: Line) -> bool:
        if word not in ("if", "elif"):
            return word == "else" or (rest in self.macros) == (word == "ifdef")
        rest = re.sub(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))", lambda m: str(int((m[1] or m[2]) in self.macros)), rest)
        try:
            return bool(evaluate(_NAME.sub(lambda name: str(int(name[0] == "true")), self.expand(rest))))
        except ValueError:
            raise line.error("the condition is not an integer expression of plain macros") from None

    def _take(self, line: Line, word: str, rest: str, path: Path | None, depth: int) -> None:
        if word == "include":
            self._include(line, rest, path, depth)
        elif word == "error":
            raise line.error(rest)
        elif (word, rest) == ("pragma", "once"):
            self._once.update([path] if path else [])
        elif word not in ("version", "line"):
            if word == "define" and (macro := re.match(r"(\w+)(\()?(.*)", rest)):
                self.macros[macro[1]] = None if macro[2] else macro[3].strip()
            elif word == "undef":
                self.macros.pop(rest, None)
            self.lines.append(line)
            self.expanded.append("" if word else self.expand(line.text))

    def _include(self, line: Line, rest: str, path: Path | None, depth: int) -> None:
        if not (name := re.fullmatch(r'"(.+)"|<(.+)>', rest)):
            raise line.error('expected #include "file"')
        if depth >= MAX_INCLUDE_DEPTH:
            raise line.error("files include each other without end")
        directories = [*([path.parent] if path else []), *self.include_dirs]
        for directory in directories:
            if (found := (directory / (name[1] or name[2])).resolve()).is_file():
                if found not in self._once:
                    self.feed(found.read_text("utf-8", "replace"), str(found), found, depth + 1)
                return
        searched = ", ".join(map(str, directories)) or "no directory; pass include_dirs"
        raise line.error(f"cannot find {rest} (searched {searched})")
