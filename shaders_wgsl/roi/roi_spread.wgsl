// The gradient of roi_pool.wgsl. Each element gathers from the bins that hold it, in the order of the boxes, so the
// sums need no atomics and repeat bit for bit. The masks of its row and its column tell it which boxes those are.
{# Inputs:
   rule   as in roi_place.wgsl
   rows   the elements of an invocation, which lie above each other and so share most of their bins
   grad   the type of the bins' gradients
   index  the type of the indices that the maxima left, unless the bins are sampled
   channels, halves, rank, result, work  as in roi/common/items.wgsl, which takes more
#}
#if halves
enable f16;
#endif
#from "common/memory.wgsl" import source with context
#from "numbers/cast.wgsl" import cast
#include "roi/common/items.wgsl"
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
var<private> sums: array<array<Float, {{ channels }}>, {{ rows }}>;

// The last invocations may have rows beyond the last one.
fn real_row(at: array<u32, {{ rank + 2 }}>, r: u32) -> u32 { return min(at[2] + r, p.axes[2].count - 1u); }

// Adds what the bins of one box give to the elements from `at` down. `outer` is the box's place along the first axis of
// the gradients.
fn load_run(at: array<u32, {{ rank + 2 }}>, box: u32, outer: u32) {
#for i in range(rank)
    let covers{{ i }} = box * p.tables.box_covers + p.axes[{{ i + 2 }}].first_entry;
    var marks{{ i }} = vec2(0u);
    #for r in range(1 if i else rows)
    let cover{{ i }}_{{ r }} = covers{{ i }} + {{ "at[%d]" % (i + 2) if i else "real_row(at, %du)" % r }};
    marks{{ i }} = max(marks{{ i }}, vec2(marks[2u * cover{{ i }}_{{ r }}], marks[2u * cover{{ i }}_{{ r }} + 1u]));
    #endfor
#endfor
    let own_index = 0u{% for i in range(2, rank + 2) %} + (p.axes[{{ i }}].first_element + at[{{ i }}]) * p.axes[{{ i }}].plane_stride{% endfor %};
#for r, c in (rows, channels) | box
    var sum{{ r }}_{{ c }} = ZERO;
#endfor
#for i in range(rank)
    for (var i{{ i }} = ~marks{{ i }}.x; i{{ i }} < marks{{ i }}.y; i{{ i }}++) {
#endfor
#for array in ("source", "index")
        let {{ array }} = p.{{ array }}_start + outer * p.axes[0].{{ array }}_stride
            {%- for i in range(rank) %} + i{{ i }} * p.axes[{{ i + 2 }}].{{ array }}_stride{% endfor %};
#endfor
#for c in each
        let grad{{ c }} = grad_at(source, at[1], {{ c }}u);
#endfor
#if index
    #for c in each
        let picked{{ c }} = indices[(index + real_channel(at[1], {{ c }}u) * p.axes[1].index_stride) * {{ index.words }}u];
    #endfor
    #for r, c in (rows, channels) | box
        if picked{{ c }} == own_index + {{ r }}u * p.axes[2].plane_stride { sum{{ r }}_{{ c }} = add(sum{{ r }}_{{ c }}, grad{{ c }}); }
    #endfor
#else
        let across = weights[i1 * p.tables.covers + cover1_0];
    #for r in range(rows)
        let weight{{ r }} = multiply(weights[i0 * p.tables.covers + cover0_{{ r }}], across);
        if any(weight{{ r }} != ZERO) {
        #for c in each
            sum{{ r }}_{{ c }} = add(sum{{ r }}_{{ c }}, multiply(weight{{ r }}, grad{{ c }}));
        #endfor
        }
    #endfor
#endif
    {{ "}" * rank }}
#for r, c in (rows, channels) | box
    sums[{{ r }}][{{ c }}] = add(sums[{{ r }}][{{ c }}], sum{{ r }}_{{ c }});
#endfor
}

fn grad_at(bin: u32, group: u32, number: u32) -> Float {
    return to_work(load_grads(i32(bin + real_channel(group, number) * p.axes[1].source_stride), 0)[0]);
}

fn deliver(item: u32, at: array<u32, {{ rank + 2 }}>, r: u32, number: u32, own: Float) {
    let slot = (r * {{ channels }}u + number) * p.items + item;
    var sum = own;
    if p.is_first == 0u { sum = add(states[slot].sum, sum); }
    if p.is_last == 0u {
        states[slot] = State(sum);
    } else if channel(at[1], number) < p.channels && at[2] + r < p.axes[2].count {
        store_results(result_place(at, number) + r * p.axes[2].result_stride, array(to_result(sum)), 1u);
    }
}

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    var at = coordinates(item);
    at[2] *= {{ rows }}u;
#if rule == "fractions"
    load_run(at, at[0] * p.channels + at[1], at[0]);
#else
    let top = 2u * p.tables.covers + at[0] * p.axes[2].count;
    let column = 2u * p.tables.covers + p.axes[0].count * p.axes[2].count + at[3];
    for (var word = 0u; 32u * word < p.boxes; word++) {
        let masks = word * p.tables.masks;
        var boxes = marks[masks + column] & (0u{% for r in range(rows) %} | marks[masks + top + real_row(at, {{ r }}u)]{% endfor %});
        for (; boxes != 0u; boxes &= boxes - 1u) {
            let box = 32u * word + countTrailingZeros(boxes);
            load_run(at, box, box);
        }
    }
#endif
#for r, c in (rows, channels) | box
    deliver(item, at, {{ r }}u, {{ c }}u, sums[{{ r }}][{{ c }}]);
#endfor
}
