// The maximum and the minimum.
{# Inputs:
   reducer  an `Extreme`
#}
#from "numbers/cast.wgsl" import cast
#with keyed = reducer.source, least = reducer.least, absolute = reducer.absolute
#include "numbers/keys.wgsl"
#endwith

{{ cast("to_sink", reducer.source, reducer.sink) }}
fn value_identity() -> Value { return {{ reducer.source.literal(0) }}; }
fn value_lift(element: Key) -> Value { return to_key(element); }
fn value_combine(a: Value, b: Value) -> Value { return greater(a, b); }

// Among equals the first wins, but among NaNs the last, as in PyTorch.
fn value_picks_second(a: Value, b: Value, second_is_earlier: bool) -> bool {
    let x = canonical(a);
    let y = canonical(b);
    return select(below(x, y), second_is_earlier != is_nan_key(x), all(x == y));
}

fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
#if reducer.finite_if_empty
    let lowest = {{ reducer.sink.literal(-1 - 2 ** reducer.sink.mantissa) }};
    return select(to_sink(from_key(a)), lowest, divisor == 0.0);
#else
    return to_sink(from_key(a));
#endif
}
