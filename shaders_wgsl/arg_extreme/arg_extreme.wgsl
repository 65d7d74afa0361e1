// One step of argmax or argmin along the middle of three axes. That axis is cut into blocks, and each block into spans.
// The lanes of a span take turns over its elements, and each lane stores its best key, with the least index that has
// it.
{# Inputs:
   keyed    the type of the elements
   least    whether the lesser element is the better
   indexed  whether a second array has an index for each element
#}
#from "common/memory.wgsl" import source with context
#set absolute = false
#include "numbers/wide.wgsl"
#include "numbers/keys.wgsl"
#include "common/grid.wgsl"

// Block b runs from `first + b * block` up to `last + b * block`. This dispatch has `lanes` of `all_lanes`.
// The index of an element is `origin`, plus its place along the axis times `stride`, plus any index that it has.
struct Params {
    first_group: u32, items: u32, size: i32, inner: u32, blocks: u32, block: i32, first: i32, last: i32,
    spans: u32, span: i32, all_lanes: i32, first_lane: u32, lanes: u32, stride: U64, origin: U64,
}
{{ source("elements", 1, keyed) }}
#if indexed
@group(0) @binding(2) var<storage, read> indices: array<U64>;
#endif
@group(0) @binding({{ 2 + indexed }}) var<storage, read_write> best_keys: array<Key>;
@group(0) @binding({{ 3 + indexed }}) var<storage, read_write> best_indices: array<U64>;

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let lane = p.first_lane + item / p.inner % p.lanes;
    let span = item / p.inner / p.lanes;
    let offset = i32(span / p.spans % p.blocks) * p.block;
    let start = offset + p.first + i32(span % p.spans) * p.span;
    let stop = min(min(start + p.span, offset + p.last), p.size);
    let line = span / p.spans / p.blocks * u32(p.size) * p.inner + item % p.inner;

    var best = Key();
    var best_index = ~U64();
    // A lane that starts beyond the end of its block takes the last element again, which changes no result.
    for (var place = min(start + i32(lane), stop - 1); place < stop; place += p.all_lanes) {
        let at = line + u32(place) * p.inner;
        let key = canonical(to_key(load_elements(i32(at), 0)[0]));
        let index = {{ "add64(indices[at], mul64(p.stride, u32(place)))" if indexed else "U64(u32(place), 0u)" }};
        let is_better = below(best, key) || (all(key == best) && less64(index, best_index));
        best = select(best, key, is_better);
        best_index = select(best_index, index, is_better);
    }
    best_keys[item] = best;
    best_indices[item] = add64(p.origin, {{ "best_index" if indexed else "mul64(p.stride, best_index.x)" }});
}
