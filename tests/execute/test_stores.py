"""Anything that can be sliced streams, in and out, and is taken as it really is."""

import threading
import time
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpool
from wgpool import ndimage, reference

from ..support import needs, noise, python

X = noise((96, 128))
BUDGET = {"memory_budget": 100_000}


class Sliced:
    """It has a shape, a dtype and slicing, and no more."""

    def __init__(self, elements, dtype=None):
        self.elements, self.shape, self.dtype, self.most = (
            elements,
            elements.shape,
            np.dtype(dtype or elements.dtype),
            0,
        )

    def __getitem__(self, box):
        found = self.elements[box]
        self.most = max(self.most, found.size)
        return found if found.size else found.astype(self.dtype)

    def __setitem__(self, box, values):
        self.most, self.elements[box] = max(self.most, values.size), values


def test_a_bare_sliceable_streams_in_and_out():
    source, out = Sliced(X), Sliced(np.zeros_like(X))
    assert ndimage.maximum_filter(source, 3, output=out, **BUDGET) is out
    assert_array_equal(out.elements, reference.ndimage.maximum_filter(X, 3))
    assert 0 < source.most < X.size // 4 and out.most <= BUDGET["memory_budget"] // 4


def netcdf_variable(file, name, dtype="f4", **options):
    dimensions = [
        file.dimensions.get(dim) or file.createDimension(dim, size) for dim, size in zip("yx", X.shape, strict=True)
    ]
    return file.createVariable(name, dtype, dimensions, **options)


@pytest.fixture(params=["tensorstore", "netcdf", "netcdf without masks", "fits", "xarray"])
def stored(request, tmp_path):
    """`X` in a store, and an empty one to fill."""
    if request.param == "tensorstore":
        ts = needs("tensorstore")
        layout = {"dtype": ts.float32, "shape": X.shape, "chunk_layout": ts.ChunkLayout(chunk_shape=[16, 32])}
        specs = ({"driver": "zarr3", "kvstore": {"driver": "file", "path": str(tmp_path / name)}} for name in "ab")
        source, out = (ts.open(spec, create=True, **layout).result().translate_to[-5, 7] for spec in specs)
        source[...] = X
        yield source, out
    elif request.param.startswith("netcdf"):
        with needs("netCDF4").Dataset(tmp_path / "x.nc", "w") as file:
            source, out = (netcdf_variable(file, name, chunksizes=(16, 32)) for name in "ab")
            source[:] = X
            file.set_auto_mask(request.param == "netcdf")
            yield source, out
    elif request.param == "fits":
        fits = needs("astropy.io.fits")
        fits.writeto(tmp_path / "x.fits", X)
        with fits.open(tmp_path / "x.fits", memmap=False) as file:
            yield file[0].section, np.zeros_like(X)
    else:
        xr, _ = needs("xarray"), needs("netCDF4")
        xr.DataArray(X, dims=("y", "x")).to_netcdf(tmp_path / "x.nc")
        with xr.open_dataarray(tmp_path / "x.nc") as source:
            yield source, np.zeros_like(X)


def test_the_stores_of_other_libraries_are_read_and_written_in_tiles(stored, monkeypatch):
    (source, out), sizes, read = stored, [], wgpool._store.Store.__getitem__
    monkeypatch.setattr(
        wgpool._store.Store, "__getitem__", lambda *args: sizes.append((found := read(*args)).size) or found
    )
    assert ndimage.median_filter(source, 3, output=out, **BUDGET) is out
    assert_array_equal(np.asarray(out[...]), reference.ndimage.median_filter(X, 3))
    assert 0 < max(sizes) < X.size // 4
    assert_array_equal(wgpool.to_device(source).numpy(), X)


def test_a_store_that_cannot_be_written_is_refused_as_out():
    class ReadOnly:
        shape, dtype, __getitem__ = X.shape, X.dtype, X.__getitem__

    with pytest.raises(ValueError, match="out is read-only"):
        wgpool.focal(X, "max", 3, out=ReadOnly())


def test_chunks_of_several_sizes_are_not_taken_for_regular_ones():
    """Zarr's rectilinear arrays raise when asked for `chunks`, and Dask's way to give them is a tuple for each axis."""

    class Rectilinear(Sliced):
        @property
        def chunks(self):
            raise NotImplementedError

    class Listed(Sliced):
        chunks = (40, 56), (100, 28)

    for kind in Rectilinear, Listed:
        out = kind(np.zeros_like(X))
        wgpool.focal(kind(X), "max", 3, out=out, **BUDGET)
        assert_array_equal(out.elements, reference.focal(X, "max", 3))


