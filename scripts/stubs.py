"""Writes the stubs from which type checkers and editors read the operations' signatures: python scripts/stubs.py

A translator is written for `Value`s, and lacks the keywords that all operations share. Its stub is what a caller sees.
"""

import ast
import importlib
import inspect
import re
import textwrap
from pathlib import Path

MODULES = "_api", "ndimage", "compat.ggml", "compat.ncnn"
HEADER = """\
# Written by scripts/stubs.py.
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, overload
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
import wgpool
# An Array gives an Array, a numpy array a numpy array, and nothing is said of other kinds.
_A = TypeVar("_A", Any, wgpool.Array, NDArray[Any])
"""
# What the names in the translators' annotations mean to a caller.
MEANINGS = {
    "Value": "_A",
    "Operand": "_A | float | np.generic",
    "Ints": "int | Sequence[int]",
    "Sizes": "int | Sequence[int | None]",
    "Modes": "str | Sequence[str]",
    "Op": "str | Reducer",
}
# The parameters whose translators do not say all that they take.
PARAMETERS = {"boxes": "Any", "output": "_A | DTypeLike | None"}
# The keywords that a filter's parameter `omit` stands for.
OMIT = """nan_policy: Literal['propagate', 'omit'] = 'propagate', min_count: int = 1, nodata: complex | None = None,
fill_missing: bool = False"""


def keywords(text):
    parsed = ast.parse(f"def f(*, {text}): ...").body[0].args
    return parsed.kwonlyargs, parsed.kw_defaults


def stubs_of(name, function):
    operation = function._operation
    (source,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    arguments, result = source.args, ast.unparse(source.returns)
    for each in arguments.args:
        each.annotation = ast.Name(PARAMETERS[each.arg]) if each.arg in PARAMETERS else each.annotation
    if [each.arg for each in arguments.kwonlyargs[-1:]] == ["omit"]:
        arguments.kwonlyargs[-1:], arguments.kw_defaults[-1:] = keywords(OMIT)
    out = "Sequence[Any]" if operation.listed else "_A | Sequence[_A]" if result == "Sequence[Value]" else "_A"
    shared = f"device: wgpool.Device | None = None, out: {out} | None = None, "
    shared += "memory_budget: float | None = None, progress: bool = False"
    names, defaults = keywords(shared)
    arguments.kwonlyargs += names[: 1 if operation.in_place else None]
    arguments.kw_defaults += defaults[: 1 if operation.in_place else None]
    text = re.sub(
        r"\w+", lambda word: MEANINGS.get(word[0], word[0]), f"def {name}({ast.unparse(arguments)}) -> {result}: ..."
    )
    if name == "label":  # it returns only the count if it fills an array
        pair = text.replace("output: _A | DTypeLike", "output: np.dtype[Any] | type | str").replace(
            ", out: _A | None=None", ""
        )
        return ["@overload", pair, "@overload", text.replace("-> tuple[_A, int]", "-> int")]
    if "return_indices" not in operation.parameters:
        return [text]
    alone = text.replace("indices: bool=False", "indices: Literal[False]=False").replace("-> Sequence[_A]", "-> _A")
    pair = text.replace("-> Sequence[_A]", "-> tuple[_A, _A]").replace("indices: bool=False", "indices: bool=...")
    return ["@overload", f"{alone}  # type: ignore[overload-overlap, unused-ignore]", "@overload", pair]


def stub(module):
    lines = []
    for name in module.__all__:
        value = getattr(module, name)
        if hasattr(value, "_operation"):
            lines += stubs_of(name, value)
        elif value.__module__ == module.__name__:  # it is handed to a peer
            lines.append(f"def {name}(*args: Any, **kwargs: Any) -> Any: ...")
        else:
            lines.append(f"from {value.__module__} import {name} as {name}")
    return HEADER + "".join(f"{line}\n" for line in sorted(lines, key=lambda line: not line.startswith("from")))


def stubs():
    """The text that each stub should have, by its path."""
    modules = [importlib.import_module(f"wgpool.{name}") for name in MODULES]
    return {Path(module.__file__).with_suffix(".pyi"): stub(module) for module in modules}


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text)
