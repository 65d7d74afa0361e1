// Copies words between buffers that the queue may not copy, for want of a usage flag.
#include "common/grid.wgsl"

struct Params { first_group: u32, words: u32, from_start: u32, to_start: u32 }
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> sink: array<u32>;

fn invoke(group: u32, member: u32) {
    let at = group * WORKGROUP + member;
    if at < p.words { sink[p.to_start + at] = source[p.from_start + at]; }
}
