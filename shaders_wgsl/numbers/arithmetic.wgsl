// More arithmetic on the bits of a float, the same in float32, in float64, and in float64 that is emulated.
// A scale is the exponent field of a power of two, so it orders as an unsigned integer does.
{# Inputs:
   work    float32 or float64
   device  the `Limits`
#}
#include "numbers/" ~ work.name ~ ".wgsl"
#set bias = 2 ** (work.exponent - 1) - 1
#set high_word = "x" if work.size == 4 else "x.y"
#set shift = work.mantissa % 32

const ZERO = {{ work.literal(0) }};
const ONE = {{ work.literal(work.bits(1)) }};
const SCALE_BIAS = {{ bias }};
const LEAST_SCALE = 1u;

fn exponent_field(x: Float) -> u32 { return ({{ high_word }} & 0x7fffffffu) >> {{ shift }}u; }
fn is_finite(x: Float) -> bool { return exponent_field(x) != {{ 2 * bias + 1 }}u; }
fn subtract(a: Float, b: Float) -> Float { return add(a, negated(b)); }

// The scale that brings `x` near 1. Its reciprocal is a normal number too.
fn scale_of(x: Float) -> u32 { return clamp(exponent_field(x), LEAST_SCALE, {{ 2 * bias - 1 }}u); }

// Compares magnitudes.
fn is_smaller(a: Float, b: Float) -> bool {
#if work.size == 4
    return (a & 0x7fffffffu) < (b & 0x7fffffffu);
#else
    return less64(a & U64(0xffffffffu, 0x7fffffffu), b & U64(0xffffffffu, 0x7fffffffu));
#endif
}

// A sum of squares in units of 4^old_scale, in the greater units of 4^new_scale.
fn rescaled(squares: Float, old_scale: u32, new_scale: u32) -> Float {
    return scaled(squares, max(2 * (i32(old_scale) - i32(new_scale)), 1 - SCALE_BIAS));
}

#if work.size == 4 or device.native_f64
fn multiply(a: Float, b: Float) -> Float { return real_bits(real(a) * real(b)); }
fn quotient(a: Float, b: Float) -> Float { return real_bits(real(a) / real(b)); }
fn square_root(x: Float) -> Float { return real_bits(sqrt(real(x))); }

// `x * 2^n`, where 2^n is a normal number.
fn scaled(x: Float, n: i32) -> Float {
    let high = u32(n + SCALE_BIAS) << {{ shift }}u;
    return multiply(x, {{ "high" if work.size == 4 else "U64(0u, high)" }});
}

    #if work.size == 4
fn from_integer(n: U64) -> Float { return real_bits(f32(n.x) + f32(n.y) * 4294967296.0); }
fn over_integer(x: Float, n: U64) -> Float { return divided(x, real(from_integer(n))); }
    #else
fn from_integer(n: U64) -> Float { return real_bits(f64(n.x) + f64(n.y) * 4294967296.0lf); }
fn over_integer(x: Float, n: U64) -> Float { return divided(x, n); }
    #endif
#else
fn from_integer(n: U64) -> Float { return pack_float(unpack_integer(n, false), 52u, 11u); }
fn over_integer(x: Float, n: U64) -> Float { return divided(x, n); }

// `x * 2^n`. Subnormals become zero.
fn scaled(x: Float, n: i32) -> Float {
    let field = i32(exponent_field(x));
    let sign = x.y & 0x80000000u;
    var result = U64(x.x, x.y + (u32(n) << 20u));
    result = select(result, U64(0u, sign | 0x7ff00000u), field + n >= 0x7ff);
    result = select(result, U64(0u, sign), field == 0 || field + n <= 0);
    return select(x, result, is_finite(x));
}

fn multiply(a: Float, b: Float) -> Float { return emulated_multiply(a, b); }
fn quotient(a: Float, b: Float) -> Float { return emulated_divide(a, b); }
fn square_root(x: Float) -> Float { return emulated_square_root(x); }
#endif
