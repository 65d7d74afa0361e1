// The variance and the standard deviation, by Chan's rule for merging means and sums of squared deviations.
// One float cannot hold a mean finely enough when it is large beside the deviations. So a mean is `center`, one of
// the window's own elements, plus a small `offset`, and a flat window gives exactly 0. `squares` is in units of
// 4^scale, which keeps it from overflow and underflow. Elements are halved, so that no difference overflows.
{# Inputs:
   reducer  a `Variance`
#}
#from "numbers/cast.wgsl" import cast, nan
#set work, source = reducer.work, reducer.source
#include "numbers/arithmetic.wgsl"

// Drivers simplify float algebra, but cannot see through a zero that they are not told of.
struct ReducerParams { ddof: U64, rooted: u32, zero: u32 }

{{ cast("to_work", source, work) }}
{{ cast("to_sink", work, reducer.sink) }}
fn value_identity() -> Value { return Value(ZERO, ZERO, ZERO, {{ "0u" if work.size == 4 else "U64(0u, 0u)" }}, LEAST_SCALE); }

fn value_lift(element: {{ source.wgsl }}) -> Value {
#if source.kind != "f" and source.size == 8
    // A float64 holds either part of a 64-bit integer exactly.
    let center = to_work(element & U64(0xfffff800u, 0xffffffffu));
    let offset = scaled(from_integer(U64(element.x & 0x7ffu, 0u)), -1);
#else
    let center = to_work(element);
    let offset = ZERO;
#endif
    let squares = select({{ nan(work) | trim }}, ZERO, is_finite(center));
    return Value(scaled(center, -1), offset, squares, {{ "ONE" if work.size == 4 else "U64(1u, 0u)" }}, LEAST_SCALE);
}

// A float32 counts in its own type, and a float64 in integers.
#if work.size == 4
fn count_sum(a: Float, b: Float) -> Float { return add(a, b); }
fn count_float(count: Float) -> Float { return count; }
fn per_element(x: Float, count: Float) -> Float { return real_bits(real(x) / real(count)); }

fn freedom(count: Float) -> Float {
    let ddof = f32(p.reducer.ddof.y) * 4294967296.0 + f32(p.reducer.ddof.x);
    return real_bits(max(real(count) - ddof, 0.0));
}
#else
fn count_sum(a: U64, b: U64) -> U64 { return add64(a, b); }
fn count_float(count: U64) -> Float { return from_integer(count); }
fn per_element(x: Float, count: U64) -> Float { return divided(x, count); }

fn freedom(count: U64) -> U64 {
    let ddof = p.reducer.ddof;
    return select(sub64(count, ddof), U64(), less64(count, ddof));
}
#endif

fn value_combine(a: Value, b: Value) -> Value {
    let count = count_sum(a.count, b.count);
    let apart = subtract(b.center, a.center) ^ Float(p.reducer.zero);
    let delta = add(apart, subtract(b.offset, a.offset));
    let share_of_a = per_element(count_float(a.count), count);
    let share_of_b = per_element(count_float(b.count), count);
    // The nearer center is kept, so that one stray element cannot stay the center of many.
    let from_a = add(a.offset, multiply(delta, share_of_b));
    let from_b = subtract(b.offset, multiply(delta, share_of_a));
    let nearer_b = is_smaller(from_b, from_a);

    let scale = max(max(a.scale, b.scale), scale_of(delta));
    let step = scaled(delta, SCALE_BIAS - i32(scale));
    let within = add(rescaled(a.squares, a.scale, scale), rescaled(b.squares, b.scale, scale));
    let between = multiply(multiply(step, step), multiply(count_float(a.count), share_of_b));
    let center = select(a.center, b.center, nearer_b);
    let merged = Value(center, select(from_a, from_b, nearer_b), add(within, between), count, scale);
    return select_value(select_value(merged, a, all(b.count == ZERO)), b, all(a.count == ZERO));
}

fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    let variance = per_element(a.squares, freedom(a.count));
    let up = i32(a.scale) - SCALE_BIAS;
    var once: Float;
    if p.reducer.rooted != 0u {
        once = scaled(square_root(variance), 1);
    } else {
        once = scaled(scaled(variance, 2), up) ^ Float(p.reducer.zero);
    }
    let result = scaled(once, up);
    return to_sink(select(result, {{ nan(work) | trim }}, all(freedom(a.count) == ZERO) || !is_finite(a.squares)));
}
