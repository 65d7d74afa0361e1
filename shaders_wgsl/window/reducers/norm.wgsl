// p-norms, of a sum or of a mean.
{# Inputs:
   reducer  a `Norm`
#}
#from "numbers/cast.wgsl" import cast
#set work = reducer.work
{# The 2-norm in float32 is the usual one, and needs none of the special cases of a power. #}
#set squares = reducer.power == 2 and work.size == 4
#include "numbers/power.wgsl"

struct ReducerParams { power: Exponent, root: Exponent, gain: U64 }

{{ cast("to_work", reducer.source, work) }}
{{ cast("to_sink", work, reducer.sink) }}
fn value_identity() -> Value { return {{ work.literal(0) }}; }

fn value_lift(element: {{ reducer.source.wgsl }}) -> Value {
#if squares
    return real_bits(real(to_work(element)) * real(to_work(element)));
#else
    return power(to_work(element){{ " & ~SIGN" if reducer.absolute }}, p.reducer.power);
#endif
}

fn value_combine(a: Value, b: Value) -> Value { return add(a, b); }

fn value_finish(sum: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    let total = real({{ "divided(sum, divisor)" if reducer.divides else "sum" }}) * number(p.reducer.gain);
#if squares
    return to_sink(real_bits(sqrt(total)));
#else
    return to_sink(power(real_bits(total), p.reducer.root));
#endif
}
