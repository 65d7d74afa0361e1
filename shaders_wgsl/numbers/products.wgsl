// `add` and `multiply` in the type of a weighted sum, with the casts `to_work` and `to_sink`. Integers wrap.
{# Inputs:
   reducer  a `WeightedSum`
#}
#from "numbers/cast.wgsl" import cast
#set work, sink = reducer.work, reducer.sink
#if work.kind == "f"
#include "numbers/arithmetic.wgsl"
#elif work.size == 4
fn add(a: u32, b: u32) -> u32 { return a + b; }
fn multiply(a: u32, b: u32) -> u32 { return a * b; }
#else
fn add(a: U64, b: U64) -> U64 { return add64(a, b); }
fn multiply(a: U64, b: U64) -> U64 { return mul64(a, b.x) + U64(0u, a.x * b.y); }
#endif

{{ cast("to_work", reducer.source, work) }}
#if work.kind != "f" or sink.kind == "f"
{{ cast("to_sink", work, sink) }}
#else
    #set whole = work.as_integer
{{ cast("from_whole", whole, sink) }}
    #if work.size == 4
// A sum that is taken in float32 for an integer is small.
fn truncated(x: Float) -> u32 { return u32(i32(real(x))); }
    #else
{{ cast("truncated", work, whole) }}
    #endif

fn to_sink(x: Float) -> {{ sink.wgsl }} {
    let nudge = {{ work.literal(work.bits(reducer.nudge)) }} | (x & negated(ZERO));
    return from_whole(truncated(add(x, nudge)));
}
#endif
