"""Writes an array and its pyramid as an OME-Zarr image."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

from .._errors import missing_extra, named
from .._execute.call import lacks_adapter
from .._execute.mode import mode
from .._execute.operands import common_device
from .._execute.progress import progress_bar
from .._execute.stream import DEFAULT_BUDGET, Streaming, streaming
from .._frontend.arguments import choice, flag, is_sequence
from .._gpu.device import Device, resolve
from .layout import image_layout, label_layout

T = TypeVar("T")
ByAxis: TypeAlias = T | Sequence[T] | Mapping[str, T]

# These keep the dtype, and a level of a level still means what the name says.
OPS = "mean", "max", "min", "median", "mode"


def write_ome_zarr(
    x: Any,
    store: str | os.PathLike[str],
    *,
    axes: str | Sequence[str] | None = None,
    scale: ByAxis[float] | None = None,
    translation: ByAxis[float] | None = None,
    units: ByAxis[str | None] = None,
    labels: Mapping[str, Any] | None = None,
    name: str = "image",
    channels: Sequence[str] | None = None,
    version: Literal["0.5", "0.4"] = "0.5",
    levels: int | None = None,
    factors: ByAxis[int] | Sequence[Sequence[int] | Mapping[str, int]] | None = None,
    op: Literal["mean", "max", "min", "median", "mode"] = "mean",
    chunks: ByAxis[int] | None = None,
    shards: ByAxis[int] | Literal["auto"] | None = "auto",
    compressors: Any = "auto",
    overwrite: bool = False,
    device: Device | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> None:
    """Writes `x` and its pyramid as a multiscale OME-Zarr image. It needs the `ome-zarr` extra.

    `x` is read once. The image appears at `store` only when it is whole, so a run that fails leaves what was there.

    `scale`, `translation`, `units`, `factors`, `chunks` and `shards` each take a value for each axis, or a mapping
    from some of the letters of `axes`, or one value for all the axes of space.

    Args:
        x: The image: numpy, xarray, Dask, a store such as Zarr or HDF5, or an `Array`.
        store: The path of the folder to make.
        axes: A letter for each axis, like "czyx": t and c if there are any, and then two or three of z, y and x.
            A DataArray whose dimensions have such names is transposed to them, and needs no `axes`.
        scale: The size of an element of `x`; by default 1.
        translation: The position of the centre of the first element of `x`; by default 0.
        units: Those of `scale` and `translation`, by OME-Zarr's names, such as "micrometer" and "second".
        labels: Label images by name, which are reduced by mode. Each has integers or bools, and the shape of `x`.
            It may leave out c, or t and c, or have one element along them.
        name: The image's name, which viewers show.
        channels: A name for each channel.
        version: That of OME-Zarr. "0.4" is on Zarr format 2, for older viewers, and has no shards.
        levels: How many levels follow the one at full resolution, as for `pyramid`. By default, enough to bring each
            axis that is reduced down to 256 elements.
        factors: The size of the blocks that make each level from the one before, or a list with one tuple for each
            level. By default the finest axes of space are halved, which brings the elements toward cubes. Time and
            channels are never reduced.
        op: How a block of the image is reduced, as for `downsample`.
        chunks: The elements of a chunk. By default it has up to 2 MiB, within one time and channel.
        shards: The elements of a file, in multiples of `chunks`, or None for a file to each chunk. "auto" gives shards
            of up to 32 MiB to an image of more than 4,096 chunks.
        compressors: As for `zarr.create_array`, but "auto" is Blosc with Zstandard and a byte shuffle.
        overwrite: Whether to replace an OME-Zarr image that is at `store`. `x` and the labels may be arrays of it.
        device: Where to run; by default the `Array`'s device, or `default_device()`.
        memory_budget: Bytes for all that is being read, reduced and written; by default 1 GiB.
        progress: Show a progress bar.

    Raises:
        FileExistsError: If there is an image at `store` and `overwrite` is false, or anything else but an empty folder.
    """
    with missing_extra("write_ome_zarr", "ome-zarr"):
        from . import arrays, folder, metadata, sources
        from .image import Image

    with named("write_ome_zarr"):
        if mode.get().planned is not None:
            raise TypeError("it writes a store, so it cannot be explained; explain wgpool.pyramid instead")
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, not {name!r}")
        given_budget, shown = streaming(memory_budget, progress) or Streaming()
        budget = DEFAULT_BUDGET if given_budget is None else given_budget

        encoding = arrays.Encoding(metadata.VERSIONS[choice("version", version, metadata.VERSIONS)][1], compressors)
        if encoding.zarr_format == 2:
            if not isinstance(shards, str | None):
                raise ValueError('version "0.4" has no shards; leave them out, or write "0.5"')
            shards = None if shards == "auto" else shards

        # Both are keyed by the group's path within the store.
        elements, form = sources.source("x", x, axes := sources.chosen_axes(x, axes))
        layout = image_layout(form.shape, axes, scale, translation, units, levels, factors, chunks, shards)
        _check_channels(channels, dict(zip(layout.axes, form.shape, strict=True)).get("c", 1))
        images = {"": Image(elements, form, layout, choice("op", op, OPS), budget)}
        groups = {"": metadata.of_image(version, layout, name, op)}
        for label in (names := _label_names(labels)):
            elements, form = sources.source(f"labels[{label!r}]", (labels or {})[label], layout.axes)
            if form.dtype.kind == "f":
                raise TypeError(f"labels[{label!r}] must have integers or bools, not {form.dtype}")
            own = label_layout(layout, label, form.shape)
            images[f"labels/{label}"] = Image(elements, form, own, "mode", budget, is_labels=True)
            groups["labels"] = metadata.of_labels(version, names)
            groups[f"labels/{label}"] = metadata.of_label_image(version, own, label)
        if given_budget is not None:
            for image in images.values():
                image.check_budget()
        arrays.check_compressors(encoding)
        place = folder.checked_place(store, flag("overwrite", overwrite))
        if folder.is_taken(place) and sources.has_no_chunks(images[""].x):
            raise ValueError(f"x is a Zarr array whose chunks are gone or were never written, so {place} is kept")
        device = common_device([image.x for image in images.values()], device)
        if device is None and len(layout.levels) > 1 and not lacks_adapter():
            device = resolve(None)

        tiles = sum(image.tiles for image in images.values())
        with progress_bar(tiles, shown) as advance, folder.staged(place, overwrite) as new:
            for path, image in images.items():
                image.write(new / path, encoding, device, shown, advance)
            if channels is not None:
                omero = metadata.of_channels(channels, images[""].display_ranges(new), images[""].dtype)
                groups[""] = metadata.of_image(version, layout, name, op, omero)
            # Nothing reads as an image until it has its attributes, and the root has them last.
            for path in reversed(groups):
                arrays.create_group(new / path, groups[path], encoding.zarr_format)


def _check_channels(channels: Any, count: int) -> None:
    if channels is None:
        return
    if not is_sequence(channels) or not all(isinstance(each, str) for each in channels):
        raise TypeError(f'channels must be a list of names, such as ["DAPI", "GFP"], not {channels!r}')
    if len(channels) != count:
        raise ValueError(f"channels has {len(channels)} names, but the image has {count} channels")


def _label_names(labels: Any) -> list[str]:
    if not isinstance(labels, Mapping | None):
        raise TypeError(f"labels must map names to label images, but is a {type(labels).__name__}")
    found: list[str] = []
    for name in labels or {}:
        # A name becomes a folder, perhaps on a file system that ignores case, beside Zarr's own file.
        if not isinstance(name, str) or not re.fullmatch(r"(?!__)\w([\w .-]{0,60}\w)?", name):
            raise ValueError(
                f"labels has the name {name!r}, but a name must be up to 62 letters, digits and underscores, "
                "with only spaces, dots and hyphens between them"
            )
        if name.casefold() in ("zarr.json", *map(str.casefold, found)):
            raise ValueError(f"labels has the name {name!r}, which is taken, or differs from another only in case")
        found.append(name)
    return found
