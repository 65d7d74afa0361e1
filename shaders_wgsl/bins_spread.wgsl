// The gradient of bins_pool.wgsl. Each cell gathers from the bins that hold it, in the order of the boxes, so the sums
// need no atomics and repeat bit for bit. The masks of its row and its column tell it which boxes those are.
{# Inputs:
   rule   as in bins_place.wgsl
   grad   the type of the bins' gradients
   index  the type of the indices that the maxima left, unless the bins are sampled
   channels, halves, rank, result, work  as in common/bins.wgsl, which takes more
#}
#if halves
enable f16;
#endif
#from "common/memory.wgsl" import source with context
#from "numbers/cast.wgsl" import cast
#include "common/bins.wgsl"
#include "numbers/arithmetic.wgsl"
#set each = range(channels)
{{ source("grads", 3, grad) }}
@group(0) @binding(4) var<storage, read> marks: array<u32>;
#if index
@group(0) @binding(5) var<storage, read> indices: array<u32>;
#else
@group(0) @binding(5) var<storage, read> weights: array<Float>;
#endif
{{ cast("to_work", grad, work) }}
{{ cast("to_result", work, result) }}

struct State { sum: Float }
var<private> sums: array<Float, {{ channels }}>;

// Adds what the bins of one box give to the cell `at`. The box is the `row`th along the first axis of the gradients.
fn gather(at: array<u32, {{ rank + 2 }}>, box: u32, row: u32) {
#for i in range(rank)
    let cover{{ i }} = box * p.tables.box_covers + p.axes[{{ i + 2 }}].first_entry + at[{{ i + 2 }}];
    let first{{ i }} = ~marks[2u * cover{{ i }}];
    let end{{ i }} = marks[2u * cover{{ i }} + 1u];
#endfor
    let own_index = 0u{% for i in range(2, rank + 2) %} + (p.axes[{{ i }}].first_cell + at[{{ i }}]) * p.axes[{{ i }}].plane_stride{% endfor %};
#for c in each
    var sum{{ c }} = ZERO;
#endfor
#for i in range(rank)
    for (var i{{ i }} = first{{ i }}; i{{ i }} < end{{ i }}; i{{ i }}++) {
#endfor
#for array in ("source", "index")
        let {{ array }} = p.{{ array }}_start + row * p.axes[0].{{ array }}_stride
            {%- for i in range(rank) %} + i{{ i }} * p.axes[{{ i + 2 }}].{{ array }}_stride{% endfor %};
#endfor
#if index
    #for c in each
        if indices[(index + real_channel(at[1], {{ c }}u) * p.axes[1].index_stride) * {{ index.words }}u] == own_index {
            sum{{ c }} = add(sum{{ c }}, grad_at(source, at[1], {{ c }}u));
        }
    #endfor
#else
        let weight = multiply(weights[i0 * p.tables.covers + cover0], weights[i1 * p.tables.covers + cover1]);
        if all(weight == ZERO) { continue; }
    #for c in each
        sum{{ c }} = add(sum{{ c }}, multiply(weight, grad_at(source, at[1], {{ c }}u)));
    #endfor
#endif
    {{ "}" * rank }}
#for c in each
    sums[{{ c }}] = add(sums[{{ c }}], sum{{ c }});
#endfor
}

fn grad_at(bin: u32, group: u32, number: u32) -> Float {
    return to_work(load_grads(i32(bin + real_channel(group, number) * p.axes[1].source_stride), 0)[0]);
}

fn deliver(item: u32, at: array<u32, {{ rank + 2 }}>, number: u32, own: Float) {
    var sum = own;
    if p.is_first == 0u { sum = add(states[number * p.items + item].sum, sum); }
    if p.is_last == 0u {
        states[number * p.items + item] = State(sum);
    } else if channel(at[1], number) < p.channels {
        store_results(result_place(at, number), array(to_result(sum)), 1u);
    }
}

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let at = coordinates(item);
#if rule == "fractions"
    gather(at, at[0] * p.channels + at[1], at[0]);
#else
    let row = 2u * p.tables.covers + at[0] * p.axes[2].count + at[2];
    let column = 2u * p.tables.covers + p.axes[0].count * p.axes[2].count + at[3];
    for (var word = 0u; 32u * word < p.boxes; word++) {
        var boxes = marks[row + word * p.tables.masks] & marks[column + word * p.tables.masks];
        for (; boxes != 0u; boxes &= boxes - 1u) {
            let box = 32u * word + countTrailingZeros(boxes);
            gather(at, box, box);
        }
    }
#endif
#for c in each
    deliver(item, at, {{ c }}u, sums[{{ c }}]);
#endfor
}
