// Rows of bits become bools. An invocation gives 16, which may reach into the next row but no further.
#include "common/grid.wgsl"

struct Params { first_group: u32, items: u32, width: u32, row_words: u32, last_word: u32 }
@group(0) @binding(1) var<storage, read> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> bools: array<vec4<u32>>;

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let row = 16u * item / p.width;
    let column = 16u * item - row * p.width;
    let at = row * p.row_words + column / 32u;
    let own = (words[at] >> (column % 32u)) | ((words[min(at + 1u, p.last_word)] << 1u) << (31u - column % 32u));
    let left = min(p.width - column, 16u);
    let bits = (own & ((1u << left) - 1u)) | (words[min((row + 1u) * p.row_words, p.last_word)] << left);
    // The product moves each of four bits into a byte of its own.
    bools[item] = (((vec4(bits) >> vec4(0u, 4u, 8u, 12u)) & vec4(15u)) * 0x204081u) & vec4(0x01010101u);
}
