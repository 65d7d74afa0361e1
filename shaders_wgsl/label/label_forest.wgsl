// Union-find over the runs of a mask. An invocation takes one word, in one of these stages:
//   plant    makes each run a tree by itself
//   join     joins each run to those that it touches in earlier words, and to the seeds
//   flatten  points each run at its root, and notes which runs are roots
// A parent's id is always less than its child's, and only `atomicMin` changes it. So any order gives the same roots.
{# Inputs:
   stage     one of those
   rank      the axes that the rows lie along
   seeded    whether there is a second mask, of seeds
   by_value  whether neighbours must also be equal in an array of values
   patience  unless it is 0, an invocation gives up after shortening so many paths, and asks for another turn
#}
#include "common/grid.wgsl"
#include "label/common/runs.wgsl"

// A row that lies `back` words earlier. The three bits of `taps` say whether an element touches the one before its own
// place there, the one in it, and the one after. The row is missing at the `lows` and `highs` ends, a bit for each
// axis. If `back` is 0, it is the word's own row.
struct Row { back: u32, taps: u32, lows: u32, highs: u32 }
struct Axis { @align(16) size: u32 }
struct Params {
    first_group: u32,
    @align(16) mask: Mask,
#if stage == "join"
    count: u32,
    @align(16) rows: array<Row, 13>,
    axes: array<Axis, {{ rank }}>,
#endif
}
@group(0) @binding(1) var<storage, read> mask: array<u32>;
@group(0) @binding(2) var<storage, read_write> parents: array<atomic<u32>>;
#if stage == "join" and seeded
@group(0) @binding(3) var<storage, read> seeds: array<u32>;
#elif stage == "join" and by_value
@group(0) @binding(3) var<storage, read> values: array<u32>;
#elif stage == "flatten"
// For each word, counted from 1: a bit for each run that is a root, and their number.
@group(0) @binding(3) var<storage, read_write> roots: array<u32>;
@group(0) @binding(4) var<storage, read_write> counts: array<u32>;
#endif
#if patience
@group(0) @binding(5) var<storage, read_write> again: atomic<u32>;
var<private> shortened: u32;
#endif

fn gives_up() -> bool {
#if patience
    if shortened < {{ patience }}u { return false; }
    atomicStore(&again, 1u);
    return true;
#else
    return false;
#endif
}

// Halves the path on its way.
fn root_of(id: u32) -> u32 {
    var at = id;
    loop {
        let parent = atomicLoad(&parents[place_of(at)]);
        if parent == at { break; }
        let next = atomicLoad(&parents[place_of(parent)]);
        if next == parent { return parent; }
        atomicMin(&parents[place_of(at)], next);
        at = next;
#if patience
        shortened++;
        if gives_up() { break; }
#endif
    }
    return at;
}

fn join(one: u32, other: u32) {
    var pair = vec2(one, other);
    while !gives_up() {
        let a = root_of(pair.x);
        let b = root_of(pair.y);
        if a == b { break; }
        // If another invocation has just given this root a parent, that one must be joined too.
        pair = vec2(atomicMin(&parents[place_of(max(a, b))], min(a, b)), min(a, b));
        if pair.x == max(a, b) { break; }
    }
}

#if stage == "join"
// The mask's word at `word + side`, or none if the row ends there.
fn beside(word: u32, column: u32, side: i32) -> u32 {
    let is_there = u32(i32(column) + side) < p.mask.row_words;
    return select(0u, mask[select(word, u32(i32(word) + side), is_there)], is_there);
}

    #if by_value
fn value_at(word: u32, bit: u32) -> u32 { return values[word / p.mask.row_words * p.mask.width + word % p.mask.row_words * 32u + bit]; }
    #endif

// Joins the elements at the `contacts` to those of another row, which lie `side` places further along.
fn join_all(word: u32, bits: u32, contacts: u32, other: u32, side: i32) {
    for (var left = contacts; left != 0u; left &= left - 1u) {
        let bit = countTrailingZeros(left);
        let there = u32(i32(other) + ((i32(bit) + side) >> 5u));
    #if by_value
        if value_at(word, bit) != value_at(there, u32(i32(bit) + side) & 31u) { continue; }
    #endif
        join(id_at(word, bits, bit), id_at(there, mask[there], u32(i32(bit) + side) & 31u));
    }
}

fn join_neighbours(word: u32, bits: u32) {
    let column = word % p.mask.row_words;
    var rest = word / p.mask.row_words;
    var ends = vec2(0u);
    #for i in range(rank) | reverse
    ends |= vec2(u32(rest % p.axes[{{ i }}].size == 0u), u32((rest + 1u) % p.axes[{{ i }}].size == 0u)) << vec2({{ i }}u);
    rest /= p.axes[{{ i }}].size;
    #endfor
    let before = beside(word, column, -1) >> 31u;
    for (var i = 0u; i < p.count; i++) {
        let row = p.rows[i];
        if ((row.lows & ends.x) | (row.highs & ends.y)) != 0u { continue; }
        if row.back == 0u {
            join_all(word, bits, bits & (before | ((bits << 1u) & ~p.mask.merges)), word, -1);
            continue;
        }
        let other = word - row.back;
        let facing = mask[other];
        let earlier = (facing << 1u) | (beside(other, column, -1) >> 31u);
        // A contact adds nothing if the one before it, or the one straight across, joins the same two runs.
        let repeats = ((bits << 1u) | before) & earlier & p.mask.merges;
        let free = ~select(0u, facing & p.mask.merges, (row.taps & 2u) != 0u);
        for (var taps = row.taps; taps != 0u; taps &= taps - 1u) {
            let side = i32(countTrailingZeros(taps)) - 1;
            var touched = select(facing & ~repeats, earlier & free, side < 0);
            if side > 0 { touched = ((facing >> 1u) | (beside(other, column, 1) << 31u)) & free; }
            join_all(word, bits, bits & touched, other, side);
        }
    }
    #if seeded
    for (var left = starts_of(bits & seeds[word]); left != 0u; left &= left - 1u) {
        join(id_at(word, bits, countTrailingZeros(left)), 0u);
    }
    #endif
    // Invocations that join at the same time can make a long path. So they shorten it together.
    if (bits & before & p.mask.merges) != 0u || bits == 0xffffffffu { _ = root_of(first_id(word)); }
}
#endif

fn invoke(group: u32, member: u32) {
    let word = group * WORKGROUP + member;
    if word >= p.mask.words { return; }
    let bits = mask[word];
    let end = first_id(word) + countOneBits(starts_of(bits));
#if stage == "plant"
    if word == 0u { atomicStore(&parents[0], 0u); }
    for (var id = first_id(word); id < end; id++) { atomicStore(&parents[place_of(id)], id); }
#elif stage == "join"
    if bits != 0u { join_neighbours(word, bits); }
#else
    var own = 0u;
    for (var id = first_id(word); id < end; id++) {
        let root = root_of(id);
        if root == id { own |= 1u << (id % 32u); } else { atomicMin(&parents[place_of(id)], root); }
    }
    roots[word + 1u] = own;
    counts[word + 1u] = countOneBits(own);
    if word == 0u {
        roots[0] = {{ seeded | int }}u;
        counts[0] = {{ seeded | int }}u;
    }
#endif
}
