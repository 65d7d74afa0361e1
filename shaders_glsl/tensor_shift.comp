#version 450
// Moves the first `width` elements of each row `pad` elements to the right, in place, and zeroes those it
// leaves. Elements of BITS bits are packed in words and move as bits. One invocation owns a batch of
// rows that ends on a word, and walks it from right to left, so it reads nothing that it has written.
#include "common/grid.glsl"

#define PER_WORD (32 / BITS)
#define MASK (0xffffffffu >> uint(32 - BITS))

layout(binding = 1) buffer Data { uint data[]; };

// A dispatch does words `first` to `stop` of each batch; long rows take several, right to left.
layout(push_constant) uniform Parameters {
    uint first_group; int elements; int row; int pad; int width; int batch; int first; int stop;
} p;

uint element(int at) { return (data[at / PER_WORD] >> uint(at % PER_WORD * BITS)) & MASK; }

uint shifted(int at) {
    int column = at % p.row;
    if (at >= p.elements || column >= p.pad + p.width) return element(at);
    return column < p.pad ? 0u : element(at - p.pad);
}

void main() {
    int words = (p.elements + PER_WORD - 1) / PER_WORD;
    if (global_index(p.first_group) > uint((words - 1) / p.batch)) return;
    int start = int(global_index(p.first_group)) * p.batch;
    for (int word = min(start + p.stop, words) - 1; word >= start + p.first; word--) {
        uint bits = 0u;
        for (int i = 0; i < PER_WORD; i++) bits |= shifted(word * PER_WORD + i) << uint(i * BITS);
        data[word] = bits;
    }
}
