"""How long a slow compiler will take over a shader."""

import functools
import re

_COMMENT = re.compile(r"//.*")
_WORKGROUP_MEMORY = re.compile(r"var<workgroup>.*")
_FUNCTION = re.compile(r"\bfn (\w+)\(")
_CALL = re.compile(r"(\w+)\(")
_OPERATOR = re.compile(r"[-+*/%&|^~!=\[]=?|<<|>>| [<>] ")


@functools.lru_cache(maxsize=512)
def compile_effort(code: str) -> int:
    """FXC also searches for races on workgroup memory, which takes several times as long as the rest.

    That is slowest if the memory holds vectors.
    """
    shared = "".join(_WORKGROUP_MEMORY.findall(code))
    return inlined_size(code) * (15 if "vec" in shared else 5 if shared else 1)


def inlined_size(code: str) -> int:
    """The operators, subscripts and calls of builtins that `main` reaches, counted once for each way there."""
    names_and_bodies = _FUNCTION.split(_COMMENT.sub("", code))[1:]
    functions = zip(names_and_bodies[::2], names_and_bodies[1::2], strict=True)
    bodies = {name: text.partition("{")[2] for name, text in functions}

    @functools.cache
    def size(name: str) -> int:
        if name not in bodies:
            return 1
        return len(_OPERATOR.findall(bodies[name])) + sum(map(size, _CALL.findall(bodies[name])))

    return size("main")
