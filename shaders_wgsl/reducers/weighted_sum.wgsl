// The sum of weight x cell.
{# Inputs:
   reducer  a `WeightedSum`
   device   the `Limits`
#}
#include "numbers/products.wgsl"

fn value_identity() -> Value { return Value(); }
fn value_lift(cell: {{ reducer.source.wgsl }}) -> Value { return to_work(cell); }
fn value_weigh(a: Value, weight: Weight) -> Value { return multiply(a, weight); }
fn value_combine(a: Value, b: Value) -> Value { return add(a, b); }
fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return to_sink(a); }

#if reducer.bounded
// What these make of NaN depends on the driver.
    #if reducer.work.size == 4 or device.native_f64
fn lower(a: Float, b: Float) -> Float { return real_bits(min(real(a), real(b))); }
fn higher(a: Float, b: Float) -> Float { return real_bits(max(real(a), real(b))); }
    #else
fn in_order(x: U64) -> U64 { return x ^ (U64(u32(i32(x.y) >> 31u)) | negated(ZERO)); }
fn lower(a: U64, b: U64) -> U64 { return select(b, a, less64(in_order(a), in_order(b))); }
fn higher(a: U64, b: U64) -> U64 { return select(a, b, less64(in_order(a), in_order(b))); }
    #endif
#endif
