"""Completes the docstrings of public functions from a glossary, so that text which several share is written once.

A glossary is a TOML file in this folder. The name of each table lists patterns of functions' names. Its keys are
parameters, or else `Returns`, `Differences`, and `Like`, which lists functions whose own entries are borrowed. What a
docstring says itself wins, and then the first table that has the key.
"""

import functools
import inspect
import re
import textwrap
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

_SECTION = re.compile(r"^(\w+):\n", re.MULTILINE)
_ENTRY = re.compile(r"^    \**(\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)
_STARS: dict[object, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
_ORDER = "Args", "Returns", "Raises", "Differences", "Examples"


@functools.cache
def _glossary(name: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


@functools.cache
def _paragraph(text: str, hanging: int) -> str:
    return textwrap.fill(" ".join(text.split()), 100, initial_indent="    ", subsequent_indent=" " * hanging) + "\n"


def _parts(function: Any) -> tuple[str, dict[str, str], dict[str, str]]:
    """The opening of a docstring, its sections, and the entries of its `Args`."""
    opening, *rest = _SECTION.split(inspect.cleandoc(function.__doc__ or "") + "\n")
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    return opening, sections, dict(_ENTRY.findall(sections.get("Args", "")))


def complete(namespace: Mapping[str, Any], glossary: str) -> None:
    """Changes the docstrings of the functions in a module's `__all__`."""
    functions = {name: namespace[name] for name in namespace["__all__"] if inspect.isfunction(namespace[name])}
    parts = {name: _parts(function) for name, function in functions.items()}
    for name, function in functions.items():
        opening, sections, texts = parts[name]
        for patterns, table in _glossary(glossary).items():
            if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
                texts = table | texts
                for other in table.get("Like", "").split():
                    texts = parts[other][2] | texts
        own = [each for each in inspect.signature(function).parameters.values() if each.name in texts]
        entries = [_paragraph(f"{_STARS.get(each.kind, '')}{each.name}: {texts[each.name]}", 8) for each in own]
        sections = {key: _paragraph(texts[key], 4) for key in _ORDER if key in texts} | sections
        sections["Args"] = "".join(entries)
        titles = sorted(filter(sections.get, sections), key=lambda title: (*_ORDER, title).index(title))
        function.__doc__ = "\n\n".join([opening.rstrip(), *(f"{key}:\n{sections[key].rstrip()}" for key in titles)])
