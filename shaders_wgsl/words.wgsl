// Copies words between buffers that the queue may not copy, for want of a usage flag.
#include "common/grid.wgsl"

struct Params { words: u32, from_start: u32, to_start: u32, gap: u32 }
@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> sink: array<u32>;

@compute @workgroup_size(WORKGROUP)
fn main(id: Invocation) {
    let at = global_index(id);
    if at < p.words { sink[p.to_start + at] = source[p.from_start + at]; }
}
