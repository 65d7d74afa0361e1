// numpy's `searchsorted`.
{# Inputs:
   keyed  the type of the elements and the edges
#}
#from "common/memory.wgsl" import source with context
#set least, absolute = false, false
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "numbers/keys.wgsl"
#include "common/grid.wgsl"
#include "lookup/common/search.wgsl"

struct Params { first_group: u32, items: u32, @align(16) search: SearchParams }
{{ source("edges", 1, keyed) }}
{{ source("elements", 2, keyed) }}
@group(0) @binding(3) var<storage, read_write> places: array<U64>;

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item < p.items { places[item] = U64(search(load_elements(i32(item), 0)[0]), 0u); }
}
