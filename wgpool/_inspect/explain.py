"""What a call would do, without doing it."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .._execute.mode import Planned, changed
from .._form import Form
from .._host import is_dask
from .._program import Dispatch, Loop
from .._shown import Shown


class KernelPlan(NamedTuple):
    """Consecutive dispatches of one kernel."""

    name: str  # that of its shader's file
    stage: str  # the step of a fused function that it belongs to, if any
    dispatches: int
    workgroups: int
    nbytes: int

    @property
    def title(self) -> str:
        return f"{self.name} ({self.stage})" if self.stage else self.name


class CallPlan:
    """The plan of one call, or of one pass of a stream. With tiles, the kernels and bytes are the first tile's."""

    def __init__(self, planned: Planned) -> None:
        self._planned = planned
        self.name, self.adapter, self.route = planned.name, planned.device.adapter.summary, planned.route
        self.pieces, self.rereads, self.scratch_bytes = planned.pieces, planned.rereads, planned.program.scratch_bytes
        self.kernels: list[KernelPlan] = []
        # A kernel that works in place reads and writes each byte that it binds.
        visits = 1 if planned.program.results or self.route in ("strips", "kernel") else 2
        for (name, stage), group in itertools.groupby(self._dispatches, lambda each: (each.shader.name, each.stage)):
            dispatches = list(group)
            workgroups = sum(math.prod(each.grid) for each in dispatches)
            bound = sum(binding.size for each in dispatches for binding in each.bindings)
            self.kernels.append(KernelPlan(name, stage, len(dispatches), workgroups, visits * bound))

    @property
    def _dispatches(self) -> list[Dispatch]:
        return [step.dispatch for step in self._planned.program.steps]

    def _facts(self) -> Iterator[str]:
        inputs, results = self._planned.inputs, self._planned.results
        if self.route == "kernel":
            yield from _kernel_facts(self._dispatches[0], inputs)
            return
        if self.route == "tiles" and self.pieces > 1:
            yield f"streams from the host in {self.pieces:,} tiles, of which this is the first"
        if self.rereads > 1.005:
            yield f"with their halos, the tiles read the input about {self.rereads:.2f} times"
        yield f"{_arrays(inputs)} -> {_arrays(results)}"
        if self.route == "strips":
            yield f"runs in {self.pieces} strips, so that its upload, kernels and download overlap"
        for loop in (step.then for step in self._planned.program.steps if isinstance(step.then, Loop)):
            yield f"repeats {_counted(len(loop.body))} until nothing changes; one turn is counted here"
        if self.route != "resident":
            yield f"uploads {format_bytes(_nbytes(inputs))} and downloads {format_bytes(_nbytes(results))}"

    def _total(self) -> str:
        moved = sum(each.nbytes for each in self.kernels)
        least = _nbytes([*self._planned.inputs, *self._planned.results])
        if self.route == "kernel":
            return f"bytes bound: {format_bytes(moved)}"
        return (
            f"bytes moved: {format_bytes(moved)} in {_counted(len(self._dispatches))}, "
            f"{moved / max(least, 1):.2f} x the input and output; scratch: {format_bytes(self.scratch_bytes)}"
        )

    def __repr__(self) -> str:
        kernels = (
            f"{number}. kernel {each.title}: {_counted(each.dispatches)}, "
            f"{each.workgroups:,} workgroups, {format_bytes(each.nbytes)}"
            for number, each in enumerate(self.kernels, 1)
        )
        return "\n  ".join([f"{self.name} on {self.adapter}", *self._facts(), *kernels, self._total()])


class Plan(Shown):
    """What `explain` gives. It prints as a few lines, and shows as tables in a notebook."""

    def __init__(self, planned: Sequence[Planned]) -> None:
        self.calls = list(map(CallPlan, planned))
        self.kernels = [kernel.name for call in self.calls for kernel in call.kernels]
        shaders = dict.fromkeys(dispatch.shader for call in self.calls for dispatch in call._dispatches)
        self.shaders = [(shader.name, shader.code) for shader in shaders]

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.calls))


def explain(fn: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> Plan:
    """The plan for `fn(x, *args, **kwargs)`. Nothing is uploaded or run.

    Args:
        fn: A `Kernel`, or any function that calls wgpool's functions or kernels.

    Returns:
        A plan that prints as a few lines, whose wording may change. `text in plan` searches those. Its `kernels` are
        the names of the kernels in order, and its `shaders` the name and the text of each shader. Its `calls` have one
        entry for each call, or for each pass of a stream, with a `name`, a `route` ("resident", "whole", "strips",
        "tiles" or "kernel"), the `pieces` of that route, how often they read the input (`rereads`), `scratch_bytes`,
        and `kernels`. Each of those has a `name`, a `stage`, `dispatches`, `workgroups` and `nbytes`.

    Examples:
        >>> wgpool.explain(wgpool.max_pool2d, np.zeros((1, 8, 8), np.float32), 2).calls[0].route
        'whole'
    """
    planned: list[Planned] = []
    with changed(planned=planned):
        fn(x, *args, **kwargs)
    if not planned:
        lazy = "; Dask plans each chunk when it is computed, so pass one chunk as a numpy array" * is_dask(x)
        raise ValueError(f"explain: fn planned nothing for a GPU: {fn!r}{lazy}")
    return Plan(planned)


def format_bytes(n: float) -> str:
    scale = min(int(math.log10(max(n, 1))) // 3, 4)
    return f"{n / 1000**scale:.4g} {('B', 'kB', 'MB', 'GB', 'TB')[scale]}"


def _nbytes(forms: Sequence[Form]) -> int:
    return sum(form.nbytes for form in forms)


def _arrays(forms: Sequence[Form]) -> str:
    return ", ".join(f"{f.dtype} {f.shape}" + ("" if f.in_c_order else f" in memory order {f.order}") for f in forms)


def _counted(dispatches: int) -> str:
    return f"{dispatches:,} dispatch{'es' * (dispatches != 1)}"


def _kernel_facts(dispatch: Dispatch, arrays: Sequence[Form]) -> Iterator[str]:
    shader = dispatch.shader
    for (number, written), form in zip(shader.buffers, arrays, strict=True):
        yield f"binding {number}, {'read and written' if written else 'read'}: {_arrays([form])}"
    if dispatch.params:
        place = "as push constants" if shader.uniform is None else f"in a uniform block at binding {shader.uniform}"
        yield f"params: {format_bytes(len(dispatch.params))} {place}"
    if shader.constants:
        yield f"constants: {dict(shader.constants)}"
    yield f"workgroups: {' x '.join(map(str, dispatch.grid))}"
