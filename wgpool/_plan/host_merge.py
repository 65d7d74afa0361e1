"""The merge of a split, where the host does it."""

from abc import abstractmethod
from typing import Any

import numpy as np

from .._form import Form, NDArray
from .._ir import Box, Link, Node
from .builder import Arrays, Builder
from .strided import rearrange


class HostMerge(Node):
    """Graphs have static shapes, so a block's partial result has room for as many objects as the block could hold.

    The host keeps only what each block has used of that. So its memory and its work follow the objects.
    """

    @abstractmethod
    def digest(self, box: Box, elements: NDArray) -> Any:
        """What to keep of a box of the input."""

    @abstractmethod
    def merge(self, digests: list[Any]) -> Any:
        """They come in any order."""

    @abstractmethod
    def elements(self, merged: Any, box: Box) -> NDArray:
        """A box of the result."""

    @abstractmethod
    def grain(self, form: Form) -> tuple[int, ...]:
        """For the input or the result: boxes are to be made of whole blocks of this shape."""

    def describe(self) -> str:
        return "merge on the host"

    def follows(self, *inputs: Form) -> list[Link]:
        return []

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        """This is only for arrays on a device that are too large for its bindings."""
        form, whole = inputs[0].form, tuple(map(range, results[0].form.shape))

        def merged(data: bytes) -> bytes:
            partial = np.frombuffer(data, form.dtype, form.size).reshape(form.shape)
            return self.elements(self.merge([self.digest(tuple(map(range, form.shape)), partial)]), whole).tobytes()

        source, sink = builder.array(Form.of(form.shape, form.dtype)), builder.array(results[0].form)
        rearrange(builder, inputs[0], source)
        builder.call_host(merged, source.view, sink.view)
        rearrange(builder, sink, results[0])
