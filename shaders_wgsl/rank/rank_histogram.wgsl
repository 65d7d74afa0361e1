// Modes and ranks of bytes, in windows that slide by one element (Huang, Yang and Tang, 1979). An invocation walks
// along the first axis that has windows, and keeps its window's histogram in workgroup memory. At each step, the
// elements of the leading edge enter that, and those of the trailing edge leave.
{# Inputs:
   entering, leaving  the offsets of those elements from the corner of the window at the step's end
   bits               of a bin's counter
   held               if the elements stay in registers: the offsets of all the window's,
   columns            and of its columns
   axes, looped, pick  as in rank/common/ranking.wgsl, which takes more
#}
#set reads, writes, own_params = "direct", (1, true), true
struct KernelParams { rows: u32 }  // that an invocation stores
#include "rank/common/ranking.wgsl"
#set down, tall, per_word = looped[0], entering | map("first") | max + 1, 32 // bits

const WORDS = {{ 256 // per_word }}u;
// Bins run from the greatest element to the least, and from the high end of a word to the low.
var<workgroup> histograms: array<array<atomic<u32>, WORKGROUP>, WORDS>;
var<private> own: u32;

// A "slot" is where a bin's counter lies, in bits from the histogram's start. It has this bit too, unless it stands for
// an element that is missing.
const PRESENT = 0x8000u;

fn slot_of(key: Key) -> u32 { return select(PRESENT | ((~key >> 24u) * {{ bits }}u), 0u, key == ABSENT); }
fn key_of(slot: u32) -> Key { return ~(slot / {{ bits }}u) << 24u; }
fn word_of(slot: u32) -> u32 { return slot / 32u % WORDS; }
fn counters(word: u32) -> u32 { return atomicLoad(&histograms[word][own]); }

var<private> count: u32;  // of the window's elements that are not missing
#if pick != "mode"
// The word in which the last result was found, and how many elements the words before it hold.
var<private> cursor: u32;
var<private> passed: u32;
#elif not held
// The first and last words that have been in use. Labels take few.
var<private> first_word: u32;
var<private> last_word: u32;
#endif

// Counts an element in if `sign` is 1, and out if it is -1.
fn tally(slot: u32, sign: i32) {
    let change = slot / PRESENT * u32(sign);
    atomicAdd(&histograms[word_of(slot)][own], change << ({{ 32 - bits }}u - slot % 32u));
    count += change;
#if pick != "mode"
    passed += select(0u, change, word_of(slot) < cursor);
#elif not held
    if sign > 0 && slot != 0u {
        first_word = min(first_word, word_of(slot));
        last_word = max(last_word, word_of(slot));
    }
#endif
}

#if pick == "mode"
// The greatest vote is that of the commonest element, and among those of the least.
fn vote(word: u32, slot: u32) -> u32 { return ((word << (slot % 32u)) & {{ 2 ** 32 - 2 ** (32 - bits) }}u) | slot; }
#else
fn total(word: u32) -> u32 { return (counters(word) * {{ "0x01010101u" if bits == 8 else "0x00010001u" }}) >> {{ 32 - bits }}u; }

// The key that has this place in sorted order. It is seldom far from the last one.
fn key_with_place(place: u32) -> Key {
    let greater_ones = max(count, 1u) - 1u - place;
    while passed > greater_ones {
        cursor--;
        passed -= total(cursor);
    }
    for (var more = total(cursor); passed + more <= greater_ones && cursor < WORDS - 1u; more = total(cursor)) {
        passed += more;
        cursor++;
    }
    let word = counters(cursor);
    var slot = 32u * cursor;
    var seen = passed;
    #for k in range(per_word - 1)
    seen += (word << {{ k * bits }}u) >> {{ 32 - bits }}u;
    slot += select(0u, {{ bits }}u, seen <= greater_ones);
    #endfor
    return key_of(slot);
}
#endif

{# The register that holds the slot at this offset, in step number `step` of a trip. #}
#macro register(offset, step)
slot{{ (offset[0] + step) % tall }}_{{ offset[1:] | join("_") -}}
#endmacro

fn invoke(group: u32, member: u32) {
    var rest = group * WORKGROUP + member;
    if rest >= p.items { return; }
    own = member;
    base = 0;
    var output = 0u;
    var pitch = 1u;
#for i in range(axes | length) | reverse
    let j{{ i }} = rest % p.axes[{{ i }}].items{{ " * p.kernel.rows" if i == down }};
    rest /= p.axes[{{ i }}].items;
    let pitch{{ i }} = pitch;
    output += j{{ i }} * pitch;
    pitch *= p.axes[{{ i }}].count;
    #if i in looped
    origin{{ i }} = straight(p.axes[{{ i }}].reach.start, j{{ i }});
    #else
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
    #endif
#endfor
    for (var word = 0u; word < WORDS; word++) { atomicStore(&histograms[word][own], 0u); }
#if pick == "mode" and not held
    first_word = WORDS - 1u;
#endif
#for row, column in (tall, columns | length) | box
    var {{ register((row,) + columns[column], 0) }} = 0u;
#endfor

    // The window starts empty, before the first row that it needs. `row` is where its corner is, counted from there.
    let rows = i32(min(p.kernel.rows, p.axes[{{ down }}].count - j{{ down }}));
    let top = origin{{ down }};
    var row = {{ 1 - tall }};
    loop {
#for step in range(tall if held else 1)
        {
            origin{{ down }} = top + row;
    #if held
        #for offset in leaving
            tally({{ register(offset, step) }}, -1);
        #endfor
        #for column in columns
            {{ register((tall - 1,) + column, step) }} = slot_of(key_at({{ ((tall - 1,) + column) | join(", ") }}));
        #endfor
        #for offset in entering
            tally({{ register(offset, step) }}, 1);
        #endfor
    #else
        #for offset in leaving + entering
            let slot{{ loop.index0 }} = select(0u, slot_of(key_at({{ offset | join(", ") }})), row >= {{ -offset[0] }});
        #endfor
        #for offset in leaving + entering
            tally(slot{{ loop.index0 }}, {{ -1 if loop.index0 < leaving | length else 1 }});
        #endfor
    #endif
            if row >= 0 {
    #if pick != "mode"
                let wanted = places(count);
                let low = key_with_place(wanted.x);
    #elif held
                var best = 0u;
        #for offset in held
                best = max(best, vote(counters(word_of({{ register(offset, step) }})), {{ register(offset, step) }}));
        #endfor
                let low = key_of(best);
    #else
                var best = 0u;
                for (var word = first_word; word <= last_word; word++) {
                    let found = counters(word);
        #for k in range(per_word)
                    best = max(best, vote(found, 32u * word + {{ k * bits }}u));
        #endfor
                }
                let low = key_of(best);
    #endif
                store_result(output + u32(row) * pitch{{ down }}, low, {{ "key_with_place(wanted.y)" if pick in ("median", "quantile") else "low" }}, count);
            }
            row++;
            if row == rows { break; }
        }
#endfor
    }
}
