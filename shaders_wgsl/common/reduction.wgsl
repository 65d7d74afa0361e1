{# All that a reducing kernel builds on. It sets `reads` and `writes`: (run length, aligned). #}
#from "common/memory.wgsl" import source, sink, half_sink with context
#set halves = single_halves and not (writes[1] and writes[0] > 1)
#if halves
enable f16;
#endif
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"
#include "common/geometry.wgsl"
#include "rules/rule.wgsl"

#for t in rule.sources
{{ source("in%d" % loop.index0, loop.index, t, *reads) }}
#endfor
#for t in rule.sinks
{{ (half_sink if halves and loop.first else sink)("out%d" % loop.index0, rule.sources | length + loop.index, t, *writes) }}
#endfor
// The run of cells from `base + chunk * {{ reads[0] }}`, as accumulators.
fn gather(base: i32, chunk: i32) -> array<Acc, {{ reads[0] }}> {
#for t in rule.sources
    let run{{ loop.index0 }} = load_in{{ loop.index0 }}(base, chunk);
#endfor
    return array(
#for i in range(reads[0])
        lift(run0[{{ i }}]{{ ", run1[%d]" % i if rule.tag_source }}),
#endfor
    );
}

// Finishes a run of outputs and writes the first `count` of them.
fn scatter(at: u32, run: array<Acc, {{ writes[0] }}>, divisors: array<Divisor, {{ writes[0] }}>, count: u32) {
#for t in rule.sinks
    #set s = loop.index0
    store_out{{ s }}(at, array(
    #for i in range(writes[0])
        finish{{ s }}(run[{{ i }}], divisors[{{ i }}]),
    #endfor
    ), count);
#endfor
}
