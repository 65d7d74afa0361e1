#version 450
// An early stage of global pooling: reduces each channel's `elements` to `parts` partial results.
// Channels come out in packs of four, as float32, which a further stage reads with `inner` = 4.
#include "common/float16.glsl"
#include "common/grid.glsl"
#include "common/reduce.glsl"
#include "common/source.glsl"

layout(binding = 2) writeonly buffer Partials { vec4 partials[]; };

// `inner` channels are interleaved, so the elements of one lie `inner` apart.
layout(push_constant) uniform Parameters { uint first_group; int channels; int elements; int inner; int parts; } p;

float partial(int channel, int part) {
    float total = identity(OP);
    if (channel >= p.channels) return total;
    int base = channel / p.inner * p.elements * p.inner + channel % p.inner;
    for (int element = part; element < p.elements; element += p.parts) {
        total = combine(OP, total, load(base + element * p.inner));
    }
    return total;
}

void main() {
    int index = int(global_index(p.first_group));
    int channel = index / p.parts * 4;
    int part = index % p.parts;
    if (channel >= p.channels) return;
    partials[index] = vec4(
        partial(channel, part), partial(channel + 1, part), partial(channel + 2, part), partial(channel + 3, part));
}
