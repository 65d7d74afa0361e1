// The arithmetic of float32 that floats.wgsl builds on. A `positive_` function may give anything unless its arguments
// are finite and above zero.

fn single(a: u32) -> f32 { return bitcast<f32>(a); }
fn single_bits(a: f32) -> u32 { return bitcast<u32>(a); }

// The same number, rounded here and now: the compiler cannot merge this step with the next.
fn rounded_alone(a: f32) -> f32 { return single(opaque_u32(single_bits(a))); }

fn add_float32(a: u32, b: u32) -> u32 { return opaque_u32(single_bits(single(a) + single(opaque_u32(b)))); }
fn multiply_float32(a: u32, b: u32) -> u32 { return opaque_u32(single_bits(single(a) * single(b))); }

// A positive number is `digits * 2^(exponent - 23)`, where the leading digit is bit 23, even if it is subnormal.
fn subnormal_shift(a: u32) -> u32 { return max(countLeadingZeros(a), 8u) - 8u; }
fn digits_of(a: u32) -> u32 { return ((a << subnormal_shift(a)) & 0x7fffffu) | 0x800000u; }
fn exponent_of(a: u32) -> i32 { return i32(max(a >> 23u, 1u)) - 127 - i32(subnormal_shift(a)); }

// The float nearest to `digits * 2^(exponent - 25)`, where the leading digit is bit 25.
fn nearest_single(digits: u32, exponent: i32) -> u32 {
    let lost = u32(clamp(-124 - exponent, 2, 27));
    let to_even = (digits + (1u << (lost - 1u)) - 1u + ((digits >> lost) & 1u)) >> lost;
    return min(to_even + (u32(clamp(exponent + 126, 0, 254)) << 23u), 0x7f800000u);
}

// `a * 2^n`, for a positive `a`.
fn times_power_of_two(a: f32, n: i32) -> u32 {
    return nearest_single(digits_of(single_bits(a)) << 2u, exponent_of(single_bits(a)) + n);
}

// A GPU's quotients and roots are off by a few units. So these two take one as a guess at 25 digits, and correct it by
// the exact remainder. That is small, so it is right although its terms wrap round.
fn positive_quotient_float32(a: u32, b: u32) -> u32 {
    let divisor = digits_of(b);
    let doubled = u32(digits_of(a) < divisor);
    let dividend = digits_of(a) << doubled;
    let inverse = 1.0 / f32(divisor);
    var quotient = u32(f32(dividend) * inverse * 0x1p24f);
    quotient += u32(i32(floor(f32(i32((dividend << 24u) - quotient * divisor)) * inverse + 0.5)));
    let rest = i32((dividend << 24u) - quotient * divisor);
    let digits = ((quotient - u32(rest < 0)) << 1u) | u32(rest != 0);
    return nearest_single(digits, exponent_of(a) - exponent_of(b) - i32(doubled));
}

fn positive_root_float32(a: u32) -> u32 {
    let radicand = digits_of(a) << u32(exponent_of(a) & 1);
    let inverse = inverseSqrt(f32(radicand) * 0x1p25f);
    var root = u32(f32(radicand) * 0x1p25f * inverse);
    root += u32(i32(floor(f32(i32((radicand << 25u) - root * root)) * 0.5 * inverse + 0.5)));
    let rest = i32((radicand << 25u) - root * root);
    return nearest_single(((root - u32(rest < 0)) << 1u) | u32(rest != 0), exponent_of(a) >> 1u);
}

// Long division, eight digits at a time. `a` must be at least `b`.
fn positive_modulus_float32(a: u32, b: u32) -> u32 {
    var rest = digits_of(a) % digits_of(b);
    for (var left = exponent_of(a) - exponent_of(b); left > 0; left -= 8) {
        rest = (rest << u32(min(left, 8))) % digits_of(b);
    }
    return select(times_power_of_two(f32(rest), exponent_of(b) - 23), 0u, rest == 0u);
}

#include "map/formulas/float32_series.wgsl"
