// `Value`, the accumulator of a reducer, with all that is done to one without knowing what it means.
// Then `Divisor`, the type in which the reducer is told how many elements a window has. Then the reducer itself.
{# Inputs:
   reducer  a `Reducer` of wgpool/_ir/
#}
#set fields = reducer.fields
#if fields | length == 1
alias Value = {{ (fields.values() | first).wgsl }};

fn select_value(a: Value, b: Value, second: bool) -> Value { return select(a, b, second); }
#else
struct Value { {% for name, t in fields.items() %}{{ name }}: {{ t.wgsl }}, {% endfor %}}

fn select_value(a: Value, b: Value, second: bool) -> Value {
    return Value({% for name in fields %}select(a.{{ name }}, b.{{ name }}, second), {% endfor %});
}
#endif

#set count_type = reducer.count_type.name if reducer.count_type else "uint32"
#if count_type == "float32"
alias Divisor = f32;

fn as_divisor(n: U64) -> f32 { return f32(n.x) + f32(n.y) * 4294967296.0; }
fn times(d: f32, n: u32) -> f32 { return d * f32(n); }
#elif count_type == "uint32"
alias Divisor = u32;

fn as_divisor(n: U64) -> u32 { return n.x; }
fn times(d: u32, n: u32) -> u32 { return d * n; }
#else
alias Divisor = U64;

fn as_divisor(n: U64) -> U64 { return n; }
fn times(d: U64, n: u32) -> U64 { return mul64(d, n); }
#endif

alias Weight = {{ reducer.weight.wgsl if reducer.weight else "u32" }};

#include "window/reducers/" ~ reducer.shader ~ ".wgsl"
