// Each element times a power of the element beside it in a second array: the chain rule of a norm.
{# Inputs:
   reducer  a `PowerProduct`
#}
#from "numbers/cast.wgsl" import cast, is_nan
#set work = reducer.work
#include "numbers/power.wgsl"

struct ReducerParams { power: Exponent, gain: U64 }

{{ cast("to_work", reducer.source, work) }}
{{ cast("base_to_work", reducer.base, work) }}
{{ cast("to_sink", work, reducer.sink) }}
fn value_identity() -> Value { return {{ work.literal(0) }}; }

fn value_lift(element: {{ reducer.source.wgsl }}, beside: {{ reducer.base.wgsl }}) -> Value {
    let base = base_to_work(beside);
    let product = real_bits(real(to_work(element)) * real(power(base, p.reducer.power)) * number(p.reducer.gain));
#if reducer.zero_at_nan
    if {{ is_nan(work, "base") | trim }} { return Value(); }
#endif
    return select(product, Value(), {{ reducer.zero_at_zero | lower }} && all((base & ~SIGN) == Value()));
}

fn value_combine(a: Value, b: Value) -> Value { return add(a, b); }
fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return to_sink(a); }
