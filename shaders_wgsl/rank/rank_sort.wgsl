// Ranks, medians and modes of large windows that do not overlap, from a sorted row of keys for each. The stages:
//   collect   fills the rows, which sort.wgsl then sorts
//   measure   finds the longest run
//   elect     finds the first run of that length
//   choose    writes the results
{# Inputs:
   stage                        one of those
   pick, footprint, marks_missing, tells_nan  as in rank/common/ranking.wgsl, which takes more
#}
#set reads, writes = stage == "collect" and ("tabled" if footprint else "counted"), stage == "choose" and (1, true)
#include "rank/common/ranking.wgsl"

@group(0) @binding(4) var<storage, read_write> keys: array<Key>;
#if pick == "mode"
// For each window: its longest run, and how far before the end of the row that starts.
@group(0) @binding(5) var<storage, read_write> votes: array<atomic<u32>>;
#endif

// How many of a row's keys are below `key`, or also equal to it.
fn place_of(row: u32, key: Key, after: bool) -> u32 {
    var place = 0u;
    for (var step = p.row; step > 0u; step /= 2u) {
        let other = keys[row * p.row + min(place + step, p.row) - 1u];
        let before = select(below(other, key), !below(key, other), after);
        place += select(0u, step, before && place + step <= p.row);
    }
    return place;
}

fn numbers_in(row: u32) -> u32 {
    find_window(row);
    return numbers(vec2({{ "place_of(row, FIRST_MISSING, false)" if marks_missing else "0u" }}, {{ "place_of(row, ABSENT, false)" if tells_nan else "0u" }}));
}

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let row = item / p.row;
    let place = item % p.row;
#if stage == "collect"
    find_window(row);
    keys[item] = select(ABSENT, tap(min(place, p.taps - 1u)), place < p.taps);
    #if pick == "mode"
    if place == 0u {
        atomicStore(&votes[2u * row], 0u);
        atomicStore(&votes[2u * row + 1u], 1u);
    }
    #endif
#elif stage == "choose"
    let count = numbers_in(item);
    let wanted = {{ "vec2(p.row - atomicLoad(&votes[2u * item + 1u]))" if pick == "mode" else "places(count)" }};
    store_result(item, keys[item * p.row + wanted.x], keys[item * p.row + wanted.y], count);
#else
    if place > 0u && all(keys[item] == keys[item - 1u]) { return; }
    let count = numbers_in(row);
    if place >= count { return; }
    let run = min(place_of(row, keys[item], true), count) - place;
    #if stage == "measure"
    atomicMax(&votes[2u * row], run);
    #else
    if run == atomicLoad(&votes[2u * row]) { atomicMax(&votes[2u * row + 1u], p.row - place); }
    #endif
#endif
}