@pytest.mark.parametrize("kind", ["store", "dask"])
@pytest.mark.parametrize("call", ["whole", "streamed", "masked", "ome-zarr"])
@pytest.mark.parametrize(("declared", "real"), [("f4", "f8"), ("i4", "f4"), ("i2", "u2"), ("f8", "f4"), ("f4", ">f4")])
def test_parts_of_another_dtype_are_cast_or_refused_and_never_reinterpreted(tmp_path, kind, call, declared, real):
    elements = noise((20, 24), np.uint8).astype(real)
    x = Sliced(elements, declared)
    if kind == "dask":
        meta = np.ma.zeros((0, 0), declared) if call == "masked" else np.zeros((0, 0), declared)
        x = needs("dask.array").from_array(elements, (10, 12)).map_blocks(lambda chunk: chunk, meta=meta)

    def run():
        if call == "ome-zarr":
            wgpool.write_ome_zarr(x, tmp_path / "x", axes="yx", levels=1, op="max")
            return needs("zarr").open_array(tmp_path / "x/1")[...]
        out = {"out": np.ma.zeros((10, 12), declared)} if (kind, call) == ("store", "masked") else {}
        return np.asarray(wgpool.downsample(x, 2, "max", **out, **BUDGET if call == "streamed" else {}))

    if np.can_cast(real, declared):
        assert_array_equal(run(), reference.downsample(elements, 2, "max").astype(declared), strict=True)
    else:
        with pytest.raises(TypeError, match=f"declares the dtype {np.dtype(declared)}, but .* dtype {np.dtype(real)}"):
            run()


def test_the_advice_for_a_packed_variable_in_dask_gives_its_values(tmp_path):
    with needs("netCDF4").Dataset(tmp_path / "x.nc", "w") as file:
        variable = netcdf_variable(file, "v", "i2")
        variable[:], variable.scale_factor = noise(X.shape, np.int16), 0.001
        lazy = needs("dask.array").from_array(variable, (48, 64), lock=True)
        with pytest.raises(TypeError, match=r"x.map_blocks\(numpy.asanyarray, dtype='float64'\)"):
            wgpool.downsample(lazy, 2).compute()
        want = reference.downsample(variable[:].data, 2)
        for x in lazy.map_blocks(np.asanyarray, dtype="float64"), variable:
            assert_allclose(wgpool.downsample(x, 2), want)
        variable.set_auto_mask(False)
        assert_allclose(wgpool.downsample(variable, 2, **BUDGET), want)


def test_a_slice_of_the_wrong_shape_is_refused():
    short = Sliced(X[:50])
    short.shape = X.shape
    with pytest.raises(ValueError, match=r"should have shape \(96, 128\) has \(50, 128\)"):
        wgpool.downsample(short, 2)


def test_a_netcdf_variable_that_masks_only_when_it_must(tmp_path):
    with needs("netCDF4").Dataset(tmp_path / "x.nc", "w") as file:
        variable = netcdf_variable(file, "v")
        variable[:] = masked = np.ma.masked_greater(X, 1)
        variable.set_always_mask(False)
        assert (
            wgpool.downsample(variable, 2, "max", **BUDGET).tolist() == reference.downsample(masked, 2, "max").tolist()
        )


@pytest.mark.filterwarnings("ignore:The unit of the quantity is stripped")
def test_a_mask_inside_a_wrapper_is_left_out_or_refused():
    x = needs("pint").UnitRegistry().Quantity(np.ma.array(np.float32([2, 4, 9000, 6]), mask=[0, 0, 1, 0]), "m")
    assert wgpool.downsample(x, 2).tolist() == [3, 6]
    with pytest.raises(TypeError, match="masked"):
        wgpool.reduce_window(x, "mean", 2)


def test_no_two_threads_are_ever_inside_a_library_that_is_not_known_to_be_safe():
    inside, overlaps = threading.Lock(), []

    class Fragile:
        """As a netCDF variable, it enters its library for any attribute."""

        def __init__(self):
            self.__dict__["elements"] = np.ma.masked_array(X[:40, :40].copy())

        def enter(self, result):
            if not inside.acquire(blocking=False):
                overlaps.append(1)
                return result()
            try:
                time.sleep(2e-4)
                return result()
            finally:
                inside.release()

        def __getattr__(self, name):
            if name.startswith("__"):
                raise AttributeError(name)
            return self.enter(lambda: getattr(self.elements if name in ("shape", "dtype") else None, name))

        def __getitem__(self, box):
            return self.enter(lambda: self.elements[box])

        def __setitem__(self, box, values):
            self.enter(lambda: self.elements.__setitem__(box, values))

    def work():
        for _ in range(3):
            wgpool.downsample(Fragile(), 2)
            wgpool.to_device(Fragile())
            wgpool.fuse(lambda x: x + 1)(Fragile())
            ndimage.sobel(Fragile(), output=Fragile(), memory_budget=30_000)
        finished.append(1)

    finished, threads = [], [threading.Thread(target=work) for _ in range(3)]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            step(thread)
    assert len(finished) == 3 and not overlaps


