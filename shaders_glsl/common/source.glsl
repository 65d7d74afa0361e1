// The input: float32, or float16 in pairs if IN_HALF.
layout(binding = 1) readonly buffer Source { uint source[]; };

float load(int at) {
#if IN_HALF
    return widen_half(source[at >> 1] >> uint(16 * (at & 1)));
#else
    return uintBitsToFloat(source[at]);
#endif
}
