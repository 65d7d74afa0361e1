// The reduction, as every kernel sees it:
//   lift      a cell as an accumulator           combine   two accumulators as one, in any order
//   identity  the accumulator of no cells        placed    accounts for a cell's tap along one axis
//   finish0   the result, and finish1 its tag
// An operation supplies `Value`, whose zero is its identity, with `value_in`, `merge` and `value_out`.
#from "numbers/cast.wgsl" import cast, is_nan, nan
#include "rules/" ~ {"max": "extreme", "min": "extreme"}.get(rule.op, rule.op) ~ ".wgsl"

#set cells = "cell: " ~ rule.source.wgsl ~ (", tag: " ~ rule.tag_source.wgsl if rule.tag_source else "")
#if rule.tag in ("", "weight")
alias Acc = Value;

fn identity() -> Acc { return Acc(); }
fn combine(a: Acc, b: Acc) -> Acc { return merge(a, b); }
fn finish0(a: Acc, divisor: Divisor) -> {{ rule.sink.wgsl }} { return value_out(a, divisor); }
#else
// A value and, in the last word, a tag.
alias Acc = vec{{ rule.words }}<u32>;
// The offset of no cell.
const NOWHERE = 0xffffffffu;

fn value_of(a: Acc) -> Value { return a.{{ "xy"[:rule.words - 1] }}; }
fn tag_of(a: Acc) -> u32 { return a[{{ rule.words - 1 }}]; }
// Spelled out word by word: naga miscompiles a constant vector built from `Value()`.
fn identity() -> Acc { return Acc({{ "0u, " * rule.work.words }}{{ "0u" if rule.tag == "count" else "NOWHERE" }}); }
    #if rule.tag_source
fn read_offset(tag: u32) -> u32 {
    let offset = tag >> {{ rule.tag_source.spare }}u;
    return select(offset, NOWHERE, offset == NOWHERE >> {{ rule.tag_source.spare }}u);
}
    #endif
    #if rule.tag_sink
fn finish1(a: Acc, divisor: Divisor) -> u32 { return tag_of(a) << {{ rule.tag_sink.spare }}u; }
    #endif
    #if rule.tag != "count"
fn finish0(a: Acc, divisor: Divisor) -> {{ rule.sink.wgsl }} { return value_out(value_of(a), divisor); }
    #endif
#endif

#if rule.tag == "offset"
// The tag says where in its window the value lies: one bit field an axis.
fn lift({{ cells }}) -> Acc { return Acc(value_in(cell), {{ "read_offset(tag)" if rule.tag_source else "0u" }}); }

fn placed(a: Acc, tap: i32, weight: u32, field: u32) -> Acc {
    return Acc(value_of(a), select(tag_of(a) + u32(tap) * weight, NOWHERE, tag_of(a) == NOWHERE));
}

// Among equals the first wins, but among NaNs the last, as in PyTorch.
fn combine(a: Acc, b: Acc) -> Acc {
    let x = canonical(value_of(a));
    let y = canonical(value_of(b));
    return select(a, b, select(below(x, y), (tag_of(b) < tag_of(a)) != is_nan_key(x), all(x == y)));
}
#elif rule.tag == "route"
// The tag is the offset that a gradient belongs to. Windows that agree on the axes reduced so far
// and chose the same cell along them chose the same along the others, so their tags can merge.
fn lift({{ cells }}) -> Acc {
    return select(Acc(value_in(cell), read_offset(tag)), identity(), read_offset(tag) == NOWHERE);
}

fn placed(a: Acc, tap: i32, weight: u32, field: u32) -> Acc {
    return select(identity(), a, (tag_of(a) & field) == u32(tap) * weight);
}

fn combine(a: Acc, b: Acc) -> Acc { return Acc(merge(value_of(a), value_of(b)), min(tag_of(a), tag_of(b))); }
#else
fn placed(a: Acc, tap: i32, weight: u32, field: u32) -> Acc { return a; }
#endif

#if rule.tag == "count"
// The tag counts the cells that are not NaN. The others are left out.
fn lift({{ cells }}) -> Acc {
    #if rule.tag_source
    return select(Acc(value_in(cell), tag), identity(), tag == 0u);
    #else
    return select(Acc(value_in(cell), 1u), identity(), {{ is_nan(rule.source, "cell") | trim }});
    #endif
}

fn combine(a: Acc, b: Acc) -> Acc { return Acc(merge(value_of(a), value_of(b)), tag_of(a) + tag_of(b)); }

fn finish0(a: Acc, divisor: Divisor) -> {{ rule.sink.wgsl }} {
    let result = value_out(value_of(a), as_divisor(U64(tag_of(a), 0u)));
    #set missing = nan(rule.sink) | trim if rule.sink.kind == "f" else rule.sink.wgsl ~ "()"
    return select(result, {{ missing }}, tag_of(a) < p.min_count);
}
#elif rule.tag == "weight"
// Each cell is weighed by a power of the cell beside it in a second array: the chain rule of a norm.
{{ cast("tag_to_work", rule.tag_source, rule.work) }}
fn lift({{ cells }}) -> Acc {
    let base = tag_to_work(tag);
    let product = real_bits(real(value_in(cell)) * real(power(base, p.power)) * number(p.gain));
    return select(product, Value(), {{ rule.zero_at_zero | lower }} && all((base & ~SIGN) == Value()));
}
#elif not rule.tag
fn lift({{ cells }}) -> Acc { return value_in(cell); }
#endif

// What a window finds outside the array.
fn outside() -> Acc {
#if "constant" in axes | map(attribute="border")
    return lift(p.fill.{{ "xyzw"[:rule.source.words] }}{{ ", p.fill_count" if rule.tag_source }});
#else
    return identity();
#endif
}
