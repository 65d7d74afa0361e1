"""What a release stored still opens. The files in tests/released/ were written by that release, and never change.

0.1.0 is commit bbceac8. Its models are `network(wgpool.torch.nn)`, saved in three ways without their stack traces.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import wgpool
from wgpool import reference

from .support import needs

RELEASED = Path(__file__).parent / "released" / "0.1.0"


def network(nn):
    layers = nn.MaxPool2d(3, 1, 1), nn.AvgPool2d(2, 1), nn.LPPool2d(2, 2, 1), nn.AdaptiveMaxPool2d((5, 4))
    return needs("torch").nn.Sequential(*layers, nn.AdaptiveAvgPool2d(3))


def test_an_image_is_read_and_replaced(tmp_path):
    zarr, x = needs("zarr"), (np.arange(2 * 12 * 20) * 37 % 1000).astype("u2").reshape(2, 12, 20)
    shutil.unpack_archive(RELEASED / "image.ome.zarr.zip", path := tmp_path / "image.ome.zarr")
    image = zarr.open_group(path, mode="r")
    np.testing.assert_array_equal(image["0"], x)
    np.testing.assert_array_equal(image["1"], wgpool.downsample(image["0"], (1, 2, 2)))
    np.testing.assert_array_equal(image["labels/nuclei/1"], reference.downsample(x[0] % 3, 2, "mode"))

    before = dict(image.attrs)
    options = {"axes": "cyx", "levels": 1, "scale": 0.5, "units": "micrometer", "overwrite": True}
    wgpool.write_ome_zarr(image["0"], path, labels={"nuclei": image["labels/nuclei/0"]}, **options)
    image = zarr.open_group(path, mode="r")
    assert dict(image.attrs) == before
    np.testing.assert_array_equal(image["0"], x)
    np.testing.assert_array_equal(image["labels/nuclei/0"], x[0] % 3)


@pytest.mark.filterwarnings("ignore:.*torch.jit:DeprecationWarning")
@pytest.mark.parametrize("name", ["pickled.pt", "traced.pt", "exported.pt2"])
def test_a_saved_model_gives_pytorchs_result(name):
    torch = needs("torch")
    needs("wgpool.torch")
    load = {
        "pickled.pt": lambda path: torch.load(path, weights_only=False),
        "traced.pt": torch.jit.load,
        "exported.pt2": lambda path: torch.export.load(path).module(),
    }[name]
    x = torch.rand(1, 2, 8, 9, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(load(RELEASED / name)(x), network(torch.nn)(x))


def test_every_operator_that_a_model_may_name_has_its_schema():
    torch = needs("torch")
    needs("wgpool.torch")
    released = (RELEASED / "operators.txt").read_text().splitlines()
    assert len(released) >= 24 and set(released) <= set(map(str, torch._C._jit_get_all_schemas()))
