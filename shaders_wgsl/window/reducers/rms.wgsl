// The root of the mean square. Narrow integers are summed exactly. The squares of anything else are in units of
// 4^scale, which keeps them from overflow and underflow.
{# Inputs:
   reducer  a `RootMeanSquare`
#}
#from "numbers/cast.wgsl" import cast
#set work, source, sink = reducer.work, reducer.source, reducer.sink
#include "numbers/arithmetic.wgsl"

#if reducer.exact
fn value_identity() -> Value { return U64(0u, 0u); }

fn value_lift(element: u32) -> Value {
    let x = u32({{ "i32" if source.kind == "i" else "u32" }}(element) >> {{ source.junk_bits }}u);
    return U64(x * x, 0u);
}

fn value_combine(a: Value, b: Value) -> Value { return add64(a, b); }
fn root(a: Value, divisor: Divisor) -> Float { return square_root(divided(from_integer(a), divisor)); }
#else
{{ cast("to_work", source, work) }}
fn value_identity() -> Value { return Value(ZERO, LEAST_SCALE); }

fn value_lift(element: {{ source.wgsl }}) -> Value {
    let scale = scale_of(to_work(element));
    let x = scaled(to_work(element), SCALE_BIAS - i32(scale));
    return Value(multiply(x, x), scale);
}

fn value_combine(a: Value, b: Value) -> Value {
    let scale = max(a.scale, b.scale);
    return Value(add(rescaled(a.squares, a.scale, scale), rescaled(b.squares, b.scale, scale)), scale);
}

fn root(a: Value, divisor: Divisor) -> Float {
    return scaled(square_root(divided(a.squares, divisor)), i32(a.scale) - SCALE_BIAS);
}
#endif

{{ cast("to_sink", work, sink, true) }}
fn value_finish(a: Value, divisor: Divisor) -> {{ sink.wgsl }} {
    let result = root(a, divisor);
#if sink.kind in "iu"
    // The root of -128 squared is no int8, and rounding can carry a 64-bit root too far. Both give the greatest
    // integer.
    #set greatest = 2 ** (8 * sink.size - (sink.kind == "i")) - 1
    let fits = is_smaller(result, {{ work.literal(work.bits(greatest)) }}) || !is_finite(result);
    return select({{ sink.literal(greatest) }}, to_sink(result), fits);
#else
    return to_sink(result);
#endif
}
