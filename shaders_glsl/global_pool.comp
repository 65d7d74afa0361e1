#version 450
// The last stage of global pooling: for each of `c` packs of four channels, which lie `cstep` apart,
// combines `w` partial results and divides a sum by the size of the plane.
// With IMAGE, the partials are texels (i, 0, pack) and the result is texel (pack, 0, 0).
#include "common/float16.glsl"
#include "common/grid.glsl"
#include "common/reduce.glsl"

// A size that is 0 here comes from the push constants.
layout(constant_id = 0) const int w = 0;
layout(constant_id = 1) const int c = 0;
layout(constant_id = 2) const int cstep = 0;
layout(push_constant) uniform Parameters { uint first_group; int w; int c; int cstep; int channels; float size; } p;
#define SIZE(name) (name != 0 ? name : p.name)

#if IMAGE
layout(binding = 1) uniform texture3D partials;
layout(binding = 2, FORMAT) writeonly uniform image3D sink;
#else
layout(binding = 1) readonly buffer Partials { vec4 partials[]; };
#include "common/sink.glsl"
#endif

// Components are named, because Direct3D indexes a vector by multiplying, which turns infinities into NaN.
vec4 combine4(vec4 a, vec4 b) {
    return vec4(combine(OP, a.x, b.x), combine(OP, a.y, b.y), combine(OP, a.z, b.z), combine(OP, a.w, b.w));
}

float result(float total) {
#if IMAGE && OUT_HALF
    // An image's store may round either way, so it is left nothing to round.
    return widen_half(narrow_to_half(finish(OP, total, p.size)));
#else
    return finish(OP, total, p.size);
#endif
}

void main() {
    int pack = int(global_index(p.first_group));
    if (pack >= SIZE(c)) return;
    vec4 total = vec4(identity(OP));
    for (int i = 0; i < SIZE(w); i++) {
#if IMAGE
        vec4 part = texelFetch(partials, ivec3(i, 0, pack), 0);
#else
        vec4 part = partials[pack * SIZE(cstep) + i];
#endif
        total = combine4(total, part);
    }
#if IMAGE
    imageStore(sink, ivec3(pack, 0, 0), vec4(result(total.x), result(total.y), result(total.z), result(total.w)));
#else
    int first = 4 * pack;
    store(first, result(total.x));
    if (first + 1 < p.channels) store(first + 1, result(total.y));
    if (first + 2 < p.channels) store(first + 2, result(total.z));
    if (first + 3 < p.channels) store(first + 3, result(total.w));
#endif
}
