// C's `pow` on the bits of a float, which WGSL leaves undefined for all but positive finite bases.
{# Inputs:
   work  float32, or float64 on a device that has it
#}
#from "numbers/cast.wgsl" import is_nan, nan
#from "numbers/series.wgsl" import atanh_tail, exp_tail
#include "numbers/" ~ work.name ~ ".wgsl"

// The bits of a float, and whether it is a whole number and whether an odd one.
struct Exponent { bits: U64, whole: u32, odd: u32 }

#if work.size == 4
const SIGN = 0x80000000u;
const INFINITE = 0x7f800000u;

fn number(bits: U64) -> f32 { return real(bits.x); }

fn positive_power(x: f32, e: f32) -> f32 {
    if e == 1.0 { return x; }
    if e == 2.0 { return x * x; }
    if e == 3.0 { return x * x * x; }
    if e == 0.5 { return sqrt(x); }
    return exp2(e * log2(x));
}
#else
const SIGN = U64(0u, 0x80000000u);
const INFINITE = U64(0u, 0x7ff00000u);
const LN2 = 0.6931471805599453lf;

fn number(bits: U64) -> f64 { return real(bits); }

// Vulkan has no float64 `log` or `exp`, and drivers compile them to garbage, so these are series.
fn positive_power(x: f64, e: f64) -> f64 {
    if e == 1.0lf { return x; }
    if e == 2.0lf { return x * x; }
    let parts = unpack_float(real_bits(x), 52u, 11u);
    let scale = parts.exponent + 63 - i32(leading_zeros64(parts.digits));
    let m = real(pack_float(Exact(false, parts.digits, parts.exponent - scale, false, false), 52u, 11u));
    let z = (m - 1.0lf) / (m + 1.0lf);
    let series = 1.0lf + z * z * {{ atanh_tail("(z * z)", 18, "lf") }};
    let twos = clamp(e * (f64(scale) + 2.0lf * z * series / LN2), -2000.0lf, 2000.0lf);
    let whole = i32(f32(twos));
    let rest = (twos - f64(whole)) * LN2;
    let y = 1.0lf + rest * {{ exp_tail("rest", 18, "lf") }};
    // Packed by hand, so that overflow and underflow do not depend on the driver.
    var result = unpack_float(real_bits(y), 52u, 11u);
    result.exponent += whole;
    return real(pack_float(result, 52u, 11u));
}
#endif

fn power(x: Float, exponent: Exponent) -> Float {
    let e = number(exponent.bits);
    let size = x & ~SIGN;
    let zero = all(size == Float());
    let infinite = all(size == INFINITE);
    var y = real_bits(positive_power(real(size), e));
    y = select(y, select(Float(), INFINITE, infinite == (e > 0.0)), zero || infinite);
    y = select(y, real_bits(1.0), e == 0.0);
    y |= select(Float(), x & SIGN, exponent.odd != 0u);
    let undefined = any(x != size) && exponent.whole == 0u && !zero && !infinite;
    return select(y, {{ nan(work) | trim }}, undefined || ({{ is_nan(work, "x") | trim }} && e != 0.0));
}
