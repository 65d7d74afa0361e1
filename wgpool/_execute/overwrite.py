"""Fills outputs that may be the input, so that no failure leaves the caller with neither input nor result."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._form import Form, supported
from .._interrupts import interrupt_deferred, termination_deferred
from .._store import Store
from .mode import mode
from .resident import copy_into
from .sharing import distinct, is_mapped, is_private
from .storage import Resident, host_array
from .stores import chunks_of
from .stream import DEFAULT_BUDGET, LEAST_BYTES, Streaming
from .temporary_file import TemporaryArray


@contextlib.contextmanager
def written_safely(
    given: Sequence[Any], inputs: Sequence[Any], outs: list[Any], streaming: Streaming | None
) -> Iterator[list[Any]]:
    """Gives the arrays to fill. An out that may overlap an input has a stand-in, which is copied at the end.

    `given` holds the inputs as the caller passed them, and `inputs` what they were converted to.
    """
    sources = list(map(_source, given, inputs)) if outs and mode.get().planned is None else []
    risky = [i for i, out in enumerate(outs) if not all(distinct(out, source) for source in sources)]
    if not risky:
        yield outs
        return
    stand_ins: dict[int, Any] = {}
    started = finished = False
    try:
        with interrupt_deferred():
            for i in risky:
                stand_ins[i] = _stand_in(outs[i], streaming)
        yield [stand_ins.get(i, out) for i, out in enumerate(outs)]
        with interrupt_deferred(), termination_deferred() as terminated:
            for stand_in in stand_ins.values():
                if isinstance(stand_in, TemporaryArray):
                    stand_in.finish()
            started = True
            for i in risky:
                _copy(stand_ins[i], outs[i], streaming)
            finished = True
            # If the process is about to end, a store may never write what it still holds in a cache.
            is_at_risk = bool(terminated) and not all(out.flush() for out in outs if isinstance(out, Store))
            _release(stand_ins, keep=is_at_risk)
    except BaseException as error:
        with interrupt_deferred():
            if finished:
                error.add_note("wgpool finished writing first, so the output holds the whole result.")
            for i, path in _release(stand_ins, keep=started and not finished).items():
                error.add_note(
                    f"wgpool could not finish writing over what may be the input. The whole result"
                    f"{f' for out[{i}]' if len(outs) > 1 else ''} is kept in {path} and numpy.load opens it. "
                    "Delete that file when you no longer need it."
                )
        raise


def _release(stand_ins: dict[int, Any], keep: bool) -> dict[int, str]:
    """Empties `stand_ins`, and gives the paths of the files that are kept."""
    files = {i: stand_in for i, stand_in in stand_ins.items() if isinstance(stand_in, TemporaryArray)}
    stand_ins.clear()
    for file in files.values():
        file.close(keep)
    return {i: file.path for i, file in files.items() if keep}


def _source(given: Any, x: Any) -> Any:
    """The array that must survive. If `x` may be a copy, as of a lazy xarray, that is the one it was read from."""
    return given if isinstance(x, np.ndarray) and not isinstance(given, np.ndarray) and is_private(x) else x


def _stand_in(out: Any, streaming: Streaming | None) -> Any:
    """A place for the result. That is a file if `out` outlasts the process, or if memory may be short."""
    if isinstance(out, Resident):
        return out._allocated(out._device, out._form)
    is_in_memory = type(out) is np.ndarray and not is_mapped(out)
    if is_in_memory and streaming is None and (out.nbytes <= DEFAULT_BUDGET or is_private(out)):
        return host_array(Form.of_host(out))
    return TemporaryArray(out.shape, supported(out.dtype, complex=True), "wgpool-result-")


def _copy(stand_in: Any, out: Any, streaming: Streaming | None) -> None:
    if isinstance(stand_in, Resident):
        copy_into(stand_in, out)
    elif isinstance(stand_in, np.ndarray):
        out[...] = stand_in
    else:
        budget = min(LEAST_BYTES, (streaming and streaming.budget) or LEAST_BYTES)
        for box in _boxes(out, budget // stand_in.dtype.itemsize):
            out[box] = stand_in[box]


def _boxes(out: Any, elements: int) -> Iterator[tuple[Any, ...]]:
    """Covers `out` with boxes of about `elements` each. They are made of whole chunks, so none is written twice."""
    steps = [max(size, 1) for size in out.shape]
    chunks = chunks_of(out, written=True) or [1] * len(steps)
    for i, chunk in enumerate(chunks):
        fitting = elements * steps[i] // math.prod(steps)
        if fitting < steps[i]:
            steps[i] = min(steps[i], max(chunk, fitting - fitting % chunk))
    sides = zip(out.shape, steps, strict=True)
    along = [[slice(at, min(at + step, size)) for at in range(0, size, step)] for size, step in sides]
    return ((*box, ...) for box in itertools.product(*along))
