{# All that a reducing kernel builds on. It sets `reads` and `writes`: (run length, aligned). #}
#from "common/memory.wgsl" import source, sink
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "common/grid.wgsl"
#include "common/geometry.wgsl"
#include "rules/rule.wgsl"

#for t in rule.sources
{{ source("in%d" % loop.index0, loop.index, t, *reads) }}
#endfor
#for t in rule.sinks
{{ sink("out%d" % loop.index0, rule.sources | length + loop.index, t, *writes) }}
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

fn divisor_at(output: u32) -> Divisor {
    var divisor = as_divisor(p.divisor);
#if axes | selectattr("tally") | list
    var rest = output;
    #for i in range(axes | length) | reverse
        #if axes[i].tally
    divisor = times(divisor, tally{{ i }}(rest % p.axes[{{ i }}].count));
        #endif
    rest /= p.axes[{{ i }}].count;
    #endfor
#endif
    return divisor;
}

fn scatter_at(at: u32, run: array<Acc, {{ writes[0] }}>, count: u32) {
    scatter(at, run, array({% for i in range(writes[0]) %}divisor_at(at + {{ i }}u), {% endfor %}), count);
}
