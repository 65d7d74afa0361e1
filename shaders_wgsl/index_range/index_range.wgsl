// Consecutive int64 numbers.
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"

struct Params { first_group: u32, count: u32, start: U64 }
@group(0) @binding(1) var<storage, read_write> numbers: array<U64>;

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item < p.count { numbers[item] = add64(p.start, U64(item, 0u)); }
}
