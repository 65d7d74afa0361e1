"""Complex arrays are stored, moved and split into their parts. Whatever cannot compute with them says so."""

import numpy as np
import pytest

import wgpool
from wgpool import ndimage
from wgpool._frontend.core import compute
from wgpool._frontend.operation import OPERATIONS, Operation
from wgpool._primitives.copy.complex_views import view_as_complex, view_as_real

from ..support import needs, noise, shared_device


def waves(shape, dtype="c8"):
    return (noise(shape) + 1j * noise(shape, np.float64, seed=1)).astype(dtype)


def same(found, expected):
    np.testing.assert_array_equal(np.asarray(found), expected.astype(expected.dtype.newbyteorder("=")), strict=True)


def on_values(function, x):
    return compute("view", function, x)


@wgpool.fuse
def dilate_parts(z):
    """It treats a complex array as the linear filters do."""
    largest = ndimage.maximum_filter(on_values(view_as_real, z), (3,) * z.ndim + (1,), mode="wrap")
    return on_values(view_as_complex, largest)


def dilated_parts(z):
    real, imag = (wgpool.reference.ndimage.maximum_filter(each, 3, mode="wrap") for each in (z.real, z.imag))
    return (real + 1j * imag).astype(z.dtype)


@pytest.mark.driver
@pytest.mark.parametrize(("dtype", "kind"), [("c8", "tiny"), (">c8", "full"), ("c16", "tiny"), (">c16", "full")])
def test_an_array_holds_and_moves_complex_elements(dtype, kind):
    z = waves((5, 40, 9), dtype).transpose(2, 0, 1)
    x = wgpool.to_device(z, shared_device(kind))
    assert str(x.dtype) in repr(x) and "real parts" in x._repr_html_()
    for move in (
        lambda a: a,
        lambda a: a.copy(),
        lambda a: a[::-2, 1, None, 3:],
        lambda a: a.T,
        lambda a: a.reshape(45, 40),
        lambda a: a.real,
        lambda a: a.imag,
        lambda a: a[:0].imag,
    ):
        same(move(x), move(z))
    assert x.item(1, 2, 3) == z.item(1, 2, 3) and x[1, 2, 3].imag.item() == z[1, 2, 3].imag


@pytest.mark.parametrize("dtype", ["?", "i2", "f4"])
def test_a_real_array_has_parts_too(dtype):
    host = np.array([[1, np.nan if dtype == "f4" else 0, 3]]).astype(dtype)
    x = wgpool.to_device(host)
    same(x.real, host)
    same(x.imag, host.imag)
    assert x.real is x


@pytest.mark.parametrize("dtype", ["c8", ">c16"])
def test_large_complex_arrays_are_transferred(dtype):
    z = waves((300, 400), dtype)[:, ::-1]
    same(wgpool.to_device(z), z)


@pytest.mark.parametrize(("dtype", "order"), [("c8", "F"), ("c16", "C")])
def test_parts_are_filtered_on_every_kind_of_array(dtype, order, tmp_path):
    z = waves((60, 50), dtype).copy(order)
    expected = dilated_parts(z)
    same(dilate_parts(z), expected)
    same(dilate_parts(z, memory_budget=30_000), expected)
    out = wgpool.empty(z.shape, dtype)
    assert dilate_parts(wgpool.to_device(z), out=out) is out
    same(out, expected)
    same(dilate_parts(needs("dask.array").from_array(z, (25, 30))).compute(scheduler="sync"), expected)
    source, sink = (
        needs("zarr").create_array(tmp_path / name, shape=z.shape, dtype=dtype, chunks=(20, 25)) for name in "ab"
    )
    source[...] = z
    dilate_parts(source, out=sink, memory_budget=60_000)
    same(sink[...], expected)


def test_reading_parts_costs_no_dispatch():
    plan = wgpool.explain(dilate_parts, wgpool.to_device(waves((60, 50))))
    ((kernel,),) = (call.kernels for call in plan.calls)
    assert kernel.name != "copy.wgsl" and kernel.dispatches == 1


