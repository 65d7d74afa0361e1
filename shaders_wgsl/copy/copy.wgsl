// Copies a box of elements between any two strided layouts.
{# Inputs:
   element   their type
   rank   the axes of the box
   run    the elements of one invocation
   reads  whether there is a source; without one it writes zeros
   adds   whether it adds floats to those that are there
#}
#from "common/memory.wgsl" import source, sink with context
#include "common/grid.wgsl"

struct Axis { @align(16) size: u32, from_stride: i32, to_stride: i32 }
struct Params { first_group: u32, elements: u32, from_start: i32, to_start: i32, axes: array<Axis, {{ rank }}> }

#if reads
{{ source("in0", 1, element) }}
#endif
{{ sink("out0", 2 if reads else 1, element, run, false) }}
#if adds
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float" ~ element.size * 8 ~ ".wgsl"
#endif

// Where an element is read and written.
fn places(index: u32) -> vec2<i32> {
    var rest = index;
    var at = vec2(p.from_start, p.to_start);
#for i in range(rank) | reverse
    at += i32({{ "rest %% p.axes[%d].size" % i if i else "rest" }}) * vec2(p.axes[{{ i }}].from_stride, p.axes[{{ i }}].to_stride);
    rest /= p.axes[{{ i }}].size;
#endfor
    return at;
}

fn value(index: u32) -> {{ element.wgsl }} {
#if adds
    return add(out0[places(index).y], load_in0(places(index).x, 0)[0]);
#elif reads
    return load_in0(places(index).x, 0)[0];
#else
    return {{ element.wgsl }}();
#endif
}

fn invoke(group: u32, member: u32) {
    let first = (group * WORKGROUP + member) * {{ run }}u;
    if first >= p.elements { return; }
    store_out0(u32(places(first).y), array({% for e in range(run) %}value(first + {{ e }}u), {% endfor %}), p.elements - first);
}
