"""The planner's rewrites, with no GPU. Each is held against sums that are taken straight from the axes."""

import itertools
import math
import re
from collections import Counter

import jinja2.meta
import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st

from wgpool._form import Form
from wgpool._ir.axis import Axis
from wgpool._ir.element_types import ELEMENT_TYPES, F32
from wgpool._ir.graph import Graph
from wgpool._ir.window import Window
from wgpool._plan.binding_tiles import hull, tile_steps, tiles
from wgpool._plan.lower import lower
from wgpool._primitives.copy.nodes import Concatenate, Reorder, Zeros
from wgpool._primitives.copy.views import Take
from wgpool._primitives.map.node import Map, cast
from wgpool._primitives.window.nodes import Reduce
from wgpool._primitives.window.passes import Pass
from wgpool._primitives.window.reducers import Sum
from wgpool._primitives.window.wrappers import Wrapped
from wgpool._program import Limits, Shader
from wgpool._shaders import params, templates
from wgpool._tiling.grid import Grid
from wgpool.testing import calls
from wgpool.testing._call import OPERATIONS

from ..support import examples, needs

SUM = Wrapped(Sum(F32, F32, F32))
FILL = 2**61 - 1
BORDERS = "skip", "constant", "edge", "wrap", "reflect", "symmetric"


def unique(shape):
    """Random integers, so two sums of them are equal only if they have the same terms as often."""
    return np.random.default_rng(0).integers(1, 2**62, shape).astype(object)


def taps(axis, output):
    j, part = divmod(output, axis.parts)
    start, stop = axis.start(j) + part * axis.span, axis.stop(j)
    return range(start, min(stop, start + axis.span) if axis.span else stop, axis.dilation)


