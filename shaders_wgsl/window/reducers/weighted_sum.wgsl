// The sum of weight x element.
{# Inputs:
   reducer  a `WeightedSum`
   device   the `Limits`
#}
#from "numbers/cast.wgsl" import is_nan
#include "numbers/products.wgsl"

fn value_identity() -> Value { return Value(); }
fn value_lift(element: {{ reducer.source.wgsl }}) -> Value { return to_work(element); }
fn value_weigh(a: Value, weight: Weight) -> Value { return multiply(a, weight); }
fn value_combine(a: Value, b: Value) -> Value { return add(a, b); }
fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return to_sink(a); }

#if reducer.bounded
// These should pass over a NaN in `b`. WGSL does not promise it, and some drivers do so only for float32.
    #if reducer.work.size == 4
fn lower(a: Float, b: Float) -> Float { return real_bits(min(real(a), real(b))); }
fn higher(a: Float, b: Float) -> Float { return real_bits(max(real(a), real(b))); }
    #elif device.native_f64
// Whether `a - b` is negative and no NaN. A comparison of the floats themselves would abort Mesa 22's compiler.
fn is_less(a: U64, b: U64) -> bool { return i32(real_bits(real(a) - real(b)).y) <= i32(0xfff00000u); }
    #else
fn in_order(x: U64) -> U64 { return x ^ (U64(u32(i32(x.y) >> 31u)) | negated(ZERO)); }
fn is_less(a: U64, b: U64) -> bool {
    return less64(in_order(a), in_order(b)) & !({{ is_nan(reducer.work, "a") | trim }}) & !({{ is_nan(reducer.work, "b") | trim }});
}
    #endif
    #if reducer.work.size == 8
fn lower(a: U64, b: U64) -> U64 { return select(a, b, is_less(b, a)); }
fn higher(a: U64, b: U64) -> U64 { return select(a, b, is_less(a, b)); }
    #endif

// `other` if it is at most 32 floats away from `sum`, and else `sum`. The bits of a NaN may lie next to those of a
// zero of the other sign.
fn if_near(sum: Float, other: Float) -> Float {
    #if reducer.work.size == 4
    return select(sum, other, (other - sum + 32u <= 64u) & (i32(other ^ sum) >= 0));
    #else
    let is_near = less64(sub64(other, sum), U64(33u, 0u)) | less64(sub64(sum, other), U64(33u, 0u));
    return select(sum, other, is_near & (i32(other.y ^ sum.y) >= 0));
    #endif
}
#endif
