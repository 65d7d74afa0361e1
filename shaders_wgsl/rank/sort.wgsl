// One visit to memory of a sort of rows of keys that lie in a buffer.
{# Inputs:
   keyed      an unsigned integer of 4 or 8 bytes
   merges     whether this is a later visit than the first
   exchanges  as in rank/common/bitonic.wgsl
#}
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"
#with least = false, absolute = false
#include "numbers/keys.wgsl"
#endwith
#include "rank/common/bitonic.wgsl"

struct Params { first_group: u32, items: u32, row: u32, level: u32, bit: u32 }
@group(0) @binding(1) var<storage, read_write> keys: array<Key>;

fn spaced(at: u32) -> u32 { return at; }
fn load_key(at: u32) -> Key { return keys[at]; }
fn store_key(at: u32, key: Key) { keys[at] = key; }

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item < p.items { {{ "merge_steps(item, p.row, p.level, p.bit)" if merges else "sort_sixteen(item, p.row)" }}; }
}
