"""Expands the macros of `#define`, within limits.

naga could expand GLSL's by itself, but it would take any amount of time and memory to do so.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .limits import MAX_CHARACTERS, MAX_MACRO_USES, MAX_NESTING
from .tokens import Line

# Text is cut into pieces: numbers, names, the punctuation of a call, line ends, and whatever lies between those.
_PIECE = re.compile(r"(\d[\w.]*|\w+|##|[(),\n])")
_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)")


class _Macro(NamedTuple):
    parameters: dict[str, int] | None  # the place of each, if the macro takes arguments
    body: list[str]


class _End(NamedTuple):
    """Follows the replacement of a macro, which may be used again from here on."""

    name: str


class _Final(str):
    """A macro's name that was met within its own replacement. As in C, it is never replaced."""


def _pieces(text: str) -> list[str]:
    return list(filter(None, _PIECE.split(text)))


class Macros:
    def __init__(self, separator: str) -> None:
        """`separator` goes on both sides of each replacement. A space keeps it from joining its neighbours."""
        self._separator = [separator] if separator else []
        self._macros: dict[str, _Macro] = {}
        self._active: set[str] = set()
        self._uses = self._characters = 0
        self._line_ends = 0  # how many `expand` has passed

    def __contains__(self, name: str) -> bool:
        return name in self._macros

    def define(self, definition: str) -> None:
        """`definition` is what follows `#define`."""
        if match := _DEFINITION.match(definition):
            names = (name.strip() for name in (match[2] or "").split(",") if name.strip())
            parameters = None if match[2] is None else {name: place for place, name in enumerate(names)}
            self._macros[match[1]] = _Macro(parameters, _pieces("##".join(map(str.strip, match[3].split("##")))))

    def undefine(self, name: str) -> None:
        self._macros.pop(name, None)

    def expand(self, text: str, lines: Sequence[Line]) -> str:
        """`text`, which came from `lines`, with its macros replaced. It keeps its number of lines."""
        self._line_ends = 0
        try:
            return "".join(self._expand(_pieces(text), 0))
        except ValueError as error:
            raise lines[self._line_ends].error(str(error)) from None

    def _expand(self, pieces: list[str], depth: int) -> list[str]:
        if depth > MAX_NESTING:
            raise ValueError(f"macro arguments nest deeper than the limit of {MAX_NESTING}")
        # The next piece is the last of `pending`, so that a replacement is pushed there and read in its turn.
        pending: list[str | _End] = [*reversed(pieces)]
        done: list[str] = []
        while pending:
            piece = pending.pop()
            if isinstance(piece, _End):
                self._active.discard(piece.name)
            elif piece not in self._macros:
                self._line_ends += piece == "\n"
                done.append(piece)
            elif piece in self._active or isinstance(piece, _Final):
                done.append(_Final(piece))
            elif self._macros[piece].parameters is not None and not _call_follows(pending):
                done.append(piece)
            else:
                self._replace(piece, pending, depth)
        return done

    def _replace(self, name: str, pending: list[str | _End], depth: int) -> None:
        self._uses += 1
        if self._uses > MAX_MACRO_USES:
            raise ValueError(f"macros are used more often than the limit of {MAX_MACRO_USES:,} times")
        parameters, body = self._macros[name]
        self._count(body)
        if parameters is not None:
            arguments = self._take_arguments(name, pending)
            if len(arguments) != len(parameters) and (parameters or arguments != [[]]):
                raise ValueError(f"the macro {name} takes {len(parameters)} arguments, not {len(arguments)}")
            template, body, expanded = body, [], dict[str, list[str]]()
            for before, piece, after in zip(["", *template], template, [*template[1:], ""], strict=False):
                if piece not in parameters:
                    body.append(piece)
                    continue
                if "##" in (before, after):
                    argument = _pieces("".join(arguments[parameters[piece]]).strip())
                else:
                    if piece not in expanded:
                        expanded[piece] = self._expand(arguments[parameters[piece]], depth + 1)
                    argument = self._separator + expanded[piece] + self._separator
                self._count(argument)
                body += argument
        if "##" in body:
            body = _pieces("".join(piece for piece in body if piece != "##"))
        self._active.add(name)
        pending += [_End(name), *self._separator, *reversed(body), *self._separator]

    def _take_arguments(self, name: str, pending: list[str | _End]) -> list[list[str]]:
        """Removes a call's parentheses, and what they hold, from `pending`. Its line ends move to after the call."""
        arguments: list[list[str]] = []
        depth = line_ends = 0
        while pending:
            piece = pending.pop()
            if isinstance(piece, _End):
                self._active.discard(piece.name)
            elif depth == 1 and piece == ")":
                pending += ["\n"] * line_ends
                self._count(["\n" * line_ends])
                for argument in arguments:
                    self._count(argument)
                return arguments
            elif (depth, piece) in ((0, "("), (1, ",")):
                arguments.append([])
                depth = 1
            else:
                line_ends += piece == "\n"
                depth += (piece == "(") - (piece == ")")
                if depth and (arguments[-1] or not piece.isspace()):
                    arguments[-1].append(" " if piece == "\n" else _Final(piece) if piece in self._active else piece)
        raise ValueError(f"the arguments of the macro {name} have no closing parenthesis")

    def _count(self, pieces: list[str]) -> None:
        self._characters += sum(map(len, pieces))
        if self._characters > MAX_CHARACTERS:
            raise ValueError(f"macros expand to more than the limit of {MAX_CHARACTERS:,} characters")


def _call_follows(pending: list[str | _End]) -> bool:
    for piece in reversed(pending):
        if isinstance(piece, str) and not piece.isspace():
            return piece == "("
    return False
