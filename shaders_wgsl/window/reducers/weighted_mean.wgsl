// The sum of weight x element over the sum of the weights, within the range of the elements, times a gain.
{# Inputs:
   reducer  a `WeightedMean`
#}
#include "numbers/products.wgsl"
#with keyed = reducer.work, least = false, absolute = false
#include "numbers/keys.wgsl"
#endwith

struct ReducerParams { gain: Float }

fn value_identity() -> Value { return Value(ZERO, ZERO, ~Key(), Key()); }

// Both sums are halved, so that weights which round to a little over 1 cannot take the greatest float to infinity.
fn value_lift(element: {{ reducer.source.wgsl }}) -> Value {
    let x = to_work(element);
    return Value(scaled(x, -1), scaled(ONE, -1), to_key(x), to_key(x));
}

fn value_weigh(a: Value, weight: Weight) -> Value {
    return Value(multiply(a.total, weight), multiply(a.weight, weight), a.least, a.most);
}

fn value_combine(a: Value, b: Value) -> Value {
    return Value(add(a.total, b.total), add(a.weight, b.weight), lesser(a.least, b.least), greater(a.most, b.most));
}

fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    let mean = to_key(quotient(a.total, a.weight));
    let bounded = from_key(select(lesser(greater(mean, a.least), a.most), mean, is_nan_key(mean)));
    return to_sink({{ "bounded" if reducer.gain == 1 else "multiply(bounded, p.reducer.gain)" }});
}
