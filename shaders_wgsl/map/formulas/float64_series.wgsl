// Angles and the functions near 0 in float64, from the steps of float64.wgsl. Each series is a loop, because an
// emulated step is long.
{# Inputs:
   t  the type float64
#}
#macro number(x)
{{ t.literal(t.bits(x)) -}}
#endmacro
#set PI = 3.141592653589793
#set ONE = number(1)
#set NAN = "U64(0u, 0x7ff80000u)"

// The logarithm of the rounded sum, scaled by how much the rounding changed `a`.
fn log1p_float64(a: U64) -> U64 {
    let sum = add_float64(a, {{ ONE }});
    let kept = subtract_float64(sum, {{ ONE }});
    let result = multiply_float64(log_float64(sum), divide_float64(a, kept));
    return select(result, a, is_zero_float64(kept) | all(a == {{ t.literal(t.infinity) }}));
}

fn expm1_float64(a: U64) -> U64 {
    if !below_float64(absolute_float64(a), {{ number(0.5) }}) { return subtract_float64(exp_float64(a), {{ ONE }}); }
    var terms = array({% for n in range(15, 1, -1) %}{{ number(1 / (range(1, n + 1) | product)) }}, {% endfor %}{{ ONE }});
    var series = U64();
    for (var n = 0; n < 15; n++) { series = add_float64(terms[n], multiply_float64(series, a)); }
    return multiply_float64(a, series);
}

fn tanh_float64(a: U64) -> U64 {
    let size = minimum_float64(absolute_float64(a), {{ number(20) }});
    let grown = expm1_float64(multiply_float64(size, {{ number(2) }}));
    return copysign_float64(divide_float64(grown, add_float64(grown, {{ number(2) }})), a);
}

// The magnitude of an angle as the bits of a rest, which is at most pi/4, and then a number of quarter turns.
// The angle's digits are multiplied by just those 192 digits of 2/pi that bear on the result, so any size is exact.
fn double_quarter_turns(a: U64) -> vec3<u32> {
    if below_float64(absolute_float64(a), {{ number(0.75) }}) { return vec3(absolute_float64(a), 0u); }
    var two_over_pi = array(
        0u, 0u, 0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u,
        0x3c439041u, 0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu, 0xfe1deb1cu,
        0xb129a73eu, 0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u, 0x835339f4u, 0x9c845f8bu,
        0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu, 0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u,
        0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau, 0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u,
    );
    let x = unpack_double(a);
    let first = u32(x.exponent + 94);
#for i in range(6)
    let word{{ i }} = shl64(U64(two_over_pi[min(first / 32u + {{ i + 1 }}u, 39u)], two_over_pi[first / 32u + {{ i }}u]), first % 32u).y;
#endfor
    let outer = U128(mul128(x.digits, U64(word5, word4)).zw, mul128(x.digits, U64(word1, word0)).xy);
    let turns = add128(mul128(x.digits, U64(word3, word2)), outer);
    let negative = (turns.w & 0x20000000u) != 0u;
    let distance = select(turns, ~turns, negative) & U128(~0u, ~0u, ~0u, 0x1fffffffu);
    let zeros = leading_zeros64(distance.zw);
    let fraction = Exact(negative, shl64(distance.zw, zeros) | shr64(distance.xy, 64u - zeros), -62 - i32(zeros), false, false);
    let half_pi = Exact(false, {{ t.literal(0xc90fdaa22168c235) }}, -63, false, false);
    return vec3(pack_double(exact_product(fraction, half_pi)), (turns.w + 0x20000000u) >> 30u);
}

// The sine of the magnitude of an angle, plus some more quarter turns.
fn double_sine(a: U64, more: u32) -> U64 {
    let angle = double_quarter_turns(a);
    let is_cosine = ((angle.z + more) & 1u) != 0u;
    let square = negative_float64(multiply_float64(angle.xy, angle.xy));
    // The even terms are the sine's, and the odd ones the cosine's.
    var terms = array({% for n in range(17, 1, -1) %}{{ number(1 / (range(1, n + 1) | product)) }}, {% endfor %});
    var series = U64();
    for (var n = u32(is_cosine); n < 16u; n += 2u) { series = multiply_float64(add_float64(series, terms[n]), square); }
    let lead = select(angle.xy, {{ ONE }}, is_cosine);
    let result = add_float64(lead, multiply_float64(lead, series)) ^ U64(0u, ((angle.z + more) & 2u) << 30u);
    return select({{ NAN }}, result, isfinite_float64(a));
}

fn sin_float64(a: U64) -> U64 { return double_sine(a, 0u) ^ (a & U64(0u, 0x80000000u)); }
fn cos_float64(a: U64) -> U64 { return double_sine(a, 1u); }
fn tan_float64(a: U64) -> U64 { return divide_float64(sin_float64(a), cos_float64(a)); }

// The angle is found in the first eighth of the circle, from the nearest of three tangents, and then mirrored.
fn arctan2_float64(y: U64, x: U64) -> U64 {
    let rise = absolute_float64(y);
    let run = absolute_float64(x);
    var ratio = divide_float64(minimum_float64(rise, run), maximum_float64(rise, run));
    ratio = select(ratio, select({{ ONE }}, U64(), is_zero64(run)), all(rise == run));
    let near = u32(below_float64({{ number(0.3) }}, ratio)) + u32(below_float64({{ number(0.72) }}, ratio));
    var tangents = array(U64(), {{ number(0.5) }}, {{ ONE }});
    var angles = array(U64(), {{ number(0.4636476090008061) }}, {{ number(PI / 4) }});
    let z = divide_float64(subtract_float64(ratio, tangents[near]), add_float64({{ ONE }}, multiply_float64(ratio, tangents[near])));
    let square = negative_float64(multiply_float64(z, z));
    var terms = array({% for n in range(31, 1, -2) %}{{ number(1 / n) }}, {% endfor %});
    var series = U64();
    for (var n = 0; n < 15; n++) { series = multiply_float64(add_float64(series, terms[n]), square); }
    var angle = add_float64(angles[near], add_float64(z, multiply_float64(z, series)));
    let is_steep = below_float64(run, rise);
    let base = select(select(U64(), {{ number(PI) }}, has_sign_float64(x)), {{ number(PI / 2) }}, is_steep);
    angle = add_float64(base, select(angle, negative_float64(angle), is_steep != has_sign_float64(x)));
    return select(copysign_float64(angle, y), {{ NAN }}, either_nan_float64(x, y));
}

fn arctan_float64(a: U64) -> U64 { return arctan2_float64(a, {{ ONE }}); }
