// Counts the elements of each line into the slots of a table of its own, which starts as zeros. A workgroup takes a
// span of one line.
{# Inputs:
   slot_by  "index", if the elements are the slots' numbers;  "edges", if they are searched for among sorted edges;
            or "digit": for each of `targets` prefixes that its key starts with, an element has a slot for its next byte
   targets  their number, or 0 unless they are few and all their slots are in workgroup memory
   keyed    the type of the elements
   run      how many of them are loaded at once
   local    the words of a table in workgroup memory, or 0 if the slots would not fit there
#}
#from "common/memory.wgsl" import source with context
#from "numbers/cast.wgsl" import widened
#set least, absolute = false, false
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "numbers/keys.wgsl"
#include "common/grid.wgsl"
#if slot_by == "edges"
#include "lookup/common/search.wgsl"
#endif

// The table has the slots from `origin` on. That in workgroup memory has 2^`copy_bits` of each, side by side, so that
// members seldom wait for each other even if most elements go to one slot.
struct Params {
    first_group: u32, groups: u32, spans: u32, span: u32, length: u32, slots: u32, origin: U64, copy_bits: u32,
#if slot_by == "digit"
    targets: u32, shift: u32, prefix_mask: Key,
#elif slot_by == "edges"
    @align(16) search: SearchParams,
#endif
}
{{ source("elements", 1, keyed, run) }}
#if slot_by == "edges"
{{ source("edges", 2, keyed) }}
#elif slot_by == "digit"
@group(0) @binding(2) var<storage, read> prefixes: array<Key>;
#endif
// A count has two words, but that of one dispatch never reaches the second.
@group(0) @binding(3) var<storage, read_write> table: array<atomic<u32>>;

var<private> line: u32;
fn flush(slot: u32, count: u32) {
    if count != 0u { atomicAdd(&table[(line * p.slots + slot) * 2u], count); }
}

#if local
var<workgroup> local_table: array<atomic<u32>, {{ local }}>;
var<private> own_copy: u32;

fn add_to(slot: u32) { atomicAdd(&local_table[(slot << p.copy_bits) + own_copy], 1u); }
#else
// Elements that follow each other into one slot are counted together first.
var<private> open_slot: u32;
var<private> open_count: u32;

fn add_to(slot: u32) {
    if slot != open_slot {
        flush(open_slot, open_count);
        open_slot = slot;
        open_count = 0u;
    }
    open_count++;
}
#endif

fn offer(number: u32) {
    if number - p.origin.x < p.slots { add_to(number - p.origin.x); }
}

#if targets
    #for j in range(targets)
var<private> prefix{{ j }}: Key;
    #endfor

// Equal prefixes are counted once, in the slots of the first. Any other key gets a slot beyond the table.
fn first_slot_of(prefix: Key) -> u32 {
    var slot = {{ 256 * targets }}u;
    #for j in range(targets) | reverse
    slot = select(slot, {{ 256 * j }}u, all(prefix == prefix{{ j }}));
    #endfor
    return slot;
}
#endif

fn visit(element: Key) {
#if slot_by == "index"
    let slot = sub64({{ widened(keyed, "element") | trim }}, p.origin);
    if slot.y == 0u && slot.x < p.slots { add_to(slot.x); }
#elif slot_by == "edges"
    offer(search(element));
#else
    let key = canonical(to_key(element));
    let digit = {{ "shr64(key, p.shift).x" if keyed.size == 8 else "(key >> p.shift)" }} & 255u;
    #if targets
    let slot = first_slot_of(key & p.prefix_mask);
    if slot < {{ 256 * targets }}u { add_to(slot + digit); }
    #else
    for (var j = 0u; j < p.targets; j++) {
        if all((key & p.prefix_mask) == prefixes[line * p.targets + j]) { offer(256u * j + digit); }
    }
    #endif
#endif
}

fn element_at(at: u32) -> Key {
    let held = load_elements(i32(at / {{ run }}u * {{ run }}u), 0);
    var element = held[0];
#for i in range(1, run)
    element = select(element, held[{{ i }}], at % {{ run }}u == {{ i }}u);
#endfor
    return element;
}

fn invoke(group: u32, member: u32) {
    if group >= p.groups { return; }
    line = group / p.spans;
    let start = line * p.length + group % p.spans * p.span;
    let stop = min(start + p.span, (line + 1u) * p.length);
#for j in range(targets)
    prefix{{ j }} = prefixes[line * {{ targets }}u + {{ j }}u];
#endfor
#if local
    own_copy = member & ((1u << p.copy_bits) - 1u);
    for (var i = member; i < (p.slots << p.copy_bits); i += WORKGROUP) { atomicStore(&local_table[i], 0u); }
    workgroupBarrier();
#else
    open_slot = 0u;
    open_count = 0u;
#endif
    // The next run is on its way while this one is visited.
    var first = (start / {{ run }}u + member) * {{ run }}u;
    let last = (stop - 1u) / {{ run }}u * {{ run }}u;
    var next = load_elements(i32(min(first, last)), 0);
    for (; first < stop; first += {{ run }}u * WORKGROUP) {
        let held = next;
        next = load_elements(i32(min(first + {{ run }}u * WORKGROUP, last)), 0);
        if first >= start && first + {{ run }}u <= stop {
#for i in range(run)
            visit(held[{{ i }}]);
#endfor
        } else {
            for (var at = max(first, start); at < min(first + {{ run }}u, stop); at++) { visit(element_at(at)); }
        }
    }
#if local
    workgroupBarrier();
    for (var slot = member; slot < p.slots; slot += WORKGROUP) {
        var count = 0u;
        let counted = {{ "first_slot_of(prefixes[line * %du + slot / 256u]) + slot %% 256u" % targets if targets else "slot" }};
        for (var i = 0u; i < 1u << p.copy_bits; i++) {
            count += atomicLoad(&local_table[(counted << p.copy_bits) + ((i + member) & ((1u << p.copy_bits) - 1u))]);
        }
        flush(slot, count);
    }
#else
    flush(open_slot, open_count);
#endif
}
