// Sums and means.
{# Inputs:
   reducer  a `Sum`
#}
#from "numbers/cast.wgsl" import cast
#with work = reducer.work, rounding = reducer.rounding, rough = reducer.sink.size == 2
#include "numbers/" ~ ("arithmetic" if reducer.headroom else work.name if work.kind == "f" else "integer") ~ ".wgsl"
#endwith

{{ cast("to_work", reducer.source, reducer.work) }}
{{ cast("to_sink", reducer.work, reducer.sink, reducer.rounding == "even") }}
fn value_identity() -> Value { return {{ reducer.work.literal(0) }}; }
#if not reducer.headroom
fn value_lift(element: {{ reducer.source.wgsl }}) -> Value { return to_work(element); }
#else
#include "numbers/headroom.wgsl"
fn value_lift(element: {{ reducer.source.wgsl }}) -> Value { return scaled_down(to_work(element)); }
#endif
fn value_combine(a: Value, b: Value) -> Value { return add(a, b); }

fn value_finish(sum: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    var value = sum;
#if reducer.rounding
    value = divided(value, divisor);
#endif
#if reducer.headroom
    value = scaled_up(value);
#endif
#if reducer.finite_if_empty
    value = select(value, Value(), all(divisor == Divisor()));
#endif
#if reducer.negated
    value = negated(value);
#endif
    return to_sink(value);
}
