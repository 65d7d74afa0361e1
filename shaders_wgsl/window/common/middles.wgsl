// For windows that are too long for a workgroup to hold. All the windows of a segment share a middle, which earlier
// passes have reduced and the kernel skips. `KernelParams` has the `outputs` of a segment and the `skipped` elements.
{# Inputs:
   middles                 the types of the arrays that hold those accumulators, or none if nothing is skipped
   sources, sinks, beside  as in window/common/reduction.wgsl
#}
#from "common/memory.wgsl" import source with context
#for t in middles
{{ source("middles%d" % loop.index0, (sources + sinks + beside) | length + loop.index, t) }}
#endfor

// How far a position of a segment lies from its first element.
fn unskipped(position: u32) -> u32 {
    return position{{ " + select(0u, p.kernel.skipped, position >= p.kernel.outputs)" if middles }};
}

// The middles lie as the outputs do, with one for each segment.
fn middle(at: u32) -> Acc {
#if middles
    return from_partial({% for t in middles %}load_middles{{ loop.index0 }}(i32(at), 0)[0], {% endfor %});
#else
    return identity();
#endif
}
