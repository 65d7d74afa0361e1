"""What `write_ome_zarr` stores, from each kind of array, and what other libraries make of it."""

import collections
import json
import tracemalloc

import numpy as np
import pytest

import wgpool
from wgpool import reference, write_ome_zarr

from ..support import needs, noise

zarr = needs("zarr")
needs("tensorstore")
needs("yaozarrs")

# Most tests write this with two levels, so they share their shaders.
X = noise((37, 50), np.uint16)
SMALL = {"axes": "yx", "levels": 2, "chunks": 8}


def levels_of(path):
    group = zarr.open_group(path, mode="r")
    return [group[each["path"]] for each in group.attrs["ome"]["multiscales"][0]["datasets"]]


def assert_pyramid(levels, x, factors=2, count=2, op="mean"):
    for got, want in zip(levels, [x, *reference.pyramid(x, factors, count, op)], strict=True):
        np.testing.assert_array_equal(got[...], want, strict=True)


def attributes(path):
    return json.loads((path / "zarr.json").read_text())["attributes"]


class Counted:
    """A store that counts the reads of each of its chunks."""

    def __init__(self, elements, chunks):
        self.elements, self.shape, self.dtype, self.chunks = elements, elements.shape, elements.dtype, chunks
        self.reads = []

    def __getitem__(self, index):
        spans = [(each.start // n, -(-each.stop // n)) for each, n in zip(index, self.chunks, strict=False)]
        self.reads += [(y, x) for y in range(*spans[0]) for x in range(*spans[1])]
        return self.elements[index].copy()

    __setitem__ = None


VOLUME, NUCLEI, FACTORS = noise((2, 5, 21, 30), np.uint16), noise((5, 21, 30), np.uint16, 1) % 3, [(1, 2, 2), (2, 2, 2)]
SCALES = [[1, 1, 0.5, 0.5], [1, 1, 1, 1], [1, 2, 2, 2]]
TRANSLATIONS = [[0, 0, 0, 10], [0, 0, 0.25, 10.25], [0, 0.5, 0.75, 10.75]]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    path = tmp_path_factory.mktemp("labelled") / "elements.ome.zarr"
    place = {"scale": (1, 1, 0.5, 0.5), "translation": {"x": 10}, "units": "micrometer"}
    write_ome_zarr(VOLUME, path, axes="czyx", labels={"nuclei": NUCLEI}, levels=2, chunks=8, shards=16, **place)
    return path


def assert_labelled(image, label_image):
    assert_pyramid(image, VOLUME, [(1, *each) for each in FACTORS])
    assert_pyramid(label_image, NUCLEI, FACTORS, op="mode")


def test_ome_zarr_reads_it(labelled):
    nodes = list(needs("ome_zarr.reader").Reader(needs("ome_zarr.io").parse_url(labelled))())
    image, label_image = (
        next(node for node in nodes if node.metadata.get("name") == name) for name in ("image", "nuclei")
    )
    assert_labelled(*([level.compute() for level in node.data] for node in (image, label_image)))
    found = [(scale["scale"], shift["translation"]) for scale, shift in image.metadata["coordinateTransformations"]]
    assert found == list(zip(SCALES, TRANSLATIONS, strict=True))


def test_ngff_zarr_reads_it(labelled):
    read = needs("ngff_zarr").from_ngff_zarr
    image, label_image = (read(path, validate=True).images for path in (labelled, labelled / "labels/nuclei"))
    assert_labelled(*([level.data.compute() for level in levels] for levels in (image, label_image)))
    for levels, first in (image, 0), (label_image, 1):
        assert [list(level.scale.values()) for level in levels] == [each[first:] for each in SCALES]
        assert [list(level.translation.values()) for level in levels] == [each[first:] for each in TRANSLATIONS]
        assert levels[0].axes_units["z"] == "micrometer"


def test_it_is_valid_by_the_schema_and_by_the_models_of_ome(labelled):
    validate, label = needs("ngff_zarr").validate, attributes(labelled / "labels/nuclei")
    validate(attributes(labelled), "0.5", "image", strict=True)
    validate(label, "0.5", "image", strict=True)
    validate(label, "0.5", "label")
    with pytest.raises(needs("jsonschema").ValidationError):
        validate(attributes(labelled), "0.5", "label")
    image = needs("ome_zarr_models.v05").Image.from_zarr(zarr.open_group(labelled, mode="r"))
    assert image.labels.attributes.ome.labels == ["nuclei"]


def test_the_stored_format_is_as_documented(tmp_path):
    write_ome_zarr(X, tmp_path, axes="yx", levels=1, name="slide", units="meter")
    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()) == [
        *("0/c/0/0", "0/zarr.json", "1/c/0/0", "1/zarr.json", "zarr.json")
    ]
    moves = [
        [{"type": "scale", "scale": [scale] * 2}, {"type": "translation", "translation": [shift] * 2}]
        for scale, shift in ((1, 0), (2, 0.5))
    ]
    multiscale = {
        "name": "slide",
        "axes": [{"name": name, "type": "space", "unit": "meter"} for name in "yx"],
        "datasets": [{"path": str(i), "coordinateTransformations": each} for i, each in enumerate(moves)],
        "type": "mean",
        "metadata": {"method": "wgpool.pyramid", "kwargs": {"factors": [[2, 2]], "op": "mean"}},
    }
    assert attributes(tmp_path) == {"ome": {"version": "0.5", "multiscales": [multiscale]}}
    array = json.loads((tmp_path / "1/zarr.json").read_text())
    blosc = {"typesize": 2, "cname": "zstd", "clevel": 1, "shuffle": "shuffle", "blocksize": 0}
    assert [codec["configuration"] for codec in array["codecs"]] == [{"endian": "little"}, blosc]
    assert (array["dimension_names"], array["fill_value"]) == (["y", "x"], 0)


def test_each_element_is_placed_at_the_mean_position_of_its_block(tmp_path):
    positions = np.tile(np.float32(-7 + 0.5 * np.arange(12)), (2, 1))
    write_ome_zarr(positions, tmp_path, axes="yx", scale=0.5, translation=-7, factors=[{"x": 3}, (1, 2)])
    datasets = attributes(tmp_path)["ome"]["multiscales"][0]["datasets"]
    assert [level.shape for level in levels_of(tmp_path)] == [(2, 12), (2, 4), (2, 2)]
    for level, dataset in zip(levels_of(tmp_path), datasets, strict=True):
        scale, shift = dataset["coordinateTransformations"]
        np.testing.assert_allclose(level[0], shift["translation"][1] + scale["scale"][1] * np.arange(level.shape[1]))


def test_the_default_levels_chunks_and_shards():
    from wgpool._ome_zarr.layout import chunkings, image_layout

    def defaults(shape, axes, scale=None, factors=None):
        layout = image_layout(shape, axes, scale, None, None, None, factors, None, "auto")
        return [level.factors for level in layout.levels[1:]], chunkings(layout, 2, 1 << 30)[0]

    flat, cubic = (1, 1, 1, 2, 2), (1, 1, 2, 2, 2)
    assert defaults((3, 2, 300, 2048, 2048), "tczyx", {"z": 4}) == (
        [flat, flat, cubic],
        ((1, 1, 64, 128, 128), (1, 1, 256, 256, 256)),
    )
    assert defaults((512, 2048, 2048), "zyx") == ([(2, 2, 2)] * 3, ((64, 128, 128), None))
    assert defaults((1, 5000, 300), "zyx") == ([(1, 2, 2)] * 5, ((1, 2048, 300), None))
    assert defaults((900, 256, 256), "cyx") == ([], ((1, 256, 256), None))
    assert defaults((900, 600, 600), "zyx", factors=(1, 2, 2))[0] == [(1, 2, 2)] * 2


@pytest.mark.parametrize("kind", ["memmap", "swapped", "zarr", "hdf5", "Array", "xarray"])
def test_any_kind_of_array(tmp_path, kind):
    np.save(tmp_path / "x.npy", X)
    x = {
        "memmap": lambda: np.load(tmp_path / "x.npy", mmap_mode="r"),
        "swapped": lambda: X.astype(">u2", order="F"),
        "zarr": lambda: zarr.create_array({}, data=X, chunks=(20, 30)),
        "hdf5": lambda: needs("h5py").File(tmp_path / "x.h5", "w").create_dataset("x", data=X),
        "Array": lambda: wgpool.to_device(X),
        "xarray": lambda: needs("xarray").DataArray(X).chunk(20),
    }[kind]()
    before = wgpool.default_device().stats()["dispatches"]
    write_ome_zarr(x, tmp_path / "out", **SMALL)
    assert wgpool.default_device().stats()["dispatches"] > before
    assert_pyramid(levels_of(tmp_path / "out"), X)


@pytest.mark.parametrize(("chunks", "budget"), [((1, 50), 8000), ((5, 7), 8000), ((37, 50), 8000), ((9, 11), None)])
def test_each_chunk_of_the_input_is_read_once(tmp_path, chunks, budget):
    x = Counted(X, chunks)
    write_ome_zarr(x, tmp_path, **SMALL, memory_budget=budget)
    assert set(collections.Counter(x.reads).values()) == {1}
    assert_pyramid(levels_of(tmp_path), X)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "1", "2", "zarr.json"]


