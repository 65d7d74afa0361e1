// The sum of weight x cell.
{# Inputs:
   reducer  a `WeightedSum`
#}
#include "numbers/products.wgsl"

fn value_identity() -> Value { return Value(); }
fn value_lift(cell: {{ reducer.source.wgsl }}) -> Value { return to_work(cell); }
fn value_weigh(a: Value, weight: Weight) -> Value { return multiply(a, weight); }
fn value_combine(a: Value, b: Value) -> Value { return add(a, b); }
fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return to_sink(a); }

#if reducer.bounded
// The range of some floats, from their bits. As signed integers, positive floats are in order. As unsigned ones, the
// negative floats come last, by magnitude. Drivers' own `max` may forget its other operand at a NaN.
struct Bounds { least: Value, most: Value, last: Value }

    #if reducer.work.size == 4
fn signed_min(a: u32, b: u32) -> u32 { return u32(min(i32(a), i32(b))); }
fn signed_max(a: u32, b: u32) -> u32 { return u32(max(i32(a), i32(b))); }
fn unsigned_min(a: u32, b: u32) -> u32 { return min(a, b); }
fn unsigned_max(a: u32, b: u32) -> u32 { return max(a, b); }
fn top_word(a: u32) -> u32 { return a; }
    #else
fn signed_min(a: U64, b: U64) -> U64 { return select(b, a, less64(negated(a), negated(b))); }
fn signed_max(a: U64, b: U64) -> U64 { return select(a, b, less64(negated(a), negated(b))); }
fn unsigned_min(a: U64, b: U64) -> U64 { return select(b, a, less64(a, b)); }
fn unsigned_max(a: U64, b: U64) -> U64 { return select(a, b, less64(a, b)); }
fn top_word(a: U64) -> u32 { return a.y; }
    #endif

fn no_bounds() -> Bounds { return Bounds(~negated(Value()), negated(Value()), Value()); }

fn widened(b: Bounds, cell: Value) -> Bounds {
    return Bounds(signed_min(b.least, cell), signed_max(b.most, cell), unsigned_max(b.last, cell));
}

// A weighted mean of those floats, without what rounding may have added beyond them.
fn bounded(mean: Value, b: Bounds) -> Value {
    let infinity = top_word({{ reducer.work.literal(reducer.work.infinity) }});
    let finite = i32(top_word(b.most)) < i32(infinity) && top_word(b.last) < (infinity | 0x80000000u);
    let any_positive = i32(top_word(b.most)) >= 0;
    let any_negative = i32(top_word(b.last)) < 0;
    let least = select(negated(Value()), b.least, finite && any_positive != any_negative);
    let most = select(~negated(Value()), b.most, finite && any_positive);
    let last = select(~Value(), b.last, finite);
    return unsigned_min(signed_min(signed_max(mean, least), most), last);
}
#endif
