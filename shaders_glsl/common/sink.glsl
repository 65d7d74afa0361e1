// The output: float32, or float16 in pairs if OUT_HALF. Both halves of a word are one invocation's.
layout(binding = 2) writeonly buffer Sink { uint sink[]; };

void store(int at, float value) {
#if OUT_HALF
    uint shift = uint(16 * (at & 1));
    sink[at >> 1] = (sink[at >> 1] & (0xffff0000u >> shift)) | (narrow_to_half(value) << shift);
#else
    sink[at] = floatBitsToUint(value);
#endif
}
