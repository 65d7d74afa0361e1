"""Fuzzes a GPU and its driver: every operation, every kernel family, with full and with tiny limits."""

import functools
import re
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from .. import _api, compat, reference
from .._form import Form, kind_of
from .._ir import EXACT, NORM, SUM, forward_and_backward
from .._plan.kernels import KERNELS
from .._shaders.templates import shader_directory
from ._call import OPERATIONS, Call, function
from ._calls import ARGUMENTS, calls
from ._chain_lines import RARE
from ._chains import WAYS, Chain, chains
from ._check import reproducer
from ._compare import assert_close, assert_same, finite_magnitudes, share
from ._search import describe, search
from ._strategies import families

TINY_LIMITS = {
    "max-storage-buffer-binding-size": 4096,
    "max-buffer-size": 16384,
    "max-compute-workgroups-per-dimension": 5,
    "max-compute-invocations-per-workgroup": 32,
    "max-compute-workgroup-storage-size": 2048,
    "min-storage-buffer-offset-alignment": 256,
}
# Refusals that the documentation promises.
_DECLINED = re.compile("cannot serve this call|needs the features|too large (to rank|for one binding|for a distance)")
EXAMPLES_PER_TURN = 6
TURNS_PER_CHAIN = 4
# Some kernels serve few of the calls that are drawn. Until one has run, its turns are repeated up to this many times.
MOST_REPEATS = 5


def is_declined(error: Exception) -> bool:
    return isinstance(error, _api.WgpoolError) and bool(_DECLINED.search(str(error)))


def has_gradient(call: Call) -> bool:
    return OPERATIONS[call.name].differentiable and kind_of(call.args[0].dtype) == "f"


