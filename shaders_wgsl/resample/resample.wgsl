// Samples a B-spline at positions that are an affine function of each result's index, or that come from an array.
// Positions are in fixed point, so they are as exact at the far end of an axis as at its start, and in every tile.
//
// An invocation takes several results along one axis, and finds the taps along any axis that this does not move on
// once. If it takes several columns too, they share the other taps.
{# Inputs:
   source, result  their types. The result is a float, unless every order is 0.
   orders          for each axis of the source: the spline's order there, which is 0 or that of all the others
   mode            as scipy names it
   uses            for each axis of the source, the axes of the result that its position depends on
   coordinates     in place of that, the type of an array that has the positions along its first axis; else none
   precise         whether a position has 64 bits on each side of the point, or 32
   partial         whether taps that lie in the source but not in its binding count as 0
   is_bounded      whether a result, which is float32 or float64, is kept between its taps
   rank, down      the axes of the result, and the one that an invocation moves along
   run, columns    how many results it takes along that, and in how many columns, which lie a workgroup's width apart
   unrolled        the most taps whose loops are written out
#}
#from "common/memory.wgsl" import source as reading with context
#from "numbers/cast.wgsl" import cast
#set order = orders | max
#set lacks = partial or mode == "grid-constant"
#set is_periodic = mode not in ("constant", "grid-constant", "nearest")
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#set copies_params = true
#include "common/grid.wgsl"
#if is_bounded
    #with keyed = result, least = false, absolute = false
#include "numbers/keys.wgsl"
    #endwith
#endif

// The binding has `held` of the axis's `size` elements, from `origin` on and round the end. Positions from 0 to `top`
// are inside. A position is `offset` plus each index of the result times its step.
struct Axis { size: u32, origin: u32, held: u32, stride: u32, top: U128, offset: U128, steps: array<U128, {{ rank }}> }
struct Side { @align(16) size: u32 }
struct Term { @align(16) value: {{ result.wgsl }} }
// A workgroup is 2^`across_bits` invocations wide. There are `tiles` of them across the `inner` results after the axis
// `down`, and `bands` along it. Each weight is a polynomial, whose `terms` start with the highest.
struct Params {
    first_group: u32, groups: u32, count: u32, inner: u32, tiles: u32, bands: u32, across_bits: u32, zero: i32,
    @align(16) constant: Term,
    sides: array<Side, {{ rank }}>,
    axes: array<Axis, {{ orders | length }}>,
    terms: array<Term, {{ (order + 1) ** 2 }}>,
}
alias Value = {{ result.wgsl }};
{{ reading("elements", 1, source) }}
#if coordinates
{{ reading("coordinates", 2, coordinates) }}
#endif
@group(0) @binding(3) var<storage, read_write> results: array<Value>;
#if coordinates and is_periodic
@group(0) @binding(4) var<storage, read_write> fault: atomic<u32>;
#endif
{{ cast("converted", source, result) }}

#if precise
alias Fixed = U128;
fn fixed(given: U128) -> Fixed { return given; }
fn plus(a: Fixed, b: Fixed) -> Fixed { return add128(a, b); }
fn times(a: Fixed, n: u32) -> Fixed { return add128(mul128(a.xy, U64(n, 0u)), U128(0u, 0u, a.z * n, 0u)); }
fn whole_of(a: Fixed) -> i32 { return i32(a.z); }
fn fraction_of(a: Fixed) -> U64 { return a.xy; }
fn with_whole(a: Fixed, whole: i32) -> Fixed { return U128(a.xy, u32(whole), 0u); }
fn is_beyond(a: Fixed, top: Fixed) -> bool { return select(a.z > top.z, less64(top.xy, a.xy), a.z == top.z); }
#else
alias Fixed = U64;
fn fixed(given: U128) -> Fixed { return given.yz; }
fn plus(a: Fixed, b: Fixed) -> Fixed { return add64(a, b); }
fn times(a: Fixed, n: u32) -> Fixed { return mul64(a, n); }
fn whole_of(a: Fixed) -> i32 { return i32(a.y); }
fn fraction_of(a: Fixed) -> U64 { return U64(0u, a.x); }
fn with_whole(a: Fixed, whole: i32) -> Fixed { return U64(a.x, u32(whole)); }
fn is_beyond(a: Fixed, top: Fixed) -> bool { return less64(top, a); }
#endif

// Whether this result is the constant.
var<private> is_outside: bool;

#if coordinates
fn position_at(at: u32) -> Fixed {
    let bits = load_coordinates(i32(at), 0)[0];
    let x = unpack_float({{ "bits" if coordinates.size == 8 else "U64(bits, 0u)" }}, {{ coordinates.mantissa }}u, {{ coordinates.exponent }}u);
    let down = u32(-x.exponent);
    let whole = select(shr64(x.digits, down), shl64(x.digits, u32(x.exponent)), x.exponent > 0);
    let is_huge = x.exponent + {{ coordinates.mantissa }} >= 30;
    let fraction = select(shr64(x.digits, down - 64u), shl64(x.digits, 64u - down), down < 64u);
    let size = select(U128(select(fraction, U64(), x.exponent > 0), whole), U128(0u, 0u, 1u << 30u, 0u), is_huge);
    is_outside = is_outside || x.nan;
    #if is_periodic
    if is_huge && !x.nan { atomicStore(&fault, 1u); }
    #endif
    return select(size, add128(~size, U128(1u, 0u, 0u, 0u)), x.negative);
}
#endif

fn modulo(a: i32, period: u32) -> u32 {
    let rest = u32(select(a, ~a, a < 0)) % period;
    return select(rest, period - 1u - rest, a < 0);
}

// The element that the border puts at an index, or -1 for the constant.
fn element_at(index: i32, size: u32) -> i32 {
#if mode == "nearest"
    return clamp(index, 0, i32(size) - 1);
#elif mode == "grid-constant"
    return select(-1, index, u32(index) < size);
#elif mode == "grid-wrap"
    return i32(modulo(index, size));
#else
    let period = {{ "2u * size" if mode == "reflect" else "max(2u * size - 2u, 1u)" }};
    let phase = modulo(index, period);
    return i32(select(phase, period - phase{{ " - 1u" if mode == "reflect" }}, phase >= size));
#endif
}

// Where that element lies in the binding. It is -2 for the constant, and -1 if the binding lacks it.
fn offset_of(element: i32, axis: Axis) -> i32 {
    let own = u32(element) - axis.origin + select(0u, axis.size, u32(element) < axis.origin);
    return select(select({{ -1 if partial else 0 }}, i32(own * axis.stride), own < axis.held), -2, element < 0);
}

{# Writes its body once for each value of `name`, or else in a loop. FXC would unroll one whose end it knew. #}
#macro repeat(name, count, is_unrolled)
    #for i in range(count) if is_unrolled
    { let {{ name }} = {{ i }};
{{ caller() }}
    }
    #else
    for (var {{ name }} = 0; {{ name }} < {{ count }} + p.zero; {{ name }}++) {
{{ caller() }}
    }
    #endfor
#endmacro

#if order
    #with work = result
#include "numbers/arithmetic.wgsl"
    #endwith
#endif

#for n in orders | unique
struct Taps{{ n }} { offsets: array<i32, {{ n + 1 }}>, weights: array<Value, {{ n + 1 }}> }

fn taps{{ n }}(given: Fixed, axis: Axis) -> Taps{{ n }} {
    var position = given;
    #if mode == "constant"
    is_outside = is_outside || is_beyond(position, fixed(axis.top));
    #elif mode == "wrap"
    // The first and the last element are one place. A position before it ends on the last, and one beyond on the first.
    if is_beyond(position, fixed(axis.top)) {
        let rest = modulo(whole_of(position), max(axis.size - 1u, 1u));
        let is_last = whole_of(position) < 0 && rest == 0u && is_zero64(fraction_of(position));
        position = with_whole(position, i32(select(rest, axis.size - 1u, is_last)));
    }
    #endif
    #if n % 2 == 0
    position = plus(position, fixed(U128(0u, 0x80000000u, 0u, 0u)));
    #endif
    let first = whole_of(position) - {{ n // 2 }};
    let own = u32(first) - axis.origin;
    // FXC cannot write to a place in a struct's array that a loop chooses.
    var offsets: array<i32, {{ n + 1 }}>;
    var weights: array<Value, {{ n + 1 }}>;
    if own < axis.held && own + {{ n }}u < min(axis.held, axis.size - axis.origin) {
    #call repeat("j", n + 1, true)
        offsets[j] = i32((own + u32(j)) * axis.stride);
    #endcall
    } else {
    #call repeat("j", n + 1, unrolled > 1)
        var element = element_at(first + j, axis.size);
        #if n == 0 and mode in ("mirror", "reflect")
        // Halfway between two elements it takes the later one, also where they are mirrored.
        if is_zero64(fraction_of(position)) { element = max(element, element_at(first - 1, axis.size)); }
        #endif
        offsets[j] = offset_of(element, axis);
    #endcall
    }
    #if n
    let fraction = fraction_of(position);
    let t = {{ "scaled(from_integer(fraction), -64)" if result.size == 8 else "real_bits(f32(fraction.y) * 0x1p-32f)" }};
        #call repeat("j", n + 1, unrolled > 1)
        var weight = p.terms[j * {{ n + 1 }}].value;
            #call repeat("k", n, unrolled > 1)
        weight = add(multiply(weight, t), p.terms[j * {{ n + 1 }} + k + 1].value);
            #endcall
        weights[j] = weight;
        #endcall
    #endif
    return Taps{{ n }}(offsets, weights);
}

#endfor
// `lack` is the least of the offsets that `at` is the sum of.
fn tap(at: i32, lack: i32) -> Value {
#if lacks
    let element = converted(load_elements(select(at, 0, lack < 0), 0)[0]);
    return select(element, select(Value(), p.constant.value, lack == -2), lack < 0);
#else
    return converted(load_elements(at, 0)[0]);
#endif
}

{# Sets `sum<i>` to the weighted sum over the taps along the axes from `i` on. #}
#macro summed(i)
    #if i == orders | length
    let sum{{ i }} = tap(at{{ i }}, lack{{ i }});
        #if is_bounded
    low = lesser(low, to_key(sum{{ i }}));
    high = greater(high, to_key(sum{{ i }}));
        #endif
    #else
    var sum{{ i }} = Value();
        #call repeat("j", orders[i] + 1, (order + 1) ** (orders[i:] | select | list | length) <= unrolled or not orders[i])
    let at{{ i + 1 }} = at{{ i }} + along{{ i }}.offsets[j];
    let lack{{ i + 1 }} = min(lack{{ i }}, along{{ i }}.offsets[j]);
{{ summed(i + 1) }}
    sum{{ i }} = {{ "add(sum%d, multiply(along%d.weights[j], sum%d))" % (i, i, i + 1) if orders[i] else "sum%d" % (i + 1) }};
        #endcall
    #endif
#endmacro

{# Sets `index<k>` for some axes of the result, from their flat index. #}
#macro unravel(flat, axes)
    #for k in axes | reverse
    let rest{{ k }} = {{ flat if loop.first else "rest%d / p.sides[%d].size" % (k + 1, k + 1) }};
    let index{{ k }} = rest{{ k }}{{ " %% p.sides[%d].size" % k if not loop.last }};
    #endfor
#endmacro

#macro position(i)
    var position{{ i }} = fixed(p.axes[{{ i }}].offset);
    #for k in uses[i]
    position{{ i }} = plus(position{{ i }}, times(fixed(p.axes[{{ i }}].steps[{{ k }}]), index{{ k }}));
    #endfor
#endmacro

fn invoke(group: u32, member: u32) {
    let column = ((group % p.tiles * {{ columns }}u) << p.across_bits) + (member & ((1u << p.across_bits) - 1u));
    if group >= p.groups || column >= p.inner { return; }
    let height = WORKGROUP >> p.across_bits;
    let outer = group / p.tiles / p.bands;
    var index{{ down }} = group / p.tiles % p.bands * height * {{ run }}u + (member >> p.across_bits);
{{ unravel("outer", range(down)) }}
{{ unravel("column", range(down + 1, rank)) }}
#set fixed_axes = []
#for own in uses
    #if down in own
{{ position(loop.index0) }}
    let step{{ loop.index0 }} = times(fixed(p.axes[{{ loop.index0 }}].steps[{{ down }}]), height);
    #else
        #set _ = fixed_axes.append(loop.index0)
    #endif
#endfor
#for c in range(columns)
    // A column beyond the end repeats the first.
    let column{{ c }} = select(column, column + ({{ c }}u << p.across_bits), column + ({{ c }}u << p.across_bits) < p.inner);
    is_outside = false;
    #for i in fixed_axes
    var column{{ c }}_along{{ i }}: Taps{{ orders[i] }};
    {
{{ unravel("column%d" % c, range(down + 1, rank)) }}
{{ position(i) }}
        column{{ c }}_along{{ i }} = taps{{ orders[i] }}(position{{ i }}, p.axes[{{ i }}]);
    }
    #endfor
    let stays_outside{{ c }} = is_outside;
#endfor
    for (var turn = 0; turn < {{ run }} && index{{ down }} < p.sides[{{ down }}].size; turn++) {
        let row = (outer * p.sides[{{ down }}].size + index{{ down }}) * p.inner;
        is_outside = false;
#for i in range(orders | length) if i not in fixed_axes
    #if coordinates
        var along{{ i }} = taps{{ orders[i] }}(plus(position_at({{ i }}u * p.count + row + column), p.axes[{{ i }}].offset), p.axes[{{ i }}]);
    #else
        var along{{ i }} = taps{{ orders[i] }}(position{{ i }}, p.axes[{{ i }}]);
        position{{ i }} = plus(position{{ i }}, step{{ i }});
    #endif
#endfor
#for c in range(columns)
        var value{{ c }} = p.constant.value;
#endfor
        if !is_outside{{ " && !stays_outside0" if columns == 1 }} {
#for c in range(columns)
            {
    #for i in fixed_axes
                var along{{ i }} = column{{ c }}_along{{ i }};
    #endfor
                let at0 = 0;
                let lack0 = 0;
    #if is_bounded
                var low = ~Key();
                var high = Key();
    #endif
{{ summed(0) }}
    #if is_bounded
                // Rounding must not take a straight line beyond its ends.
                let found = to_key(sum0);
                sum0 = select(from_key(lesser(greater(found, low), high)), sum0, is_nan_key(found));
    #endif
                value{{ c }} = select(sum0, value{{ c }}, stays_outside{{ c }});
            }
#endfor
        }
#for c in range(columns)
        results[row + column{{ c }}] = value{{ c }};
#endfor
        index{{ down }} += height;
    }
}
