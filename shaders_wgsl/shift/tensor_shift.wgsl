// Moves rows to the right in place. A workgroup owns a batch of whole rows that starts and ends on
// a 16-byte boundary, and takes it in rounds from right to left. In a round every invocation reads
// before any writes, and no round writes what a later one reads, so there is no race.
{# Inputs:
   size    the bytes of an element: 1, 2 or 4
   skew    the bytes of the shift that are left over from whole vectors
   unroll  the vectors that an invocation moves in a round
#}
#include "common/grid.wgsl"

// `batch` and `vectors` count 16-byte vectors, `back` the whole ones in the shift; the rest, elements.
struct Params { first_group: u32, elements: u32, row: u32, pad: u32, width: u32, batch: u32, vectors: u32, back: u32 }
@group(0) @binding(1) var<storage, read_write> data: array<vec4<u32>>;

#set per_word = 4 // size
#set per_vector = 4 * per_word
const ROUND = WORKGROUP * {{ unroll }}u;

// The new contents of vector `v` of the batch that starts at vector `start`.
fn shifted(start: u32, v: u32) -> vec4<u32> {
    // Elements that would come from before the batch are zeroed, so any vector of it will do for them.
    let high = data[start + max(v, p.back) - p.back];
    let low = data[start + max(v, p.back + 1u) - p.back - 1u];
    let words = array(low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w);
    var result = data[start + v];
    var column = v * {{ per_vector }}u % p.row;
    let elements = p.elements - (start + v) * {{ per_vector }}u;
#for e in range(per_vector)
    #set byte = 16 + e * size - skew
    {
        let moved = (words[{{ byte // 4 }}] >> {{ byte % 4 * 8 }}u) << {{ e % per_word * size * 8 }}u;
        let mask = select(0u, {{ (2 ** (size * 8) - 1) * 2 ** (e % per_word * size * 8) }}u, column < p.pad + p.width && {{ e }}u < elements);
        result[{{ e // per_word }}] = (result[{{ e // per_word }}] & ~mask) | (select(moved, 0u, column < p.pad) & mask);
        column = select(column + 1u, 0u, column + 1u == p.row);
    }
#endfor
    return result;
}

fn invoke(group: u32, member: u32) {
    let start = group * p.batch;
    if start >= p.vectors { return; }
    let vectors = min(p.batch, p.vectors - start);
    for (var round = (vectors + ROUND - 1u) / ROUND; round > 0u; round--) {
        let first = (round - 1u) * ROUND + member;
#for i in range(unroll)
        let new{{ i }} = shifted(start, min(first + {{ i }}u * WORKGROUP, vectors - 1u));
#endfor
        storageBarrier();
#for i in range(unroll)
        if first + {{ i }}u * WORKGROUP < vectors { data[start + first + {{ i }}u * WORKGROUP] = new{{ i }}; }
#endfor
    }
}
