"""Arguments that name dimensions, and the error for a method that only xarray has."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

from .._frontend.arguments import integer


def window_sizes(name: str, mapping: Any, keywords: Mapping[str, Any]) -> dict[Hashable, int]:
    """xarray takes sizes as one mapping, or as keywords."""
    if mapping is not None and not isinstance(mapping, Mapping):
        raise TypeError(f"{name} must map dimensions to sizes, as in {{'time': 3}}, but is {mapping!r}")
    if mapping and keywords:
        raise ValueError(f"give the sizes in {name} or as keywords, not both, but {list(keywords)} came as keywords")
    return {dim: integer(f"the window along {dim!r}", size, 1) for dim, size in (mapping or keywords).items()}


def check_dims(obj: Any, dims: Collection[Hashable], error: type[Exception] = ValueError) -> None:
    if missing := [dim for dim in dims if dim not in obj.dims]:
        raise error(f"the {type(obj).__name__} has no dimension {missing[0]!r}; it has {list(obj.dims)}")


def per_dim(value: Any, dims: Collection[Hashable], default: Any) -> dict[Hashable, Any]:
    """One value for all of `dims`, or a mapping with a value for some."""
    return {dim: value.get(dim, default) if isinstance(value, Mapping) else value for dim in dims}


def lacking(owner: object, name: str, in_xarray: bool, instead: str) -> AttributeError:
    message = f"{type(owner).__name__!r} object has no attribute {name!r}"
    if in_xarray:
        message = f"wgpool has no {name!r}; use xarray's own, as in {instead}.{name}(...)"
    return AttributeError(message)
