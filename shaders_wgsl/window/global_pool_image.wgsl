// The last stage of global pooling on 3-D images: combines texels (i, 0, pack), four channels each,
// into texel (pack, 0, 0), and divides a sum by the size of the plane.
{# Inputs:
   reducer  a `Reducer` of float32 whose accumulator is one word
   format   "rgba32float" or "rgba16float"
#}
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"
#include "window/common/accumulator.wgsl"

@group(0) @binding(1) var partials: texture_3d<f32>;
@group(0) @binding(2) var sink: texture_storage_3d<{{ format }}, write>;
struct Params { first_group: u32, width: u32, packs: u32, size: U64 }

fn invoke(group: u32, member: u32) {
    let pack = group * WORKGROUP + member;
    if pack >= p.packs { return; }
    var total = vec4(value_identity());
    for (var i = 0u; i < p.width; i++) {
        let part = bitcast<vec4<u32>>(textureLoad(partials, vec3(i, 0u, pack), 0));
        total = vec4({% for lane in range(4) %}value_combine(total[{{ lane }}], value_lift(part[{{ lane }}])), {% endfor %});
    }
    var result = vec4({% for lane in range(4) %}value_finish(total[{{ lane }}], as_divisor(p.size)), {% endfor %});
#if format == "rgba16float"
    // A store may round either way, so it is left nothing to round.
    result = vec4({% for lane in range(4) %}widen_half(narrow_to_half(result[{{ lane }}])), {% endfor %});
#endif
    textureStore(sink, vec3(pack, 0u, 0u), bitcast<vec4<f32>>(result));
}