@pytest.mark.parametrize("rows", [5, 16])
def test_each_task_of_a_dask_array_runs_once(tmp_path, capsys, rows):
    x = Counted(X, (rows, 50))
    lazy = needs("dask.array").from_array(x, x.chunks, name=False, meta=X[:0, :0])
    write_ome_zarr(lazy.max() - lazy, tmp_path, **SMALL, shards=16, memory_budget=20_000, progress=True)
    assert collections.Counter(x.reads) == {(y, 0): 1 for y in range(lazy.numblocks[0])}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "1", "2", "zarr.json"]
    assert_pyramid(levels_of(tmp_path), X.max() - X)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("shards", [None, 16])
def test_each_file_is_written_once_and_whole(tmp_path, monkeypatch, capsys, shards):
    from wgpool._ome_zarr.arrays import Stored

    written, write, side = collections.Counter(), Stored.__setitem__, shards or 8

    def checked(array, index, elements):
        for run, size in zip(index, array.shape, strict=False):
            assert run.start % side == 0 and (run.stop % side == 0 or run.stop == size)
        written[array.folder.name] += elements.size
        write(array, index, elements)

    monkeypatch.setattr(Stored, "__setitem__", checked)
    write_ome_zarr(X, tmp_path, axes="yx", factors=[(3, 2), (2, 2)], chunks=8, shards=shards, progress=True)
    assert_pyramid(levels_of(tmp_path), X, [(3, 2), (2, 2)])
    assert list(written.values()) == [level.size for level in levels_of(tmp_path)]
    assert "100%" in capsys.readouterr().err.split("\r")[-1]


