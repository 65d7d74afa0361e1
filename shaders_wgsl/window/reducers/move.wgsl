// Windows of one element: padding and casts.
{# Inputs:
   reducer  a `Move`
#}
#from "numbers/cast.wgsl" import cast
{{ cast("to_sink", reducer.source, reducer.sink) }}
fn value_identity() -> Value { return {{ reducer.source.literal(0) }}; }
fn value_lift(element: Value) -> Value { return element; }
fn value_combine(a: Value, b: Value) -> Value { return a | b; }
fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return to_sink(a); }
