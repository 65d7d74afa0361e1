"""The attributes of an image's groups. yaozarrs has the models of the specification, and checks ours against them."""

import warnings
from collections.abc import Sequence
from typing import Any

from yaozarrs import v05

from .layout import Layout

Attributes = dict[str, Any]


def of_image(layout: Layout, name: str, op: str) -> Attributes:
    return _attributes(v05.Image(multiscales=[_multiscale(layout, name, op)]))


def of_label_image(layout: Layout, name: str) -> Attributes:
    fields = {"multiscales": [_multiscale(layout, name, "mode")], "image-label": {"source": {"image": "../../"}}}
    return _attributes(v05.LabelImage.model_validate(fields))


def of_labels(names: Sequence[str]) -> Attributes:
    return _attributes(v05.LabelsGroup(labels=list(names)))


def _attributes(model: Any) -> Attributes:
    return {"ome": model.model_dump(mode="json", exclude_none=True)}


def _multiscale(layout: Layout, name: str, op: str) -> v05.Multiscale:
    datasets = [
        v05.Dataset(
            path=str(number),
            coordinateTransformations=[
                v05.ScaleTransformation(scale=list(level.scale)),
                v05.TranslationTransformation(translation=list(level.translation)),
            ],
        )
        for number, level in enumerate(layout.levels)
    ]
    factors = [level.factors for level in layout.levels[1:]]
    made_by = {"method": "wgpool.pyramid", "kwargs": {"factors": factors, "op": op}}
    axes = list(map(_axis, layout.axes, layout.units))
    return v05.Multiscale(name=name, axes=axes, datasets=datasets, type=op, metadata=made_by)


def _axis(name: str, unit: str | None) -> Any:
    kind = {"t": v05.TimeAxis, "c": v05.ChannelAxis}.get(name, v05.SpaceAxis)
    # The models only warn of a unit that the specification lacks, but a viewer could not place such an image.
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*axis unit")
        try:
            return kind(name=name, unit=unit)
        except Warning as warning:
            raise ValueError(f"units: {str(warning).removeprefix('Warning: ')}") from None
