// Sums in float32.
alias Real = f32;
alias Divisor = f32;

fn real(a: u32) -> f32 { return bitcast<f32>(a); }
fn real_bits(a: f32) -> u32 { return bitcast<u32>(a); }
fn add(a: u32, b: u32) -> u32 { return real_bits(real(a) + real(b)); }
fn negated(a: u32) -> u32 { return a ^ 0x80000000u; }
fn as_divisor(n: U64) -> f32 { return f32(n.x) + f32(n.y) * 4294967296.0; }
fn times(d: f32, n: u32) -> f32 { return d * f32(n); }

// GPUs divide by way of a rough reciprocal. One correction makes the mean of 49 ones exactly 1;
// rounding to float16 does that by itself.
fn divided(sum: u32, d: f32) -> u32 {
    let rough = real(sum) / d;
#if rule is defined and rule.sink.code == "f2"
    return select(real_bits(rough), 0x7fc00000u, d == 0.0);
#else
    let better = fma(fma(-rough, d, real(sum)), 1.0 / d, rough);
    let safe = (sum & 0x7fffffffu) < 0x7f000000u;
    return select(real_bits(select(rough, better, safe)), 0x7fc00000u, d == 0.0);
#endif
}
