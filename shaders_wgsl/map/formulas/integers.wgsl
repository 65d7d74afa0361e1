// numpy's functions of integers. They wrap on overflow, and a division by zero gives 0.
{# Inputs:
   t  an integer type of 32 or 64 bits
#}
#set T = t.wgsl
#set n = t.name
#set bits = 8 * t.size
#set one = t.literal(1)
#set low = "" if t.size == 4 else ".x"

#if t.size == 4
fn add_{{ n }}(a: u32, b: u32) -> u32 { return a + b; }
fn subtract_{{ n }}(a: u32, b: u32) -> u32 { return a - b; }
fn multiply_{{ n }}(a: u32, b: u32) -> u32 { return a * b; }
fn below_{{ n }}(a: u32, b: u32) -> bool { return a < b; }
fn up_{{ n }}(a: u32, count: u32) -> u32 { return select(0u, a << (count & 31u), count < 32u); }
fn down_{{ n }}(a: u32, count: u32) -> u32 { return select(0u, a >> (count & 31u), count < 32u); }
fn leading_zeros_{{ n }}(a: u32) -> u32 { return countLeadingZeros(a); }
fn unsigned_quotient_{{ n }}(a: u32, b: u32) -> u32 { return a / max(b, 1u); }
#else
fn add_{{ n }}(a: U64, b: U64) -> U64 { return add64(a, b); }
fn subtract_{{ n }}(a: U64, b: U64) -> U64 { return sub64(a, b); }
fn multiply_{{ n }}(a: U64, b: U64) -> U64 { return mul64(a, b.x) + U64(0u, a.x * b.y); }
fn below_{{ n }}(a: U64, b: U64) -> bool { return less64(a, b); }
fn up_{{ n }}(a: U64, count: U64) -> U64 { return shl64(a, select(64u, count.x, count.y == 0u)); }
fn down_{{ n }}(a: U64, count: U64) -> U64 { return shr64(a, select(64u, count.x, count.y == 0u)); }

fn unsigned_quotient_{{ n }}(a: U64, b: U64) -> U64 {
    if is_zero64(b) || less64(a, b) { return U64(); }
    if a.y == 0u { return U64(a.x / b.x, 0u); }
    if b.y >= 0x80000000u { return U64(1u, 0u); }
    return divide128(U128(a, U64()), b).quotient;
}
#endif

fn equal_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return all(a == b); }
fn not_equal_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return any(a != b); }
fn less_equal_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return !less_{{ n }}(b, a); }
#if t.kind == "i"
    #set top = t.literal(2 ** (bits - 1))
fn less_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return below_{{ n }}(a ^ {{ top }}, b ^ {{ top }}); }
fn is_negative_{{ n }}(a: {{ T }}) -> bool { return any((a & {{ top }}) != {{ T }}()); }
#else
fn less_{{ n }}(a: {{ T }}, b: {{ T }}) -> bool { return below_{{ n }}(a, b); }
fn is_negative_{{ n }}(a: {{ T }}) -> bool { return false; }
#endif

fn minimum_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return select(b, a, less_{{ n }}(a, b)); }
fn maximum_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return select(a, b, less_{{ n }}(a, b)); }
fn negative_{{ n }}(a: {{ T }}) -> {{ T }} { return subtract_{{ n }}({{ T }}(), a); }
fn absolute_{{ n }}(a: {{ T }}) -> {{ T }} { return select(a, negative_{{ n }}(a), is_negative_{{ n }}(a)); }
fn invert_{{ n }}(a: {{ T }}) -> {{ T }} { return ~a; }
fn bitwise_and_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return a & b; }
fn bitwise_or_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return a | b; }
fn bitwise_xor_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return a ^ b; }
fn left_shift_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return up_{{ n }}(a, b); }

fn right_shift_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    let fill = select({{ T }}(), ~{{ T }}(), is_negative_{{ n }}(a));
    return down_{{ n }}(a ^ fill, b) ^ fill;
}

fn sign_{{ n }}(a: {{ T }}) -> {{ T }} {
    return select(select({{ T }}(), {{ one }}, any(a != {{ T }}())), ~{{ T }}(), is_negative_{{ n }}(a));
}

// Only magnitudes are divided, because drivers disagree on negative operands.
fn floor_divide_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    let quotient = unsigned_quotient_{{ n }}(absolute_{{ n }}(a), absolute_{{ n }}(b));
    let exact = all(multiply_{{ n }}(quotient, absolute_{{ n }}(b)) == absolute_{{ n }}(a));
    let below_zero = select(~quotient, negative_{{ n }}(quotient), exact);
    return select(select(quotient, below_zero, is_negative_{{ n }}(a ^ b)), {{ T }}(), all(b == {{ T }}()));
}

fn remainder_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    return select(subtract_{{ n }}(a, multiply_{{ n }}(floor_divide_{{ n }}(a, b), b)), {{ T }}(), all(b == {{ T }}()));
}

// 1 / a, rounded toward zero.
fn reciprocal_{{ n }}(a: {{ T }}) -> {{ T }} { return select({{ T }}(), a, all(absolute_{{ n }}(a) == {{ one }})); }

// By repeated squaring. A negative power, which numpy refuses, is that of the reciprocal.
fn power_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    var base = select(a, reciprocal_{{ n }}(a), is_negative_{{ n }}(b));
    var result = {{ one }};
    for (var left = absolute_{{ n }}(b); any(left != {{ T }}()); left = down_{{ n }}(left, {{ one }})) {
        result = select(result, multiply_{{ n }}(result, base), (left{{ low }} & 1u) != 0u);
        base = multiply_{{ n }}(base, base);
    }
    return result;
}

// The remainder with the sign of `a`.
fn fmod_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    let whole = multiply_{{ n }}(unsigned_quotient_{{ n }}(absolute_{{ n }}(a), absolute_{{ n }}(b)), absolute_{{ n }}(b));
    let rest = select(subtract_{{ n }}(absolute_{{ n }}(a), whole), {{ T }}(), all(b == {{ T }}()));
    return select(rest, negative_{{ n }}(rest), is_negative_{{ n }}(a));
}

// The binary algorithm, which never divides: common factors of two are set aside, and the rest is found by subtracting.
fn gcd_{{ n }}(a: {{ T }}, b: {{ T }}) -> {{ T }} {
    var x = absolute_{{ n }}(a);
    var y = absolute_{{ n }}(b);
    var twos = {{ T }}();
    while any(x != {{ T }}()) && any(y != {{ T }}()) {
        let x_is_even = ~x & {{ one }};
        let y_is_even = ~y & {{ one }};
        twos += x_is_even & y_is_even;
        x = down_{{ n }}(x, x_is_even);
        y = down_{{ n }}(y, y_is_even);
        if all((x_is_even | y_is_even) == {{ T }}()) {
            let lesser = select(y, x, below_{{ n }}(x, y));
            y = subtract_{{ n }}(x ^ y ^ lesser, lesser);
            x = lesser;
        }
    }
    return up_{{ n }}(x | y, twos);
}
