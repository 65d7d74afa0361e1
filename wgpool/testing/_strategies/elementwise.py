"""Arguments for the element-wise functions, and for joining arrays."""

from typing import Any

from .maker import Arguments, Maker


def _shape(make: Maker) -> list[int]:
    return make.shape(make.integer(1, 2), make.integer(0, 2))


def _partner(make: Maker, shape: list[int]) -> Any:
    """A number that every dtype can meet, or an array that broadcasts to `shape`."""
    if make.sometimes(3):
        return make.pick(0, 1, 100, True, 0.1, -2.5)
    kept = shape[make.pick(0, 0, 1, len(shape)) :]
    return make.array([1 if make.sometimes(4) else size for size in kept])


def unary(make: Maker) -> Arguments:
    return (make.array(_shape(make)),), {}


def binary(make: Maker) -> Arguments:
    shape = _shape(make)
    operands = make.array(shape), _partner(make, shape)
    return operands[:: make.pick(1, -1)], {}


def where(make: Maker) -> Arguments:
    shape = _shape(make)
    return (make.array(shape), _partner(make, shape), _partner(make, shape)), {}


def clip(make: Maker) -> Arguments:
    shape = _shape(make)
    return (make.array(shape), *(None if make.sometimes(4) else _partner(make, shape) for _ in range(2))), {}


def concatenate(make: Maker) -> Arguments:
    shape = _shape(make)
    axis = make.integer(0, len(shape) - 1)
    lengths = [shape[axis], *(make.integer(0, shape[axis]) for _ in range(make.integer(0, 3)))]
    arrays = [make.array([*shape[:axis], length, *shape[axis + 1 :]]) for length in lengths]
    return (arrays, make.pick(axis, axis - len(shape), None)), {}


def stack(make: Maker) -> Arguments:
    shape = _shape(make)
    return ([make.array(shape) for _ in range(make.integer(1, 3))], make.integer(-len(shape) - 1, len(shape))), {}
