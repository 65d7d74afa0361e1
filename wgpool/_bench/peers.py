"""The same workloads in PyTorch and CuPy, where those are installed and have a CUDA device."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from .._form import NDArray
from .workloads import Workload

Timed = tuple[str, Callable[[], Any], Callable[[], Any]]  # a name, a call and a wait


def installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


@functools.cache
def cuda_torch() -> Any:
    torch = installed("torch")
    return torch if torch and torch.cuda.is_available() else None


def torch_function(workload: Workload) -> Callable[[Any], Any] | None:
    functional, name, n = cuda_torch().nn.functional, workload.function, len(workload.shape) - 2
    if name.startswith("global"):
        pool = getattr(functional, f"adaptive_{name[7:10]}_pool{n}d")
        return lambda x: pool(x, 1)
    if name == "pad":
        widths = [width for pair in workload.args[0][:1:-1] for width in pair]
        mode = (*workload.args, "constant")[1].replace("edge", "replicate")
        return lambda x: functional.pad(x, widths, mode)
    return workload.bound(functional) if hasattr(functional, name) else None


def torch_gradient(function: Callable[[Any], Any], tensor: Any) -> Callable[[], Any]:
    """A call that runs the backward pass alone."""
    torch, y = cuda_torch(), function(tensor.requires_grad_())
    return functools.partial(torch.autograd.grad, y, tensor, torch.randn_like(y), retain_graph=True)


def on_gpu(workload: Workload, x: NDArray, compiled: bool) -> Iterator[Timed]:
    if not (torch := cuda_torch()):
        return
    if function := torch_function(workload):
        # PyTorch takes a bfloat16 from numpy only as bits.
        tensor = torch.from_numpy(x.view(f"i{x.itemsize}")).view(getattr(torch, workload.dtype)).cuda()
        if workload.backward:
            yield "torch", torch_gradient(function, tensor), torch.cuda.synchronize
            return
        yield "torch", lambda: function(tensor), torch.cuda.synchronize
        if compiled:
            torch.compiler.reset()
            fused = torch.compile(function, dynamic=False)
            yield "torch.compile", lambda: fused(tensor), torch.cuda.synchronize
    elif compiled and workload.function != "tensor_shift" and (cupy := installed("cupy")):
        array, wait = cupy.asarray(x), cupy.cuda.runtime.deviceSynchronize
        if workload.function == "downsample":
            blocks = [each for size in x.shape for each in (size // 2, 2)]
            statistic = getattr(array.reshape(blocks), workload.args[1])
            yield "cupy", lambda: statistic((1, 3, 5)), wait
        else:
            importlib.import_module("cupyx.scipy.ndimage")
            filtered = workload.bound(installed("cupyx.scipy"))
            yield "cupy", lambda: filtered(array), wait
