// The variance and the standard deviation of narrow integers. `count * squares - total^2` is exact, so nothing is
// lost when its two terms cancel. The planner sees to it that the first fits in 64 bits.
{# Inputs:
   reducer  an `IntegerVariance`
#}
#from "numbers/cast.wgsl" import cast, nan
#set work, source = reducer.work, reducer.source
#include "numbers/arithmetic.wgsl"

struct ReducerParams { ddof: U64, rooted: u32 }

{{ cast("to_sink", work, reducer.sink) }}
fn value_identity() -> Value { return Value(U64(0u, 0u), 0u); }

// Signed elements are moved up by half their range, which changes no deviation.
fn value_lift(element: u32) -> Value {
    let x = (element{{ " ^ 0x80000000u" if source.kind == "i" }}) >> {{ source.junk_bits }}u;
    return Value(U64(x * x, 0u), x);
}

fn value_combine(a: Value, b: Value) -> Value { return Value(add64(a.squares, b.squares), a.total + b.total); }

fn value_finish(a: Value, count: u32) -> {{ reducer.sink.wgsl }} {
    let spread = sub64(mul64(a.squares, count), mul64(U64(a.total, 0u), a.total));
    let freedom = select(0u, count - p.reducer.ddof.x, less64(p.reducer.ddof, U64(count, 0u)));
    var result = over_integer(from_integer(spread), mul64(U64(count, 0u), freedom));
    if p.reducer.rooted != 0u { result = square_root(result); }
    return to_sink(select(result, {{ nan(work) | trim }}, freedom == 0u));
}
