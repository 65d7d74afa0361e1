// Maximum and minimum.
#from "numbers/cast.wgsl" import cast
#include "numbers/keys.wgsl"
alias Value = Key;
alias Divisor = u32;

{{ cast("to_sink", rule.source, rule.sink) }}
// A divisor only says whether the window has any cell.
fn as_divisor(n: U64) -> u32 { return u32(!is_zero64(n)); }
fn times(d: u32, n: u32) -> u32 { return min(d, n); }
fn value_in(cell: Key) -> Value { return to_key(cell); }
fn merge(a: Value, b: Value) -> Value { return greater(a, b); }

fn value_out(value: Value, divisor: Divisor) -> {{ rule.sink.wgsl }} {
#if rule.floored
    #set lowest = rule.sink.literal(-1 - 2 ** rule.sink.mantissa)
    return select(to_sink(from_key(value)), {{ lowest }}, divisor == 0u);
#else
    return to_sink(from_key(value));
#endif
}
