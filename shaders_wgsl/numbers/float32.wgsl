// Sums and means in float32, on its bits.
{# Inputs:
   rough  if given and true, a mean is about to be rounded to 16 bits
#}
alias Float = u32;

fn real(a: u32) -> f32 { return bitcast<f32>(a); }
fn real_bits(a: f32) -> u32 { return bitcast<u32>(a); }
fn add(a: u32, b: u32) -> u32 { return real_bits(real(a) + real(b)); }
fn negated(a: u32) -> u32 { return a ^ 0x80000000u; }

// GPUs divide by way of a rough reciprocal. One correction makes the mean of 49 ones exactly 1;
// rounding to 16 bits does that by itself.
fn divided(sum: u32, d: f32) -> u32 {
    let rough = real(sum) / d;
#if rough is defined and rough
    return select(real_bits(rough), 0x7fc00000u, d == 0.0);
#else
    let better = fma(fma(-rough, d, real(sum)), 1.0 / d, rough);
    let safe = (sum & 0x7fffffffu) < 0x7f000000u;
    return select(real_bits(select(rough, better, safe)), 0x7fc00000u, d == 0.0);
#endif
}
