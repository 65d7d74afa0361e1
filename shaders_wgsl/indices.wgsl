// Turns the offsets that a maximum leaves into int64 indices, or -1 for a window with no cell.
// An axis's `anchor.rest` and `anchor.phase` hold its 64-bit stride; `extra` holds the first index.
#from "common/memory.wgsl" import source with context
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"
#include "common/geometry.wgsl"

{{ source("offsets", 1, cell) }}
@group(0) @binding(2) var<storage, read_write> indices: array<U64>;

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let offset = load_offsets(i32(item), 0)[0] >> {{ cell.spare }}u;
    var index = p.extra.xy;
    var rest = item;
#for i in range(axes | length) | reverse
    {
        let axis = p.axes[{{ i }}];
        let tap = (offset & axis.field) >> (countTrailingZeros(axis.weight) & 31u);
        let cell = u32(window{{ i }}({{ "rest % axis.count" if i else "rest" }}).origin) + tap;
        index = add64(index, mul64(U64(axis.anchor.rest, axis.anchor.phase), cell));
        rest /= axis.count;
    }
#endfor
    indices[item] = select(index, ~U64(), offset == 0xffffffffu >> {{ cell.spare }}u);
}
