"""The public names and signatures are promised. After adding one: python -m tests.test_public_api"""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import wgpool

from .support import needs

PINNED = Path(__file__).with_name("public_api.txt")


def signature(value):
    parameters = inspect.signature(value).parameters.values()
    return re.sub(
        " at 0x\\w+", "", str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
    )


def describe(name, value):
    if not inspect.isclass(value):
        yield name + (signature(value) if callable(value) else "")
    elif not value.__module__.startswith("wgpool") or ".torch" in name:
        yield name
    elif issubclass(value, BaseException):
        yield f"{name} < {', '.join(base.__name__ for base in value.__bases__)}"
    else:
        yield name + signature(value)
        own = [each for each in value.__mro__ if each.__module__.startswith("wgpool")]
        for member in sorted({member for each in own for member in vars(each)}):
            if not member.startswith("_") or member == "__call__":
                yield from describe(f"{name}.{member}", getattr(value, member))


def public_api():
    def modules(package):
        yield package
        for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
            if not found.name.startswith("_"):
                yield from modules(importlib.import_module(f"{package.__name__}.{found.name}"))

    return [
        line
        for module in modules(wgpool)
        for name in sorted(module.__all__)
        for line in describe(f"{module.__name__}.{name}", getattr(module, name))
    ]


def test_the_public_names_and_signatures_are_as_pinned():
    for package in "torch", "matplotlib", "ipywidgets", "xarray":
        needs(package)
    assert public_api() == PINNED.read_text().splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join(public_api()) + "\n")
