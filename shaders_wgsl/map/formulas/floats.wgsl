// numpy's functions of floats, as far as they are the same in float32 and float64. The type's own file has the rest.
// Comparisons and special cases go by the bits, because drivers mishandle NaN and WGSL leaves the others open.
{# Inputs:
   t  float32 or float64
#}
#from "numbers/cast.wgsl" import is_nan, nan
#set T = t.wgsl
#set n = t.name
#set SIGN = t.literal(2 ** (8 * t.size - 1))
#set INFINITY = t.literal(t.infinity)
#set NAN = nan(t) | trim
#set ZERO = t.literal(0)
#set HALF = t.literal(t.bits(0.5))
#set ONE = t.literal(t.bits(1))

// Compares the bits as unsigned integers, which orders magnitudes.
fn below_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return {{ "a < b" if t.size == 4 else "less64(a, b)" }}; }

fn negative_{{ n }}(a: {{ T }}) -> {{ T }} { return a ^ {{ SIGN }}; }
fn absolute_{{ n }}(a: {{ T }}) -> {{ T }} { return a & ~{{ SIGN }}; }
fn has_sign_{{ n }}(a: {{ T }}) -> bool { return any((a & {{ SIGN }}) != {{ ZERO }}); }
fn is_zero_{{ n }}(a: {{ T }}) -> bool { return all(absolute_{{ n }}(a) == {{ ZERO }}); }
fn isnan_{{ n }}(a: {{ T }}) -> bool { return {{ is_nan(t, "a") | trim }}; }
fn isinf_{{ n }}(a: {{ T }}) -> bool { return all(absolute_{{ n }}(a) == {{ INFINITY }}); }
fn isfinite_{{ n }}(a: {{ T }}) -> bool { return below_{{ n }}(absolute_{{ n }}(a), {{ INFINITY }}); }
fn either_nan_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return isnan_{{ n }}(a) | isnan_{{ n }}(b); }

// An unsigned integer that orders as the number does. Both zeros have the same.
fn key_{{ n }}(a: {{ T }}) -> {{ T }} {
    return select(a | {{ SIGN }}, {{ "0u - a" if t.size == 4 else "sub64(U64(), a)" }}, has_sign_{{ n }}(a));
}

fn equal_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return all(key_{{ n }}(a) == key_{{ n }}(b)) & !isnan_{{ n }}(a); }
fn not_equal_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return !equal_{{ n }}(a, b); }
fn before_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return below_{{ n }}(key_{{ n }}(a), key_{{ n }}(b)); }
fn less_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return before_{{ n }}(a, b) & !either_nan_{{ n }}(a, b); }
fn less_equal_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return !before_{{ n }}(b, a) & !either_nan_{{ n }}(a, b); }
fn minimum_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return select(b, a, less_{{ n }}(a, b) | isnan_{{ n }}(a)); }
fn maximum_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return select(b, a, less_{{ n }}(b, a) | isnan_{{ n }}(a)); }
fn fmin_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return select(b, a, less_{{ n }}(a, b) | isnan_{{ n }}(b)); }
fn fmax_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return select(b, a, less_{{ n }}(b, a) | isnan_{{ n }}(b)); }

fn sign_{{ n }}(a: {{ T }}) -> {{ T }} {
    return select(select((a & {{ SIGN }}) | {{ ONE }}, {{ ZERO }}, is_zero_{{ n }}(a)), a, isnan_{{ n }}(a));
}

fn copysign_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return absolute_{{ n }}(a) | (b & {{ SIGN }}); }
fn subtract_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return add_{{ n }}(a, negative_{{ n }}(b)); }
fn reciprocal_{{ n }}(a: {{ T }}) -> {{ T }} { return divide_{{ n }}({{ ONE }}, a); }

