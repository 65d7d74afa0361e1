// The maximum less the minimum.
{# Inputs:
   reducer  a `Range`
#}
#from "numbers/cast.wgsl" import cast, nan
#set work = reducer.work
#with keyed = reducer.source, least = false, absolute = false
#include "numbers/keys.wgsl"
#endwith
#if work.kind == "f"
#include "numbers/" ~ work.name ~ ".wgsl"
{{ cast("to_work", reducer.source, work) }}
#endif

{{ cast("to_sink", work, reducer.sink, true) }}
fn value_identity() -> Value { return Value({{ reducer.source.literal(-1) }}, {{ reducer.source.literal(0) }}); }
fn value_lift(element: Key) -> Value { return Value(to_key(element), to_key(element)); }
fn value_combine(a: Value, b: Value) -> Value { return Value(lesser(a.low, b.low), greater(a.high, b.high)); }

fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    let low = canonical(a.low);
    let high = canonical(a.high);
#if work.kind == "f"
    // A compiler may take `x - x` for zero, so infinity less itself is found from the keys.
    let infinite = is_zero_key(high) || is_nan_key(key_add(low, UNIT));
    let difference = add(to_work(from_key(high)), negated(to_work(from_key(low))));
    return to_sink(select(difference, {{ nan(work) | trim }}, infinite || is_nan_key(high)));
#else
    // The keys of integers are as far apart as the integers.
    return to_sink(key_sub(high, low));
#endif
}
