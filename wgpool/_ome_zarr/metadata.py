"""The attributes of an image's groups. yaozarrs has the models of the specification, and checks ours against them."""

import warnings
from collections.abc import Sequence
from typing import Any

from yaozarrs import v04, v05

from .._form import DType
from .._ir import ElementType
from .layout import ImageLayout

Attributes = dict[str, Any]
# The models of each version, and its Zarr format.
VERSIONS: dict[str, tuple[Any, int]] = {"0.5": (v05, 3), "0.4": (v04, 2)}
_COLOURS = "00FF00", "FF00FF", "00FFFF", "FFFF00", "FF0000", "0000FF"


def of_image(version: str, layout: ImageLayout, name: str, op: str, omero: Attributes | None = None) -> Attributes:
    return _attributes(version, "Image", {"multiscales": [_multiscale(version, layout, name, op)], "omero": omero})


def of_channels(names: Sequence[str], ranges: Sequence[tuple[float, float]], dtype: DType) -> Attributes:
    """The specification wants a colour and a range to display beside each name."""
    channels = []
    for number, (name, (start, end)) in enumerate(zip(names, ranges, strict=True)):
        end = max(end, start + (end == start))  # viewers divide by the width
        least, most = (start, end) if dtype.kind == "f" else ElementType.of(dtype).bounds
        colour = _COLOURS[number % len(_COLOURS)] if len(names) > 1 else "FFFFFF"
        window = {"min": least, "max": most, "start": start, "end": end}
        channels.append({"label": name, "color": colour, "active": number < len(_COLOURS), "window": window})
    return {"channels": channels, "rdefs": {"model": "color" if len(names) > 1 else "greyscale"}}


def of_label_image(version: str, layout: ImageLayout, name: str) -> Attributes:
    fields = {
        "multiscales": [_multiscale(version, layout, name, "mode")],
        "image-label": {"source": {"image": "../../"}},
    }
    return _attributes(version, "LabelImage", fields)


def of_labels(version: str, names: Sequence[str]) -> Attributes:
    return _attributes(version, "LabelsGroup", {"labels": list(names)})


def _attributes(version: str, model: str, fields: Attributes) -> Attributes:
    checked = getattr(VERSIONS[version][0], model).model_validate(fields)
    attributes: Attributes = checked.model_dump(mode="json", exclude_none=True)
    return {"ome": attributes} if version == "0.5" else attributes


def _multiscale(version: str, layout: ImageLayout, name: str, op: str) -> Any:
    models = VERSIONS[version][0]
    datasets = []
    for number, level in enumerate(layout.levels):
        scale = models.ScaleTransformation(scale=list(level.scale))
        shift = models.TranslationTransformation(translation=list(level.translation))
        datasets.append(models.Dataset(path=str(number), coordinateTransformations=[scale, shift]))
    factors = [level.factors for level in layout.levels[1:]]
    made_by = {"method": "wgpool.pyramid", "kwargs": {"factors": factors, "op": op}}
    axes = [_axis(models, *each) for each in zip(layout.axes, layout.units, strict=True)]
    return models.Multiscale(name=name, axes=axes, datasets=datasets, type=op, metadata=made_by)


def _axis(models: Any, name: str, unit: str | None) -> Any:
    kind = {"t": models.TimeAxis, "c": models.ChannelAxis}.get(name, models.SpaceAxis)
    # The models only warn of a unit that the specification lacks, but a viewer could not place such an image.
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*axis unit")
        try:
            return kind(name=name, unit=unit)
        except Warning as warning:
            raise ValueError(f"units: {str(warning).removeprefix('Warning: ')}") from None