fn divide_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    let infinite = isinf_{{ n }}(a) | is_zero_{{ n }}(b);
    let zero = is_zero_{{ n }}(a) | isinf_{{ n }}(b);
    var size = positive_quotient_{{ n }}(absolute_{{ n }}(a), absolute_{{ n }}(b));
    size = select(select(size, {{ ZERO }}, zero), {{ INFINITY }}, infinite);
    return select(size | ((a ^ b) & {{ SIGN }}), {{ NAN }}, (zero & infinite) | either_nan_{{ n }}(a, b));
}

fn sqrt_{{ n }}(a: {{ T }}) -> {{ T }} {
    let root = select({{ NAN }}, positive_root_{{ n }}(a), below_{{ n }}(a, {{ INFINITY }}));
    return select(root, a, is_zero_{{ n }}(a) | all(a == {{ INFINITY }}));
}

// From this size on every float is whole, so adding it rounds the fraction away.
#set WHOLE = t.literal(t.bits(2 ** t.mantissa))
fn rint_{{ n }}(a: {{ T }}) -> {{ T }} {
    let size = subtract_{{ n }}(add_{{ n }}(absolute_{{ n }}(a), {{ WHOLE }}), {{ WHOLE }});
    return select(a, size | (a & {{ SIGN }}), below_{{ n }}(absolute_{{ n }}(a), {{ WHOLE }}));
}

fn floor_{{ n }}(a: {{ T }}) -> {{ T }} {
    let nearest = rint_{{ n }}(a);
    return select(nearest, subtract_{{ n }}(nearest, {{ ONE }}), less_{{ n }}(a, nearest));
}

fn ceil_{{ n }}(a: {{ T }}) -> {{ T }} { return negative_{{ n }}(floor_{{ n }}(negative_{{ n }}(a))); }
fn trunc_{{ n }}(a: {{ T }}) -> {{ T }} { return floor_{{ n }}(absolute_{{ n }}(a)) | (a & {{ SIGN }}); }

fn unpack_{{ n }}(a: {{ T }}) -> Exact { return unpack_float({{ "U64(a, 0u)" if t.size == 4 else "a" }}, {{ t.mantissa }}u, {{ t.exponent }}u); }
fn pack_{{ n }}(x: Exact) -> {{ T }} { return pack_float(x, {{ t.mantissa }}u, {{ t.exponent }}u){{ ".x" if t.size == 4 }}; }

// `b` must be a whole number that an i16 can hold.
fn ldexp_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    var x = unpack_{{ n }}(a);
    x.exponent += select(i32(pack_integer(unpack_{{ n }}(b), false).x), 0, is_zero_{{ n }}(a));
    return pack_{{ n }}(x);
}

fn logb_{{ n }}(a: {{ T }}) -> {{ T }} {
    let x = unpack_{{ n }}(a);
    let exponent = x.exponent + 63 - i32(leading_zeros64(x.digits));
    return pack_{{ n }}(Exact(exponent < 0, U64(u32(abs(exponent)), 0u), 0, false, false));
}

// C's `fmod`, which is exact and has the sign of `a`.
fn fmod_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    if !isfinite_{{ n }}(a) | isnan_{{ n }}(b) | is_zero_{{ n }}(b) { return {{ NAN }}; }
    if below_{{ n }}(absolute_{{ n }}(a), absolute_{{ n }}(b)) { return a; }
    return positive_modulus_{{ n }}(absolute_{{ n }}(a), absolute_{{ n }}(b)) | (a & {{ SIGN }});
}

fn remainder_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    let rest = fmod_{{ n }}(a, b);
    return select(select(rest, add_{{ n }}(rest, b), has_sign_{{ n }}(a ^ b)), b & {{ SIGN }}, is_zero_{{ n }}(rest));
}

