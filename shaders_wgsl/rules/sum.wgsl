// Sums, means and p-norms.
#from "numbers/cast.wgsl" import cast
alias Value = {{ rule.work.wgsl }};
#include "numbers/" ~ {"f4": "float32", "f8": "float64"}.get(rule.work.code, "integer") ~ ".wgsl"
#if (rule.powered or rule.rooted) and not rule.squares or rule.tag == "weight"
#include "numbers/power.wgsl"
#endif

{{ cast("to_work", rule.source, rule.work) }}
{{ cast("to_sink", rule.work, rule.sink, rule.rounding == "even") }}
fn value_in(cell: {{ rule.source.wgsl }}) -> Value {
#if rule.powered and rule.squares
    return real_bits(real(to_work(cell)) * real(to_work(cell)));
#elif rule.powered
    return power(to_work(cell){{ " & ~SIGN" if rule.absolute }}, p.power);
#else
    return to_work(cell);
#endif
}

fn merge(a: Value, b: Value) -> Value { return add(a, b); }

fn value_out(sum: Value, divisor: Divisor) -> {{ rule.sink.wgsl }} {
    var value = sum;
#if rule.rounding
    value = divided(value, divisor);
#endif
#if rule.floored
    value = select(value, Value(), all(divisor == Divisor()));
#endif
#if rule.negated
    value = negated(value);
#endif
#if rule.rooted and rule.squares
    value = real_bits(sqrt(real(value) * real(p.gain.x)));
#elif rule.rooted
    value = power(real_bits(real(value) * number(p.gain)), p.root);
#endif
    return to_sink(value);
}
