"""Lets a notebook show objects of any layer, without those layers importing `_inspect`."""

from collections.abc import Callable
from typing import ClassVar


class Shown:
    __slots__ = ()
    # The package's `__init__` sets this.
    _to_html: ClassVar[Callable[[object], str]]

    def _repr_html_(self) -> str:
        return Shown._to_html(self)