def spoil_pool(device: _api.Device) -> None:
    """Fills the idle buffers with junk, so that a kernel that counts on zeros is found out."""
    runtime = device._runtime
    with runtime.lock, runtime:
        runtime.pool.collect(keep=min(runtime.pool.cap, 1 << 20))
        shared = [
            each.buffers[0] for key, each in runtime.dispatcher.small_buffers.storages.items() if type(key) is int
        ]
        for buffer in *runtime.pool.idle_buffers(), *shared:
            runtime.batch.write(buffer.raw, 0, b"\xff\xff\xfe\x7f" * (buffer.size // 4))


def verify_gradient(call: Call, device: _api.Device | None = None) -> None:
    """Raises AssertionError unless `wgpool.vjp` gives the reference's result and gradient, twice alike."""
    fn = function(call.name)
    y, backward = call(functools.partial(_api.vjp, fn, device=device))
    call.verify(y)
    y = y[0] if isinstance(y, tuple) else y
    grad = np.random.default_rng(0).integers(-8, 9, y.shape).astype(y.dtype) / y.dtype.type(4)
    expected = call(functools.partial(reference.vjp, fn))[1]
    with call._kernels():
        got = backward(grad)
        assert backward(grad).tobytes() == got.tobytes(), "the gradient does not repeat"
    want = expected(grad)
    operation = OPERATIONS[call.name]
    accuracy = forward_and_backward(operation.graph(call.args, call.kwargs), Form.of_host(grad))[1].accuracy
    if accuracy == EXACT:
        assert_same(got, want)
    elif operation.tolerance(call.args, call.kwargs) != NORM:
        assert_close(got, want, finite_magnitudes(expected(np.abs(grad))), share(SUM, want))
    elif np.isfinite(call.args[0]).all():
        # Norms of either sign share an element, so the scale is that of the whole gradient.
        scale = finite_magnitudes(expected(np.abs(grad)).astype(np.float64)).max(initial=0)
        scale += np.abs(grad).max(initial=0)
        assert_close(got, want, scale + finite_magnitudes(want), 10 * share(SUM, want))


class Trial(NamedTuple):
    call: Call
    family: str
    tiny: bool
    gradient: bool


class Fuzzer:
    def __init__(self, adapter: Any, seed: int) -> None:
        self.devices = _api.Device(adapter), _api.Device(adapter, limits=TINY_LIMITS, features=[])
        self.seed, self.calls, self.turns = seed, 0, 0
        # Each function with each of its families, in an order that meets every family first and each function early.
        pairs = [(name, family) for name in ARGUMENTS for family in families(name)]
        shuffled = [pairs[i] for i in np.random.default_rng(seed).permutation(len(pairs))]
        seen_names, seen_families = Counter[str](), Counter[str]()
        turns = {}
        for name, family in shuffled:
            turns[name, family] = seen_families[family] and 1 + min(seen_families[family], seen_names[name])
            seen_names[name] += 1
            seen_families[family] += 1
        self._schedule = sorted(shuffled, key=turns.__getitem__)

    def kernels(self) -> dict[str, int]:
        """How often each kernel was dispatched."""
        shaders = *shader_directory("glsl").glob("*.comp"), *shader_directory("wgsl").glob("*/*.wgsl")
        names = [path.name for path in shaders if path.parent.name not in ("common", "numbers", "device")]
        counts = [device._runtime.dispatcher.kernels for device in self.devices]
        return {name: sum(each[name] for each in counts) for name in sorted(names)}

    def run(self, seconds: float, report: Callable[[float], None]) -> str | None:
        """A reproducer for the first failure, if there is one."""
        start = time.monotonic()
        try:
            for device in self.devices:
                use_callers_objects(device, self.seed)
        except (AssertionError, _api.WgpoolError) as error:
            return f"buffers or textures of another wgpu program: {describe(error)}"
        while (elapsed := time.monotonic() - start) < seconds or not self.turns:
            report(elapsed)
            name, family = self._schedule[self.turns % len(self._schedule)]
            self.turns += 1
            if self.turns % TURNS_PER_CHAIN == 0 and (lines := self._try_chains()):
                return lines
            dtypes = ("float32", "float16") if family == "glsl" else None
            trials = st.builds(Trial, calls(name, dtypes=dtypes), st.just(family), st.booleans(), st.booleans())
            for repeat in range(MOST_REPEATS):
                seed = self.seed * 1_000_003 + self.turns + (repeat << 64)
                if failure := search(trials, self._attempt, EXAMPLES_PER_TURN, seed):
                    return self._reproducer(*failure)
                if any(count and KERNELS[family].shader in kernel for kernel, count in self.kernels().items()):
                    break
        return None

    def _try_chains(self) -> str | None:
        def attempt(trial: tuple[Chain, str, bool, str]) -> None:
            chain, way, tiny, family = trial
            spoil_pool(self.devices[tiny])
            with _api.use_kernels(family):
                chain.verify(chain.run(way, self.devices[tiny]))
            self.calls += 1

        # Dask would run on the default device, which may not be the one under test.
        ways = st.sampled_from([way for way in WAYS if way != "dask"])
        first = RARE[self.turns // TURNS_PER_CHAIN % len(RARE)]
        trials = st.tuples(chains(first=first), ways, st.booleans(), st.sampled_from(["auto", "tuned"]))
        if not (failure := search(trials, attempt, EXAMPLES_PER_TURN, self.seed * 1_000_003 + self.turns)):
            return None
        (chain, way, tiny, family), error = failure
        device = f"wgpool.Device({self.devices[0].adapter.summary!r}{f', limits={TINY_LIMITS}, features=[]' * tiny})"
        return "\n".join(
            [
                f"a chain that is run {way}: {describe(error)}\n",
                "import numpy as np, wgpool\nfrom wgpool import ndimage",
                f"{chain!r}\ndevice = {device}",
                f"with wgpool.use_kernels({family!r}):",
                f"    got = {chain.call_source(way)}",
                "wgpool, ndimage = wgpool.reference, wgpool.reference.ndimage",
                "for found, expected in zip(got, chain(*map(np.copy, inputs))):",
                "    np.testing.assert_allclose(found, expected, 1e-5, 1e-2 * (expected.dtype.kind == 'f'))",
            ]
        )

    def _attempt(self, trial: Trial) -> None:
        call, device = trial.call, self.devices[trial.tiny]
        spoil_pool(device)
        try:
            with _api.use_kernels(trial.family):
                call.verify(call(functools.partial(function(call.name), device=device)))
                self.calls += 1
                if trial.gradient and has_gradient(call):
                    verify_gradient(call, device)
        except _api.WgpoolError as error:
            if not is_declined(error):
                raise

    def _reproducer(self, trial: Trial, error: Exception) -> str:
        call, tiny = trial.call, f", limits={TINY_LIMITS}, features=[]" if trial.tiny else ""
        lines = reproducer(call, f"call(lambda *a, **k: wgpool.{call.name}(*a, **k, device=device))").splitlines()
        checks = [lines.pop()]
        checks += ["wgpool.testing.verify_gradient(call, device)"] * (trial.gradient and has_gradient(call))
        lines += [
            f"device = wgpool.Device({self.devices[0].adapter.summary!r}{tiny})",
            f"with wgpool.use_kernels({trial.family!r}):",
            *(f"    {check}" for check in checks),
        ]
        return "\n".join([f"{call.name}: {describe(error)}", "", *lines])


def use_callers_objects(device: _api.Device, seed: int) -> None:
    """The kernels that only a caller's buffers and textures reach."""
    rng = np.random.default_rng(seed)
    for family in "wgsl", "glsl":
        x = rng.standard_normal((rng.integers(1, 4), 1, rng.integers(1, 32), 4), np.float32)
        buffer = device.wgpu_device.create_buffer_with_data(data=x, usage="STORAGE")
        array = _api.Array.from_buffer(buffer, x.shape, x.dtype, device=device)
        assert_same(array.numpy(), x)
        texture = array.to_texture()
        with _api.use_kernels(family):
            pooled = compat.ncnn.global_pool_image(texture, 0, device=device)
        assert_same(_api.Array.from_texture(pooled, device=device).numpy()[0, 0], x.max((1, 2)))
