"""The exceptions and warnings of wgpool."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from itertools import takewhile
from traceback import walk_stack


class WgpoolError(Exception):
    """A call that was well formed, but that the device could not carry out."""


class OutOfMemoryError(WgpoolError, MemoryError):
    """The device or the host cannot hold what a call needs."""


class ShaderError(WgpoolError, ValueError):
    """A shader that does not compile. The message starts with the file and line."""


class ArgumentError(ValueError, RuntimeError):
    """A bad argument, for which scipy raises one or the other of these. Callers need not know this class."""


class BadIndexError(IndexError, ValueError):
    """An index outside its axis, which the GPU found. Other bad data that it finds are a `ValueError` too."""


class HostOnlyError(TypeError):
    """A dtype or an option that no kernel has. numpy's functions then download their arrays."""


class NoAdapterWarning(UserWarning):
    """No GPU driver was found, so numpy arrays are pooled by `wgpool.reference`."""


def add_name(error: BaseException, name: str) -> None:
    """Puts the public function that was called at the front of an error's message."""
    own = ValueError, TypeError, ArgumentError, HostOnlyError, WgpoolError, OutOfMemoryError
    if type(error) in own and not str(error).startswith(name):
        error.args = (f"{name}: {error}",)


@contextlib.contextmanager
def named(name: str) -> Iterator[None]:
    """Adds the name to any error of a block."""
    try:
        yield
    except Exception as error:
        add_name(error, name)
        raise


@contextlib.contextmanager
def missing_extra(feature: str, extra: str) -> Iterator[None]:
    """Around the import of an optional package."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{feature} needs the package {error.name}; install wgpool with its {extra!r} extra, wgpool[{extra}]"
        raise ModuleNotFoundError(message, name=error.name) from None


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """The warning names the line outside wgpool that led to it."""
    frames = walk_stack(sys._getframe())
    inside = takewhile(lambda frame: frame[0].f_globals.get("__name__", "").startswith("wgpool."), frames)
    warnings.warn(message, category, stacklevel=len(list(inside)) + 1)
