"""What the planner hands to the device manager, and what it knows of the device in return."""

from collections.abc import Callable
from typing import NamedTuple

# Buffers and bindings are padded to a whole vector, so a kernel may load the last one.
VECTOR_BYTES = 16
# The longest uniform block of any kernel.
PARAMS_BYTES = 8192
# Scratch and tables of up to this size do not come from the pool: see `SmallBuffers`.
SMALL_BUFFER_BYTES = 1 << 16
# The binding at which a kernel may take its first result again, as another type.
ALIAS_BINDING = 15


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(n: int, multiple: int) -> int:
    return ceil_div(n, multiple) * multiple


class Limits(NamedTuple):
    """The defaults are core WebGPU's."""

    memory_bytes: int = 1 << 40  # more than this cannot fit; wgpu does not say how much can
    binding_bytes: int = 128 << 20
    sort_bytes: int = 256 << 20  # the most scratch for the keys that a ranking sorts at once
    buffers: int = 8  # that one shader may bind for storage
    alignment: int = 256
    groups: int = 65535  # workgroups along one dimension of a grid
    workgroup: int = 256  # a power of two
    widest: int = 256  # the largest workgroup that any shader may have; a power of two too
    shared_bytes: int = 16384
    subgroup: int = 1  # lanes that are sure to share a subgroup
    immediate_bytes: int = 0
    immediates_with_constants: bool = True  # a shader may have both immediates and specialization constants
    native_f64: bool = False
    native_f16: bool = False  # a float16 can be stored alone, exactly
    packs_halves: bool = False  # pack2x16float rounds as numpy does
    unpacks_halves: bool = False  # unpack2x16float keeps subnormals
    reads_before_start: bool = False  # a read before the start of a buffer spoils no other read
    registers: int = 128  # the words that an invocation can hold without spilling
    software: bool = False  # its compiler takes many seconds over a large tile, and its speed gains little
    compile_budget: int = 0  # if the compiler is slow, the most `compile_effort` that a shader may take


class Shader(NamedTuple):
    name: str
    code: str
    buffers: tuple[tuple[int, bool], ...]  # each storage binding's number, and whether it is written
    uniform: int | None = 0  # the binding of the parameters, unless they are immediates
    immediate_bytes: int = 0
    constants: tuple[tuple[int | str, float], ...] = ()
    entry_point: str = "main"
    sink_format: str = ""  # if given, bindings 1 and 2 are 3-D images: one read, and one of this format written
    loops_end: bool = False  # whether it is sure to end, so that naga need not count the trips of its loops
    in_bounds: bool = False  # if it is, whether every index is in range too, so that naga need not clamp any
    has_alias: bool = False  # whether it has `ALIAS_BINDING`, which is not among its `buffers`
    binary: bytes = b""  # any SPIR-V, which is then compiled in the place of the code


class Binding(NamedTuple):
    slot: int
    offset: int
    size: int


class Dispatch(NamedTuple):
    shader: Shader
    bindings: tuple[Binding, ...]
    params: bytes
    grid: tuple[int, int, int]
    # How long it takes, in elements added to a float32 sum. Unless this is 0, the parameters start with the number
    # of the first workgroup, so the grid can run in slices.
    work: int = 0
    stage: str = ""  # what it is part of, if its call has several stages


class Scratch(NamedTuple):
    """A slot that lives from the first dispatch that binds it to the last."""

    slot: int
    size: int
    contents: bytes | None = None
    kept_as: bytes | int | None = None  # if it is small, its key among the buffers that the device keeps


class Loop(NamedTuple):
    """Dispatches that have run once, and that run again while they leave 1 in the first word of the slot `flag`.

    They leave 0 when they are done, or 2 if they never will be. Running them again after that does no harm.
    """

    body: tuple[Dispatch, ...]
    flag: int
    endless: str = ""  # the message for a flag of 2


class HostCall(NamedTuple):
    """Waits for the bytes of one scratch slot, and fills another with what a function makes of them."""

    function: Callable[[bytes], bytes]
    source: int
    sink: int


class Check(NamedTuple):
    """A scratch slot whose first word is not 0 if the kernels met bad data. Reading the results then raises."""

    flag: int
    message: str
    error: type[ValueError] = ValueError


class Step(NamedTuple):
    acquire: tuple[Scratch, ...]
    dispatch: Dispatch
    release: tuple[int, ...]
    then: Loop | HostCall | None = None  # a loop that ends with this dispatch, or a call that follows it


class Program(NamedTuple):
    """Dispatches over numbered slots. The caller fills the first: its inputs, then its results."""

    steps: tuple[Step, ...]
    results: int = 0  # the slots that it fills entirely; with none, it changes its inputs in place
    scratch_slots: int = 0
    scratch_bytes: int = 0  # the most that is held at once
    checks: tuple[Check, ...] = ()
