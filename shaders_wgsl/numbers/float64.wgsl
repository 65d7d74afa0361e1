// Sums and means in float64, on its bits: the adapter's own where it has them, else emulated with integers.
{# Inputs:
   device  the `Limits`
#}
alias Float = U64;

fn negated(a: U64) -> U64 { return a ^ U64(0u, 0x80000000u); }

#if device.native_f64
fn real(a: U64) -> f64 { return bitcast<f64>(u64(a.x) | (u64(a.y) << 32u)); }
fn real_bits(a: f64) -> U64 { return U64(u32(bitcast<u64>(a)), u32(bitcast<u64>(a) >> 32u)); }
fn add(a: U64, b: U64) -> U64 { return real_bits(real(a) + real(b)); }

fn divided(sum: U64, d: U64) -> U64 {
    let mean = real(sum) / (f64(d.x) + f64(d.y) * 4294967296.0lf);
    return select(real_bits(mean), U64(0u, 0x7ff80000u), is_zero64(d));
}
#else
#include "numbers/emulated.wgsl"
fn add(a: U64, b: U64) -> U64 { return emulated_add(a, b); }

fn divided(sum: U64, d: U64) -> U64 {
    if is_zero64(d) { return U64(0u, 0x7ff80000u); }
    var v = unpack_float(sum, 52u, 11u);
    // Scaled so that the quotient has 61 or 62 digits.
    let up = leading_zeros64(v.digits) + 61u - leading_zeros64(d);
    let high = select(shr64(v.digits, 64u - up), shl64(v.digits, up - 64u), up >= 64u);
    let result = divide128(U128(shl64(v.digits, up), high), d);
    v.digits = result.quotient | U64(u32(!is_zero64(result.remainder)), 0u);
    v.exponent -= i32(up);
    return pack_float(v, 52u, 11u);
}
#endif
