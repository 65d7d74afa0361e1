{# Macros for casts and for NaN. A shader holds an element as its bits. One narrower than a word sits in the word's high
   end, with junk below it: that costs one shift to load, and its order and sign bit are the word's own. #}

{# The element `x` of type `t`, extended to 64 bits. #}
#macro widened(t, x)
    #if t.size >= 8
        {{ x }}.xy
    #elif t.kind == "i"
        U64(u32(i32({{ x }}) >> {{ t.junk_bits }}u), u32(i32({{ x }}) >> 31u))
    #else
        U64({{ x }} >> {{ t.junk_bits }}u, 0u)
    #endif
#endmacro

#macro is_nan(t, x)
    #if t.kind != "f"
        false
    #elif t.size == 8
        less64({{ t.literal(t.infinity) }}, {{ x }} & U64(0xffffffffu, 0x7fffffffu))
    #else
        (({{ x }} & 0x7fffffffu) > {{ "%#xu" % ((t.infinity + 1) * 2 ** t.junk_bits - 1) }})
    #endif
#endmacro

{# NaN, or 0 in a type that has none. #}
#macro nan(t)
    {{ t.literal(t.infinity + 2 ** (t.mantissa - 1) if t.kind == "f" else 0) }}
#endmacro

{# Defines `name`, numpy's cast from element type `a` to `b`. `to_even` rounds floats to integers. #}
#macro cast(name, a, b, to_even=false)
fn {{ name }}(x: {{ a.wgsl }}) -> {{ b.wgsl }} {
    #if a == b
    return x;
    #elif (a.name, b.name) == ("float16", "float32")
    return widen_half(x);
    #elif (a.name, b.name) == ("float32", "float16")
    return narrow_to_half(x);
    #elif (a.name, b.name) == ("bfloat16", "float32")
    return x & 0xffff0000u;
    #elif (a.name, b.name) == ("float32", "bfloat16")
    // The high half, rounded. A carry runs on into the exponent, and so as far as infinity. The two sums differ there
    // only for a tie, whose last bit is then cleared.
    let to_even = (x + 0x8000u) & ((x + 0x7fffu) | 0xfffeffffu);
    return select(to_even, 0x7fc00000u, (x << 1u) > 0xff000000u);
    #else
    let wide = {{ widened(a, "x") | trim }};
        #if a.kind == "f"
    let exact = unpack_float(wide, {{ a.mantissa }}u, {{ a.exponent }}u);
        #else
    let exact = unpack_integer(wide, {{ (a.kind == "i") | lower }});
        #endif
        #if b.kind == "b" and not (to_even and a.kind == "f")
    let bits = U64(u32(!is_zero64(exact.digits)), 0u);
        #elif b.kind == "b"
    let bits = U64(u32(!is_zero64(pack_integer(exact, true))), 0u);
        #elif b.name == "float32" and a.kind != "f" and a.size <= 2
    let bits = U64(bitcast<u32>(f32(i32(wide.x))), 0u);
        #elif b.kind == "f"
    let bits = pack_float(exact, {{ b.mantissa }}u, {{ b.exponent }}u);
        #elif a.kind == "f"
    let bits = pack_integer(exact, {{ to_even | lower }});
        #else
    let bits = wide;
        #endif
        #if b.size == 16
    return U128(bits, select(U64(), ~U64(), exact.negative));
        #elif b.size == 8
    return bits;
        #else
    return bits.x << {{ b.junk_bits }}u;
        #endif
    #endif
}
#endmacro
