"""What `wgpool` itself offers. It is imported when the first of these names is used."""

# ruff: noqa: F401
from ._docstrings import complete as _complete
from ._errors import NoAdapterWarning, OutOfMemoryError, ShaderError, WgpoolError
from ._execute.mode import use_kernels
from ._frontend.array import Array, empty, to_device
from ._frontend.fuse import fuse
from ._frontend.operation import functions_in as _functions_in
from ._frontend.reducer import Reducer
from ._frontend.vjp import vjp
from ._gpu.adapters import adapters
from ._gpu.device import Device, default_device
from ._inspect.explain import explain
from ._inspect.profile import profile
from ._ome_zarr.write import write_ome_zarr
from ._ops import blocks, elementwise, fractional, padding, pooling, rois, sliding, windows
from ._user_kernel.kernel import Kernel

globals().update(_functions_in(blocks, elementwise, fractional, padding, pooling, rois, sliding, windows))
__all__ = sorted(name for name, value in globals().items() if callable(value) and not name.startswith("_"))
_complete(globals(), "wgpool")
