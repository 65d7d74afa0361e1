// All that the kernels for ranks, medians and modes build on.
{# Inputs:
   reducer     the `Sum` for a mean of two elements, which has the types of the input and the result
   pick        as in a `Select`
   omit_nan    whether NaN is left out,
   nodata      and whether some other value is
   marks_missing  whether missing elements are known by their keys
   counted     if not, whether a buffer has each window's count of the others, or else the axes give it
   tells_nan   whether the keys must also tell a NaN, which spoils its windows, from an element that is left out
   footprint   whether only some elements of the box count
   axes        an `AxisVariant` for each axis
   looped      the numbers of the axes that have windows
   reads       how the kernel finds a tap: "direct", "counted" in the box, "tabled" in a buffer, or not at all
   writes      if it stores results: the elements of a run, and whether it is aligned
   own_params  if given, the kernel has declared `KernelParams`
#}
#from "common/memory.wgsl" import source, sink with context
#from "map/formulas/opaque.wgsl" import opaque
#from "numbers/cast.wgsl" import cast, nan
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"
#include "window/common/geometry.wgsl"
#with keyed = reducer.source, least = false, absolute = false
#include "numbers/keys.wgsl"
#endwith
#if pick == "median"
#include "window/common/accumulator.wgsl"
#elif pick == "quantile"
    #with work = reducer.work
#include "numbers/arithmetic.wgsl"
    #endwith
#endif
#include "window/common/missing.wgsl"
#set floats = reducer.source.kind == "f"

struct Params {
    first_group: u32,
    items: u32,      // invocations that have work
    taps: u32,       // of a window
    rank: i32,       // counted from the end if it is negative
    share: U64,      // of a quantile or a percentile, in units of 2^-64
    fill: U64,       // the element of a constant border
    row: u32,        // for rank_sort.wgsl: the keys of a window's row, a power of two
    zero: u32,
    @align(16) missing: MissingParams,
#if reducer.params()
    @align(16) reducer: ReducerParams,
#endif
    @align(16) axes: array<Axis, {{ axes | length }}>,
#if own_params is defined
    @align(16) kernel: KernelParams,
#endif
}

// Sorts last. Unless missing elements are marked, it may equal the key of the greatest integer.
const ABSENT = ~Key();
const FIRST_MISSING = {{ "FIRST_NAN" if floats else "ABSENT" }};

fn is_missing(key: Key) -> bool { return {{ "!below(key, FIRST_MISSING)" if marks_missing else "false" }}; }

#if nodata and not floats
// The keys above that of the nodata value move down a step, which leaves ABSENT to the missing elements.
fn nodata_key() -> Key { return to_key(p.missing.nodata.{{ "xy"[:reducer.source.words] }}); }
fn closed_up(key: Key) -> Key { return select(key, key_sub(key, UNIT), below(nodata_key(), key)); }
fn element_of(key: Key) -> Key { return from_key(select(key_add(key, UNIT), key, below(key, nodata_key()))); }
#else
fn closed_up(key: Key) -> Key { return key; }
fn element_of(key: Key) -> Key { return from_key(key); }
#endif

#if counted
@group(0) @binding(7) var<storage, read> counts: array<u32>;
#endif
var<private> base: i32;
var<private> real_elements: u32;
#for i in looped
var<private> origin{{ i }}: i32;
#endfor

fn find_window(output: u32) {
    var rest = output;
    base = 0;
    real_elements = {{ "p.taps" if footprint else "1u" }};
#for i in range(axes | length) | reverse
    let j{{ i }} = {{ "rest %% p.axes[%d].count" % i if i else "rest" }};
    rest /= p.axes[{{ i }}].count;
    #if i in looped
    let w{{ i }} = window{{ i }}(j{{ i }});
    origin{{ i }} = w{{ i }}.origin;
        #if not footprint
    real_elements *= u32(w{{ i }}.stop - w{{ i }}.first);
        #endif
    #else
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
    #endif
#endfor
#if counted
    real_elements = counts[output];
#endif
}

#if reads
{{ source("in0", 1, reducer.source) }}
// The key at these offsets from the window's corner, with any junk below a narrow element.
fn raw_key_at({% for i in looped %}offset{{ i }}: i32, {% endfor %}) -> Key {
    var element = load_in0(base{% for i in looped %} + element{{ i }}(origin{{ i }} + offset{{ i }}) * {{ "p.axes[%d].stride" % i if i < axes | length - 1 else 1 }}{% endfor %}, 0)[0];
    #for i in looped if axes[i].border == "constant"
    element = select(p.fill.{{ "xy"[:reducer.source.words] }}, element, is_inside{{ i }}(origin{{ i }} + offset{{ i }}));
    #endfor
    return to_key(element);
}

// The same, but equal elements have equal keys, and so have all NaNs.
fn key_at({% for i in looped %}offset{{ i }}: i32, {% endfor %}) -> Key {
    let raw = raw_key_at({% for i in looped %}offset{{ i }}, {% endfor %});
    var key = {{ "canonical(raw)" if pick == "mode" else "raw & key_sub(Key(), UNIT)" }};
    key = {{ "lesser(key, FIRST_NAN)" if floats else "closed_up(key)" }};
    #if nodata
    key = select(key, ABSENT, is_nodata(from_key(raw), p.missing));
    #endif
    #for i in looped if axes[i].border == "skip"
    key = select(ABSENT, key, is_inside{{ i }}(origin{{ i }} + offset{{ i }}));
    #endfor
    return key;
}
#endif

#if reads == "tabled"
@group(0) @binding(3) var<storage, read> offsets: array<i32>;

fn tap(t: u32) -> Key {
    return key_at({% for i in looped %}offsets[t * {{ loop.length }}u + {{ loop.index0 }}u], {% endfor %});
}
#elif reads == "counted"
fn tap(t: u32) -> Key {
    var rest = t;
    #for i in looped | reverse
    let extent{{ i }} = u32(p.axes[{{ i }}].reach.stop.base - p.axes[{{ i }}].reach.start.base);
    let offset{{ i }} = i32(rest % extent{{ i }});
    rest /= extent{{ i }};
    #endfor
    return key_at({% for i in looped %}offset{{ i }}, {% endfor %});
}
#endif

// What a key adds to its window's counts: that of the numbers, and that of the numbers and NaNs.
fn counts_of(key: Key) -> vec2<u32> { return vec2(u32(!is_missing(key)), u32(any(key != ABSENT))); }

// How many numbers the window has, given those counts.
fn numbers(by_keys: vec2<u32>) -> u32 {
#if tells_nan
    real_elements = by_keys.y;
#endif
    return {{ "by_keys.x" if marks_missing else "real_elements" }};
}

// The share of `n` in fixed point: its fraction in two words, then its whole part. Within 2^-40 it is a whole number,
// as it is when floats compute 0.3 * 10.
fn share_of(n: u32) -> U128 {
    let exact = mul128(p.share, U64(n, 0u));
    let raised = add128(exact, U128(1u << 24u, 0u, 0u, 0u));
    return select(exact, U128(U64(), raised.zw), less64(raised.xy, U64(1u << 25u, 0u)));
}

// The two places in sorted order that the result comes from. They differ only for an even median, or a quantile.
fn places(count: u32) -> vec2<u32> {
    let last = max(count, 1u) - 1u;
#if pick == "median"
    return vec2(last / 2u, count / 2u);
#elif pick == "middle"
    return vec2(count / 2u);
#elif pick == "percentile"
    return vec2(min(share_of(count).z, last));
#elif pick == "quantile"
    let place = share_of(last);
    return vec2(place.z, place.z + u32(!is_zero64(place.xy)));
#else
    let rank = p.rank;
    return vec2(u32(clamp(select(rank, i32(count) + rank, rank < 0), 0, i32(last))));
#endif
}

#if writes
{{ sink("out0", 2, reducer.sink, *writes) }}
{{ cast("picked", reducer.source, reducer.sink, pick in ("median", "quantile")) }}
const MISSING = {{ nan(reducer.sink) | trim }};
#endif

#if writes
    #if pick == "quantile"
{{ cast("to_work", reducer.source, reducer.work) }}
{{ cast("to_sink", reducer.work, reducer.sink, true) }}
{{ opaque("p.zero") }}
// The weight is opaque because fast-math would multiply the element by the whole 64-bit share first, which overflows.
fn part_of(key: Key, share: U64) -> Float {
    return multiply(to_work(element_of(key)), opaque_u{{ 8 * reducer.work.size }}(scaled(from_integer(share), -64)));
}

    #endif
fn result_of(low: Key, high: Key, count: u32) -> {{ reducer.sink.wgsl }} {
    var result = picked(element_of(low));
    #if pick == "median"
    if any(low != high) {
        result = value_finish(value_combine(value_lift(element_of(low)), value_lift(element_of(high))), as_divisor(U64(2u, 0u)));
    }
    #elif pick == "quantile"
    if any(low != high) {
        let beyond = share_of(count - 1u).xy;
        result = to_sink(add(part_of(low, sub64(U64(), beyond)), part_of(high, beyond)));
        #if reducer.source == reducer.sink
        // Rounding must not take it past either element. Between opposite infinities it is NaN.
        let between = lesser(greater(to_key(result), to_key(element_of(low))), to_key(element_of(high)));
        result = select(from_key(between), result, is_nan_key(to_key(result)));
        #endif
    }
    #endif
    #if floats and not omit_nan
    return unless_too_few(select(result, MISSING, count < real_elements), real_elements, p.missing);
    #else
    return unless_too_few(result, count, p.missing);
    #endif
}
    #if writes[0] == 1

fn store_result(output: u32, low: Key, high: Key, count: u32) { store_out0(output, array(result_of(low, high, count)), 1u); }
    #endif
#endif
