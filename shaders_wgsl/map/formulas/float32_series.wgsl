// Exponentials, logarithms and angles in float32. WGSL's own promise only an absolute error, and only on a short
// range, so these reduce the argument exactly and sum a series.
#from "numbers/series.wgsl" import alternate_terms, atanh_tail, exp_tail
#set LN2 = 0.6931471805599453
#set PI = 3.141592653589793
{# These have so few digits that their products with an exponent are exact. #}
#set SHORT_LN2 = 0.693145751953125
#set SHORT_LOG10_2 = 0.301025390625

// e^x - 1, for x between -0.5 and 0.5.
fn small_expm1(x: f32) -> f32 { return x * {{ exp_tail("x", 9, "f") }}; }

fn bounded_exp_float32(a: u32) -> u32 {
    let twos = floor(single(a) * {{ 1 / LN2 }}f + 0.5);
    let rest = rounded_alone(single(a) - twos * {{ SHORT_LN2 }}f) - twos * {{ LN2 - SHORT_LN2 }}f;
    return times_power_of_two(1.0 + small_expm1(rest), i32(twos));
}

// 2^(x + n).
fn two_to_the(x: f32, n: i32) -> u32 {
    let twos = floor(x + 0.5);
    return times_power_of_two(1.0 + small_expm1(rounded_alone(x - twos) * {{ LN2 }}f), i32(twos) + n);
}

fn bounded_exp2_float32(a: u32) -> u32 { return two_to_the(single(a), 0); }

fn expm1_float32(a: u32) -> u32 {
    let large = subtract_float32(exp_float32(a), single_bits(1.0));
    let size = absolute_float32(a);
    return select(select(large, single_bits(small_expm1(single(a))), size < single_bits(0.5)), a, size < single_bits(1e-10));
}

fn tanh_float32(a: u32) -> u32 {
    let size = absolute_float32(a);
    let grown = expm1_float32(single_bits(2.0 * single(min(size, single_bits(10.0)))));
    let result = positive_quotient_float32(grown, single_bits(single(grown) + 2.0)) | (a ^ size);
    return select(result, a, isnan_float32(a) | (size < single_bits(1e-10)));
}

// A positive number is m * 2^k, with m between the square roots of 1/2 and 2. These give k, and the logarithm of m.
fn twos_in(a: u32) -> f32 { return f32(exponent_of(a) + i32(digits_of(a) > 0xb504f3u)); }

fn log_of_rest(a: u32) -> f32 {
    let f = rounded_alone(f32(digits_of(a)) * select(0x1p-23f, 0x1p-24f, digits_of(a) > 0xb504f3u) - 1.0);
    // The logarithm is 2 atanh(z). Here 2z is written as f - zf, so that the rough quotient adds little error.
    let z = f / (2.0 + f);
    let square = z * z;
    return rounded_alone(f - rounded_alone(z * (f - 2.0 * square * {{ atanh_tail("square", 5, "f") }})));
}

fn positive_log_float32(a: u32) -> u32 {
    return single_bits(twos_in(a) * {{ SHORT_LN2 }}f + rounded_alone(log_of_rest(a) + twos_in(a) * {{ LN2 - SHORT_LN2 }}f));
}

fn positive_log2_float32(a: u32) -> u32 { return single_bits(twos_in(a) + log_of_rest(a) * {{ 1 / LN2 }}f); }

fn positive_log10_float32(a: u32) -> u32 {
    let small = log_of_rest(a) * 0.4342944819032518f + twos_in(a) * {{ 0.3010299956639812 - SHORT_LOG10_2 }}f;
    return single_bits(twos_in(a) * {{ SHORT_LOG10_2 }}f + rounded_alone(small));
}

// The logarithm of the rounded sum, corrected by what the rounding lost.
fn log1p_float32(a: u32) -> u32 {
    let sum = add_float32(a, single_bits(1.0));
    let lost = single(a) - rounded_alone(single(sum) - 1.0);
    let rough = log_float32(sum);
    let result = select(rough, single_bits(single(rough) + lost / single(sum)), (sum > 0u) & (sum < single_bits(1e10)));
    return select(result, a, absolute_float32(a) < single_bits(1e-10));
}

fn positive_power_float32(a: u32, b: u32) -> u32 {
    // Small whole powers are products, so that those which a float can hold are exact.
    if (b <= single_bits(16.0)) & (rint_float32(b) == b) {
        var base = single(a);
        var product = 1.0;
        for (var left = u32(single(b)); left != 0u; left >>= 1u) {
            product = select(product, product * base, (left & 1u) != 0u);
            base *= base;
        }
        return single_bits(product);
    }
    // The result is 2^(b * k + b * log2(m)). The first product may be large, so it is taken exactly, in two parts.
    let power = min(absolute_float32(b), single_bits(0x1p40f)) | (b & 0x80000000u);
    let head = single(power & 0xfffff000u);
    let large = rounded_alone(head * twos_in(a));
    let whole = floor(large + 0.5);
    let small = rounded_alone(single(power) - head) * twos_in(a) + single(power) * (log_of_rest(a) * {{ 1 / LN2 }}f);
    return two_to_the(clamp(rounded_alone(large - whole) + rounded_alone(small), -1000.0, 1000.0), i32(clamp(whole, -2000.0, 2000.0)));
}

// The magnitude of an angle as a number of quarter turns, modulo 4, and the bits of the rest, which is at most pi/4.
// The angle's digits are multiplied by just those 96 digits of 2/pi that bear on the result, so any size is exact.
fn quarter_turns(a: u32) -> vec2<u32> {
    let size = absolute_float32(a);
    if size < single_bits(0.75) { return vec2(0u, size); }
    var two_over_pi = array(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
    let first = (size >> 23u) - 120u;
#for i in range(3)
    let word{{ i }} = shl64(U64(two_over_pi[first / 32u + {{ i + 1 }}u], two_over_pi[first / 32u + {{ i }}u]), first % 32u).y;
#endfor
    let turns = add64(mul64(U64(word1, word0), digits_of(size)), U64(mul_high(word2, digits_of(size)), 0u));
    let fraction = shl64(turns, 2u);
    let sign = fraction.y & 0x80000000u;
    let distance = select(fraction, sub64(U64(), fraction), sign != 0u);
    let rest = f32(distance.y) * {{ PI / 2 ** 33 }}f + f32(distance.x) * {{ PI / 2 ** 65 }}f;
    return vec2((turns.y + 0x20000000u) >> 30u, single_bits(rest) | sign);
}

fn sine_of(quarters: u32, rest: u32) -> u32 {
    let x = -single(rest) * single(rest);
    let sine = single_bits(single(rest) + single(rest) * x * {{ alternate_terms("x", 3, 4, "f") }});
    let cosine = single_bits({{ alternate_terms("x", 0, 6, "f") }});
    let tiny = absolute_float32(rest) < single_bits(1e-10);
    return select(select(sine, rest, tiny), cosine, (quarters & 1u) != 0u) ^ ((quarters & 2u) << 30u);
}

fn sin_float32(a: u32) -> u32 {
    let angle = quarter_turns(a);
    return select(0x7fc00000u, sine_of(angle.x, angle.y) ^ (a & 0x80000000u), isfinite_float32(a));
}

fn cos_float32(a: u32) -> u32 {
    let angle = quarter_turns(a);
    return select(0x7fc00000u, sine_of(angle.x + 1u, angle.y), isfinite_float32(a));
}

fn tan_float32(a: u32) -> u32 { return divide_float32(sin_float32(a), cos_float32(a)); }

// The angle is found in the first eighth of the circle, and then mirrored.
fn arctan2_float32(y: u32, x: u32) -> u32 {
    let rise = absolute_float32(y);
    let run = absolute_float32(x);
    let ratio = select(divide_float32(min(rise, run), max(rise, run)), select(single_bits(1.0), 0u, run == 0u), rise == run);
    let far = ratio > single_bits(0.5);
    let z = select(single(ratio), (single(ratio) - 1.0) / (single(ratio) + 1.0), far);
    let square = -z * z;
    var angle = rounded_alone(z + z * square * {{ atanh_tail("square", 11, "f") }}) + select(0.0, {{ PI / 4 }}f, far);
    angle = rounded_alone(select(angle, {{ PI / 2 }}f - angle, rise > run));
    angle = select(angle, {{ PI }}f - angle, has_sign_float32(x));
    return select(single_bits(angle) | (y ^ rise), 0x7fc00000u, either_nan_float32(x, y));
}

fn arctan_float32(a: u32) -> u32 { return arctan2_float32(a, single_bits(1.0)); }
