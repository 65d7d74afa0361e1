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
#if reducer.headroom
struct ReducerParams { headroom: i32, zero: u32 }

// Adding a zero that the compiler cannot see keeps it from taking the factor out of the sum.
fn kept_apart(x: Value) -> Value { return x + {{ "p.reducer.zero" if reducer.work.size == 4 else "U64(0u, p.reducer.zero)" }}; }
fn value_lift(cell: {{ reducer.source.wgsl }}) -> Value { return kept_apart(scaled(to_work(cell), -p.reducer.headroom)); }
#else
fn value_lift(cell: {{ reducer.source.wgsl }}) -> Value { return to_work(cell); }
#endif
fn value_combine(a: Value, b: Value) -> Value { return add(a, b); }

fn value_finish(sum: Value, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    var value = sum;
#if reducer.rounding
    value = divided(value, divisor);
#endif
#if reducer.headroom
    // A mean of the greatest floats may have been rounded up beyond them.
    let mean = scaled(kept_apart(value), p.reducer.headroom);
    let greatest = (value & negated(ZERO)) | {{ reducer.work.literal(reducer.work.infinity - 1) }};
    value = select(mean, greatest, is_finite(value) && !is_finite(mean));
#endif
#if reducer.finite_if_empty
    value = select(value, Value(), all(divisor == Divisor()));
#endif
#if reducer.negated
    value = negated(value);
#endif
    return to_sink(value);
}
