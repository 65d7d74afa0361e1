// Windows of one cell: padding and casts.
#from "numbers/cast.wgsl" import cast
alias Value = {{ rule.source.wgsl }};
alias Divisor = u32;

{{ cast("to_sink", rule.source, rule.sink) }}
fn as_divisor(n: U64) -> u32 { return 1u; }
fn value_in(cell: Value) -> Value { return cell; }
fn merge(a: Value, b: Value) -> Value { return a | b; }
fn value_out(value: Value, divisor: Divisor) -> {{ rule.sink.wgsl }} { return to_sink(value); }
