"""What a call would do, without doing it."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._form import Form
from .._run.mode import changed
from .._run.resident import Planned


class Explanation(str):
    """Plain text, which shows as itself at a prompt."""

    __slots__ = ("summary",)
    summary: str  # the text without the shaders

    def __repr__(self) -> str:
        return str(self)


def explain(fn: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> str:
    """The plan for `fn(x, *args, **kwargs)`: its kernels, passes, tiles, bytes moved and shader text.

    Nothing is uploaded or run. `fn` may be any function that calls wgpool's. The wording may change.
    """
    calls: list[Planned] = []
    with changed(planned=calls):
        fn(x, *args, **kwargs)
    if not calls:
        raise ValueError(f"explain: fn planned nothing for a GPU: {fn!r}")
    shaders = dict.fromkeys(step.dispatch.shader for call in calls for step in call.program.steps)
    summary = "\n".join(line for call in calls for line in _describe(call))
    text = Explanation(summary + "".join(f"\n\n----- {shader.name} -----\n{shader.code}" for shader in shaders))
    text.summary = summary
    return text


def format_bytes(n: float) -> str:
    scale = min(int(math.log10(max(n, 1))) // 3, 4)
    return f"{n / 1000**scale:.4g} {('B', 'kB', 'MB', 'GB', 'TB')[scale]}"


def _arrays(forms: Sequence[Form]) -> str:
    return ", ".join(f"{f.dtype} {f.shape}" + ("" if f.in_c_order else f" in memory order {f.order}") for f in forms)


def _describe(call: Planned) -> Iterator[str]:
    prepared, dispatches = call.prepared, [step.dispatch for step in call.program.steps]
    read, written = (sum(form.nbytes for form in forms) for forms in (prepared.inputs, prepared.results))
    yield f"{call.name} on {call.device.adapter.summary}"
    if call.tiles > 1:
        yield f"  streams from the host in {call.tiles:,} tiles, of which this is the first"
    yield f"  {_arrays(prepared.inputs)} -> {_arrays(prepared.results)}"
    if call.on_host:
        yield f"  uploads {format_bytes(read)} and downloads {format_bytes(written)}"
    total = 0
    for number, (name, group) in enumerate(itertools.groupby(dispatches, lambda each: each.shader.name), 1):
        passes = list(group)
        moved = sum(binding.size for each in passes for binding in each.bindings) * (1 + prepared.task.in_place)
        groups = sum(math.prod(each.grid) for each in passes)
        total, work = total + moved, f"{groups:,} workgroups, {format_bytes(moved)}"
        yield f"  {number}. kernel {name}: {len(passes):,} passes or tiles, {work}"
    yield (
        f"  bytes moved: {format_bytes(total)} in {len(dispatches):,} dispatches, "
        f"{total / max(read + written, 1):.2f} x the input and output; "
        f"scratch: {format_bytes(call.program.scratch_bytes)}"
    )