def test_planes_that_do_not_fit_the_budget_wait_on_disk(tmp_path, device):
    elements, budget = np.tile(noise((64, 64), np.uint16), (1, 1024)), 6 << 20
    x = Counted(elements, (4, elements.shape[1]))
    write_ome_zarr(X, tmp_path / "first", **SMALL, device=device)  # what is imported or compiled is not counted
    tracemalloc.start()
    try:
        write_ome_zarr(x, tmp_path / "out", axes="yx", levels=1, device=device, memory_budget=budget)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak + device.stats()["peak_bytes"] < budget < elements.nbytes
    assert len(x.reads) == 16 and np.array_equal(levels_of(tmp_path / "out")[0][...], elements)


def test_bools_and_odd_floats_are_kept(tmp_path):
    mask, x = (np.uint8(X > 50) * np.uint8(255)).view(bool), np.zeros((2, *X.shape), np.float16)
    x[0, :8, :8], x[1, -1, -1] = -0.0, np.nan
    labels = {"mask": mask, "per time": mask[None]}
    write_ome_zarr(x, tmp_path, axes="tyx", levels=0, chunks=8, labels=labels, compressors=None)
    assert levels_of(tmp_path)[0][...].tobytes() == x.tobytes()
    assert sum(path.is_file() for path in (tmp_path / "0/c").rglob("*")) == 2  # chunks of zeros have no file
    assert attributes(tmp_path / "labels")["ome"]["labels"] == ["mask", "per time"]
    for name, own in labels.items():
        assert_pyramid(levels_of(tmp_path / "labels" / name), np.uint8(X > 50).reshape(own.shape), count=0)


