// Turns the offsets that a maximum leaves into int64 indices, or -1 for a window with no element.
{# Inputs:
   element  the type of an offset
   axes  an `AxisVariant` for each axis
#}
#from "common/memory.wgsl" import source with context
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"
#include "window/common/geometry.wgsl"

struct Step { @align(16) index_stride: U64 }
struct Params {
    first_group: u32,
    items: u32,        // windows
    first_index: U64,  // that of the element whose coordinates are all 0
    axes: array<Axis, {{ axes | length }}>,
    steps: array<Step, {{ axes | length }}>,
}
{{ source("offsets", 1, element) }}
@group(0) @binding(2) var<storage, read_write> indices: array<U64>;

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let offset = load_offsets(i32(item), 0)[0] >> {{ element.junk_bits }}u;
    var index = p.first_index;
    var rest = item;
#for i in range(axes | length) | reverse
    {
        let axis = p.axes[{{ i }}];
        let tap = (offset & axis.offset_mask) >> (countTrailingZeros(axis.offset_unit) & 31u);
        let element = u32(window{{ i }}({{ "rest % axis.count" if i else "rest" }}).origin) + tap;
        index = add64(index, mul64(p.steps[{{ i }}].index_stride, element));
        rest /= axis.count;
    }
#endfor
    indices[item] = select(index, ~U64(), offset == 0xffffffffu >> {{ element.junk_bits }}u);
}
