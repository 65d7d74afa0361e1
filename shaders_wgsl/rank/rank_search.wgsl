// Ranks, medians and modes of middling windows that do not overlap. Each invocation
// sweeps its window again and again, from the cache, and stores none of it.
{# Inputs:
   reducer, pick, footprint  as in rank/common/ranking.wgsl, which takes more
#}
#set reads, writes = "tabled" if footprint else "counted", (1, true)
#include "rank/common/ranking.wgsl"

// How many keys are at most `key`, and the least that is greater.
struct Sweep { not_above: u32, next: Key }

fn sweep(key: Key) -> Sweep {
    var found = Sweep(0u, ABSENT);
    for (var t = 0u; t < p.taps; t++) {
        let other = tap(t);
        found.not_above += u32(!below(key, other));
        found.next = select(found.next, lesser(found.next, other), below(key, other));
    }
    return found;
}

fn invoke(group: u32, member: u32) {
    let output = group * WORKGROUP + member;
    if output >= p.items { return; }
    find_window(output);
    var by_keys = vec2(0u);
    var least = ABSENT;
    for (var t = 0u; t < p.taps; t++) {
        let key = tap(t);
        by_keys += counts_of(key);
        least = lesser(least, key);
    }
    let count = numbers(by_keys);

#if pick == "mode"
    // Each distinct value in turn, upward.
    var low = least;
    var longest = 0u;
    var key = least;
    for (var seen = 0u; seen + longest < count;) {
        let found = sweep(key);
        let run = min(found.not_above, count) - seen;
        low = select(low, key, run > longest);
        longest = max(longest, run);
        seen += max(run, 1u);
        key = found.next;
    }
#else
    // The wanted key, a bit at a time from the top.
    let wanted = places(count);
    var low = Key();
    var bit = TOP;
    for (var step = 0; step < {{ reducer.source.size * 8 }}; step++) {
        low = select(low | bit, low, sweep(key_sub(low | bit, UNIT)).not_above > wanted.x);
        bit = {{ "shr64(bit, 1u)" if reducer.source.size == 8 else "bit >> 1u" }};
    }
#endif
#if pick in ("median", "quantile")
    let after = sweep(low);
    store_result(output, low, select(after.next, low, after.not_above > wanted.y), count);
#else
    store_result(output, low, low, count);
#endif
}
