// Correctly rounded float64 arithmetic from integers alone. Where a result has more digits than fit, its last digit
// remembers whether any were dropped, which is enough to round it correctly.

// The same number, with its leading digit at the top.
fn normalized(x: Exact) -> Exact {
    let zeros = leading_zeros64(x.digits);
    return Exact(x.negative, shl64(x.digits, zeros), x.exponent - i32(zeros), x.infinite, x.nan);
}

fn unpack_double(x: U64) -> Exact { return normalized(unpack_float(x, 52u, 11u)); }
fn pack_double(x: Exact) -> U64 { return pack_float(x, 52u, 11u); }

fn emulated_add(a: U64, b: U64) -> U64 {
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

// Both factors must be normalized.
fn exact_product(x: Exact, y: Exact) -> Exact {
    let product = mul128(x.digits, y.digits);
    let digits = product.zw | U64(u32(!is_zero64(product.xy)), 0u);
    let infinite = x.infinite || y.infinite;
    let nan = x.nan || y.nan || (infinite && is_zero64(digits));
    return Exact(x.negative != y.negative, digits, x.exponent + y.exponent + 64, infinite, nan);
}

// Long division. Both numbers must be normalized, and their last digit must be 0.
fn exact_quotient(x: Exact, y: Exact) -> Exact {
    let divisor = shr64(y.digits, 1u);
    var remainder = shr64(x.digits, 1u);
    var digits = U64();
    for (var digit = 0; digit < 64; digit++) {
        let fits = !less64(remainder, divisor);
        remainder = shl64(select(remainder, sub64(remainder, divisor), fits), 1u);
        digits = shl64(digits, 1u) | U64(u32(fits), 0u);
    }
    digits = select(digits | U64(u32(!is_zero64(remainder)), 0u), U64(), y.infinite);
    let nan = x.nan || y.nan || (x.infinite && y.infinite) || is_zero64(x.digits | y.digits);
    let exponent = select(x.exponent - y.exponent - 63, 0, is_zero64(digits));
    return Exact(x.negative != y.negative, digits, exponent, x.infinite || is_zero64(y.digits), nan);
}

fn emulated_multiply(a: U64, b: U64) -> U64 { return pack_double(exact_product(unpack_double(a), unpack_double(b))); }
fn emulated_divide(a: U64, b: U64) -> U64 { return pack_double(exact_quotient(unpack_double(a), unpack_double(b))); }

// Two digits of the radicand give one of the root, as in long division.
fn emulated_square_root(x: U64) -> U64 {
    var v = unpack_double(x);
    let odd = u32(v.exponent) & 1u;
    var rest = shr64(v.digits, odd);
    var root = U64();
    var remainder = U64();
    for (var digit = 0; digit < 56; digit++) {
        remainder = shl64(remainder, 2u) | U64(rest.y >> 30u, 0u);
        rest = shl64(rest, 2u);
        let trial = shl64(root, 2u) | U64(1u, 0u);
        let fits = !less64(remainder, trial);
        remainder = select(remainder, sub64(remainder, trial), fits);
        root = shl64(root, 1u) | U64(u32(fits), 0u);
    }
    v.nan = v.nan || (v.negative && !is_zero64(root));
    v.digits = root | U64(u32(!is_zero64(remainder)), 0u);
    v.exponent = ((v.exponent + i32(odd)) >> 1u) - 24;
    return pack_float(v, 52u, 11u);
}
