"""A `Kernel` in HTML."""

from ..._user_kernel import Kernel
from . import markup


def html(kernel: Kernel) -> str:
    source = kernel._source
    rows = [
        (number, " and ".join(types.declared), "read and written" if written else "read")
        for (number, written), types in zip(sorted(source.buffers.items()), kernel._element_types, strict=True)
    ]
    parts = [markup.table(("binding", "elements", "access"), rows, "><<")]
    if kernel._constants:
        parts.append(markup.note(f"constants: {kernel._constants}"))
    return markup.card("Kernel", f"{source.name}, {source.language.upper()}", *parts, markup.code(kernel.code))
