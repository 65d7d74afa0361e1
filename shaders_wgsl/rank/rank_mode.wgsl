// Modes of bytes, in windows that slide by one element. An invocation walks along the first axis that has windows, and
// keeps its window's histogram in workgroup memory (Huang, Yang and Tang, 1979). At each step, the elements of the
// leading edge enter that, and those of the trailing edge leave.
{# Inputs:
   entering, leaving  the offsets of those elements from the corner of the window that the step leads to
   per_word           the bins of a word
   held               if the window's elements stay in registers, their offsets. Only their bins are then searched.
   columns            in that case, the different offsets along all axes but the first
   steps              of one trip
   axes, looped       as in rank/common/ranking.wgsl, which takes more
#}
#set reads, writes, own_params = "direct", (1, true), true
struct KernelParams { rows: u32 }  // that an invocation stores
#include "rank/common/ranking.wgsl"
#set down, tall, bits = looped[0], entering[-1][0] + 1, 32 // per_word

// Bins run from the greatest element to the least, and from the high end of a word to the low.
const WORDS = {{ (255 + per_word) // per_word }}u;
var<workgroup> histograms: array<array<u32, WORKGROUP>, WORDS>;

// An element's "slot" is where its bin lies, in bits from the histogram's start, plus this. That of a missing one is 0.
const PRESENT = 0x8000u;

fn slot_of(key: Key) -> u32 {
    let bin = ~key >> 24u;
    return select(PRESENT + bin * {{ bits }}u + bin / {{ per_word }}u * {{ 32 % bits }}u, 0u, key == ABSENT);
}

fn word_of(slot: u32) -> u32 { return slot % PRESENT / 32u; }
fn key_of(slot: u32) -> Key { return ~(word_of(slot) * {{ per_word }}u + slot % 32u / {{ bits }}u) << 24u; }

var<private> count: u32;  // of the window's elements that are not missing
// The first and the last word that have been in use. The classes of a map take few.
var<private> first_word: u32 = WORDS;
var<private> last_word: u32;

// Counts an element in if `sign` is 1, and out if it is -1.
fn tally(member: u32, slot: u32, sign: i32) {
    let change = slot / PRESENT * u32(sign);
    histograms[word_of(slot)][member] += change << ({{ 32 - bits }}u - slot % 32u);
    count += change;
#if not held
    if sign > 0 && slot != 0u {
        first_word = min(first_word, word_of(slot));
        last_word = max(last_word, word_of(slot));
    }
#endif
}

// A bin's count above its slot. So the greatest vote is that of the commonest element, and among those of the least.
fn vote(word: u32, slot: u32) -> u32 { return ((word << (slot % 32u)) & {{ 2 ** 32 - 2 ** (32 - bits) }}u) | slot; }

{# The register with the slot of the element at this offset, in step number `step` of a trip. #}
#macro register(offset, step)
slot{{ offset[0] + step + 1 }}_{{ offset[1:] | join("_") -}}
#endmacro

fn invoke(group: u32, member: u32) {
    var rest = group * WORKGROUP + member;
    if rest >= p.items { return; }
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
    for (var word = 0u; word < WORDS; word++) { histograms[word][member] = 0u; }
#for row, column in (tall, columns | length) | box
    var {{ register((row,) + columns[column], -1) }} = 0u;
#endfor

    // The window starts empty, above the first row that it needs. `row` is where its corner is, counted from there.
    let rows = min(p.kernel.rows, p.axes[{{ down }}].count - j{{ down }});
    let top = origin{{ down }};
    for (var row = {{ 1 - tall }}; row < i32(rows); row += {{ steps }}) {
        origin{{ down }} = top + row;
#for step, column in (steps, columns | length) | box
        let {{ register((tall - 1,) + columns[column], step) }} = slot_of(key_at({{ ((tall - 1 + step,) + columns[column]) | join(", ") }}));
#endfor
#for offset in leaving + entering if not held
        let {{ register(offset, 0) }} = select(0u, slot_of(key_at({{ offset | join(", ") }})), row >= {{ -offset[0] }});
#endfor
#for step in range(steps)
    #for offset in leaving + entering
        tally(member, {{ register(offset, step) }}, {{ -1 if offset in leaving else 1 }});
    #endfor
        let count{{ step }} = count;
        var best{{ step }} = 0u;
    #for offset in held
        best{{ step }} = max(best{{ step }}, vote(histograms[word_of({{ register(offset, step) }})][member], {{ register(offset, step) }}));
    #else
        for (var word = first_word; word <= last_word && row >= 0; word++) {
            let counts = histograms[word][member];
        #for k in range(per_word)
            best{{ step }} = max(best{{ step }}, vote(counts, 32u * word + {{ k * bits }}u));
        #endfor
        }
    #endfor
#endfor
#for step in range(steps)
        let mode{{ step }} = key_of(best{{ step }});
        if u32(row + {{ step }}) < rows { store_result(output + u32(row + {{ step }}) * pitch{{ down }}, mode{{ step }}, mode{{ step }}, count{{ step }}); }
#endfor
#for row, column in (tall, columns | length) | box
        {{ register((row,) + columns[column], -1) }} = {{ register((row,) + columns[column], steps - 1) }};
#endfor
    }
}
