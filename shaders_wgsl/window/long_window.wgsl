// Long sliding windows along one axis, at a cost per element that does not depend on their length.
// A workgroup takes a segment of several lines, in blocks of BLOCK elements, one to an invocation.
// A window is a suffix of one block, some whole blocks and a prefix of another. Nothing is
// subtracted, so a NaN or a huge element touches only the windows that hold it.
{# Inputs:
   along         the number of the axis that has windows
   contiguous    whether a line's elements lie side by side
   block         the elements of a block
   lanes         the blocks of a segment
   restaged      whether results go through workgroup memory again, to be stored side by side
   lean          whether to spend code and memory to save registers: no clamp on a slot, and no test for each result
   middles       as in window/common/middles.wgsl
   axes, device, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#include "window/common/middles.wgsl"
#set a = "p.axes[%d]" % along

struct KernelParams {
    lines: u32,     // in all
    taps: u32,      // of a window, without those that are skipped
    skipped: u32,
    outputs: u32,   // of one segment
    segments: u32,  // of one line
}

const BLOCK = {{ block }}u;  // odd, so that neighbouring blocks start in different memory banks
const LANES = {{ lanes }}u;
const LINES = WORKGROUP / LANES;
const RUN = {{ writes[0] }}u;

var<workgroup> staged: array<Acc, (WORKGROUP{{ " + LINES" if lean }}) * BLOCK>;
var<private> column: u32;

// Neighbouring invocations work along a line if its elements are contiguous, else across lines.
fn slot(position: u32) -> u32 {
    return {{ "column * LANES * BLOCK + position" if contiguous else "position * LINES + column" }};
}

// Windows that run off the segment read junk, and are not stored.
fn staged_at(position: u32, columns_on: u32) -> Acc {
#if lean
    return staged[slot(position)];  // at most a block beyond the segment
#else
    return staged[min(slot(position) + columns_on, WORKGROUP * BLOCK - 1u)];
#endif
}

#set pitch = "" if contiguous else " * %s.stride" % a
#set dilated = " * %s.reach.dilation" % a if axes[along].dilated else ""
fn tapped(found: Acc, position: u32) -> Acc {
    return placed(found, i32(position) * {{ a }}.reach.dilation, {{ a }}.offset_unit, 0u);
}

// BLOCK elements of a segment, from one position on, at steps of `apart` positions.
fn fetch(base: i32, first: i32, position: u32, apart: u32) -> array<Acc, BLOCK> {
#for i in range(block)
    let position{{ i }} = position + {{ i }}u * apart;
    let at{{ i }} = first + i32(unskipped(position{{ i }})){{ dilated }};
#endfor
#if not contiguous and not device.software and not device.compile_budget
    if at0 >= 0 && at{{ block - 1 }} < {{ a }}.reach.size {
        return array({% for i in range(block) %}tapped(load_run(base + at{{ i }}{{ pitch }}, 0)[0], position{{ i }}), {% endfor %});
    }
#endif
    return array(
#for i in range(block)
    #set inside = "is_inside%d(at%d)" % (along, i) if axes[along].border in ("skip", "constant") else "true"
        tapped(select_acc(outside(), load_run(base + element{{ along }}(at{{ i }}){{ pitch }}, 0)[0], {{ inside }}), position{{ i }}),
#endfor
    );
}

fn invoke(group: u32, member: u32) {
    let taps = p.kernel.taps;
    let outputs = p.kernel.outputs;
    let segments = p.kernel.segments;
    let bundles = (p.kernel.lines + LINES - 1u) / LINES;
    if group >= bundles * segments { return; }
#if contiguous
    column = member / LANES;
    let lane = member % LANES;
    let line = (group * LINES + column) / segments;
    let segment = (group * LINES + column) % segments;
#else
    column = member % LINES;
    let lane = member / LINES;
    let line = group % bundles * LINES + column;
    let segment = group / bundles;
#endif
    let first_output = segment * outputs;
    // A dilated axis is as many interleaved lines as its dilation, each with its own phase.
    let inner = {{ "1u" if contiguous else "u32(%s.stride)" % a }};
    let dilation = {{ "u32(%s.reach.dilation)" % a if axes[along].dilated else "1u" }};
    let phase = line / inner % dilation;
    let outer = min(line, p.kernel.lines - 1u) / inner / dilation;
    let base = i32(outer * u32({{ a }}.reach.size) * inner + line % inner);
    let first = straight({{ a }}.reach.start, phase + first_output * dilation);
    let own = lane * BLOCK;

#if contiguous
    let loaded = fetch(base, first, lane, LANES);
    #for i in range(block)
    staged[slot(lane + {{ i }}u * LANES)] = loaded[{{ i }}];
    #endfor
    workgroupBarrier();
    let x = array({% for i in range(block) %}staged[slot(own + {{ i }}u)], {% endfor %});
#else
    let x = fetch(base, first, own, 1u);
#endif
    var prefix = identity();
#for i in range(block)
    prefix = combine(prefix, x[{{ i }}]);
    staged[slot(own + {{ i }}u)] = prefix;
#endfor
    workgroupBarrier();
#if not restaged
    if own >= outputs { return; }
#endif

    // The window of element `i` ends `blocks` blocks on, or one more once `i + extra` reaches BLOCK.
    let blocks = (taps - 1u) / BLOCK;
    let extra = (taps - 1u) % BLOCK;
    var between = middle((outer * segments + segment) * inner + line % inner);
    for (var b = 2u; b <= blocks; b++) {
        between = combine(between, staged_at(own + b * BLOCK - 1u, 0u));
    }
    let longer = combine(between, staged_at(own + (blocks + 1u) * BLOCK - 1u, 0u));
    var suffix = identity();
#for i in range(block) | reverse
    suffix = combine(x[{{ i }}], suffix);
    let y{{ i }} = combine(combine(suffix, select_acc(between, longer, {{ i }}u + extra >= BLOCK)), staged_at(own + {{ i }}u + taps - 1u, 0u));
#endfor

    // The outputs of this line and segment: how many, where the first goes and how far apart.
    let total = ({{ a }}.count + dilation - 1u - phase) / dilation;
    let count = select(0u, min(outputs, total - first_output), line < p.kernel.lines && first_output < total);
    let start = (outer * {{ a }}.count + phase + first_output * dilation) * inner + line % inner;
    let pitch = dilation * inner;
#if restaged
    workgroupBarrier();
    #for i in range(block)
    staged[slot(own + {{ i }}u)] = y{{ i }};
    #endfor
    workgroupBarrier();
    let stride = u32({{ a }}.reach.start.step);
    #set per_lane = writes[0] if contiguous else 1
    #for i in range((block + per_lane - 1) // per_lane)
    {
        let j = (lane + {{ i }}u * LANES) * {{ per_lane }}u;
        if j < count{{ " && column % RUN == 0u" if not contiguous }} {
            store_run_at(start + j * pitch, array(
        #for e in range(writes[0])
            #set position = "(j + %du) * stride" % (e if contiguous else 0)
                own_window(staged_at({{ position }}, {{ 0 if contiguous else e }}u), {{ position }}),
        #endfor
            ), {{ "count - j" if contiguous else "RUN" }});
        }
    }
    #endfor
#else
    #if lean
    if own + BLOCK <= count {
        #for i in range(block)
        store_run_at(start + (own + {{ i }}u) * pitch, array(own_window(y{{ i }}, own + {{ i }}u)), 1u);
        #endfor
        return;
    }
    #endif
    #for i in range(block)
    if own + {{ i }}u < count { store_run_at(start + (own + {{ i }}u) * pitch, array(own_window(y{{ i }}, own + {{ i }}u)), 1u); }
    #endfor
#endif
}

// Offsets were counted from the start of the segment.
fn own_window(a: Acc, position: u32) -> Acc {
    return placed(a, -i32(position) * {{ a }}.reach.dilation, {{ a }}.offset_unit, 0u);
}

fn divisor_at(output: u32) -> Divisor {
    var divisor = as_divisor(p.divisor);
#if axes | selectattr("counted") | list
    var rest = output;
    #for i in range(axes | length) | reverse
        #if axes[i].counted
    divisor = times(divisor, count_elements{{ i }}(rest % p.axes[{{ i }}].count));
        #endif
    rest /= p.axes[{{ i }}].count;
    #endfor
#endif
    return divisor;
}

fn store_run_at(at: u32, run: array<Acc, {{ writes[0] }}>, count: u32) {
    store_run(at, run, array<Divisor, {{ writes[0] }}>({% for i in range(writes[0]) %}divisor_at(at + {{ i }}u), {% endfor %}), count);
}
