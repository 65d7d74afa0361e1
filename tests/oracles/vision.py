"""Imports torchvision, also beside a build of PyTorch that has no CUDA."""

import ctypes
import functools
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ..support import needs

# The one variable that torchvision takes from those libraries. Their functions are looked up only when they are called.
ALLOCATOR = b"void *_ZN3c104cuda20CUDACachingAllocator9allocatorE;"


@functools.cache
def torchvision():
    spec = importlib.util.find_spec("torchvision")
    if spec and sys.platform == "linux" and not needs("torch").version.cuda:
        package = Path(spec.origin).parent
        for runtime in package.with_suffix(".libs").glob("libcudart*"):
            _load_without_cuda(package / "_C.so", runtime)
    return needs("torchvision")


def _load_without_cuda(kernels, runtime):
    """PyPI's wheel links to PyTorch's CUDA libraries. Its CPU kernels never call them, so empty ones will do."""
    with tempfile.TemporaryDirectory() as folder:
        for name in "libc10_cuda.so", "libtorch_cuda.so":
            command = ["cc", "-shared", "-xc", "-", "-o", f"{folder}/{name}", f"-Wl,-soname,{name}"]
            subprocess.run(command, input=ALLOCATOR, check=True)
            ctypes.CDLL(f"{folder}/{name}")
    ctypes.CDLL(runtime)
    # ctypes and PyTorch would look up every function at once.
    ctypes.CDLL(None).dlopen(bytes(kernels), os.RTLD_LAZY)
    # torch.compile tries to import torchvision, and leaves behind the modules that found no kernels.
    for name in [name for name in sys.modules if name.startswith("torchvision.")]:
        del sys.modules[name]