// As in Python: the remainder is taken off first, so that the quotient is whole but for rounding.
fn floor_divide_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    let rest = select(fmod_{{ n }}(a, b), {{ ZERO }}, is_zero_{{ n }}(b));
    let borrows = has_sign_{{ n }}(a ^ b) & !is_zero_{{ n }}(rest);
    let quotient = subtract_{{ n }}(divide_{{ n }}(subtract_{{ n }}(a, rest), b), select({{ ZERO }}, {{ ONE }}, borrows));
    let whole = floor_{{ n }}(quotient);
    let nearest = select(whole, add_{{ n }}(whole, {{ ONE }}), less_{{ n }}({{ HALF }}, subtract_{{ n }}(quotient, whole)));
    return select(nearest, (a ^ b) & {{ SIGN }}, is_zero_{{ n }}(quotient));
}

// Large and small numbers are scaled by a power of two, so that their squares neither overflow nor vanish.
#set reach = 2 ** (t.exponent - 1)
#set UP = t.literal(t.bits(2.0 ** (reach * 11 // 16)))
#set DOWN = t.literal(t.bits(0.5 ** (reach * 11 // 16)))
fn hypot_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    let size = maximum_{{ n }}(absolute_{{ n }}(a), absolute_{{ n }}(b));
    let large = below_{{ n }}({{ t.literal(t.bits(2.0 ** (reach * 3 // 8))) }}, size);
    let small = below_{{ n }}(size, {{ t.literal(t.bits(0.5 ** (reach * 3 // 8))) }});
    let scale = select(select({{ ONE }}, {{ UP }}, small), {{ DOWN }}, large);
    let x = multiply_{{ n }}(a, scale);
    let y = multiply_{{ n }}(b, scale);
    let root = sqrt_{{ n }}(add_{{ n }}(multiply_{{ n }}(x, x), multiply_{{ n }}(y, y)));
    let result = multiply_{{ n }}(root, select(select({{ ONE }}, {{ DOWN }}, small), {{ UP }}, large));
    return select(result, {{ INFINITY }}, isinf_{{ n }}(a) | isinf_{{ n }}(b));
}

#for name in ("log", "log2", "log10")
fn {{ name }}_{{ n }}(a: {{ T }}) -> {{ T }} {
    let result = select({{ NAN }}, positive_{{ name }}_{{ n }}(a), below_{{ n }}(a, {{ INFINITY }}));
    return select(select(result, a, all(a == {{ INFINITY }})), {{ INFINITY }} | {{ SIGN }}, is_zero_{{ n }}(a));
}

#endfor
// Beyond this size, every result overflows or vanishes.
#set FAR = t.literal(t.bits(2 * reach))
#for name in ("exp", "exp2")
fn {{ name }}_{{ n }}(a: {{ T }}) -> {{ T }} {
    let bounded = select((a & {{ SIGN }}) | {{ FAR }}, a, below_{{ n }}(absolute_{{ n }}(a), {{ FAR }}));
    return select(bounded_{{ name }}_{{ n }}(bounded), a, isnan_{{ n }}(a));
}

#endfor
// C's `pow`.
fn power_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    let size = absolute_{{ n }}(a);
    let whole = all(rint_{{ n }}(b) == b);
    let halved = multiply_{{ n }}(b, {{ HALF }});
    let odd = whole & any(rint_{{ n }}(halved) != halved);
    let extreme = is_zero_{{ n }}(a) | isinf_{{ n }}(a) | isinf_{{ n }}(b);
    let limit = select({{ INFINITY }}, {{ ZERO }}, below_{{ n }}({{ ONE }}, size) == has_sign_{{ n }}(b));
    var result = select(select(positive_power_{{ n }}(size, b), limit, extreme), {{ ONE }}, all(size == {{ ONE }}));
    result |= select({{ ZERO }}, a & {{ SIGN }}, odd);
    result = select(result, {{ NAN }}, (has_sign_{{ n }}(a) & !whole & !extreme) | either_nan_{{ n }}(a, b));
    return select(result, {{ ONE }}, is_zero_{{ n }}(b) | all(a == {{ ONE }}));
}
