// Stores the indices, or the values, of the elements at which a mask is true. A workgroup takes a block of the mask, in
// turns. In each, every member packs 32 bools into a word, and the members then share out the results, so that
// neighbours store neighbouring ones.
{# Inputs:
   values     the type of the values, or none for int64 indices
   rank       the axes that the indices are given for
   workgroup  its size
#}
#from "common/memory.wgsl" import source, sink with context
#include "numbers/wide.wgsl"
#include "common/bools.wgsl"
#include "common/grid.wgsl"

// `origin` is where the mask's first element lies along the axis, and `count` is the number of results.
struct Axis { @align(16) size: U64, origin: U64 }
struct Params { first_group: u32, blocks: u32, block: u32, size: u32, count: u32, @align(16) axes: array<Axis, {{ rank }}> }
// For each block, the number of its first result. That is negative if the block starts with some that are not wanted.
@group(0) @binding(1) var<storage, read> starts: array<u32>;
@group(0) @binding(2) var<storage, read> mask: array<vec4<u32>>;
#if values
{{ source("values", 3, values) }}
{{ sink("results", 4, values) }}
#else
@group(0) @binding(3) var<storage, read_write> indices: array<U64>;
#endif

alias Acc = u32;
fn identity() -> u32 { return 0u; }
fn combine(a: u32, b: u32) -> u32 { return a + b; }
#include "common/prefix.wgsl"
var<workgroup> words: array<u32, WORKGROUP>;
var<workgroup> firsts: array<u32, WORKGROUP>;  // the number, within the turn, of each word's first result

fn sixteen_bits(at: u32, stop: u32) -> u32 {
    let bools = mask[min(at, stop - 1u) / 16u];
    let bits = four_bits(bools.x) | (four_bits(bools.y) << 4u) | (four_bits(bools.z) << 8u) | (four_bits(bools.w) << 12u);
    return bits & ((1u << min(max(stop, at) - at, 16u)) - 1u);
}

// Where the element of a turn's result lies in that turn.
fn place_of(result: u32) -> u32 {
    var word = 0u;
#for bit in range(workgroup.bit_length() - 1) | reverse
    word += select(0u, {{ 2 ** bit }}u, firsts[word + {{ 2 ** bit }}u] <= result);
#endfor
    let bits = words[word];
    let rank = result - firsts[word];
    var bit = 0u;
#for step in (16, 8, 4, 2, 1)
    bit += select(0u, {{ step }}u, countOneBits(bits << ({{ 32 - step }}u - bit)) <= rank);
#endfor
    return word * 32u + bit;
}

#if not values
fn store_indices(result: u32, at: u32) {
    var rest = at;
    #for i in range(1, rank) | reverse
    {
        // `rest` has 32 bits, so it is less than any longer axis.
        let axis = p.axes[{{ i }}];
        let divisor = select(axis.size.x, 0xffffffffu, axis.size.y != 0u);
        let index = add64(axis.origin, U64(rest % divisor, 0u));
        let carries = !less64(index, axis.size);
        indices[{{ i }}u * p.count + result] = select(index, sub64(index, axis.size), carries);
        rest = rest / divisor + u32(carries);
    }
    #endfor
    indices[result] = add64(p.axes[0].origin, U64(rest, 0u));
}
#endif

fn invoke(group: u32, member: u32) {
    if group >= p.blocks { return; }
    let stop = min((group + 1u) * p.block, p.size);
    var done = starts[group];
    for (var first = group * p.block; first < stop; first += 32u * WORKGROUP) {
        let bits = sixteen_bits(first + 32u * member, stop) | (sixteen_bits(first + 32u * member + 16u, stop) << 16u);
        let prefix = workgroup_prefix(countOneBits(bits), member);
        words[member] = bits;
        firsts[member] = prefix.before;
        workgroupBarrier();
        for (var result = member; result < prefix.total; result += WORKGROUP) {
            let at = first + place_of(result);
            if done + result < p.count {
#if values
                store_results(done + result, load_values(i32(at), 0), 1u);
#else
                store_indices(done + result, at);
#endif
            }
        }
        done += prefix.total;
    }
}
