"""The names that wgpool lacks. They are scikit-image's, so that changing an import never raises."""

import importlib
import inspect
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .._errors import missing_extra
from .._frontend.peers import handed_to

with missing_extra("wgpool.skimage", "skimage"):
    import skimage  # noqa: F401


def peers_names(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module of ours."""
    peer = module.removeprefix("wgpool.")

    def find(name: str) -> Any:
        if name.startswith("__") and name not in ("__all__", "__version__"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        found = getattr(importlib.import_module(peer), name)
        if inspect.ismodule(found) and found.__name__ == f"{peer}.{name}":
            return importlib.import_module(f"{module}.{name}")
        return handed_to(peer, name, found) if inspect.isroutine(found) else found

    return find


class _OtherModules(MetaPathFinder, Loader):
    """Serves `import wgpool.skimage.draw` and the like. It is asked last, so only for modules with no file here."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        is_peers = name.startswith(f"{__package__}.") and find_spec(name.removeprefix("wgpool."))
        return ModuleSpec(name, self, is_package=True) if is_peers else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = peers_names(module.__name__)


sys.meta_path.append(_OtherModules())
