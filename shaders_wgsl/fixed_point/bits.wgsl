// Converts between bools of a byte each, and words of 32 of them. A word's first element is its lowest bit.
//   pack    makes the words from the bytes
//   unpack  makes the bytes from the words
//   fill    sets each word to `border`
{# Inputs:
   stage  one of those
#}
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"

// The words start at `first` in their binding. The bits are the bools XOR `inverted`, and `border` after the last
// element.
struct Params { first_group: u32, elements: u32, first: u32, inverted: u32, border: u32 }
@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage, {{ "read" if stage == "unpack" else "read_write" }}> words: array<u32>;

#if stage == "pack"
@group(0) @binding(2) var<storage, read> bytes: array<vec4<u32>>;

// The product moves the low bit of each byte into the top byte.
fn four_bits(four: u32) -> u32 { return (ones_and_zeros(four) * 0x01020408u) >> 24u; }

fn sixteen_bits(run: vec4<u32>) -> u32 {
    return four_bits(run.x) | (four_bits(run.y) << 4u) | (four_bits(run.z) << 8u) | (four_bits(run.w) << 12u);
}
#elif stage == "unpack"
@group(0) @binding(2) var<storage, read_write> bytes: array<vec4<u32>>;

// The product moves each of four bits to the low end of a byte of its own.
fn sixteen_bytes(bits: u32) -> vec4<u32> {
    let fours = (vec4(bits) >> vec4(0u, 4u, 8u, 12u)) & vec4(15u);
    return (fours * 0x00204081u) & vec4(0x01010101u);
}
#endif

fn invoke(group: u32, member: u32) {
    let word = group * WORKGROUP + member;
    if word >= (p.elements + 31u) / 32u { return; }
    let count = min(p.elements - 32u * word, 32u);
#if stage == "pack"
    var bits = sixteen_bits(bytes[2u * word]);
    if count > 16u { bits |= sixteen_bits(bytes[2u * word + 1u]) << 16u; }
    let inside = 0xffffffffu >> (32u - count);
    words[p.first + word] = ((bits ^ p.inverted) & inside) | (p.border & ~inside);
#elif stage == "unpack"
    let bits = words[p.first + word] ^ p.inverted;
    bytes[2u * word] = sixteen_bytes(bits);
    if count > 16u { bytes[2u * word + 1u] = sixteen_bytes(bits >> 16u); }
#else
    words[p.first + word] = p.border;
#endif
}
