"""Renders the shaders of shaders_wgsl/, which are Jinja templates with `#` line statements."""

import functools
import itertools
import math
import operator
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .._program import ALIAS_BINDING, Limits, Shader

_STORAGE = re.compile(r"@binding\((\d+)\) var<storage, (read|read_write)>")
_ALIAS = re.compile(r"^alias (\w+) = (.+);\n", re.MULTILINE)


def shader_directory(language: str) -> Path:
    """Inside the package if that came from a wheel, else beside it in the checkout."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / f"shaders_{language}"
    return packaged if packaged.is_dir() else package.parent / f"shaders_{language}"


@functools.cache
def _environment() -> Any:
    import jinja2

    from .template_cache import TemplateCache

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shader_directory("wgsl")),
        undefined=jinja2.StrictUndefined,
        line_statement_prefix="#",
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=TemplateCache(),
    )
    environment.filters.update(linked=linked, product=math.prod, floordiv=operator.floordiv)
    environment.filters["box"] = lambda sizes: itertools.product(*map(range, sizes))
    environment.globals.update(ALIAS_BINDING=ALIAS_BINDING, divmod=divmod)
    return environment


@functools.lru_cache(maxsize=512)
def wgsl(name: str, device: Limits, **variant: Any) -> Shader:
    """One variant of a template. Its parameters are at binding 0, and its buffers follow."""
    template = _environment().get_template(f"{name}.wgsl")
    code = template.render({"device": device, "workgroup": device.workgroup} | variant)
    code = re.sub(r"\n\s*\n", "\n\n", _without_forwarding(_without_aliases(code))).strip() + "\n"
    buffers = {int(number): access != "read" for number, access in _STORAGE.findall(code)}
    has_alias = buffers.pop(ALIAS_BINDING, False)
    return Shader(f"{name.rpartition('/')[2]}.wgsl", code, tuple(sorted(buffers.items())), has_alias=has_alias)


def _without_aliases(code: str) -> str:
    """naga takes an alias for a second type, and then writes invalid HLSL, Metal and SPIR-V."""
    while alias := _ALIAS.search(code):
        rest = code[: alias.start()] + code[alias.end() :]
        # A pattern that starts with the name itself is found many times faster than one that starts with `\b`.
        code = re.sub(rf"{alias[1]}\b(?<!\w{alias[1]})", alias[2], rest)
    return code


_FORWARDING = re.compile(r"^fn (\w+)\((.*)\) -> \S+ { return (\w+)\(([\w, ]*)\); }\n", re.MULTILINE)


def _without_forwarding(code: str) -> str:
    """Calls skip the functions that only hand on their arguments. Drivers spend most of their time on inlining."""
    targets = {}
    for name, parameters, target, arguments in _FORWARDING.findall(code):
        if re.findall(r"(\w+):", parameters) == re.findall(r"\w+", arguments):
            targets[name] = target

    def final(name: str) -> str:
        return final(targets[name]) if name in targets else name

    code = _FORWARDING.sub(lambda found: "" if found[1] in targets else found[0], code)
    return _CALL.sub(lambda call: final(call[0]), code)


# A function starts at the left margin. Its other lines are indented or empty, but for the closing brace.
_FUNCTION = re.compile(r"^fn (\w+)\(.*\n(?:[ }].*\n|\n)*", re.MULTILINE)
_CALL = re.compile(r"\b\w+(?=\()")


def linked(library: str, roots: Collection[str], prefix: str) -> str:
    """The functions named in `roots`, and those that they call. The latter get `prefix`, so that no name collides."""
    functions = {found[1]: found[0] for found in _FUNCTION.finditer(library + "\n")}
    used, helpers = list(roots), set()
    for name in used:
        for called in _CALL.findall(functions[name]):
            if called in functions and called not in helpers and called not in roots:
                helpers.add(called)
                used.append(called)
    code = "".join(functions[name] for name in reversed(used))
    return _CALL.sub(lambda call: prefix + call[0] if call[0] in helpers else call[0], code)
