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
fn add(a: U64, b: U64) -> U64 {
    let magnitude = U64(0xffffffffu, 0x7fffffffu);
    let swap = less64(a & magnitude, b & magnitude);
    var big = unpack_float(select(a, b, swap), 52u, 11u);
    let small = unpack_float(select(b, a, swap), 52u, 11u);
    // Ten spare digits, the last of which remembers any that were shifted out, round correctly.
    let gap = u32(big.exponent - small.exponent);
    let whole = shl64(small.digits, 10u);
    var aligned = shr64(whole, gap);
    aligned.x |= u32(any(shl64(aligned, gap) != whole));
    let opposed = big.negative != small.negative;
    let lead = shl64(big.digits, 10u);
    big.digits = select(add64(lead, aligned), sub64(lead, aligned), opposed);
    big.exponent -= 10;
    big.nan = big.nan || (opposed && small.infinite);
    big.negative = big.negative && !(opposed && is_zero64(big.digits));
    return pack_float(big, 52u, 11u);
}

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