def summed(x, axes, fill=FILL):
    """Each window's sum, straight from the meaning of an axis and with `numpy.pad` for its border."""
    x = x.reshape([axis.size for axis in axes])
    for i, axis in enumerate(axes):
        reach = max(axis.overhang) + axis.span + 1
        widths = [(reach, reach) if j == i else (0, 0) for j in range(x.ndim)]
        if axis.border in ("skip", "constant"):
            outside = np.full([reach if j == i else n for j, n in enumerate(x.shape)], 0, object)
            outside += fill if axis.border == "constant" else 0
            padded = np.concatenate([outside, x, outside], i)
        else:
            padded = x.take(np.pad(np.arange(axis.size), widths[i], axis.border), i)
        sums = np.zeros([axis.outputs if j == i else n for j, n in enumerate(x.shape)], object)
        for output in range(axis.outputs):
            elements = padded.take(np.array(taps(axis, output), int) + reach, i)
            sums[(*[slice(None)] * i, slice(output, output + 1))] = elements.sum(i, keepdims=True)
        x, fill = sums, fill * -(-axis.extent // axis.dilation)
    return x


def run(pass_, x):
    return summed(x, pass_.axes, FILL * pass_.fill_count).ravel()


@st.composite
def axes_over(draw, size, border):
    kind = draw(st.sampled_from(["sliding"] * 3 + ["plain"] + ["adaptive", "whole"] * (border == "skip")))
    if kind != "sliding":
        return Axis.adaptive(size, draw(st.integers(1, 15))) if kind == "adaptive" else getattr(Axis, kind)(size)
    window, stride, low, dilation = (draw(st.integers(*ends)) for ends in ((1, 9), (1, 4), (-1, 8), (1, 3)))
    count = draw(st.integers(1, max(1, (size + low + 3) // stride)))
    return Axis.sliding(
        size, count, window, stride, low, dilation, "edge" if size == 1 and border == "reflect" else border
    )


@st.composite
def windows(draw, shape=None):
    """A border is either skipped along every axis or along none, as in every convention."""
    shape = shape or draw(st.lists(st.integers(1, 12), min_size=1, max_size=3))
    borders = ["skip"] if draw(st.booleans()) else BORDERS[1:]
    return tuple(draw(axes_over(size, draw(st.sampled_from(borders)))) for size in shape)


@examples(300)
@given(windows())
def test_simplified_equals_whole(axes):
    whole = Pass(axes, SUM)
    x = unique(whole.elements)
    assert run(whole.simplified(), x).tolist() == run(whole, x).tolist()


@examples(300)
@given(windows(), st.data())
def test_split_by_axis_equals_whole(axes, data):
    whole = Pass(axes, SUM)
    x, (head, tail) = unique(whole.elements), whole.split_axis(data.draw(st.integers(0, len(axes) - 1)))
    assert head.sinks == tail.sources and head.writes_partial and tail.reads_partial
    assert run(tail, run(head, x)).tolist() == run(whole, x).tolist()


@examples(300)
@given(windows([23]), st.integers(1, 6))
def test_split_into_parts_equals_whole(axes, part):
    whole = Pass(axes, SUM)
    x, (head, tail) = unique(23), whole.split_windows(0, part)
    assert head.taps <= part
    assert run(tail, run(head, x)).tolist() == run(whole, x).tolist()


def region_of(x, region):
    return x[np.ix_(*(np.array([element for run in runs for element in run], int) for runs in region))]


def slices(box):
    return tuple(slice(run.start, run.stop) for run in box)


@examples(300)
@given(windows(), st.integers(1, 300))
def test_tiled_equals_whole(axes, room):
    x = unique([axis.size for axis in axes])
    steps = tile_steps(axes, lambda steps: hull(axes, steps) <= room, [1] * len(axes))
    assert hull(axes, steps) <= max(room, hull(axes, [1] * len(axes)))
    got = np.zeros([axis.count for axis in axes], object)
    for tile in tiles(axes, steps):
        elements = region_of(x, tile.region)
        assert elements.size <= hull(axes, steps)
        got[slices(tile.outputs)] += summed(elements, tile.axes)
    assert got.tolist() == summed(x, axes).tolist()


@examples(200)
@given(st.integers(1, 20).flatmap(lambda size: axes_over(size, "skip")))
def test_a_transposed_axis_lists_the_windows_that_hold_each_element(axis):
    back = axis.transposed(tracked=False)

    def holds(j, element):
        return back.forward_first is None or (element - axis.start(j)) % back.forward_dilation == 0

    found = {
        (j, element)
        for element in range(axis.size)
        for j in taps(back, element)
        if 0 <= j < axis.count and holds(j, element)
    }
    assert found == {(j, element) for j in range(axis.count) for element in taps(axis, j) if 0 <= element < axis.size}


def evaluate(graph, x):
    values = [x]
    for node, args, _ in graph.steps:
        given = [values[i] for i in args]
        if isinstance(node, Map):
            values.append(3 * given[0] + 1)
        elif isinstance(node, Take):
            values.append(region_of(given[0], node.region))
        elif isinstance(node, Concatenate):
            values.append(np.concatenate(given, node.axis))
        else:
            values.append(
                np.zeros(node.form.shape, object) if isinstance(node, Zeros) else summed(given[0], node.window.axes)
            )
    return [values[i] for i in graph.outputs]


def assert_tiles_cover(graph, steps):
    grid, x = Grid.of(graph), unique(graph.inputs[0].shape)
    got, read = [np.zeros(form.shape, object) for form in graph.results], 0
    for box in itertools.product(*(Axis.plain(n).ranges(step) for n, step in zip(grid.shape, steps, strict=False))):
        tile, (region,) = grid.needs(box).cut()
        read += tile.inputs[0].size
        for whole, own, part in zip(got, grid.boxes(box), evaluate(tile, region_of(x, region)), strict=True):
            whole[slices(own)] += part
    assert [each.tolist() for each in got] == [each.tolist() for each in evaluate(graph, x)]
    return read


@examples(200)
@given(st.lists(st.integers(1, 14), min_size=1, max_size=2), st.lists(st.integers(1, 5), min_size=2), st.data())
def test_a_tiled_chain_equals_the_whole_with_each_stages_own_border(shape, steps, data):
    def chain(x):
        for _ in range(data.draw(st.integers(1, 3))):
            x = cast(x, x.dtype) if data.draw(st.booleans()) else x
            x = Reduce(Window(data.draw(windows(x.shape))), SUM)(x)
        return x

    graph = Graph.trace(chain, Form.of(shape, F32.dtype))
    assert_tiles_cover(graph, steps)


@examples(200)
@given(st.lists(st.tuples(*(st.integers(1, n) for n in (40, 3, 3))), min_size=1, max_size=2), st.booleans())
def test_a_tiled_pyramid_reads_and_writes_each_element_once(axes, trim):
    shape, factors, steps = zip(*axes, strict=True)

    def level(x):
        counts = [size // k if trim else -(-size // k) for size, k in zip(x.shape, factors, strict=True)]
        return Reduce(Window(tuple(map(Axis.sliding, x.shape, counts, factors, factors))), SUM)(x)

    graph = Graph.trace(lambda x: [x := level(x) for _ in range(3)], Form.of(shape, F32.dtype))
    assume(graph.results[0].size)
    assert assert_tiles_cover(graph, steps) <= math.prod(shape)


def test_the_default_draws_reach_the_tuned_kernels():
    kernels = Counter()

    @settings(max_examples=200)
    @given(st.one_of([calls(name) for name in ("max_pool2d", "avg_pool2d", "ndimage.uniform_filter", "pad")]))
    def plan(call):
        graph = OPERATIONS[call.name].graph(call.args, call.kwargs)
        program = lower(graph, Limits(), "tuned" if call.tuned else "auto")
        kernels.update({step.dispatch.shader.name for step in program.steps})

    plan()
    assert kernels["loop.wgsl"] < 0.75 * kernels.total(), kernels
    assert len({"unrolled.wgsl", "slide.wgsl", "long_window.wgsl", "plane.wgsl", "pad.wgsl"} & set(kernels)) >= 3, (
        kernels
    )


@pytest.mark.parametrize(
    ("name", "dtype", "channels_last"), [("adaptive_avg_pool2d", "f4", False), ("adaptive_max_pool2d", "f2", True)]
)
def test_large_adaptive_pools_share_a_few_shaders(name, dtype, channels_last):
    """A global pool with channels last is tuned to its shape, so it is not drawn."""
    rng, shaders, limits = np.random.default_rng(0), set(), Limits(subgroup=32, widest=1024, shared_bytes=49152)
    for _ in range(200):
        sides, channels = rng.integers(20, 301, 2).tolist(), 32 * int(rng.integers(1, 9))
        batch = -(-(1 << 24) // (channels * math.prod(sides)))
        x = np.broadcast_to(
            np.zeros((), dtype), (batch, *sides, channels) if channels_last else (batch, channels, *sides)
        )
        graph = OPERATIONS[name].graph((x, int(rng.integers(1 + channels_last, 17))), {"channels_last": channels_last})
        shaders |= {step.dispatch.shader.code for step in lower(graph, limits).steps}
    assert len(shaders) <= 20


@pytest.mark.parametrize("shape", [(16384, 16384), (10_000, 30_011), (3, 100_000_000), (640, 640, 640)])
def test_a_transposition_beyond_a_binding_takes_few_dispatches(shape):
    graph = Graph.trace(Reorder(), Form.of(shape, F32.dtype, range(len(shape))[::-1]))
    bindings = -(-graph.results[0].nbytes // Limits().binding_bytes)
    assert len(lower(graph, Limits()).steps) <= 4 * bindings**2


def test_a_box_moves_no_more_bytes_for_each_element_as_it_grows():
    x = np.broadcast_to(np.float32(0), (64, 100_000))
    for size in 31, 301, 3001, 30_001:
        program = lower(OPERATIONS["ndimage.uniform_filter1d"].graph((x, size), {}), Limits())
        dispatches = [step.dispatch for step in program.steps]
        assert {"long_window.wgsl", "slide.wgsl"} & {each.shader.name for each in dispatches}
        assert sum(binding.size for each in dispatches for binding in each.bindings) < 9 * 2 * x.nbytes


@pytest.mark.parametrize("element", ELEMENT_TYPES.values(), ids=ELEMENT_TYPES)
def test_the_table_of_dtypes_is_true(element):
    ml_dtypes = needs("ml_dtypes")
    assert element.dtype.itemsize == element.size
    if element.kind in "fc":
        info = ml_dtypes.finfo(element.dtype)
        assert (info.nmant, info.nexp) == (element.mantissa, element.exponent)
    assert sum(other[1:] == element[1:] for other in ELEMENT_TYPES.values()) == 1


def test_parameters_are_laid_out_as_the_shader_declares_them():
    code = """
    struct Row { @align(16) size: i32 }  // padded: u32
    struct Params { first_group: u32, wide: vec2<u32>, half: f32, @align(16) rows: array<Row, 2> }"""
    values = {"wide": 5 << 32 | 7, "half": 0.5, "rows": [{"size": -1}, {"size": 3}]}
    words = np.frombuffer(params.pack(Shader("", code, ()), values), "<i4")
    assert words.tolist() == [0, 0, 7, 5, 0x3F000000, 0, 0, 0, -1, 0, 0, 0, 3, 0, 0, 0]
    with pytest.raises(AssertionError, match="Params has"):
        params.pack(Shader("", code, ()), values | {"unknown": 1})


FOLDER = templates.shader_directory("wgsl")


@pytest.mark.parametrize("name", sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.wgsl")))
def test_a_shader_opens_with_what_it_does_and_lists_its_inputs(name):
    text = (FOLDER / name).read_text()
    assert text.startswith(("// ", "{# "))
    header = re.search(r"\{# Inputs:\n(.*?)#\}", text, re.DOTALL)
    listed = (
        {each for line in header[1].splitlines() for each in line.strip().split("  ")[0].split(", ")}
        if header
        else set()
    )
    tree = templates._environment().parse(text)
    assigned = {node.name for node in tree.find_all(jinja2.nodes.Name) if node.ctx != "load"}
    assert jinja2.meta.find_undeclared_variables(tree) - assigned <= listed
