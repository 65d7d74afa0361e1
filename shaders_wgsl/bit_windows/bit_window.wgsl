// Whether any bit of each window is set, for bools that are packed 32 to a word along the last axis. An invocation
// gives one word. A table lists the window as runs along that axis, each of at most 32 bits.
{# Inputs:
   rank  the number of axes
#}
#include "numbers/wide.wgsl"
#set copies_params = true
#include "common/grid.wgsl"

// The last axis counts bits in `size`, and words in `stride` and `count`. The other strides are in words.
struct Axis { @align(16) size: u32, count: u32, stride: u32 }
// The bits of `inverted` are flipped before and after, which asks for all the bits instead. `border` lies beyond the
// array.
struct Params { first_group: u32, items: u32, runs: u32, inverted: u32, border: u32, @align(16) axes: array<Axis, {{ rank }}> }
@group(0) @binding(1) var<storage, read> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> results: array<u32>;
// For each run: its offset along each axis, and its length. Runs that differ only in their rows follow each other, and
// all but the last have the length 0: their words are joined first, and then slid once.
@group(0) @binding(3) var<storage, read> table: array<i32>;

fn word_at(row: u32, is_inside: bool, word: i32) -> u32 {
    let found = words[select(0u, row + min(u32(word), p.axes[{{ rank - 1 }}].stride - 1u), is_inside)];
    return select(p.border, found, is_inside) ^ p.inverted;
}

// Word number `word` of a row, with the border in the bits that lie beyond its ends.
fn bordered(bits: u32, word: i32) -> u32 {
    let left = p.axes[{{ rank - 1 }}].size - 32u * u32(word);
    let real = select(0u, 0xffffffffu >> (32u - min(left, 32u)), u32(word) < p.axes[{{ rank - 1 }}].stride);
    return (bits & real) | ((p.border ^ p.inverted) & ~real);
}

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    var rest = item;
#for i in range(rank) | reverse
    let j{{ i }} = i32(rest % p.axes[{{ i }}].count);
    rest /= p.axes[{{ i }}].count;
#endfor
    var found = 0u;
    var joined = vec3(0u);
    for (var at = 0u; at < {{ rank + 1 }}u * p.runs; at += {{ rank + 1 }}u) {
        var row = 0u;
        var is_inside = true;
#for i in range(rank - 1)
        let place{{ i }} = u32(j{{ i }} + table[at + {{ i }}u]);
        row += place{{ i }} * p.axes[{{ i }}].stride;
        is_inside &= place{{ i }} < p.axes[{{ i }}].size;
#endfor
        let offset = table[at + {{ rank - 1 }}u];
        let first = j{{ rank - 1 }} + (offset >> 5u);
        joined |= vec3(word_at(row, is_inside, first), word_at(row, is_inside, first + 1), word_at(row, is_inside, first + 2));
        let length = u32(table[at + {{ rank }}u]);
        if length == 0u { continue; }
        let middle = bordered(joined.y, first + 1);
        let shift = u32(offset) & 31u;
        var bits = U64(shr64(U64(bordered(joined.x, first), middle), shift).x, shr64(U64(middle, bordered(joined.z, first + 2)), shift).x);
        joined = vec3(0u);
        // Each step doubles the run that a bit stands for.
        for (var done = 1u; done < length; done *= 2u) {
            let step = min(done, length - done);
            bits |= U64((bits.x >> step) | (bits.y << (32u - step)), bits.y >> step);
        }
        found |= bits.x;
    }
    results[item] = found ^ p.inverted;
}
