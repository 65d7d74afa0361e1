"""Comments, includes, defines and conditionals, which wgpu has no way to pass to naga."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from . import limits
from .integers import evaluate
from .macros import Macros
from .tokens import TOKEN, Line

_COMMENT_START = {
    "glsl": re.compile(r"//[^\n]*|/\*"),
    "wgsl": re.compile(r"//[^\n\v\f\x85\u2028\u2029]*|/\*"),
}
# Block comments nest in WGSL, but not in GLSL.
_WITHIN_COMMENT = {"glsl": re.compile(r"\*/"), "wgsl": re.compile(r"\*/|/\*")}
_DIRECTIVE = re.compile(r"\s*+#\s*+(\w+|$)(.*)")
_DEFINED = re.compile(r"\bdefined\s*+(?:\(\s*+(\w+)\s*+\)|(\w+))")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
# These mean nothing to naga.
_IGNORED = "", "version", "line", "pragma"


def read_source(path: Path) -> str:
    """A file's text, or enough of it to show that it is too long."""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(limits.MAX_CHARACTERS + 1)


class Preprocessor:
    """Keeps the lines that are in force, without comments and directives, and where each came from."""

    def __init__(self, language: str, include_dirs: Sequence[Path]) -> None:
        self.language, self.include_dirs = language, include_dirs
        self.lines: list[Line] = []
        self.extensions: list[Line] = []  # the directives, which only glslc heeds
        self._expanded: list[str] = []  # the first of those lines, with their macros replaced
        self._macros = Macros(" " if language == "glsl" else "")
        self._once: set[Path] = set()
        self._totals: Counter[str] = Counter()
        if language == "glsl":
            self._macros.define("__VERSION__ 450")
            self._macros.define("VULKAN 100")

    def text(self) -> str:
        """What the compiler is to read. It has one line for each of `lines`."""
        self._expand_so_far()
        return "\n".join(self._expanded)

    def feed(self, text: str, name: str, path: Path | None = None, depth: int = 0) -> None:
        branches: list[tuple[bool, bool, Line]] = []  # in force, some branch was, and the opening line
        for line in self._split(text, name):
            match = _DIRECTIVE.match(line.text)
            word, rest = (match[1], match[2].strip()) if match else ("", "")
            in_force = not branches or branches[-1][0]
            if word in ("if", "ifdef", "ifndef"):
                branches.append((False, not in_force, line))
                if len(branches) > limits.MAX_NESTING:
                    raise line.error(f"#if nests deeper than the limit of {limits.MAX_NESTING}")
            if word in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                if not branches:
                    raise line.error(f"#{word} without #if")
                _, taken, opening = branches.pop()
                if word != "endif":
                    holds = not taken and self._holds(word, rest, line)
                    branches.append((holds, taken or holds, opening))
            elif in_force and match:
                self._obey(line, word, rest, path, depth)
            elif in_force:
                self.lines.append(line)
        if branches:
            raise branches[-1][2].error("#if without #endif")

    def _count(self, what: str, amount: int, limit: int, line: Line) -> None:
        self._totals[what] += amount
        if self._totals[what] > limit:
            raise line.error(f"the source has more than the limit of {limit:,} {what}")

    def _split(self, text: str, name: str) -> list[Line]:
        """A file's lines without their comments. One that ends in a backslash is joined to the next."""
        top = Line("", name, 1)
        self._count("characters", len(text), limits.MAX_CHARACTERS, top)
        text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._count("lines", text.count("\n"), limits.MAX_LINES, top)
        text = _without_comments(text, self.language, name)
        self._count("tokens", len(TOKEN.findall(text)), limits.MAX_TOKENS, top)
        lines, parts, rows = [], [], text.split("\n")
        for number, row in enumerate(rows, 1):
            parts.append(row.removesuffix("\\"))
            if not row.endswith("\\") or number == len(rows):
                lines.append(Line("".join(parts), name, number))
                parts.clear()
        return lines

    def _expand_so_far(self) -> None:
        """Lines are expanded together, and as late as can be, because a macro's arguments may span several."""
        if lines := self.lines[len(self._expanded) :]:
            self._expanded += self._macros.expand("\n".join(line.text for line in lines), lines).split("\n")

    def _holds(self, word: str, rest: str, line: Line) -> bool:
        if word not in ("if", "elif"):
            return word == "else" or (rest in self._macros) == (word == "ifdef")
        rest = _DEFINED.sub(lambda match: str(int((match[1] or match[2]) in self._macros)), rest)
        rest = self._macros.expand(rest, [line])
        self._count("tokens in conditions", len(TOKEN.findall(rest)), limits.MAX_TOKENS, line)
        try:
            return bool(evaluate(_NAME.sub(lambda name: str(int(name[0] == "true")), rest)))
        except ValueError as error:
            raise line.error(f"the condition is not an integer expression: {error}") from None

    def _obey(self, line: Line, word: str, rest: str, path: Path | None, depth: int) -> None:
        if word == "include":
            self._include(line, rest, path, depth)
        elif word == "error":
            raise line.error(rest)
        elif (word, rest) == ("pragma", "once"):
            self._once.update([path] if path else [])
        elif word == "extension":
            self.extensions.append(line)
        elif word == "define":
            self._expand_so_far()
            self._macros.define(rest)
        elif word == "undef":
            self._expand_so_far()
            self._macros.undefine(rest)
        elif word not in _IGNORED and self.language == "glsl":
            raise line.error(f"#{word} is not a directive")

    def _include(self, line: Line, rest: str, path: Path | None, depth: int) -> None:
        if not (name := re.fullmatch(r'"(.+)"|<(.+)>', rest)):
            raise line.error('expected #include "file"')
        if depth >= limits.MAX_INCLUDE_DEPTH:
            raise line.error(f"files include each other deeper than the limit of {limits.MAX_INCLUDE_DEPTH}")
        self._count("includes", 1, limits.MAX_INCLUDES, line)
        directories = [*([path.parent] if path else []), *self.include_dirs]
        wanted = Path(name[1] or name[2])
        for found in [wanted] if wanted.is_absolute() else [directory / wanted for directory in directories]:
            if os.path.isfile(found):
                if (found := found.resolve()) not in self._once:
                    self.feed(read_source(found), str(found), found, depth + 1)
                return
        searched = ", ".join(map(str, directories)) or "no directory; pass include_dirs"
        raise line.error(f"cannot find {rest} (searched {searched})")


def _without_comments(text: str, language: str, name: str) -> str:
    """Each comment becomes a space, and the line ends that it held."""
    kept, position = [], 0
    while comment := _COMMENT_START[language].search(text, position):
        end, depth = comment.end(), int(comment[0] == "/*")
        while depth:
            if not (mark := _WITHIN_COMMENT[language].search(text, end)):
                line = Line(text[comment.start() :].partition("\n")[0], name, text.count("\n", 0, comment.start()) + 1)
                raise line.error("the comment is never closed" + " (comments nest in WGSL)" * (language == "wgsl"))
            end, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
        kept.append(text[position : comment.start()] + " " + "\n" * text.count("\n", comment.start(), end))
        position = end
    return "".join(kept) + text[position:]
