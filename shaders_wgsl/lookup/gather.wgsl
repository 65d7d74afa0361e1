// numpy's `take` along the middle of three axes. The table holds only some of that axis's entries, and an index of any
// other gives zeros. An index outside the whole axis also sets `fault`.
{# Inputs:
   element  the type of the table
   index    the type of the indices
   run      the results of one invocation
   flat     whether the table has no other axes
#}
#from "common/memory.wgsl" import source, sink with context
#from "numbers/cast.wgsl" import widened
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"

// The whole axis has `size` entries, and the table has `entries` of them from `origin` on.
struct Params { first_group: u32, items: u32, count: u32, inner: u32, entries: u32, size: U64, origin: U64 }
{{ source("table", 1, element) }}
{{ source("indices", 2, index) }}
{{ sink("results", 3, element, run, false) }}
@group(0) @binding(4) var<storage, read_write> fault: atomic<u32>;

fn result(item: u32) -> {{ element.wgsl }} {
    let given = load_indices(i32({{ "item" if flat else "item / p.inner % p.count" }}), 0)[0];
    var index = {{ widened(index, "given") | trim }};
#if index.kind == "i"
    index = select(index, add64(index, p.size), i32(index.y) < 0);
#endif
    if !less64(index, p.size) { atomicStore(&fault, 1u); }
    let entry = sub64(index, p.origin);
    let is_held = entry.y == 0u && entry.x < p.entries;
    var at = select(0u, entry.x, is_held);
#if not flat
    at = (item / p.inner / p.count * p.entries + at) * p.inner + item % p.inner;
#endif
    return select({{ element.wgsl }}(), load_table(i32(at), 0)[0], is_held);
}

fn invoke(group: u32, member: u32) {
    let first = (group * WORKGROUP + member) * {{ run }}u;
    if first >= p.items { return; }
    store_results(first, array({% for i in range(run) %}result(min(first + {{ i }}u, p.items - 1u)), {% endfor %}), p.items - first);
}
