"""Takes from a library of WGSL functions just those that a shader calls."""

import re
from collections.abc import Collection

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
