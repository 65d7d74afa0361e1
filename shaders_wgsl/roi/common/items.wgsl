// What roi_pool.wgsl and roi_spread.wgsl share. An item is the results at one place in several channels.
// A pass sees one tile of what it reads, so a result may take several passes, which hand on their `State`.
{# Inputs:
   rank      the spatial axes
   channels  those of one invocation
   result    the type of the results
   halves    whether they are stored as `f16`
   work      the type of a weight, and of a sum
#}
#from "common/memory.wgsl" import sink, half_sink with context
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"
#include "roi/common/tables.wgsl"

// The axes are the boxes or images, the channels, and then the spatial ones.
struct Along {
    @align(16) count: u32,
    // An item's number has a digit for each axis. This axis has the `digit`th, and the `i`th has `axes[i].radix`
    // values.
    digit: u32, radix: u32,
    source_stride: u32, result_stride: u32, index_stride: u32,
    first_entry: u32,                  // where the axis starts among a box's spans or covers
    first_element: u32, plane_stride: u32,  // an index counts elements from the start of the whole plane
}
struct Params {
    first_group: u32,
    items: u32,
    @align(16) tables: Tables,
    source_start: u32, result_start: u32, index_start: u32,
    boxes: u32,
    channels: u32, group_step: u32, channel_step: u32,
    is_first: u32, is_last: u32,  // of the passes
    @align(16) axes: array<Along, {{ rank + 2 }}>,
}
{{ (half_sink if halves else sink)("results", 1, result, 1, true) }}
@group(0) @binding(2) var<storage, read_write> states: array<State>;

fn coordinates(item: u32) -> array<u32, {{ rank + 2 }}> {
    let rest0 = item;
#for i in range(rank + 1)
    let rest{{ i + 1 }} = rest{{ i }} / p.axes[{{ i }}].radix;
    let digit{{ i }} = rest{{ i }} - rest{{ i + 1 }} * p.axes[{{ i }}].radix;
#endfor
#for i in range(rank + 2)
    var at{{ i }} = rest{{ rank + 1 }};
    #for digit in range(rank + 1)
    at{{ i }} = select(at{{ i }}, digit{{ digit }}, p.axes[{{ i }}].digit == {{ digit }}u);
    #endfor
#endfor
    return array({% for i in range(rank + 2) %}at{{ i }}, {% endfor %});
}

// The last invocations may have channels beyond the last one.
fn channel(group: u32, number: u32) -> u32 { return group * p.group_step + number * p.channel_step; }
fn real_channel(group: u32, number: u32) -> u32 { return min(channel(group, number), p.channels - 1u); }

#for array in ("result", "index")
fn {{ array }}_place(at: array<u32, {{ rank + 2 }}>, number: u32) -> u32 {
    return p.{{ array }}_start + channel(at[1], number) * p.axes[1].{{ array }}_stride
        {%- for i in range(rank + 2) if i != 1 %} + at[{{ i }}] * p.axes[{{ i }}].{{ array }}_stride{% endfor %};
}

#endfor
