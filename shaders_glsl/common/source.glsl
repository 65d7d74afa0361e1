// The input: float32, or float16 in pairs if IN_HALF.
layout(binding = 1) readonly buffer Source { uint source[]; };

float load(int at) {
#if IN_HALF
    return unpackHalf2x16(source[at >> 1] >> uint(16 * (at & 1))).x;
#else
    return uintBitsToFloat(source[at]);
#endif
}