def test_parts_that_lie_apart_are_put_side_by_side():
    x = np.asfortranarray(noise((30, 20, 2)))
    join, expected = wgpool.fuse(lambda x: on_values(view_as_complex, x)), x[..., 0] + np.complex64(1j) * x[..., 1]
    same(join(x), expected)
    same(join(x, memory_budget=4000), expected)
    for chunks in (16, 20, 2), (16, 20, 1):
        lazy = needs("dask.array").from_array(x, chunks).map_blocks(np.asfortranarray)
        same(join(lazy).compute(scheduler="sync"), expected)


def test_a_fused_function_goes_on_from_a_complex_result():
    @wgpool.fuse
    def balance(z):
        wide = dilate_parts(z)
        return np.real(wide) - wide.imag.max(), z.real.imag

    z = waves((60, 50))
    wide, lazy = dilated_parts(z), needs("dask.array").from_array(z, (25, 30))
    for found in balance(z), balance(z, memory_budget=30_000), balance(lazy):
        same(found[0], wide.real - wide.imag.max())
        same(found[1], z.real.imag)


ON_THE_HOST = {
    "operator": lambda z: z + 1,
    "comparison": lambda z: z == z,
    "magnitude": abs,
    "in place": lambda z: z.copy().__imul__(2),
    "cast to complex": lambda z: z.real.astype("c8"),
    "sum": lambda z: z.sum(),
    "any": lambda z: z.any(),
}


@pytest.mark.parametrize("name", ON_THE_HOST)
def test_numpy_does_the_arithmetic_of_complex_elements(name):
    z = waves((4, 4))
    for function in ON_THE_HOST[name], wgpool.fuse(ON_THE_HOST[name]):
        same(function(wgpool.to_device(z)), ON_THE_HOST[name](z))


REFUSED = {
    "where": lambda z: wgpool.where(True, 0, z),
    "stack": lambda z: wgpool.stack([z, z]),
    "pool": lambda z: wgpool.max_pool2d(z, 2),
    "pad": lambda z: wgpool.pad(z, 1),
}


@pytest.mark.parametrize("name", REFUSED)
def test_other_operations_refuse_complex_elements(name):
    z = wgpool.to_device(waves((1, 1, 4, 4)))
    for function in REFUSED[name], wgpool.fuse(REFUSED[name]):
        with pytest.raises(TypeError, match="complex64 is not supported"):
            function(z)


def test_an_operation_takes_complex_elements_only_if_its_record_says_so():
    z = waves((4, 4))
    for operation in OPERATIONS.values():
        if not operation.takes_complex:
            with pytest.raises(TypeError, match="complex64 is not supported"):
                operation.run([z], (), {})
    same(Operation("parts", view_as_real, takes_complex=True).run([z], (), {})[0], z.view("f4").reshape(4, 4, 2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("output", [None, bool])
def test_holes_are_filled_among_complex_elements_as_in_scipy(output):
    ring = np.pad(np.array([[1, 1j, -2], [np.nan, -0.0, 1j], [3j, 1, 1 + 1j]], "c8"), 1)
    same(ndimage.binary_fill_holes(ring, output=output), np.pad(np.ones((3, 3), bool), 1))
    ring[1, 2] = 0
    same(ndimage.binary_fill_holes(ring, output=output), needs("scipy.ndimage").binary_fill_holes(ring))


def test_other_ways_in_refuse_complex_elements():
    z = wgpool.to_device(waves((1, 1, 4, 4)))
    source = "@group(0) @binding(0) var<storage, read_write> x: array<f32>; @compute @workgroup_size(1) fn main() {}"
    _, backward = wgpool.vjp(wgpool.avg_pool2d, noise(z.shape), 1)
    needs("matplotlib")
    for refused in (
        lambda: wgpool.Kernel(source, language="wgsl")(z, workgroups=1),
        lambda: wgpool.vjp(wgpool.avg_pool2d, z, 1),
        lambda: backward(z),
        z.to_texture,
        lambda: needs("wgpool.plot").pyramid([z]),
    ):
        with pytest.raises(TypeError, match="complex64"):
            refused()
