// The bilateral filter of an image that has a border of `reach` pixels. An invocation takes one pixel.
{# Inputs:
   channels  of a pixel, which lie together
#}
#include "common/grid.wgsl"

// The result has `pixels`, in rows of `width`. The other two are the bits of floats: a squared distance times `spatial`
// is the logarithm of its weight, and a difference times `colour` counts in sigmas.
struct Params { first_group: u32, pixels: u32, width: u32, reach: u32, spatial: u32, colour: u32 }
@group(0) @binding(1) var<storage, read> image: array<f32>;
@group(0) @binding(2) var<storage, read_write> results: array<f32>;

fn invoke(group: u32, member: u32) {
    let pixel = group * WORKGROUP + member;
    if pixel >= p.pixels { return; }
    let reach = i32(p.reach);
    let pitch = i32(p.width) + 2 * reach;
    let centre = (i32(pixel / p.width) + reach) * pitch + i32(pixel % p.width) + reach;
    var total = 0.0;
#for c in range(channels)
    let own{{ c }} = image[centre * {{ channels }} + {{ c }}];
    var sum{{ c }} = 0.0;
#endfor
    for (var y = -reach; y <= reach; y++) {
        for (var x = -reach; x <= reach; x++) {
            var exponent = f32(x * x + y * y) * bitcast<f32>(p.spatial);
#for c in range(channels)
            let gap{{ c }} = image[(centre + y * pitch + x) * {{ channels }} + {{ c }}] - own{{ c }};
            let sigmas{{ c }} = gap{{ c }} * bitcast<f32>(p.colour);
            exponent -= 0.5 * sigmas{{ c }} * sigmas{{ c }};
#endfor
            let weight = exp(exponent);
            total += weight;
#for c in range(channels)
            sum{{ c }} += weight * gap{{ c }};
#endfor
        }
    }
#for c in range(channels)
    results[pixel * {{ channels }}u + {{ c }}u] = own{{ c }} + sum{{ c }} / total;
#endfor
}
