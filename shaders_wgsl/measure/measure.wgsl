// Reduces the elements that have each label into that label's slot of a table, which starts as zeros. Only integer
// atomics are used, so the order does not matter.
//
// An invocation walks down a strip of four columns. An object usually covers many elements of that in a row, so those
// are reduced in registers first. A strip may run along the border of two objects, so the last two labels are kept.
{# Inputs:
   op       "extremes": for the values and for each axis, a slot has two words: the keys of the greatest and the least.
            "sums": it has a count, and then for each of those a sum in limbs that are 32 bits apart. All have 64 bits.
   labels   their type
   t        that of the values, or none
   axes     along how many axes the elements' indices are reduced too
   limbs    how many the sum of the values has
   cells    of a slot
   rows     of a strip
   device   the `Limits`
#}
#from "common/memory.wgsl" import source with context
#from "numbers/cast.wgsl" import widened, is_nan
#set sums_floats = op == "sums" and t and t.kind == "f"
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"

// The table has `slots` slots from the label `origin` on, and there are `copies` of it, so that invocations seldom wait
// for each other even if the labels are few. Rows lie `pitch` elements apart. Indices count from `start`, along an axis
// of `size` elements that lie `stride` apart.
struct Axis { @align(16) stride: u32, size: u32, start: u32 }
struct Params {
    first_group: u32, items: u32, elements: u32, pitch: u32, slots: u32, copies: u32, origin: U64,
#for i in range(axes)
    axis{{ i }}: Axis,
#endfor
}
{{ source("labels", 1, labels, 16 // labels.size if labels.size == 8 else 4) }}
#if t
{{ source("values", 2, t, 16 // t.size if t.size == 8 else 4) }}
#endif
#if sums_floats and t.size == 8
@group(0) @binding(3) var<storage, read> extremes: array<vec2<u32>>;
#endif
@group(0) @binding(4) var<storage, read_write> table: array<atomic<u32>>;

alias Value = {{ t.wgsl if t else "u32" }};
alias Acc = {{ "U128" if limbs == 4 else "U64" }};
const NONE = 0xffffffffu;
const TOP = 0x80000000u;
var<private> own_copy: u32;
// What has been gathered for a slot. Floats are summed in fixed point, with room for a whole strip of those whose
// exponent field is `scale`. `infinite` has a bit for each sign of infinity, and a NaN sets both.
struct Gathered {
    slot: u32, count: u32, scale: u32, infinite: u32, acc: Acc,
#for i in range(axes)
    along{{ i }}: U64,
#endfor
}
var<private> latest: Gathered;
var<private> earlier: Gathered;

#if op == "extremes"
fn with_index(acc: U64, index: u32) -> U64 { return max(acc, U64(index, ~index)); }

    #if t
// A key orders as its value does. That of the least value is inverted, and a NaN is above all in both. Of a value with
// 64 bits, only the high word counts.
fn gather(x: Value) {
        #if t.kind == "f"
    let high = {{ "x.y" if t.size == 8 else "x" }};
    let key = high ^ (u32(i32(high) >> 31u) | TOP);
    latest.acc = max(latest.acc, select(vec2(key, ~key), vec2(NONE), {{ is_nan(t, "x") | trim }}));
        #else
    latest.acc = with_index(latest.acc, {{ widened(t, "x") | trim ~ (".y" if t.size == 8 else ".x") ~ (" ^ TOP" if t.kind == "i" else "") }});
        #endif
}
    #endif

fn flush(row: u32, own: Gathered) {
    #for name in (["acc"] if t else []) + range(axes) | list
    atomicMax(&table[row + {{ 2 * loop.index0 }}u], own.{{ name if name is string else "along%d" % name }}.x);
    atomicMax(&table[row + {{ 2 * loop.index0 + 1 }}u], own.{{ name if name is string else "along%d" % name }}.y);
    #endfor
}
#else
fn with_index(acc: U64, index: u32) -> U64 { return add64(acc, U64(index, 0u)); }

fn negated(a: Acc) -> Acc { return {{ "add128(~a, U128(1u, 0u, 0u, 0u))" if limbs == 4 else "sub64(U64(), a)" }}; }

fn add_to(cell: u32, size: u32, is_negative: bool) {
    if size == 0u { return; }
    let amount = select(U64(size, 0u), U64(0u - size, NONE), is_negative);
    let high = add64(U64(atomicAdd(&table[2u * cell], amount.x), 0u), amount).y;
    if high != 0u { atomicAdd(&table[2u * cell + 1u], high); }
}

// A negative sum is subtracted, so that its limbs do not cancel each other.
fn flush_sum(row: u32, own: Gathered) {
    let is_negative = own.acc.{{ "w" if limbs == 4 else "y" }} >= TOP;
    let size = select(own.acc, negated(own.acc), is_negative);
    #if sums_floats and t.size == 4
    // The limbs span all exponents, and the sum falls into three of them.
    let moved = U128(shl64(size, own.scale % 32u), shr64(size, 64u - own.scale % 32u));
        #for i in range(3)
    add_to(row + own.scale / 32u + {{ i }}u, moved[{{ i }}], is_negative);
        #endfor
    #else
        #for i in range(limbs)
    add_to(row + {{ 1 + i }}u, size[{{ i }}], is_negative);
        #endfor
    #endif
}

fn flush(row: u32, own: Gathered) {
    atomicAdd(&table[2u * row], own.count);
    flush_sum(row, own);
    #if sums_floats and t.size == 4
    add_to(row + {{ limbs - 1 }}u, own.infinite & 1u, false);
    add_to(row + {{ limbs }}u, own.infinite >> 1u, false);
    #endif
    #for i in range(axes)
    add_to(row + {{ 1 + limbs + 2 * i }}u, own.along{{ i }}.x, false);
    add_to(row + {{ 2 + limbs + 2 * i }}u, own.along{{ i }}.y, false);
    #endfor
}

    #if sums_floats and t.size == 4
// The sum in registers is exact for 32 exponents. An element with any other moves them, which is rare in real images.
fn gather(x: Value) {
    let field = (x & ~TOP) >> 23u;
    let leading = (x & 0x7fffffu) | (min(field, 1u) << 23u);
    if latest.scale - max(field, 1u) > 31u && leading != 0u {
        if field == 255u {
            latest.infinite |= select(1u << (x >> 31u), 3u, leading != 0x800000u);
            return;
        }
        flush_sum((own_copy + latest.slot) * {{ cells }}u, latest);
        latest.scale = clamp(field + 8u, 32u, 254u);
        latest.acc = Acc();
    }
    let size = shr64(U64(leading << 31u, leading >> 1u), latest.scale - max(field, 1u));
    latest.acc = add64(latest.acc, select(size, negated(size), x >= TOP));
}
    #elif sums_floats
// The scale is that of the label's greatest magnitude, and digits far below that are dropped.
fn gather(x: Value) {
    let field = (x.y & ~TOP) >> 20u;
    let digits = U64(x.x, (x.y & 0xfffffu) | (min(field, 1u) << 20u));
    let gap = latest.scale - max(field, 1u);
    let size = U128(select(shr64(digits, gap - 64u), shl64(digits, 64u - gap), gap < 64u), shr64(digits, gap));
    latest.acc = add128(latest.acc, select(size, negated(size), x.y >= TOP));
}
    #elif t and t.size == 8
fn gather(x: Value) { latest.acc = add128(latest.acc, U128(x, U64({{ "u32(i32(x.y) >> 31u)" if t.kind == "i" else "0u" }}))); }
    #elif t
fn gather(x: Value) { latest.acc = add64(latest.acc, {{ widened(t, "x") | trim }}); }
    #endif
#endif

fn close(own: Gathered) { if own.count != 0u { flush((own_copy + own.slot) * {{ cells }}u, own); } }

fn turn_to(slot: u32) {
    let oldest = earlier;
    earlier = latest;
    latest = oldest;
    if slot == latest.slot { return; }
    close(oldest);
    latest = Gathered();
    latest.slot = slot;
#if sums_floats and t.size == 8
    let keys = extremes[slot];
    latest.scale = max((max(keys.x, keys.y) & ~TOP) >> 20u, 1u);
#else
    latest.scale = earlier.scale;
#endif
}

fn slot_of(label: {{ labels.wgsl }}, at: u32) -> u32 {
    let slot = sub64({{ widened(labels, "label") | trim }}, p.origin);
    return select(NONE, slot.x, slot.y == 0u && slot.x < p.slots && at < p.elements);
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

#if axes
// A division is slow, so the four elements share two of them, unless the axis or its stride is very short.
fn indices_at(first: u32, axis: Axis) -> vec4<u32> {
    let steps = first / axis.stride;
    var more = vec4(first - steps * axis.stride) + vec4(0u, 1u, 2u, 3u);
    if axis.stride >= 4u { more = vec4<u32>(more >= vec4(axis.stride)); } else if axis.stride > 1u { more /= vec4(axis.stride); }
    var indices = vec4(steps % axis.size) + more;
    if indices.w >= axis.size { indices %= vec4(axis.size); }
    return indices + vec4(axis.start);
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
    latest = Gathered();
    latest.slot = NONE;
    earlier = latest;
    let strips = p.pitch / 4u;
    let start = item / strips * {{ rows }}u * p.pitch + item % strips * 4u;
    let end = min(start + {{ rows }}u * p.pitch, p.elements);
    // Each row's labels are loaded a turn ahead, since they decide whether its values are.
    var next = slots_at(start, end);
    for (var first = start; first < end; first += p.pitch) {
#if device.software
        // A software driver runs all of a loop's body, even for rows that skip it. So empty rows get a loop of their
        // own.
        while first < end && all(next == vec4(NONE)) {
            first += p.pitch;
            next = slots_at(first, end);
        }
#endif
        let slots = next;
        next = slots_at(first + p.pitch, end);
        if all(slots == vec4(NONE)) { continue; }
#if t
{{ four("values", t) }}
#endif
#for k in range(axes)
        let indices{{ k }} = indices_at(first, p.axis{{ k }});
#endfor
#for i in range(4)
        if slots[{{ i }}] != NONE {
            if slots[{{ i }}] != latest.slot { turn_to(slots[{{ i }}]); }
            latest.count++;
    #if t
            gather(values{{ i }});
    #endif
    #for k in range(axes)
            latest.along{{ k }} = with_index(latest.along{{ k }}, indices{{ k }}[{{ i }}]);
    #endfor
        }
#endfor
    }
    close(earlier);
    close(latest);
}
