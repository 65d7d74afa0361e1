// The maximum or the minimum of element + weight. A lifted element is a number, and weighing it makes a key of that.
{# Inputs:
   reducer  an `ExtremeWithHeights`
#}
#from "numbers/cast.wgsl" import cast
#set work = reducer.work
#with keyed = work, least = reducer.least, absolute = false
#include "numbers/keys.wgsl"
#endwith
#if work.kind == "f"
#include "numbers/" ~ work.name ~ ".wgsl"
#elif work.size == 4
fn add(element: u32, height: u32) -> u32 { return element + height; }
#else
// The height is signed. A sum that would wrap stops at the end of the type.
fn add(element: U64, height: U64) -> U64 {
    let bias = {{ "TOP" if work.kind == "i" else "U64()" }};
    let sum = add64(element ^ bias, height);
    let falls = i32(height.y) < 0;
    return select(sum, select(~U64(), U64(), falls), less64(sum, element ^ bias) != falls) ^ bias;
}
#endif

{{ cast("to_work", reducer.source, work) }}
{{ cast("to_sink", work, reducer.sink) }}
fn value_identity() -> Value { return Key(); }
fn value_lift(element: {{ reducer.source.wgsl }}) -> Value { return to_work(element); }
fn value_weigh(a: Value, weight: Weight) -> Value { return to_key(add(a, weight)); }
fn value_combine(a: Value, b: Value) -> Value { return greater(a, b); }
fn value_finish(a: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} { return to_sink(from_key(a)); }