def test_another_op_and_codec(tmp_path):
    write_ome_zarr(X, tmp_path, **SMALL, op="max", compressors=zarr.codecs.GzipCodec(level=2), labels={"a": X > 50})
    assert_pyramid(levels_of(tmp_path), X, op="max")
    assert_pyramid(levels_of(tmp_path / "labels/a"), np.uint8(X > 50), op="mode")
    assert {level.compressors for level in levels_of(tmp_path)} == {(zarr.codecs.GzipCodec(level=2),)}


BAD = [
    (ValueError, "but x has shape", {"axes": "zyx"}),
    (ValueError, "t and c first", {"x": X[..., None], "axes": "yxc"}),
    (ValueError, "t and c first", {"axes": "xx"}),
    (TypeError, "a letter for each axis", {"axes": 2}),
    (TypeError, "axes is needed", {"axes": None}),
    (ValueError, "version must be one of", {"version": "0.3"}),
    (ValueError, "has no shards", {"version": "0.4", "chunks": 4, "shards": 8}),
    (ValueError, "no checksum", {"version": "0.4", "compressors": zarr.codecs.Crc32cCodec()}),
    (TypeError, "channels must be a list of names", {"channels": "DAPI"}),
    (ValueError, "channels has 7 names", {"channels": ["DAPI"] * 7}),
    (ValueError, "no elements", {"x": X[:0]}),
    (TypeError, "integers or floats", {"x": X * 1j}),
    (ValueError, "scale must be positive", {"scale": (1, 0)}),
    (ValueError, "must be finite", {"translation": np.nan}),
    (ValueError, "one for each axis", {"scale": (1, 1, 1)}),
    (ValueError, "scale names 'z'", {"scale": {"z": 2}}),
    (ValueError, "'um'.*micrometer", {"units": "um"}),
    (ValueError, "one unit", {"units": ("meter", "inch")}),
    (ValueError, "no smaller", {"levels": 7}),
    (ValueError, "never reduced", {"x": X[None], "axes": "tyx", "factors": (2, 2, 2)}),
    (ValueError, "above 1", {"factors": 1}),
    (ValueError, "tuples for 1 levels", {"factors": [(2, 2)], "levels": 2}),
    (ValueError, "op must be", {"op": "sum"}),
    (ValueError, "multiples of chunks", {"chunks": 8, "shards": 12}),
    (ValueError, "give chunks too", {"shards": 16}),
    (ValueError, "at least 1", {"chunks": 0}),
    (TypeError, "compressors must be", {"compressors": "zip"}),
    (ValueError, "memory_budget is 1,000, but chunks", {"chunks": 32, "memory_budget": 1000}),
    (TypeError, "must map names", {"labels": X}),
    (TypeError, "integers or bools", {"labels": {"a": X / 2}}),
    (ValueError, "must have the image's", {"labels": {"a": X[:1]}}),
    (ValueError, "a name must be", {"labels": {"../a": X}}),
    (ValueError, "only in case", {"labels": {"a": X, "A": X}}),
    (TypeError, "path of a folder", {"store": {}}),
    (TypeError, "path of a folder", {"store": "memory://image.zarr"}),
    (ValueError, "working directory", {"store": "."}),
    (TypeError, "overwrite must be", {"overwrite": "no"}),
]


@pytest.mark.parametrize(("kind", "words", "arguments"), BAD, ids=[row[1] for row in BAD])
def test_bad_arguments_are_refused_before_anything_is_made(tmp_path, monkeypatch, kind, words, arguments):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kind, match=f"^write_ome_zarr: .*{words}"):
        write_ome_zarr(**{"x": X, "store": "folder/out", "axes": "yx"} | arguments)
    assert not list(tmp_path.iterdir())


def test_explain_writes_nothing(tmp_path):
    with pytest.raises(TypeError, match="cannot be explained"):
        wgpool.explain(write_ome_zarr, X, tmp_path / "out", axes="yx")
    assert not list(tmp_path.iterdir())
