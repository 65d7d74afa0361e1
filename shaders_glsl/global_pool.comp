#version 450
// The last stage of global pooling: for each of `c` packs of four channels, which lie `cstep` apart,
// combines `w` partial results and divides a sum by the size of the plane.
// With IMAGE, the partials are texels (i, 0, pack) and the result is texel (pack, 0, 0).
#include "common/grid.glsl"
#include "common/reduce.glsl"

// A size that is 0 here comes from the push constants.
layout(constant_id = 0) const int w = 0;
layout(constant_id = 1) const int c = 0;
layout(constant_id = 2) const int cstep = 0;
layout(push_constant) uniform Parameters { int w; int c; int cstep; int channels; float size; } p;
#define SIZE(name) (name != 0 ? name : p.name)

#if IMAGE
layout(binding = 1) uniform texture3D partials;
layout(binding = 2, FORMAT) writeonly uniform image3D sink;
#else
layout(binding = 1) readonly buffer Partials { vec4 partials[]; };
#include "common/sink.glsl"
#endif

void main() {
    int pack = int(global_index());
    if (pack >= SIZE(c)) return;
    vec4 total = vec4(identity(OP));
    for (int i = 0; i < SIZE(w); i++) {
#if IMAGE
        vec4 part = texelFetch(partials, ivec3(i, 0, pack), 0);
#else
        vec4 part = partials[pack * SIZE(cstep) + i];
#endif
        for (int lane = 0; lane < 4; lane++) total[lane] = combine(OP, total[lane], part[lane]);
    }
    for (int lane = 0; lane < 4; lane++) total[lane] = finish(OP, total[lane], p.size);
#if IMAGE
    imageStore(sink, ivec3(pack, 0, 0), total);
#else
    for (int lane = 0; lane < min(4, p.channels - 4 * pack); lane++) store(4 * pack + lane, total[lane]);
#endif
}
