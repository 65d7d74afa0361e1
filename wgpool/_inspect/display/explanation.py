"""The result of `explain` in HTML."""

from ..explain import Plan, format_bytes
from . import markup

_HEADER = "kernel", "dispatches", "workgroups", "bytes moved"


def html(explanation: Plan) -> str:
    parts = []
    for call in explanation.calls:
        rows = [
            (each.title, f"{each.dispatches:,}", f"{each.workgroups:,}", format_bytes(each.nbytes))
            for each in call.kernels
        ]
        lines = [markup.tag("b", call.name), *(markup.tag("div", line) for line in call._facts())]
        table = markup.table(_HEADER, rows, "<>>>")
        parts.append(markup.tag("div", *lines, table, markup.note(call._total()), style="margin:8px 0"))
    shaders = (markup.folded(f"shader text of {name}", markup.code(code)) for name, code in explanation.shaders)
    adapters = ", ".join(dict.fromkeys(call.adapter for call in explanation.calls))
    return markup.card("plan", f"on {adapters}", *parts, *shaders)
