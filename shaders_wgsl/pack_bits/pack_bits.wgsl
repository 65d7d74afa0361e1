// Packs bools along the middle of three axes, 32 to a word, with the first in the lowest bit. Bits beyond the end are
// 0.
{# Inputs:
   along  whether the middle axis is the innermost
#}
#include "numbers/wide.wgsl"
#include "common/bools.wgsl"
#include "common/grid.wgsl"

// The axis has `size` bools and `words` words. The bits of `inverted` are flipped.
struct Params { first_group: u32, items: u32, size: u32, words: u32, inner: u32, inverted: u32 }
@group(0) @binding(1) var<storage, read> bools: array<u32>;
@group(0) @binding(2) var<storage, read_write> words: array<u32>;

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let start = item / p.inner % p.words * 32u;
    let count = min(p.size - start, 32u);
    let first = (item / p.inner / p.words * p.size + start) * p.inner + item % p.inner;
    var bits = 0u;
#if along
    let last = (first + count - 1u) / 4u;
    #for i in range(8)
    bits |= four_bits(bools[min(first / 4u + {{ i }}u, last)]) << {{ 4 * i }}u;
    #endfor
    bits = (bits >> (first % 4u)) | ((four_bits(bools[last]) << 1u) << (31u - first % 4u));
#else
    for (var i = 0u; i < 32u; i++) {
        let at = first + min(i, count - 1u) * p.inner;
        bits |= u32(((bools[at / 4u] >> (at % 4u * 8u)) & 255u) != 0u) << i;
    }
#endif
    words[item] = (bits ^ p.inverted) & (0xffffffffu >> (32u - count));
}
