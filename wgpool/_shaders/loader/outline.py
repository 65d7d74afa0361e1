"""Cuts preprocessed source into its top-level declarations, and refuses what is too deep or too long to compile.

It also finds those that the entry point needs. This is not a parser. It follows brackets and separators, and leaves it
to the compiler to find bad syntax.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from . import limits
from .tokens import CLOSING, TOKEN, Items, Line, Token, grouped, tokens_of

_BRANCHES = frozenset(("if", "for", "while", "do"))
_OPERATOR_STARTS = frozenset("-+*/%&|^~=!<>?([")
# In WGSL, `>>` and `>=` may close the brackets of types.
_TOKENS = {"glsl": TOKEN, "wgsl": re.compile(f">|{TOKEN.pattern}")}


@dataclass(eq=False)
class Declaration:
    line: Line
    tokens: list[Token]
    items: Items
    function: str  # the name, if this defines a function


@dataclass(slots=True)
class _Bracket:
    """What has been seen within one open bracket."""

    opening: Token
    outer_branches: int  # the branches and loops that the bracket lies in
    branches: int = 0  # those since its current statement began
    operators: int = 0  # since its current expression began
    inner: int = 0  # the length of the longest bracketed part of that expression
    longest: int = 0  # the length of its longest finished expression

    def end_expression(self) -> None:
        self.longest = max(self.longest, self.operators + self.inner)
        self.operators = self.inner = 0


def outline(text: str, lines: Sequence[Line], language: str) -> list[Declaration]:
    """`lines` has one item for each line of `text`."""
    if len(text) > limits.MAX_CHARACTERS:
        line = lines[text.count("\n", 0, limits.MAX_CHARACTERS)]
        raise line.error(f"macros expand the source beyond the limit of {limits.MAX_CHARACTERS:,} characters")
    declarations: list[Declaration] = []
    tokens: list[Token] = []
    brackets, function = [_Bracket(Token(), 0)], ""
    for count, token in enumerate(tokens_of(text, _TOKENS[language]), 1):
        if token == "{" and len(brackets) == 1 and tokens:
            function = _function_name(tokens, language)
        try:
            if count > limits.MAX_TOKENS:
                raise ValueError(f"macros expand the source beyond the limit of {limits.MAX_TOKENS:,} tokens")
            _follow(brackets, token, tokens[-1] if tokens else "")
        except ValueError as error:
            raise lines[token.row].error(str(error)) from None
        tokens.append(token)
        # In GLSL, the braces of a block or a struct are followed by more of the same declaration.
        if len(brackets) == 1 and (token == ";" or (token == "}" and (function or language == "wgsl"))):
            if len(tokens) > 1:
                declarations.append(Declaration(lines[tokens[0].row], tokens, grouped(tokens), function))
            tokens, function = [], ""
    if tokens:
        unclosed = brackets[-1].opening
        raise lines[(unclosed or tokens[-1]).row].error(
            f"this {unclosed} is never closed" if unclosed else "a ; is missing"
        )
    _check_calls(declarations)
    return declarations


def needed(
    declarations: Sequence[Declaration], roots: Iterable[Declaration], names: Callable[[Declaration], Iterable[str]]
) -> list[Declaration]:
    """The roots, and in turn all that declare a name which those mention."""
    declaring: dict[str, list[Declaration]] = {}
    for declaration in declarations:
        for name in names(declaration):
            declaring.setdefault(name, []).append(declaration)
    waiting, found = list(roots), set[Declaration]()
    while waiting:
        if (declaration := waiting.pop()) not in found:
            found.add(declaration)
            for before, token in itertools.pairwise(["", *declaration.tokens]):
                waiting += declaring.pop(token, ()) if before != "." else ()
    return [each for each in declarations if each in found]


def _function_name(head: Sequence[str], language: str) -> str:
    """The name of the function whose body follows the tokens `head`, or "" if there is none."""
    if language == "wgsl":
        return head[head.index("fn") + 1] if "fn" in head[:-1] else ""
    return head[head.index("(") - 1] if head[-1] == ")" and "(" in head else ""


def _follow(brackets: list[_Bracket], token: Token, previous: str) -> None:
    """Takes one token into account. Raises ValueError if that passes a limit."""
    bracket = brackets[-1]
    if previous in (";", "}") and token != "else":
        bracket.branches = 0
    if token in _BRANCHES:
        bracket.branches += 1
        if bracket.outer_branches + bracket.branches > limits.MAX_BRANCHES:
            raise ValueError(f"branches and loops nest or chain beyond the limit of {limits.MAX_BRANCHES:,}")
    elif token[0] in _OPERATOR_STARTS or token == ".":
        bracket.operators += 1
    elif token in (",", ";", "{"):
        bracket.end_expression()
    elif token in (")", "]", "}"):
        if token != CLOSING.get(bracket.opening):
            raise ValueError(
                f"this {token} cannot close the {bracket.opening} before it"
                if bracket.opening
                else f"this {token} closes nothing"
            )
        closed, bracket = brackets.pop(), brackets[-1]
        if token != "}":
            closed.end_expression()
            bracket.inner = max(bracket.inner, closed.longest)
    elif token == "#":
        raise ValueError("# may only begin a directive, and ## may only join two tokens of a macro")
    else:
        return
    if bracket.operators + bracket.inner > limits.MAX_OPERATORS:
        raise ValueError(f"the expression has more than the limit of {limits.MAX_OPERATORS:,} operators; split it")
    if token in ("(", "[", "{"):
        if len(brackets) > limits.MAX_NESTING:
            raise ValueError(f"brackets nest deeper than the limit of {limits.MAX_NESTING}")
        brackets.append(_Bracket(token, bracket.outer_branches + bracket.branches))


def _calls(function: Declaration) -> Counter[str]:
    return Counter(name for name, following in itertools.pairwise(function.tokens) if following == "(")


def _check_calls(declarations: list[Declaration]) -> None:
    """A few short functions that each call the next one twice are a vast program to a driver."""
    overloads: dict[str, list[Declaration]] = {}
    for declaration in declarations:
        if declaration.function:
            overloads.setdefault(declaration.function, []).append(declaration)
    known: dict[str, tuple[int, int]] = {}

    def inlined(name: str, depth: int) -> tuple[int, int]:
        """The tokens of a function with all its calls inlined, and how deep those calls go."""
        if name not in known and depth <= limits.MAX_NESTING:
            # A name that calls itself is an overload, or an error for the compiler to report.
            known[name] = most_tokens, deepest = 0, 0
            for declaration in overloads[name]:
                size = len(declaration.tokens)
                for callee, count in _calls(declaration).items():
                    if callee not in overloads:
                        continue
                    callee_size, callee_depth = inlined(callee, depth + 1)
                    size, deepest = size + count * callee_size, max(deepest, callee_depth)
                most_tokens = max(most_tokens, size)
            known[name] = most_tokens, deepest + 1
        (size, height), line = known.get(name, (0, 0)), overloads[name][0].line
        if depth + height > limits.MAX_NESTING:
            raise line.error(f"function calls nest deeper than the limit of {limits.MAX_NESTING}")
        if size > limits.MAX_INLINED_TOKENS:
            raise line.error(
                f"with its calls inlined, {name} has more than the limit of {limits.MAX_INLINED_TOKENS:,} tokens"
            )
        return size, height

    for name in overloads:
        inlined(name, 0)
