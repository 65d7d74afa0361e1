"""What a call would do, without doing it."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .._execute.mode import changed
from .._execute.resident import Planned
from .._form import Form
from .._gpu.device import Device
from .._host import is_dask
from .._program import Dispatch
from .._shown import Shown


class PlannedKernel(NamedTuple):
    """A call of a user's `Kernel` that `explain` caught."""

    dispatch: Dispatch
    arrays: list[Form]
    device: Device


class KernelPlan(NamedTuple):
    name: str
    passes: int
    workgroups: int
    nbytes: int


class CallPlan(NamedTuple):
    name: str
    adapter: str
    facts: list[str]
    kernels: list[KernelPlan]
    total: str


class Explanation(Shown, str):
    """Plain text, which shows as itself at a prompt and as tables in a notebook."""

    __slots__ = ("calls", "shaders", "summary")
    calls: list[CallPlan]
    shaders: list[tuple[str, str]]  # the name and the text of each
    summary: str  # the text without the shaders

    def __repr__(self) -> str:
        return str(self)


def explain(fn: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> str:
    """The plan for `fn(x, *args, **kwargs)`: its kernels, passes, tiles, bytes moved and shader text.

    Nothing is uploaded or run. `fn` may be a `Kernel`, or any function that calls wgpool's or kernels.
    The wording may change.
    """
    calls: list[Planned | PlannedKernel] = []
    with changed(planned=calls):
        fn(x, *args, **kwargs)
    if not calls:
        lazy = "; Dask plans each chunk when it is computed, so pass one chunk as a numpy array" * is_dask(x)
        raise ValueError(f"explain: fn planned nothing for a GPU: {fn!r}{lazy}")
    shaders = dict.fromkeys(dispatch.shader for call in calls for dispatch in _dispatches(call))
    plans = [_describe(call) if isinstance(call, Planned) else _describe_kernel(call) for call in calls]
    summary = "\n".join(line for plan in plans for line in _lines(plan))
    text = Explanation(summary + "".join(f"\n\n----- {shader.name} -----\n{shader.code}" for shader in shaders))
    text.summary, text.calls, text.shaders = summary, plans, [(shader.name, shader.code) for shader in shaders]
    return text


def format_bytes(n: float) -> str:
    scale = min(int(math.log10(max(n, 1))) // 3, 4)
    return f"{n / 1000**scale:.4g} {('B', 'kB', 'MB', 'GB', 'TB')[scale]}"


def _arrays(forms: Sequence[Form]) -> str:
    return ", ".join(f"{f.dtype} {f.shape}" + ("" if f.in_c_order else f" in memory order {f.order}") for f in forms)


def _dispatches(call: Planned | PlannedKernel) -> list[Dispatch]:
    return [step.dispatch for step in call.program.steps] if isinstance(call, Planned) else [call.dispatch]


def _describe_kernel(call: PlannedKernel) -> CallPlan:
    dispatch, shader = call.dispatch, call.dispatch.shader
    facts = [
        f"binding {number}, {'read and written' if written else 'read'}: {_arrays([form])}"
        for (number, written), form in zip(shader.buffers, call.arrays, strict=True)
    ]
    if dispatch.params:
        place = "as push constants" if shader.uniform is None else f"in a uniform block at binding {shader.uniform}"
        facts.append(f"params: {format_bytes(len(dispatch.params))} {place}")
    if shader.constants:
        facts.append(f"constants: {dict(shader.constants)}")
    facts.append(f"workgroups: {' x '.join(map(str, dispatch.grid))}")
    bound = sum(binding.size for binding in dispatch.bindings)
    kernel = KernelPlan(shader.name, 1, math.prod(dispatch.grid), bound)
    return CallPlan("Kernel", call.device.adapter.summary, facts, [kernel], f"bytes bound: {format_bytes(bound)}")


def _counted(dispatches: int) -> str:
    return f"{dispatches:,} dispatch{'es' * (dispatches != 1)}"


def _describe(call: Planned) -> CallPlan:
    prepared, dispatches = call.prepared, _dispatches(call)
    read, written = (sum(form.nbytes for form in forms) for forms in (prepared.inputs, prepared.results))
    facts = [f"{_arrays(prepared.inputs)} -> {_arrays(prepared.results)}"]
    if call.tiles > 1:
        facts.insert(0, f"streams from the host in {call.tiles:,} tiles, of which this is the first")
        if call.rereads > 1.005:
            facts.insert(1, f"with their halos, the tiles read the input about {call.rereads:.2f} times")
    if call.strips > 1:
        facts.append(f"runs in {call.strips} strips, so that its upload, kernels and download overlap")
    for loop in filter(None, (step.loop for step in call.program.steps)):
        facts.append(f"repeats {_counted(len(loop.body))} until nothing changes; one turn is counted here")
    if call.on_host:
        facts.append(f"uploads {format_bytes(read)} and downloads {format_bytes(written)}")
    kernels = []
    for (name, stage), group in itertools.groupby(dispatches, lambda each: (each.shader.name, each.stage)):
        name += f" ({stage})" if stage else ""
        passes = list(group)
        moved = sum(binding.size for each in passes for binding in each.bindings) * (1 + prepared.in_place)
        kernels.append(KernelPlan(name, len(passes), sum(math.prod(each.grid) for each in passes), moved))
    moved = sum(kernel.nbytes for kernel in kernels)
    total = (
        f"bytes moved: {format_bytes(moved)} in {_counted(len(dispatches))}, "
        f"{moved / max(read + written, 1):.2f} x the input and output; "
        f"scratch: {format_bytes(call.program.scratch_bytes)}"
    )
    return CallPlan(call.name, call.device.adapter.summary, facts, kernels, total)


def _lines(call: CallPlan) -> Iterator[str]:
    yield f"{call.name} on {call.adapter}"
    yield from (f"  {fact}" for fact in call.facts)
    for number, (name, passes, workgroups, nbytes) in enumerate(call.kernels, 1):
        work = f"{workgroups:,} workgroups, {format_bytes(nbytes)}"
        yield f"  {number}. kernel {name}: {passes:,} passes or tiles, {work}"
    yield f"  {call.total}"
