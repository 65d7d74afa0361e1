// Moves values to, or fetches them from, the elements that their indices name. One dispatch pairs a
// range of values with a range of elements, and passes over the indices outside it.
//   claim  each element records the last value that names it, and an index outside its plane sets `fault`
//   place  that value is written
//   fetch  each value is read from its element: the gradient
{# Inputs:
   stage  one of those
   element   the type of the values
#}
#from "common/memory.wgsl" import source, sink with context
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"

// The range of values starts `skipped` values into a plane, and `start` is where that plane's
// elements start, relative to the range of elements. The last three say where the ranges start in their bindings.
struct Params {
    first_group: u32, values: u32, elements: u32, plane_values: u32, plane_elements: U64, start: U64,
    skipped: u32, first_index: u32, first_value: u32, first_element: u32,
}
@group(0) @binding(1) var<storage, read> indices: array<U64>;
#if stage == "claim"
@group(0) @binding(2) var<storage, read_write> claims: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read_write> fault: atomic<u32>;
#elif stage == "place"
@group(0) @binding(2) var<storage, read> claims: array<u32>;
{{ source("in0", 3, element) }}
{{ sink("out0", 4, element) }}
#else
{{ source("in0", 2, element) }}
{{ sink("out0", 3, element) }}
#endif

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.values { return; }
    let index = indices[p.first_index + item];
    let plane = (item + p.skipped) / p.plane_values;
    let at = add64(add64(p.start, mul64(p.plane_elements, plane)), index);
#if stage == "claim"
    if !less64(index, p.plane_elements) { atomicStore(&fault, 1u); }
#endif
    if !less64(index, p.plane_elements) || !less64(at, U64(p.elements, 0u)) { return; }
#if stage == "claim"
    atomicMax(&claims[at.x], item + 1u);
#elif stage == "place"
    if claims[at.x] == item + 1u { store_out0(p.first_element + at.x, load_in0(i32(p.first_value + item), 0), 1u); }
#else
    store_out0(p.first_value + item, load_in0(i32(p.first_element + at.x), 0), 1u);
#endif
}
