// Exact sums in one, two or four words. Means round half to even, or toward zero.
{# Inputs:
   work      the type of a sum
   rounding  "even", or else toward zero
#}
#set signed = (work.kind == "i") | lower
#if work.size == 4
fn add(a: u32, b: u32) -> u32 { return a + b; }
fn negated(a: u32) -> u32 { return 0u - a; }

fn divided(sum: u32, d: u32) -> u32 {
    let negative = {{ signed }} && i32(sum) < 0;
    let magnitude = select(sum, negated(sum), negative);
    var mean = magnitude / d;
    #if rounding == "even"
    mean += u32(2u * (magnitude - mean * d) + (mean & 1u) > d);
    #endif
    return select(mean, negated(mean), negative);
}
#else
alias Sum = {{ work.wgsl }};
    #set bits = work.size * 8

fn add(a: Sum, b: Sum) -> Sum { return add{{ bits }}(a, b); }
fn extended(low: U64) -> Sum { return Sum(low{{ ", U64()" if bits == 128 }}); }
fn negated(a: Sum) -> Sum { return add(~a, extended(U64(1u, 0u))); }

fn divided(sum: Sum, d: U64) -> Sum {
    let negative = {{ signed }} && i32(sum[{{ work.words - 1 }}]) < 0;
    let result = divide128(U128(select(sum, negated(sum), negative){{ ", U64()" if bits == 64 }}), d);
    var mean = result.quotient;
    #if rounding == "even"
    mean = add64(mean, U64(u32(less64(d, shl64(result.remainder, 1u) | U64(mean.x & 1u, 0u))), 0u));
    #endif
    return select(extended(mean), negated(extended(mean)), negative);
}
#endif
