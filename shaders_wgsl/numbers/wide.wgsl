// 64- and 128-bit integers from 32-bit words, low word first. Core WebGPU has nothing wider.
alias U64 = vec2<u32>;
alias U128 = vec4<u32>;

fn add64(a: U64, b: U64) -> U64 {
    let low = a.x + b.x;
    return U64(low, a.y + b.y + u32(low < a.x));
}

fn sub64(a: U64, b: U64) -> U64 { return U64(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }

fn less64(a: U64, b: U64) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }

fn is_zero64(a: U64) -> bool { return (a.x | a.y) == 0u; }

fn leading_zeros64(a: U64) -> u32 {
    return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);
}

// Shifts by 64 or more give zero.
fn shl64(a: U64, n: u32) -> U64 {
    let k = n & 31u;
    let near = U64(a.x << k, (a.y << k) | ((a.x >> 1u) >> (31u - k)));
    return select(select(near, U64(0u, near.x), n >= 32u), U64(), n >= 64u);
}

fn shr64(a: U64, n: u32) -> U64 {
    let k = n & 31u;
    let near = U64((a.x >> k) | ((a.y << 1u) << (31u - k)), a.y >> k);
    return select(select(near, U64(near.y, 0u), n >= 32u), U64(), n >= 64u);
}

// A bool is true whatever its byte, unless that is zero. This makes each of four bytes 1 or 0.
fn ones_and_zeros(bytes: u32) -> u32 { return ((((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bytes) >> 7u) & 0x01010101u; }

// The high word of a product.
fn mul_high(a: u32, b: u32) -> u32 {
    let one = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let two = (a & 0xffffu) * (b >> 16u) + (one & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (one >> 16u) + (two >> 16u);
}

fn mul64(a: U64, b: u32) -> U64 { return U64(a.x * b, a.y * b + mul_high(a.x, b)); }

fn add128(a: U128, b: U128) -> U128 {
    let low = add64(a.xy, b.xy);
    return U128(low, add64(add64(a.zw, b.zw), U64(u32(less64(low, a.xy)), 0u)));
}

// The whole product.
fn mul128(a: U64, b: U64) -> U128 {
    let outer = U128(a.x * b.x, mul_high(a.x, b.x), a.y * b.y, mul_high(a.y, b.y));
    return add128(add128(outer, U128(0u, a.x * b.y, mul_high(a.x, b.y), 0u)), U128(0u, a.y * b.x, mul_high(a.y, b.x), 0u));
}

struct Division { quotient: U64, remainder: U64 }

// One word of a long division by `d` < 2^16, as (quotient, remainder).
fn divide_word(carried: u32, word: u32, d: u32) -> U64 {
    let high = (carried << 16u) | (word >> 16u);
    let low = ((high % d) << 16u) | (word & 0xffffu);
    return U64(((high / d) << 16u) | (low / d), low % d);
}

// Needs 0 < d < 2^63. Keeps the low 64 bits of the quotient.
fn divide128(n: U128, d: U64) -> Division {
    if d.y == 0u && d.x < 0x10000u {
        let top = divide_word(divide_word(0u, n.w, d.x).y, n.z, d.x);
        let high = divide_word(top.y, n.y, d.x);
        let low = divide_word(high.y, n.x, d.x);
        return Division(U64(low.x, high.x), U64(low.y, 0u));
    }
    var rest = n;
    var remainder = U64();
    for (var bit = 0; bit < 128; bit++) {
        remainder = shl64(remainder, 1u) | U64(rest.w >> 31u, 0u);
        let fits = !less64(remainder, d);
        remainder = select(remainder, sub64(remainder, d), fits);
        rest = (rest << vec4(1u)) | U128(u32(fits), rest.xyz >> vec3(31u));
    }
    return Division(rest.xy, remainder);
}
