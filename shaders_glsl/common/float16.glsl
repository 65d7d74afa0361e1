// Between a float and the bits of a float16, as in shaders_wgsl/numbers/float16.wgsl.
// The builtins round toward zero on some drivers, and may flush subnormals.

uint narrow_to_half(float value) {
    uint x = floatBitsToUint(value);
    uint size = x & 0x7fffffffu;
    bool normal = size >= 0x38800000u;
    uint digits = normal ? size - 0x38000000u : (size & 0x7fffffu) | 0x800000u;
    uint lost = normal ? 13u : min(126u - (size >> 23u), 25u);
    uint to_even = (digits + (1u << (lost - 1u)) - 1u + ((digits >> lost) & 1u)) >> lost;
    return ((x >> 16u) & 0x8000u) | (size > 0x7f800000u ? 0x7e00u : min(to_even, 0x7c00u));
}

float widen_half(uint x) {
    uint size = x & 0x7fffu;
    uint normal = (size << 13u) + (size >= 0x7c00u ? 0x70000000u : 0x38000000u);
    uint subnormal = floatBitsToUint(float(size) / 16777216.0);
    return uintBitsToFloat(((x & 0x8000u) << 16u) | (size < 0x400u ? subnormal : normal));
}
