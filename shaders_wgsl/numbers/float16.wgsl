// Between the bits of a float32 and those of a float16, which lie in the high half of a word.
// WGSL lets its builtins round either way, flush subnormals and do anything on overflow, and drivers do.
// So they are used only where the device has shown that they behave.
{# Inputs:
   device  the `Limits`
#}

fn narrow_to_half(x: u32) -> u32 {
#if device.packs_halves
    return pack2x16float(vec2(0.0, bitcast<f32>(x)));
#else
    let size = x & 0x7fffffffu;
    let normal = size >= 0x38800000u;
    // A normal number loses 13 digits and keeps its exponent above them. A subnormal one loses more.
    let digits = select((size & 0x7fffffu) | 0x800000u, size - 0x38000000u, normal);
    let lost = select(min(126u - (size >> 23u), 25u), 13u, normal);
    let to_even = (digits + (1u << (lost - 1u)) - 1u + ((digits >> lost) & 1u)) >> lost;
    return (x & 0x80000000u) | (select(min(to_even, 0x7c00u), 0x7e00u, size > 0x7f800000u) << 16u);
#endif
}

fn widen_half(x: u32) -> u32 {
#if device.unpacks_halves
    return bitcast<u32>(unpack2x16float(x).y);
#else
    let size = (x >> 16u) & 0x7fffu;
    let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
    return (x & 0x80000000u) | select(normal, bitcast<u32>(f32(size) * 0x1p-24f), size < 0x400u);
#endif
}
