// Any number of any dtype, unpacked: digits * 2^exponent. Casts and emulated float64 go through it.
struct Exact { negative: bool, digits: U64, exponent: i32, infinite: bool, nan: bool }

// `bits` holds a float of `m` mantissa bits and `e` exponent bits in its low end.
fn unpack_float(bits: U64, m: u32, e: u32) -> Exact {
    let top = (1u << e) - 1u;
    let field = shr64(bits, m).x & top;
    let unit = shl64(U64(1u, 0u), m);
    let fraction = bits & sub64(unit, U64(1u, 0u));
    return Exact(
        (shr64(bits, m + e).x & 1u) != 0u,
        select(fraction, fraction | unit, field != 0u),
        i32(max(field, 1u)) - i32(top / 2u + m),
        field == top && is_zero64(fraction),
        field == top && !is_zero64(fraction),
    );
}

fn unpack_integer(bits: U64, signed: bool) -> Exact {
    let negative = signed && i32(bits.y) < 0;
    return Exact(negative, select(bits, sub64(U64(), bits), negative), 0, false, false);
}

// digits / 2^n for n >= 1, rounded half to even.
fn shift_to_even(digits: U64, n: u32) -> U64 {
    let kept = shr64(digits, n);
    let dropped = shl64(digits, 64u - n) | U64(kept.x & 1u, 0u);
    return add64(kept, U64(u32(n <= 64u && less64(U64(0u, 0x80000000u), dropped)), 0u));
}

fn pack_float(v: Exact, m: u32, e: u32) -> U64 {
    let top = i32((1u << e) - 1u);
    let zeros = leading_zeros64(v.digits);
    let field = v.exponent + 63 - i32(zeros) + top / 2;
    // The leading digit of a normal number adds the last 1 to the exponent field.
    let digits = shift_to_even(shl64(v.digits, zeros), 63u - m + u32(max(1 - field, 0)));
    var bits = add64(digits, shl64(U64(u32(max(field, 1) - 1), 0u), m));
    bits = select(bits, U64(), is_zero64(v.digits));
    bits = select(bits, shl64(U64(u32(top), 0u), m), v.infinite || field >= top);
    bits = select(bits, shl64(U64(u32(2 * top + 1), 0u), m - 1u), v.nan);
    return bits | shl64(U64(u32(v.negative), 0u), m + e);
}

// Wraps modulo 2^64. NaN and the infinities give 0.
fn pack_integer(v: Exact, to_even: bool) -> U64 {
    let down = u32(-v.exponent);
    let whole = select(shr64(v.digits, down), shift_to_even(v.digits, down), to_even);
    var bits = select(whole, shl64(v.digits, u32(v.exponent)), v.exponent >= 0);
    bits = select(bits, U64(), v.infinite || v.nan);
    return select(bits, sub64(U64(), bits), v.negative);
}
