// How many elements are not NaN.
{# Inputs:
   reducer  a `Count`
#}
#from "numbers/cast.wgsl" import cast, is_nan
#with work = reducer.work, rounding = ""
#include "numbers/integer.wgsl"
#endwith

{{ cast("to_sink", reducer.work, reducer.sink) }}
fn value_identity() -> Value { return {{ reducer.work.literal(0) }}; }

fn value_lift(element: {{ reducer.source.wgsl }}) -> Value {
    return select({{ reducer.work.literal(1) }}, value_identity(), {{ is_nan(reducer.source, "element") | trim }});
}

fn value_combine(a: Value, b: Value) -> Value { return add(a, b); }
fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return to_sink(a); }
