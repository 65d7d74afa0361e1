// All that the kernels for ranks, medians and modes build on.
{# Inputs:
   reducer    the `Sum` for a mean of two cells, which has the types of the input and the result
   pick       "rank", "median", "middle", "percentile" or "mode"
   omit_nan   whether NaN is left out
   footprint  whether only some cells of the box count
   axes       an `AxisVariant` for each axis
   looped     the numbers of the axes that have windows
   reads      how the kernel finds a tap: "direct", "counted" in the box, "tabled" in a buffer, or not at all
   writes     if it stores results: the cells of a run, and whether it is aligned
   own_params if given, the kernel has declared `KernelParams`
#}
#from "common/memory.wgsl" import source, sink with context
#from "numbers/cast.wgsl" import cast, nan
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"
#include "common/geometry.wgsl"
#with keyed = reducer.source, least = false, absolute = false
#include "numbers/keys.wgsl"
#endwith
#if pick == "median"
#include "common/accumulator.wgsl"
#endif
#set floats = reducer.source.kind == "f"

struct Params {
    first_group: u32,
    items: u32,      // invocations that have work
    taps: u32,       // of a window
    rank: i32,       // counted from the end if it is negative; of a percentile, its share in units of 2^-32
    min_count: u32,
    fill: U64,       // the cell of a constant border
    row: u32,        // for rank_sort.wgsl: the keys of a window's row, a power of two
    @align(16) axes: array<Axis, {{ axes | length }}>,
#if own_params is defined
    @align(16) kernel: KernelParams,
#endif
}
@group(0) @binding(0) var<uniform> p: Params;

// Sorts last. It may equal the key of the greatest integer, so integers are counted by geometry.
const ABSENT = ~Key();

var<private> base: i32;
var<private> real_cells: u32;
#for i in looped
var<private> origin{{ i }}: i32;
#endfor

fn find_window(output: u32) {
    var rest = output;
    base = 0;
    real_cells = {{ "p.taps" if footprint else "1u" }};
#for i in range(axes | length) | reverse
    let j{{ i }} = {{ "rest %% p.axes[%d].count" % i if i else "rest" }};
    rest /= p.axes[{{ i }}].count;
    #if i in looped
    let w{{ i }} = window{{ i }}(j{{ i }});
    origin{{ i }} = w{{ i }}.origin;
        #if not footprint
    real_cells *= u32(w{{ i }}.stop - w{{ i }}.first);
        #endif
    #else
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
    #endif
#endfor
}

#if reads
{{ source("in0", 1, reducer.source) }}
// The key at these offsets from the window's corner, with any junk below a narrow cell.
fn raw_key_at({% for i in looped %}offset{{ i }}: i32, {% endfor %}) -> Key {
    var cell = load_in0(base{% for i in looped %} + cell{{ i }}(origin{{ i }} + offset{{ i }}) * {{ "p.axes[%d].stride" % i if i < axes | length - 1 else 1 }}{% endfor %}, 0)[0];
    #for i in looped if axes[i].border == "constant"
    cell = select(p.fill.{{ "xy"[:reducer.source.words] }}, cell, is_inside{{ i }}(origin{{ i }} + offset{{ i }}));
    #endfor
    return to_key(cell);
}

// The same, but equal cells have equal keys, and so have all NaNs.
fn key_at({% for i in looped %}offset{{ i }}: i32, {% endfor %}) -> Key {
    let raw = raw_key_at({% for i in looped %}offset{{ i }}, {% endfor %});
    var key = {{ "canonical(raw)" if pick == "mode" else "raw & key_sub(Key(), UNIT)" }};
    #if floats
    key = lesser(key, FIRST_NAN);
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

// How many of the window's cells are numbers, given how many keys are below the NaNs'.
fn numbers(below_nan: u32) -> u32 { return {{ "below_nan" if floats else "real_cells" }}; }

// The two places in sorted order that the result comes from. They differ only for an even median.
fn places(count: u32) -> vec2<u32> {
    let last = max(count, 1u) - 1u;
#if pick == "median"
    return vec2(last / 2u, count / 2u);
#elif pick == "middle"
    return vec2(count / 2u);
#elif pick == "percentile"
    return vec2(mul_high(count, u32(p.rank)));
#else
    let rank = p.rank;
    return vec2(u32(clamp(select(rank, i32(count) + rank, rank < 0), 0, i32(last))));
#endif
}

#if writes
{{ sink("out0", 2, reducer.sink, *writes) }}
{{ cast("picked", reducer.source, reducer.sink, pick == "median") }}
const MISSING = {{ nan(reducer.sink) | trim }};
#endif

#if writes and writes[0] == 1
fn store_result(output: u32, low: Key, high: Key, count: u32) {
    var result = picked(from_key(low));
    #if pick == "median"
    if any(low != high) {
        result = value_finish(value_combine(value_lift(from_key(low)), value_lift(from_key(high))), as_divisor(U64(2u, 0u)));
    }
    #endif
    #if floats
    result = select(result, MISSING, count < {{ "p.min_count" if omit_nan else "max(p.min_count, real_cells)" }});
    #endif
    store_out0(output, array(result), 1u);
}
#endif
