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
    #else
fn number_or(x: U64, other: U64) -> U64 { return select(x, other, {{ is_nan(reducer.work, "x") | trim }}); }
fn lower(a: U64, b: U64) -> U64 { return lower_number(a, number_or(b, a)); }
fn higher(a: U64, b: U64) -> U64 { return higher_number(a, number_or(b, a)); }
        #if device.native_f64
// A comparison and a `select` here would abort Mesa 22's compiler.
fn lower_number(a: U64, b: U64) -> U64 { return real_bits(min(real(a), real(b))); }
fn higher_number(a: U64, b: U64) -> U64 { return real_bits(max(real(a), real(b))); }
        #else
fn in_order(x: U64) -> U64 { return x ^ (U64(u32(i32(x.y) >> 31u)) | negated(ZERO)); }
fn lower_number(a: U64, b: U64) -> U64 { return select(b, a, less64(in_order(a), in_order(b))); }
fn higher_number(a: U64, b: U64) -> U64 { return select(a, b, less64(in_order(a), in_order(b))); }
        #endif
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
