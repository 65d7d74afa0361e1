// A rank near one end of a window. The accumulator holds the best few keys in order, and the last is the result.
{# Inputs:
   reducer  a `Leaders`
#}
#from "numbers/cast.wgsl" import cast
#with keyed = reducer.source, least = reducer.least, absolute = false
#include "numbers/keys.wgsl"
#endwith
#set depth = reducer.depth

{{ cast("to_sink", reducer.source, reducer.sink) }}
fn value_identity() -> Value { return Value({% for k in range(depth) %}Key(), {% endfor %}); }
fn value_lift(element: Key) -> Value { return Value(to_key(element), {% for k in range(1, depth) %}Key(), {% endfor %}); }

// Key k of both lists is the last of some k + 1 of their keys, taken from their fronts in the best way.
fn value_combine(a: Value, b: Value) -> Value {
#for k in range(depth)
    var key{{ k }} = greater(a.key{{ k }}, b.key{{ k }});
    #for i in range(k)
    key{{ k }} = greater(key{{ k }}, lesser(a.key{{ i }}, b.key{{ k - 1 - i }}));
    #endfor
#endfor
    return Value({% for k in range(depth) %}key{{ k }}, {% endfor %});
}

fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    return to_sink(from_key(select(a.key{{ depth - 1 }}, a.key0, is_nan_key(a.key0))));
}
