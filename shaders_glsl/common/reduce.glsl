#define OP_MAX 0
#define OP_SUM 1
#define OP_MIN 2

float identity(int op) {
    return op == OP_SUM ? 0.0 : uintBitsToFloat(op == OP_MAX ? 0xff800000u : 0x7f800000u);
}

// Orders floats by their bits, since drivers differ on NaN and may flush subnormals.
int ordered(float x) {
    int bits = floatBitsToInt(x);
    return bits ^ ((bits >> 31) & 0x7fffffff);
}

bool is_nan(float x) { return (floatBitsToUint(x) & 0x7fffffffu) > 0x7f800000u; }

float combine(int op, float a, float b) {
    if (op == OP_SUM) return a + b;
    if (is_nan(a)) return a;
    if (is_nan(b)) return b;
    return (ordered(b) > ordered(a)) == (op == OP_MAX) ? b : a;
}

// Sums are divided once, at the end. GPUs divide by way of a rough reciprocal, which one step corrects.
float finish(int op, float total, float divisor) {
    if (op != OP_SUM) return total;
    if (divisor == 0.0) return uintBitsToFloat(0x7fc00000u);
    float rough = total / divisor;
    if ((floatBitsToUint(total) & 0x7fffffffu) >= 0x7f000000u) return rough;
    return fma(fma(-rough, divisor, total), 1.0 / divisor, rough);
}
