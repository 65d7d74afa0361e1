// Reduces the elements that have each label into that label's slot of a table, which starts as zeros. Only integer
// atomics are used, so the order does not matter.
//
// An invocation walks down a strip of four columns. An object usually covers many elements of that in a row, so those
// are reduced in registers first. A strip may run along the border of two objects, so the last two labels are kept.
{# Inputs:
   op       "extremes": a slot has two words, the keys of the greatest and of the least value.
            "sums": it has a count, and then the sum in limbs that are 32 bits apart. Each of these has 64 bits.
   labels   their type
   values   their type; or "places", for each element's index along one axis;  or none
   limbs    how many a sum has
   rows     of a strip
#}
#from "common/memory.wgsl" import source with context
#from "numbers/cast.wgsl" import widened, is_nan
#set t = values if values not in (none, "places") else none
#set is_scaled = op == "sums" and t and t.kind == "f"
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"

// The table has `slots` slots from the label `origin` on, and there are `copies` of it, so that invocations seldom wait
// for each other even if the labels are few. Rows lie `pitch` elements apart. Places count from `start`, along an axis
// of `size` elements that lie `stride` apart.
struct Params {
    first_group: u32, items: u32, elements: u32, pitch: u32, slots: u32, copies: u32, origin: U64,
    stride: u32, size: u32, start: u32,
}
@group(0) @binding(0) var<uniform> p: Params;
{{ source("labels", 1, labels, 16 // labels.size if labels.size == 8 else 4) }}
#if t
{{ source("values", 2, t, 16 // t.size if t.size == 8 else 4) }}
#endif
#if is_scaled
@group(0) @binding(3) var<storage, read> extremes: array<vec2<u32>>;
#endif
@group(0) @binding(4) var<storage, read_write> table: array<atomic<u32>>;

alias Value = {{ t.wgsl if t else "u32" }};
alias Acc = {{ "U128" if limbs == 4 else "U64" }};
const NONE = 0xffffffffu;
const TOP = 0x80000000u;
var<private> own_copy: u32;
// What has been gathered for a slot. For floats, `scale` is the exponent field of the greatest magnitude there.
struct Gathered { slot: u32, count: u32, scale: u32, acc: Acc }
var<private> latest: Gathered;
var<private> earlier: Gathered;

#if op == "extremes"
// A key orders as its value does. That of the least value is inverted, and a NaN is above all in both. Of a value with
// 64 bits, only the high word counts.
fn gathered(acc: Acc, x: Value) -> Acc {
    #if t and t.kind == "f"
    let high = {{ "x.y" if t.size == 8 else "x" }};
    let key = high ^ (u32(i32(high) >> 31u) | TOP);
    return max(acc, select(vec2(key, ~key), vec2(NONE), {{ is_nan(t, "x") | trim }}));
    #else
    let key = {{ (widened(t, "x") | trim ~ (".y" if t.size == 8 else ".x") ~ (" ^ TOP" if t.kind == "i" else "")) if t else "x" }};
    return max(acc, vec2(key, ~key));
    #endif
}

fn flush(slot: u32, own: Gathered) {
    atomicMax(&table[2u * slot], own.acc.x);
    atomicMax(&table[2u * slot + 1u], own.acc.y);
}
#else
fn negated(a: Acc) -> Acc { return {{ "add128(~a, U128(1u, 0u, 0u, 0u))" if limbs == 4 else "sub64(U64(), a)" }}; }

    #if is_scaled
// A float in fixed point, with room for a whole strip of the greatest.
fn lifted(x: Value) -> Acc {
    let high = {{ "x.y" if t.size == 8 else "x" }};
    let field = (high & ~TOP) >> {{ t.mantissa % 32 }}u;
    let leading = (high & {{ 2 ** (t.mantissa % 32) - 1 }}u) | (min(field, 1u) << {{ t.mantissa % 32 }}u);
    let gap = latest.scale - max(field, 1u);
        #if t.size == 8
    let digits = U64(x.x, leading);
    let size = U128(select(shr64(digits, gap - 64u), shl64(digits, 64u - gap), gap < 64u), shr64(digits, gap));
        #else
    let size = shr64(U64(leading << 31u, leading >> 1u), gap);
        #endif
    return select(size, negated(size), high >= TOP);
}
    #elif t and t.size == 8
fn lifted(x: Value) -> Acc { return U128(x, U64({{ "u32(i32(x.y) >> 31u)" if t.kind == "i" else "0u" }})); }
    #else
fn lifted(x: Value) -> Acc { return {{ widened(t, "x") | trim if t else "U64(x, 0u)" }}; }
    #endif

fn gathered(acc: Acc, x: Value) -> Acc { return {{ "add128" if limbs == 4 else "add64" }}(acc, lifted(x)); }

fn add_to(cell: u32, size: u32, is_negative: bool) {
    if size == 0u { return; }
    let amount = select(U64(size, 0u), U64(0u - size, NONE), is_negative);
    let high = add64(U64(atomicAdd(&table[2u * cell], amount.x), 0u), amount).y;
    if high != 0u { atomicAdd(&table[2u * cell + 1u], high); }
}

// A negative sum is subtracted, so that its limbs do not cancel each other.
fn flush(slot: u32, own: Gathered) {
    atomicAdd(&table[{{ 2 * (1 + limbs) }}u * slot], own.count);
    let is_negative = own.acc.{{ "w" if limbs == 4 else "y" }} >= TOP;
    let size = select(own.acc, negated(own.acc), is_negative);
    #for i in range(limbs)
    add_to({{ 1 + limbs }}u * slot + {{ 1 + i }}u, size[{{ i }}], is_negative);
    #endfor
}
#endif

fn close(own: Gathered) { if own.count != 0u { flush(own_copy + own.slot, own); } }

fn turn_to(slot: u32) {
    let oldest = earlier;
    earlier = latest;
    latest = oldest;
    if slot == latest.slot { return; }
    close(oldest);
    latest = Gathered(slot, 0u, 0u, Acc());
#if is_scaled
    let keys = extremes[slot];
    latest.scale = max((max(keys.x, keys.y) & ~TOP) >> {{ t.mantissa % 32 }}u, 1u);
#endif
}

fn slot_of(label: {{ labels.wgsl }}, at: u32) -> u32 {
    let slot = sub64({{ widened(labels, "label") | trim }}, p.origin);
    return select(NONE, slot.x, slot.y == 0u && slot.x < p.slots && at < p.elements);
}

fn visit(slot: u32, x: Value) {
    if slot == NONE { return; }
    if slot != latest.slot { turn_to(slot); }
    latest.count++;
    latest.acc = gathered(latest.acc, x);
}

{# The four elements of an array from `first` on, as `<name>0` to `<name>3`. #}
#macro four(name, t)
    #set run = 2 if t.size == 8 else 4
    #for v in range(4 // run)
        let {{ name }}_run{{ v }} = load_{{ name }}(i32(first), {{ v }});
    #endfor
    #for i in range(4)
        let {{ name }}{{ i }} = {{ name }}_run{{ i // run }}[{{ i % run }}];
    #endfor
#endmacro

#if values == "places"
// A division is slow, so the four elements share two of them, unless the axis or its stride is very short.
fn places_at(first: u32) -> vec4<u32> {
    let steps = first / p.stride;
    var more = vec4(first - steps * p.stride) + vec4(0u, 1u, 2u, 3u);
    if p.stride >= 4u { more = vec4<u32>(more >= vec4(p.stride)); } else if p.stride > 1u { more /= vec4(p.stride); }
    var places = vec4(steps % p.size) + more;
    if places.w >= p.size { places %= vec4(p.size); }
    return places + vec4(p.start);
}
#endif

fn slots_at(first: u32, end: u32) -> vec4<u32> {
    if first >= end { return vec4(NONE); }
{{ four("labels", labels) }}
    return vec4({% for i in range(4) %}slot_of(labels{{ i }}, first + {{ i }}u), {% endfor %});
}

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    own_copy = item % p.copies * p.slots;
    latest = Gathered(NONE, 0u, 0u, Acc());
    earlier = latest;
    let strips = p.pitch / 4u;
    let start = item / strips * {{ rows }}u * p.pitch + item % strips * 4u;
    let end = min(start + {{ rows }}u * p.pitch, p.elements);
    // Each row's labels are loaded a turn ahead, since they decide whether its values are.
    var next = slots_at(start, end);
    for (var first = start; first < end; first += p.pitch) {
        let slots = next;
        next = slots_at(first + p.pitch, end);
        if all(slots == vec4(NONE)) { continue; }
#if t
{{ four("values", t) }}
#elif values
        let places = places_at(first);
#endif
#for i in range(4)
        visit(slots[{{ i }}], {{ "values%d" % i if t else "places[%d]" % i if values else "0u" }});
#endfor
    }
    close(earlier);
    close(latest);
}
