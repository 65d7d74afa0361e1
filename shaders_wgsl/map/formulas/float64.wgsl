// The arithmetic of float64 that floats.wgsl builds on: the adapter's own where it has any, else from integers.
// A `positive_` function may give anything unless its arguments are finite and above zero.
{# Inputs:
   t       float64
   device  the `Limits`
#}
#from "numbers/series.wgsl" import atanh_tail, exp_tail
#include "numbers/emulated.wgsl"
{# Constants with 64 digits, as whole numbers. #}
#set LOG2_E = 0xb8aa3b295c17f0bc
#set LN_2 = 0xb17217f7d1cf79ac
#set LOG10_2 = 0x9a209a84fbcff799
#macro exact(digits, exponent)
Exact(false, {{ t.literal(digits) }}, {{ exponent }}, false, false){{ "" -}}
#endmacro

#if device.native_f64
fn double(a: U64) -> f64 { return bitcast<f64>(u64(a.x) | (u64(a.y) << 32u)); }
fn double_bits(a: f64) -> U64 { return opaque_u64(U64(u32(bitcast<u64>(a)), u32(bitcast<u64>(a) >> 32u))); }

fn add_float64(a: U64, b: U64) -> U64 { return double_bits(double(a) + double(opaque_u64(b))); }
fn multiply_float64(a: U64, b: U64) -> U64 { return double_bits(double(a) * double(b)); }
fn positive_quotient_float64(a: U64, b: U64) -> U64 { return double_bits(double(a) / double(b)); }

// A subnormal number, which the driver might flush, is first multiplied by 2^128.
fn positive_root_float64(a: U64) -> U64 {
    if a.y >= 0x100000u { return double_bits(sqrt(double(a))); }
    let x = unpack_float(a, 52u, 11u);
    return double_bits(sqrt(double(pack_double(Exact(false, x.digits, x.exponent + 128, false, false)))) * 0x1p-64lf);
}

// Vulkan has no float64 `exp` or `log`, so these follow float32_series.wgsl. The first part of ln 2 has so few digits
// that its product with an exponent is exact.
    #set SHORT_LN2 = "0.6931471803691238lf"
    #set REST_OF_LN2 = "1.9082149292705877e-10lf"
fn bounded_exp_float64(a: U64) -> U64 {
    let twos = i32(floor(f32(double(a)) * 1.442695 + 0.5));
    let rest = double(double_bits(double(a) - f64(twos) * {{ SHORT_LN2 }})) - f64(twos) * {{ REST_OF_LN2 }};
    var result = unpack_float(double_bits(1.0lf + rest * {{ exp_tail("rest", 14, "lf") }}), 52u, 11u);
    result.exponent += twos;
    return pack_double(result);
}

fn positive_log_float64(a: U64) -> U64 {
    let x = unpack_double(a);
    let twos = twos_in_double(x);
    let f = double(double_bits(double(pack_double(Exact(false, x.digits, x.exponent - twos, false, false))) - 1.0lf));
    let z = f / (2.0lf + f);
    let square = z * z;
    let small = z * (f - 2.0lf * square * {{ atanh_tail("square", 11, "lf") }}) - f64(twos) * {{ REST_OF_LN2 }};
    return double_bits(f64(twos) * {{ SHORT_LN2 }} + double(double_bits(f - double(double_bits(small)))));
}

// The same number, rounded here and now: the compiler cannot merge this step with the next.
fn double_alone(a: f64) -> f64 { return double(double_bits(a)); }
// Its first 26 digits. The product of two such numbers is exact.
fn head_of(a: f64) -> f64 { return double(double_bits(a) & U64(0xf8000000u, 0xffffffffu)); }

// A power needs its logarithm to more digits than a float64 has. So that is kept as a head and a rest, and each step
// that involves only heads is exact.
fn positive_power_float64(a: U64, b: U64) -> U64 {
    let x = unpack_double(a);
    let twos = twos_in_double(x);
    let m = U64((x.digits.x >> 11u) | (x.digits.y << 21u), (x.digits.y >> 11u) + (u32(x.exponent + 1085 - twos) << 20u));
    let f = double_alone(double(m) - 1.0lf);
    // log(m) is 2 atanh(f / (2 + f)). That is 2 atanh(z) + 2 atanh(w), for a guess z of 17 digits and a small w.
    let z = f64(bitcast<f32>(bitcast<u32>(f32(f) / (2.0 + f32(f))) & 0xffffff80u));
    let missed = double_alone(double_alone(f - 2.0lf * z) - z * head_of(f)) - z * double_alone(f - head_of(f));
    let w = double_alone(missed) / (2.0lf + f - z * f);
    let square = z * z;
    let cubes = double_alone(2.0lf * z * square);
    let third = head_of(cubes * {{ 1 / 3 }}lf);
    let series = double_alone(cubes - 3.0lf * third) * {{ 1 / 3 }}lf + cubes * square * {{ atanh_tail("square", 11, "lf", 2) }};
    let small = double_alone(series + w * (2.0lf + w * w * {{ 2 / 3 }}lf) + f64(twos) * {{ REST_OF_LN2 }});
    let whole = double_alone(f64(twos) * {{ SHORT_LN2 }});
    let log_head = head_of(whole + 2.0lf * z + third + small);
    let log_rest = double_alone(double_alone(double_alone(double_alone(whole - log_head) + 2.0lf * z) + third) + small);

    // Beyond 2^64, every power of anything but 1 overflows or vanishes.
    let y = double(U64(b.x, min(b.y & 0x7fffffffu, 0x43f00000u) | (b.y & 0x80000000u)));
    let large = double_alone(head_of(y) * log_head);
    let rest = double_alone(double_alone(y - head_of(y)) * log_head + y * log_rest);
    if abs(f32(large)) > 800.0 { return U64(0u, select(0x7ff00000u, 0u, f32(large) < 0.0)); }
    let exponent = i32(floor(f32(large) * 1.442695 + 0.5));
    let near = double_alone(large - f64(exponent) * {{ SHORT_LN2 }});
    let left = double_alone(rest - f64(exponent) * {{ REST_OF_LN2 }});
    // e^r is 1 + r + ..., whose leading digits are added exactly. So a power that a float64 can hold comes out exact.
    let r = double_alone(near + left);
    let lead = head_of(1.0lf + r);
    let tail = double_alone(double_alone(double_alone(1.0lf - lead) + near) + left) + r * r * {{ exp_tail("r", 14, "lf", 2) }};
    var result = unpack_float(double_bits(lead + double_alone(tail)), 52u, 11u);
    result.exponent += exponent;
    return pack_double(result);
}
#else
fn add_float64(a: U64, b: U64) -> U64 { return emulated_add(a, b); }
fn multiply_float64(a: U64, b: U64) -> U64 { return emulated_multiply(a, b); }
fn positive_quotient_float64(a: U64, b: U64) -> U64 { return emulated_divide(a, b); }
fn positive_root_float64(a: U64) -> U64 { return emulated_square_root(a); }
fn bounded_exp_float64(a: U64) -> U64 { return exact_exp2(exact_product(unpack_double(a), {{ exact(LOG2_E, -63) }})); }
fn positive_log_float64(a: U64) -> U64 { return pack_double(exact_product(exact_log2(a), {{ exact(LN_2, -64) }})); }
fn positive_power_float64(a: U64, b: U64) -> U64 { return exact_exp2(exact_product(exact_log2(a), unpack_double(b))); }
#endif

// The rest use integers on any adapter.
fn bounded_exp2_float64(a: U64) -> U64 { return exact_exp2(unpack_double(a)); }
fn positive_log2_float64(a: U64) -> U64 { return pack_double(exact_log2(a)); }
fn positive_log10_float64(a: U64) -> U64 { return pack_double(exact_product(exact_log2(a), {{ exact(LOG10_2, -65) }})); }

// A positive, normalized number is m * 2^k, with m between the square roots of 1/2 and 2. This gives k.
fn twos_in_double(x: Exact) -> i32 { return x.exponent + 63 + i32(x.digits.y > 0xb504f333u); }

// The result is normalized. The logarithm of m is 2 atanh(z), where z is (m - 1) / (m + 1).
fn exact_log2(a: U64) -> Exact {
    let x = unpack_double(a);
    let twos = twos_in_double(x);
    let m = shr64(x.digits, u32(twos - x.exponent - 61));
    let one = U64(0u, 0x20000000u);
    let z = exact_quotient(normalized(unpack_integer(sub64(m, one), true)), normalized(unpack_integer(add64(m, one), false)));
    let square = shr64(mul128(z.digits, z.digits).zw, u32(-2 * z.exponent - 128));
    var terms = array({% for n in range(13) | reverse %}{{ t.literal(LOG2_E // (2 * n + 1)) }}, {% endfor %});
    var series = U64();
    for (var n = 0; n < 13; n++) { series = add64(terms[n], mul128(series, square).zw); }
    let rest = normalized(exact_product(normalized(z), Exact(false, series, -62, false, false)));
    if twos == 0 { return rest; }
    let whole = normalized(Exact(twos < 0, U64(u32(abs(twos)), 0u), 0, false, false));
    let part = shr64(rest.digits, u32(whole.exponent - rest.exponent));
    let digits = select(sub64(whole.digits, part), add64(whole.digits, part), whole.negative == rest.negative);
    return normalized(Exact(whole.negative, digits, whole.exponent, false, false));
}

// The float nearest to 2^x. The whole part of x becomes its exponent, and the fraction goes into a series.
fn exact_exp2(x: Exact) -> U64 {
    let point = u32(max(-x.exponent, 0));
    if point < 50u && !is_zero64(x.digits) { return U64(0u, select(0x7ff00000u, 0u, x.negative)); }
    var whole = i32(shr64(x.digits, point).x);
    var fraction = select(shr64(x.digits, point - 64u), shl64(x.digits, 64u - point), point < 64u);
    if x.negative {
        whole = -whole - i32(!is_zero64(fraction));
        fraction = sub64(U64(), fraction);
    }
    let rest = mul128(fraction, {{ t.literal(LN_2 - 1) }}).zw;
    var terms = array({% for n in range(19) | reverse %}{{ t.literal(2 ** 63 // (range(1, n + 1) | product)) }}, {% endfor %});
    var series = U64();
    for (var n = 0; n < 19; n++) { series = add64(terms[n], mul128(series, rest).zw); }
    return pack_double(Exact(false, series, whole - 63, false, false));
}

// Long division, ten digits at a time. `a` must be at least `b`. The high words give a quotient at most 1 too small.
fn positive_modulus_float64(a: U64, b: U64) -> U64 {
    let x = unpack_double(a);
    let y = unpack_double(b);
    let divisor = shr64(y.digits, 11u);
    var rest = shr64(x.digits, 11u);
    for (var left = x.exponent - y.exponent; left >= 0; left -= 10) {
        rest = shl64(rest, u32(min(left, 10)));
        rest = sub64(rest, mul64(divisor, rest.y / (divisor.y + 1u)));
        rest = select(sub64(rest, divisor), rest, less64(rest, divisor));
    }
    return pack_double(Exact(false, rest, select(y.exponent + 11, 0, is_zero64(rest)), false, false));
}

#include "map/formulas/float64_series.wgsl"
