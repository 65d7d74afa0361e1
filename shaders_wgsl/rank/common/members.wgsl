// The last step of rank_tile.wgsl: each window goes through the tile's sorted elements, from the greatest down, and
// counts those that it holds. `members` tells it which of 32 those are, by one of three tests:
//   range  A window along one axis holds a range of spots.
//   table  Any window holds the spots at some distances from its first, and a table marks those.
//   sets   A box holds the elements that are within it along each axis. For each place of a window along each axis, the
//          workgroup first builds the set of such ranks, as bits. It does so for a `chunk` of words at a time.
{# Inputs:
   test   one of those
   turns  the most results of one invocation, or 0 if there is just one chunk
   axes, looped, footprint, pick, marks_missing, tells_nan, counted  as in rank/common/ranking.wgsl
#}
#set sets = test == "sets"
#set group = 8 if sets else 1
// Set in the count of a search that has ended. The other bits are then the rank.
const FOUND = 0x80000000u;

// For "sets", where the window's own sets start in `memory`. Else the first is the spot of its first element.
fn handle_of(first: Place, output: Place) -> Place {
#if sets
    let pitch = p.kernel.chunk + 1u;
    return Place({% for i in looped %}(p.kernel.sides[{{ loop.index0 }}].first_set + output[{{ loop.index0 }}]) * pitch, {% endfor %});
#else
    var handle = Place();
    #for k in range(looped | length)
    handle[0] = handle[0] * p.kernel.sides[{{ k }}].side + first[{{ k }}] + output[{{ k }}];
    #endfor
    return handle;
#endif
}

#if test == "table"
@group(0) @binding(3) var<storage, read> table: array<u32>;  // all ones or zero, and the last of its `spots` is zero

#endif
fn members(handle: Place, word: u32) -> u32 {
#if sets
    return {% for i in looped %}{{ " & " if not loop.first }}recall(handle[{{ loop.index0 }}] + word){% endfor %};
#else
    var bits = 0u;
    #for bit in range(32)
        #if test == "range"
    bits |= select(0u, {{ 2 ** bit }}u, spot_word(32u * word + {{ bit }}u) - (handle[0] << SPOT_SHIFT) < (p.taps << SPOT_SHIFT));
        #else
    bits |= table[min((spot_word(32u * word + {{ bit }}u) >> SPOT_SHIFT) - handle[0], p.kernel.spots - 1u)] & {{ 2 ** bit }}u;
        #endif
    #endfor
    return bits;
#endif
}

#if sets
// Each element flips its bit in the set of the first window that holds it, and of the first that no longer does.
// A running XOR along each axis then completes the sets. A set has a spare word, to start in another bank.
fn build_sets(first: Place, member: u32, first_rank: u32) {
    let chunk = p.kernel.chunk;
    let pitch = chunk + 1u;
    workgroupBarrier();
    for (var at = member; at < p.kernel.sets * pitch; at += WORKGROUP) { note(at, 0u); }
    workgroupBarrier();
    for (var rank = member; rank < 32u * chunk; rank += WORKGROUP) {
        // Neighbours take different words, as many of them flip a bit of the same set.
        let word = rank & (chunk - 1u);
        let bit = ((rank >> firstLeadingBit(chunk)) + word) & 31u;
        let place = by_side(spot_word(first_rank + 32u * word + bit) >> SPOT_SHIFT);
    #for k in range(looped | length)
        {
            let side = p.kernel.sides[{{ k }}];
            let leaves = max(place[{{ k }}] + 1u, first[{{ k }}]) - first[{{ k }}];
            let enters = max(leaves, side.extent) - side.extent;
            if enters < side.outputs { atomicXor(&memory[(side.first_set + enters) * pitch + word], 1u << bit); }
            if leaves < side.outputs { atomicXor(&memory[(side.first_set + leaves) * pitch + word], 1u << bit); }
        }
    #endfor
    }
    workgroupBarrier();
    for (var column = member; column < {{ looped | length }}u * chunk; column += WORKGROUP) {
        let side = p.kernel.sides[column >> firstLeadingBit(chunk)];
        var at = side.first_set * pitch + (column & (chunk - 1u));
        var bits = 0u;
        for (var output = 0u; output < side.outputs; output++) {
            bits ^= recall(at);
            note(at, bits);
            at += pitch;
        }
    }
}

#endif
// How many of the chunk's first `ranks` the window holds.
fn count_members(handle: Place, ranks: u32) -> u32 {
    var count = 0u;
    for (var word = 0u; 32u * word < ranks; word++) {
        count += countOneBits(members(handle, word) & (0xffffffffu >> (32u - min(ranks - 32u * word, 32u))));
    }
    return count;
}

// Takes the search for the window's element number `wanted` through one more chunk. It has passed `seen` so far.
fn search(handle: Place, first_rank: u32, seen: u32, wanted: u32) -> u32 {
    if seen >= FOUND { return seen; }
    var left = wanted - seen;
    var word = 0u;
    var words: array<u32, {{ group }}>;
    for (; word < p.kernel.chunk; word += {{ group }}u) {
        words = array({% for w in range(group) %}members(handle, word + {{ w }}u), {% endfor %});
        let count = 0u{% for w in range(group) %} + countOneBits(words[{{ w }}]){% endfor %};
        if count > left { break; }
        left -= count;
    }
    if word == p.kernel.chunk { return wanted - left; }
    var rank = first_rank + 32u * word;
    var bits = words[0];
#for w in range(1, group)
    if countOneBits(bits) <= left { left -= countOneBits(bits); bits = words[{{ w }}]; rank += 32u; }
#endfor
#for half in 16, 8, 4, 2, 1
    {
        let count = countOneBits(bits & {{ 2 ** half - 1 }}u);
        if count <= left { left -= count; bits >>= {{ half }}u; rank += {{ half }}u; }
    }
#endfor
    return FOUND | rank;
}

fn key_found(search: u32) -> Key { return ~key_of(spot_word(search & ~FOUND) >> SPOT_SHIFT); }

// Writes the results of one part of the tile. The first `missing.x` ranks are of elements that are no numbers.
fn pick(part: u32, member: u32, missing: vec2<u32>) {
    var first = by_parts(part);
#for k in range(looped | length)
    first[{{ k }}] *= p.kernel.sides[{{ k }}].outputs;
#endfor
    // For each result: its missing elements, and the searches for the two elements that it comes from.
#set kept = ["missing"] * marks_missing + ["absent"] * tells_nan + ["low"] + ["high"] * (pick in ("median", "quantile"))
#for name in kept if turns
    var all_{{ name }} = array<u32, {{ turns }}>();
#endfor
    let ranks = 32u * p.kernel.chunk;
    for (var first_rank = 0u; first_rank < element_count(); first_rank += ranks) {
#if sets
        build_sets(first, member, first_rank);
#endif
        workgroupBarrier();
        for (var number = member; number < p.kernel.outputs; number += WORKGROUP) {
            let output = by_outputs(number);
            var at = 0u;
            var inside = true;
            real_elements = {{ "p.taps" if footprint else "1u" }};
#for i in range(axes | length)
    #if i in looped
            let j{{ i }} = corner[{{ i }}] + first[{{ looped.index(i) }}] + output[{{ looped.index(i) }}];
            inside = inside && j{{ i }} < p.axes[{{ i }}].count;
        #if not footprint
            real_elements *= u32(window{{ i }}(j{{ i }}).stop - window{{ i }}(j{{ i }}).first);
        #endif
    #else
            let j{{ i }} = corner[{{ i }}];
    #endif
            at = at * p.axes[{{ i }}].count + j{{ i }};
#endfor
            if !inside { continue; }

#if counted
            real_elements = counts[select(0u, at, inside)];
#endif
            let handle = handle_of(first, output);
#for name in "missing", "absent", "low", "high"
            var own_{{ name }} = {{ "all_%s[number / WORKGROUP]" % name if turns and name in kept else "0u" }};
#endfor
            own_missing += count_members(handle, min(max(missing.x, first_rank) - first_rank, ranks));
#if tells_nan
            own_absent += count_members(handle, min(max(missing.y, first_rank) - first_rank, ranks));
#endif
            let count = numbers(p.taps - vec2(own_missing, own_absent));
            // Until the missing elements have all been counted, the wanted ones are not known, and are further on.
            let wanted = select(p.taps - 1u - places(count), vec2(FOUND - 1u), missing.x > first_rank + ranks);
            own_low = search(handle, first_rank, own_low, wanted.x);
            own_high = {{ "search(handle, first_rank, own_high, wanted.y)" if "high" in kept else "own_low" }};
#for name in kept if turns
            all_{{ name }}[number / WORKGROUP] = own_{{ name }};
#endfor
            if first_rank + ranks == element_count() { store_result(at, key_found(own_low), key_found(own_high), count); }
        }
    }
}
