// The sum of weight x element over the sum of the weights, within the range of the elements, times a gain.
{# Inputs:
   reducer  a `WeightedMean`
#}
#include "numbers/products.wgsl"
#with keyed = reducer.work, least = false, absolute = false
#include "numbers/keys.wgsl"
#endwith

struct ReducerParams { gain: Float }

#set own = not reducer.shares_range
fn value_identity() -> Value { return Value(ZERO, ZERO{{ ", ~Key(), Key()" if own }}); }

// Both sums are halved, so that weights which round to a little over 1 cannot take the greatest float to infinity.
fn value_lift(element: {{ reducer.source.wgsl }}) -> Value {
    let x = to_work(element);
    return Value(scaled(x, -1), scaled(ONE, -1){{ ", to_key(x), to_key(x)" if own }});
}

fn value_weigh(a: Value, weight: Weight) -> Value {
    return Value(multiply(a.total, weight), multiply(a.weight, weight){{ ", a.least, a.most" if own }});
}

fn value_combine(a: Value, b: Value) -> Value {
    return Value(add(a.total, b.total), add(a.weight, b.weight){{ ", lesser(a.least, b.least), greater(a.most, b.most)" if own }});
}

fn mean_within(a: Value, least: Key, most: Key) -> Float {
    let mean = to_key(quotient(a.total, a.weight));
    return from_key(select(lesser(greater(mean, least), most), mean, is_nan_key(mean)));
}

fn with_gain(mean: Float) -> {{ reducer.sink.wgsl }} { return to_sink({{ "mean" if reducer.gain == 1 else "multiply(mean, p.reducer.gain)" }}); }
#if own

fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return with_gain(mean_within(a, a.least, a.most)); }
#endif
