// Ranks of large windows that slide by one element. The elements under a tile of windows are sorted once, and each
// window then counts its own elements in that order, 32 at a time, until it reaches its rank. The steps:
//   collect  loads the keys, complemented, so that NaN and what is absent come first
//   sort     is rank/common/bitonic.wgsl
//   number   finds each element's rank among the sorted keys, and notes its spot in the tile under that rank
//   pick     is rank/common/members.wgsl
// A small tile takes all of them in workgroup memory. A large one lies in buffers, and each step is a dispatch.
{# Inputs:
   stage    "collect", "number", "pick", or "whole" for a small tile
   elements    of a small tile
   words    of workgroup memory
   axes, looped, reducer, marks_missing, tells_nan  as in rank/common/ranking.wgsl; that and rank/common/members.wgsl take more
#}
#set small = stage == "whole"
#set reads, writes = "direct", stage in ("whole", "pick") and (1, true)

// Along each axis that has windows: a tile has `side` elements, and `parts` of `outputs` results, each for one
// workgroup.
struct Side { @align(16) side: u32, extent: u32, outputs: u32, parts: u32, first_set: u32 }
struct KernelParams {
    first_tile: u32,
    elements: u32,    // that are sorted for a tile, a power of two
    parts: u32,    // of a tile,
    outputs: u32,  // and of a part
    sets: u32,     // see rank/common/members.wgsl for these
    chunk: u32,
    spots: u32,
    @align(16) sides: array<Side, {{ looped | length }}>,
}
#set own_params = true
#include "rank/common/ranking.wgsl"

#if writes
var<workgroup> memory: array<atomic<u32>, {{ words }}>;

fn recall(at: u32) -> u32 { return atomicLoad(&memory[at]); }
fn note(at: u32, word: u32) { atomicStore(&memory[at], word); }
#endif

#if small
    #set room = elements + elements // 16
#include "rank/common/bitonic.wgsl"
const ELEMENTS = {{ elements }}u;
// The keys come first, with a gap after every 16 that keeps neighbours in different banks. Then there is a word for
// each rank. Its low half counts the elements that equal the key there, and its high half is a spot.
const RANKS = {{ words - elements }}u;
const SPOT_SHIFT = 16u;

fn spaced(at: u32) -> u32 { return at + (at >> 4u); }
fn load_key(at: u32) -> Key { return Key({% for w in range(reducer.source.words) %}recall(at + {{ w * room }}u), {% endfor %}); }

fn store_key(at: u32, key: Key) {
    #for w in range(reducer.source.words)
    note(at + {{ w * room }}u, key{{ "[%d]" % w if loop.length > 1 }});
    #endfor
}

fn element_count() -> u32 { return ELEMENTS; }
fn claim(rank: u32) -> u32 { return rank + (atomicAdd(&memory[RANKS + rank], 1u) & 0xffffu); }
fn note_spot(rank: u32, spot: u32) { atomicAdd(&memory[RANKS + rank], spot << SPOT_SHIFT); }
fn spot_word(rank: u32) -> u32 { return recall(RANKS + rank); }
#else
const SPOT_SHIFT = 0u;
@group(0) @binding(4) var<storage, read_write> keys: array<Key>;
    #if stage != "pick"
@group(0) @binding(5) var<storage, read_write> equals: array<atomic<u32>>;
    #endif
@group(0) @binding(6) var<storage, read_write> spots: array<u32>;
var<private> row: u32;  // where our tile starts in those

fn spaced(at: u32) -> u32 { return at; }
fn load_key(at: u32) -> Key { return keys[row + at]; }
fn element_count() -> u32 { return p.kernel.elements; }
fn spot_word(rank: u32) -> u32 { return spots[row + rank]; }
    #if stage == "number"
fn claim(rank: u32) -> u32 { return rank + atomicAdd(&equals[row + rank], 1u); }
fn note_spot(rank: u32, spot: u32) { spots[row + rank] = spot; }
    #endif
#endif

// A place along each axis that has windows. A spot counts the elements of a tile in C order.
alias Place = array<u32, {{ looped | length }}>;

#for name in "side", "outputs", "parts"
fn by_{{ name }}(number: u32) -> Place {
    var rest = number;
    #for k in range(1, looped | length) | reverse
    let at{{ k }} = rest % p.kernel.sides[{{ k }}].{{ name }};
    rest /= p.kernel.sides[{{ k }}].{{ name }};
    #endfor
    return Place(rest, {% for k in range(1, looped | length) %}at{{ k }}, {% endfor %});
}

#endfor
// The first result of our tile, along each axis.
var<private> corner: array<u32, {{ axes | length }}>;

fn find_tile(tile: u32) {
    var rest = p.kernel.first_tile + tile;
    base = 0;
#for i in range(axes | length) | reverse
    corner[{{ i }}] = rest % p.axes[{{ i }}].items;
    rest /= p.axes[{{ i }}].items;
    #if i in looped
    corner[{{ i }}] *= p.kernel.sides[{{ looped.index(i) }}].outputs * p.kernel.sides[{{ looped.index(i) }}].parts;
    origin{{ i }} = straight(p.axes[{{ i }}].reach.start, corner[{{ i }}]);
    #else
    base += i32(corner[{{ i }}]) * p.axes[{{ i }}].stride;
    #endif
#endfor
#if not small
    row = tile * p.kernel.elements;
#endif
}

// Spots beyond the tile fill its row up to a power of two. No window holds them, and they sort last.
fn key_of(spot: u32) -> Key {
    let at = by_side(spot);
    return select(~Key(), ~key_at({% for i in looped %}i32(at[{{ loop.index0 }}]), {% endfor %}), at[0] < p.kernel.sides[0].side);
}

#for n in 1, 4
// How many of the sorted keys are below each of these.
fn ranks_of{{ n }}(wanted: array<Key, {{ n }}>) -> array<u32, {{ n }}> {
    var at = array<u32, {{ n }}>();
    #if small
        #for bit in range(elements.bit_length() - 1) | reverse
            #for e in range(n)
    at[{{ e }}] += select(0u, spaced({{ 2 ** bit }}u), below(load_key(at[{{ e }}] + spaced({{ 2 ** bit - 1 }}u)), wanted[{{ e }}]));
            #endfor
        #endfor
    return array({% for e in range(n) %}at[{{ e }}] - at[{{ e }}] / 17u, {% endfor %});
    #else
    for (var step = p.kernel.elements / 2u; step > 0u; step /= 2u) {
        #for e in range(n)
        at[{{ e }}] += select(0u, step, below(load_key(at[{{ e }}] + step - 1u), wanted[{{ e }}]));
        #endfor
    }
    return at;
    #endif
}

#endfor
// How many of the tile's elements have this key or a greater.
fn at_least(key: Key) -> u32 {
    let next = key_add(~key, Key({{ "1u, 0u" if reducer.source.size == 8 else "1u" }}));
    return ranks_of1(array(next))[0] + u32(below(load_key(spaced(element_count() - 1u)), next));
}

// The elements that are missing, if they are known by their keys; and those of them that are no NaN.
fn missing_elements() -> vec2<u32> {
    return vec2({{ "at_least(FIRST_MISSING)" if marks_missing else "0u" }}, {{ "at_least(ABSENT)" if tells_nan else "0u" }});
}

#if stage in ("whole", "number")
// Four elements that lie `apart`. Equal elements take the ranks from their key's first on, in any order.
fn number_elements(first: u32, apart: u32) {
    let ranks = ranks_of4(array({% for e in range(4) %}key_of(first + {{ e }}u * apart), {% endfor %}));
    #for e in range(4)
    note_spot(claim(ranks[{{ e }}]), first + {{ e }}u * apart);
    #endfor
}

#endif
#if writes
#include "rank/common/members.wgsl"
#endif

fn invoke(group: u32, member: u32) {
#if small
    if group >= p.items { return; }
    find_tile(group);
    for (var first = member; first < ELEMENTS; first += 4u * WORKGROUP) {
    #for e in range(4)
        store_key(spaced(first + {{ e }}u * WORKGROUP), key_of(first + {{ e }}u * WORKGROUP));
        note(RANKS + first + {{ e }}u * WORKGROUP, 0u);
    #endfor
    }
    workgroupBarrier();
    sort_sixteen(member, ELEMENTS);
    for (var level = 5u; level < {{ elements.bit_length() }}u; level++) {
    #for bit in range(0, elements.bit_length() - 1, 4) | reverse
        if level > {{ bit }}u {
            workgroupBarrier();
            merge_steps(member, ELEMENTS, level, {{ bit }}u);
        }
    #endfor
    }
    workgroupBarrier();
    for (var first = member; first < ELEMENTS; first += 4u * WORKGROUP) { number_elements(first, WORKGROUP); }
    pick(0u, member, missing_elements());
#elif stage == "pick"
    if group >= p.items { return; }
    find_tile(group / p.kernel.parts);
    pick(group % p.kernel.parts, member, missing_elements());
#else
    // An invocation takes four elements, a quarter of the row apart.
    let item = group * WORKGROUP + member;
    let quarter = p.kernel.elements / 4u;
    if item >= p.items { return; }
    find_tile(item / quarter);
    #if stage == "number"
    number_elements(item % quarter, quarter);
    #else
    for (var spot = item % quarter; spot < p.kernel.elements; spot += quarter) {
        keys[row + spot] = key_of(spot);
        atomicStore(&equals[row + spot], 0u);
    }
    #endif
#endif
}