@pytest.mark.slow
def test_dask_with_array_expressions_on(tmp_path):
    needs("dask"), needs("zarr")
    python(f"""
        import dask
        dask.config.set({{"array.query-planning": True}})
        import dask.array as da, numpy as np, wgpool, zarr
        from wgpool import ndimage, reference

        x = np.arange(240, dtype="f4").reshape(12, 20) % 17
        lazy = (da.from_array(x, chunks=(5, 8)) + 0)[:, :]
        assert hasattr(lazy, "expr")
        for got, want in zip(wgpool.pyramid(lazy, 2, 2, "max"), reference.pyramid(x, 2, 2, "max")):
            np.testing.assert_array_equal((got * 1).compute(), want)
        job = wgpool.fuse(lambda x: (ndimage.maximum_filter(x, 3) - x.max(), x > 3))
        for got, want in zip(job(lazy), job(x)):
            np.testing.assert_array_equal(got.compute(), want)
        wgpool.write_ome_zarr(lazy, {str(tmp_path / "x")!r}, axes="yx", levels=0)
        np.testing.assert_array_equal(zarr.open_array({str(tmp_path / "x/0")!r}), x)
    """)


def raster(path, shape, dtype, nodata=None, **options):
    rasterio, (*bands, height, width) = needs("rasterio"), shape
    place = {"transform": rasterio.Affine(30, 0, 0, 0, -30, 0), "dtype": dtype, "nodata": nodata}
    return rasterio.open(path, "w+", "GTiff", width, height, *bands or [1], **place, **options)


@pytest.mark.slow
def test_a_geotiff_goes_to_another_in_one_call_and_within_its_budget(tmp_path, monkeypatch):
    x = noise((1024, 1024), np.int16) + 500
    x[300:400, 500:700] = -32768
    want = ndimage.uniform_filter(x, 5, nodata=-32768)
    tiled = {"tiled": True, "blockxsize": 64, "blockysize": 64}
    with raster(tmp_path / "a.tif", x.shape, "int16", -32768, **tiled) as source:
        source.write(x, 1)
    monkeypatch.setattr("wgpool._execute.overwrite.TemporaryArray", None)
    with needs("rasterio").open(tmp_path / "a.tif") as source, raster(tmp_path / "b.tif", x.shape, "int16", -9) as out:
        ndimage.uniform_filter(source, 5, output=out, memory_budget=1 << 20)  # this plans and compiles
        tracemalloc.start()
        assert ndimage.uniform_filter(source, 5, output=out, memory_budget=1 << 20) is out
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes
        assert_array_equal(out.read(1), np.where(x == -32768, -9, want))
        assert_array_equal(ndimage.uniform_filter(source, 5).filled(), want)
        with pytest.raises(TypeError, match="masked"):
            ndimage.sobel(source)
        with pytest.raises(ValueError, match="out is read-only"):
            wgpool.focal(out, "max", 3, out=source)


def test_the_nodata_of_an_output_marks_its_holes_and_nothing_else(tmp_path):
    x = np.int16([[-1, 1, 0, 0, 9, 9]])
    with (
        raster(tmp_path / "a.tif", x.shape, "int16", 9) as source,
        raster(tmp_path / "b.tif", (1, 3), "int16", 0) as out,
    ):
        source.write(x, 1)
        assert wgpool.downsample(source, 2, out=out).read(1).tolist() == [[1, 1, 0]]
        with pytest.raises(ValueError, match="would read as nodata"):
            wgpool.downsample(source, 2, "max", out=out)
        with pytest.raises(ValueError, match="holes of the result are 9, but a raster of the output has the nodata 0"):
            wgpool.downsample(source, 2, out=out, nodata=9)
        with raster(tmp_path / "c.tif", (1, 3), "int16") as unmarked, pytest.raises(TypeError, match="out has no mask"):
            wgpool.downsample(source, 2, out=unmarked)


def test_several_bands_come_first_and_one_may_be_named(tmp_path):
    x = noise((3, 40, 50), np.uint8)
    with raster(tmp_path / "a.tif", x.shape, "uint8") as file:
        file.write(x)
        assert_array_equal(wgpool.downsample(needs("rasterio").band(file, 2), 2), reference.downsample(x[1], 2))
        ndimage.maximum_filter(file, 3, axes=(1, 2), output=file, memory_budget=20_000)
        assert_array_equal(file.read(), reference.ndimage.maximum_filter(x, (1, 3, 3)))
