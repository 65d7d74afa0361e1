"""Steps round what naga lacks or gets wrong: in any shader, and in those that its own GLSL front end reads."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from .glsl_syntax import declarators
from .tokens import Items, flat, grouped, is_name, opens

_ASSIGNMENTS = "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="
_BETWEEN_EXPRESSIONS = *_ASSIGNMENTS, *"?:,;()[]{}", "return", "else", "do", "case"
_FENCES = "memoryBarrier", "memoryBarrierBuffer", "groupMemoryBarrier", "memoryBarrierShared"
_TYPE = re.compile(r"bool|u?int|float(16_t)?|double|([biud]|f16)?(vec|mat)[234x]+")
_WHOLE = [("int", "uint"), *((f"ivec{n}", f"uvec{n}") for n in (2, 3, 4))]


def _mixed(name: str, count: int) -> str:
    """GLSL takes an `int` beside a `uint` for one, but naga cannot choose between that and a float."""
    overloads = []
    for kinds, others in [*zip(_WHOLE, _WHOLE, strict=True), *itertools.product(_WHOLE[1:], _WHOLE[:1])]:
        for own in itertools.product(kinds, *[others] * (count - 1)):
            if len({kind[0] for kind in own}) > 1:
                parameters = ", ".join(f"{kind} x{i}" for i, kind in enumerate(own))
                arguments = ", ".join(f"{kinds[1]}(x{i})" for i in range(count))
                overloads.append(f"{kinds[1]} {name}({parameters}) {{ return {name}({arguments}); }} ")
    return "".join(overloads)


def _remainders() -> str:
    """naga does not widen the scalar in `vector % scalar`."""
    pairs = [(a, b) for kinds in _WHOLE for a in kinds for b in dict.fromkeys((*kinds, *_WHOLE[0]))]
    pairs += [(b, a) for kinds in _WHOLE[1:] for a in kinds for b in _WHOLE[0]]
    overloads = []
    for a, b in pairs:
        kind = _WHOLE[max(i for i, kinds in enumerate(_WHOLE) if {a, b} & set(kinds))]["u" in a[0] + b[0]]
        overloads.append(f"{kind} wgpool_remainder({a} a, {b} b) {{ return {kind}(a) % {kind}(b); }} ")
    return "".join(overloads)


def _products() -> str:
    return "".join(
        f"void wgpool_umulExtended({t} a, {t} b, out {t} high, out {t} low) {{ "
        f"{t} one = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u); "
        f"{t} two = (a & 0xffffu) * (b >> 16u) + (one & 0xffffu); "
        f"high = (a >> 16u) * (b >> 16u) + (one >> 16u) + (two >> 16u); low = a * b; }} "
        for _, t in _WHOLE
    )


# The functions that are added to a shader that mentions them.
_LIBRARY = {
    "wgpool_umulExtended": _products(),
    "wgpool_subgroupElect": "bool wgpool_subgroupElect() { "
    "return subgroupBroadcastFirst(gl_LocalInvocationIndex) == gl_LocalInvocationIndex; } ",
    "wgpool_float": "float wgpool_float(uint bits) { return uintBitsToFloat(bits); } ",
    "wgpool_remainder": _remainders(),
}
_OVERLOADS = {"min": _mixed("min", 2), "max": _mixed("max", 2), "clamp": _mixed("clamp", 3)}


def for_glslc(items: Items, unfolded: set[str]) -> Items:
    """`unfolded` names the constants that naga must not compute with, lest it meet an infinity or a NaN."""
    return _with_library(_runnable(items, unfolded), _LIBRARY)


def for_naga(items: Items, unfolded: set[str]) -> Items:
    items = _initialized_in_main(_runnable(items, unfolded))
    structs = {name.strip() for word, name in itertools.pairwise(flat(items)) if word == "struct"}
    reversing = functools.partial(_with_lengths_reversed, structs=structs)
    items = reversing(grouped(flat(items), reversing))
    bodies = [i for i in range(3, len(items)) if opens(items[i - 1], "(") and opens(items[i], "{")]
    functions = {items[i - 2] for i in bodies if is_name(items[i - 2])}

    def mended(group: Items, result: Any) -> Items:
        return _converting(_with_remainders(_short_circuited(_without_fences(group), functions)), result)

    for i in bodies:
        (items[i],) = grouped(flat([items[i]]), functools.partial(mended, result=items[i - 3]))
    return _with_library(items, _LIBRARY | {name: text for name, text in _OVERLOADS.items() if name not in functions})


def _with_library(items: Items, library: dict[str, str]) -> Items:
    mentioned = _words(items)
    return [*(text for name, text in library.items() if name in mentioned), *items]


def _runnable(items: Items, unfolded: set[str]) -> Items:
    tokens = (f" wgpool_{token}" if token in ("umulExtended", "subgroupElect") else token for token in flat(items))
    return list(_without_hard_constants(_with_infinities(grouped(tokens, _with_infinities)), unfolded))


def _with_infinities(group: Items) -> Items:
    """naga refuses a constant that is not finite, so a function makes it from its bits."""
    kept = Items()
    for item in group:
        kept.append(item)
        if (
            len(kept) > 2
            and kept[-2] == "/"
            and kept[-4:-3] != ["/"]
            and _float(item) == 0
            and (top := _float(kept[-3])) is not None
        ):
            kept[-3:] = " wgpool_float", ["(", "0x7f800000u" if top else "0x7fc00000u", ")"]
        elif kept[-2:-1] == ["uintBitsToFloat"] and opens(item, "(") and len(item) == 3 and item[1][0][0].isdigit():
            kept[-2] = " wgpool_float"
    return kept


def _float(item: Any) -> float | None:
    try:
        return float(item.rstrip("fF")) if isinstance(item, str) and "." in item else None
    except ValueError:
        return None


def _statements(items: Items) -> Iterator[Items]:
    statement = Items()
    for item in items:
        statement.append(item)
        if item == ";" or (opens(item, "{") and opens(statement[-2:][0], "(")):
            yield statement
            statement = []
    yield from [statement] if statement else []


def _words(items: Items) -> set[str]:
    return {token.strip() for token in flat(items)}


def _without_hard_constants(items: Items, unfolded: set[str]) -> Iterator[Any]:
    """naga cannot cast bits in a global constant. So that becomes a variable, as does any that depends on it."""
    variables = {"wgpool_float", "uintBitsToFloat", "intBitsToFloat", *unfolded}
    for statement in _statements(items):
        if statement[0] == "const" and variables & _words(statement):
            variables.update(statement[i] for i in declarators(statement))
            del statement[0]
        yield from statement


def _initialized_in_main(items: Items) -> Items:
    """naga leaves a global variable at 0, unless its first value is a constant."""
    kept, first, constants, main = Items(), Items(), {"true", "false"}, Items()
    for statement in _statements(items):
        at, end = next(declarators(statement), 0), statement.index("=") if "=" in statement else len(statement)
        if "const" in statement[:at]:
            constants.add(statement[at])
        elif at and any(is_name(word) and not _TYPE.fullmatch(word) for word in _words(statement[end:]) - constants):
            first.append(
                [
                    "{",
                    *statement[:at],
                    " wgpool_first",
                    *statement[at + 1 :],
                    statement[at],
                    "=",
                    "wgpool_first",
                    ";",
                    "}",
                ]
            )
            statement = [*statement[:end], ";"]
        elif statement[1:2] == ["main"] and opens(statement[-1], "{"):
            main = statement[-1]
        kept += statement
    main[1:1] = first
    return kept


def _converting(group: Items, result: Any) -> Items:
    """naga does not convert what a function returns to the type of its result."""
    if not is_name(result) or result.rstrip("234") not in ("uint", "uvec", "float", "vec", "double", "dvec"):
        return group
    kept, is_returning = Items(), False
    for item in group:
        kept += [f" {result}", "("] if is_returning and kept[-1] == "return" else []
        kept += [")", item] if is_returning and item == ";" else [item]
        is_returning = item == "return" or (is_returning and item != ";")
    return kept


def _with_lengths_reversed(group: Items, structs: set[str]) -> Items:
    """naga takes `a[2][3]` for three arrays of two elements."""
    group = list(group)
    for i in range(1, len(group) - 1):
        if is_name(name := group[i - 1]) and opens(group[i], "[") and opens(group[i + 1], "["):
            before = group[i - 2] if i > 1 else ""
            if (
                name in structs
                or _TYPE.fullmatch(name)
                or opens(before, "[")
                or (is_name(before) and before not in _BETWEEN_EXPRESSIONS)
            ):
                lengths = list(itertools.takewhile(lambda item: opens(item, "["), group[i:]))
                group[i : i + len(lengths)] = lengths[::-1]
    return group


def _without_fences(group: Items) -> Items:
    """naga has no fences, but its `barrier()` is one for all memory."""
    kept, calls = list(group), [i for i, item in enumerate(group) if item in _FENCES and opens(group[i + 1], "(")]
    for i in reversed(calls):
        if group[i] == "memoryBarrierShared" or "barrier" in (*group[max(i - 3, 0) : i], *kept[i + 2 : i + 6]):
            del kept[i : i + 2]
    return kept


def _ends_operand(group: Items, i: int, operators: tuple[str, ...]) -> bool:
    """Whether an item lies beyond the operands of an operator that binds more tightly than these do."""
    is_condition = opens(group[i], "(") and group[i - 1] in ("if", "for", "while")
    return is_condition or opens(group[i], "{") or group[i] in _BETWEEN_EXPRESSIONS or group[i] in operators


def _short_circuited(group: Items, functions: set[str]) -> Items:
    """naga evaluates both sides of `&&` and `||`, but only one branch of `?:`."""
    for operator, looser in ("&&", ("||", "^^")), ("||", ()):
        i = 0
        while operator in group[i:]:
            start = end = i = group.index(operator, i) + 1
            while not _ends_operand(group, end, (operator, *looser)):
                end += 1
            if not any(token in (*_ASSIGNMENTS, "++", "--") or token in functions for token in flat(group[i:end])):
                continue
            while not _ends_operand(group, start - 1, looser):
                start -= 1
            left, right = ["(", *group[start : i - 1], ")"], ["(", *group[i:end], ")"]
            branches = [right, " : false"] if operator == "&&" else ["true : ", right]
            group, i = [*group[:start], ["(", left, " ? ", *branches, ")"], *group[end:]], start
    return group


def _with_remainders(group: Items) -> Items:
    looser = "+", "-", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|", "&&", "^^", "||"

    def ends(i: int, operators: tuple[str, ...]) -> bool:
        is_sign = group[i] in ("+", "-") and (group[i - 1] in ("*", "/", "%") or _ends_operand(group, i - 1, looser))
        return not is_sign and _ends_operand(group, i, operators)

    while "%" in group:
        start = end = i = group.index("%")
        while not ends(start - 1, looser):
            start -= 1
        while not ends(end + 1, (*looser, "*", "/", "%")):
            end += 1
        if group[start - 1] == "case":
            return group
        call = [" wgpool_remainder", "(", *group[start:i], ",", *group[i + 1 : end + 1], ")"]
        group = [*group[:start], call, *group[end + 1 :]]
    return group
