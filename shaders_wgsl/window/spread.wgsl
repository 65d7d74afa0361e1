// Far more outputs than elements, as in the gradient of a global, adaptive or widely strided pool.
// The stack of planes is cut into equal parts. A workgroup takes the same stretch of the flat output in each part, so
// it works out once where the windows lie. It has two steps:
//   stage   each invocation reduces the outer axes, for one row of outputs and one column of elements
//   store   each reduces the last axis, for one aligned vector that may hold the ends of several rows
{# Inputs:
   parts         how many there are
   slots         the accumulators that are staged for each. The last is the identity.
   taps          the most that a window has along the last axis
   looped        the numbers of the axes that have windows
   axes, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#set last = axes | length - 1
#set x = "p.axes[%d]" % last
#set run = writes[0]

struct KernelParams {
    part_elements: i32,
    part_outputs: u32,
    outputs: u32,  // in all
}

const SLOTS = {{ slots }};
const RUN = {{ run }}u;

var<workgroup> staged: array<array<Acc, SLOTS>, {{ parts }}>;

// Slots are numbered as elements would be if only the last axis had windows.
fn stage(slot: u32, place: i32) {
    var rest = slot / u32({{ x }}.reach.size);
    var base = i32(slot - rest * u32({{ x }}.reach.size));
#for i in range(last) | reverse
    let j{{ i }} = rest{% if i %} % p.axes[{{ i }}].count{% endif %};
    rest /= p.axes[{{ i }}].count;
    #if i in looped
    let w{{ i }} = window{{ i }}(j{{ i }});
    #else
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
    #endif
#endfor
#for n in range(parts)
    var total{{ n }} = identity();
#endfor
#set outer = looped[:-1]
#for i in outer
    for (var at{{ i }} = w{{ i }}.first; at{{ i }} < w{{ i }}.stop; at{{ i }}++) {
#endfor
        let at = base{% for i in outer %} + at{{ i }} * p.axes[{{ i }}].stride{% endfor %};
#for n in range(parts)
        var a{{ n }} = load_run(at + {{ n }} * p.kernel.part_elements, 0)[0];
    #for i in outer
        a{{ n }} = placed(a{{ n }}, tap{{ i }}(w{{ i }}, at{{ i }}), p.axes[{{ i }}].offset_unit, p.axes[{{ i }}].offset_mask);
    #endfor
        total{{ n }} = combine(total{{ n }}, a{{ n }});
#endfor
    {{ "}" * outer | length }}
#for n in range(parts)
    staged[{{ n }}][place] = total{{ n }};
#endfor
}

fn store(first: u32, first_slot: i32) {
    let row = first / {{ x }}.count;
    var column = first - row * {{ x }}.count;
    var start = i32(row) * {{ x }}.reach.size - first_slot;
#for e in range(run)
    let w{{ e }} = window{{ last }}(column);
    #for t in range(taps)
    let place{{ e }}_{{ t }} = select(SLOTS - 1, start + w{{ e }}.first + {{ t }}, w{{ e }}.first + {{ t }} < w{{ e }}.stop);
    let tap{{ e }}_{{ t }} = tap{{ last }}(w{{ e }}, w{{ e }}.first + {{ t }});
    #endfor
    column++;
    start += select(0, {{ x }}.reach.size, column == {{ x }}.count);
    column = select(column, 0u, column == {{ x }}.count);
#endfor
    let divisors = array<Divisor, {{ run }}>({{ "as_divisor(p.divisor), " * run }});
    for (var n = 0u; n < {{ parts }}u; n++) {
#for e in range(run)
    #for t in range(taps)
        #set found = "placed(staged[n][place%d_%d], tap%d_%d, %s.offset_unit, %s.offset_mask)" % (e, t, e, t, x, x)
        {{ "a%d = combine(a%d, %s)" % (e, e, found) if t else "var a%d = %s" % (e, found) }};
    #endfor
#endfor
        let at = first + n * p.kernel.part_outputs;
        if at < p.kernel.outputs { store_run(at, array({% for e in range(run) %}a{{ e }}, {% endfor %}), divisors, RUN); }
    }
}

fn invoke(group: u32, member: u32) {
    let first = group * WORKGROUP * RUN;
    if first >= p.kernel.part_outputs { return; }
    let ends = vec2(first, min(first + WORKGROUP * RUN, p.kernel.part_outputs) - 1u);
    let rows = ends / {{ x }}.count;
    let columns = ends - rows * {{ x }}.count;
    let size = {{ x }}.reach.size;
    let first_slot = i32(rows.x) * size + min(window{{ last }}(columns.x).first, size);
    let slots = i32(rows.y) * size + max(window{{ last }}(columns.y).stop, 0) - first_slot;
    for (var place = i32(member); place < slots; place += i32(WORKGROUP)) { stage(u32(first_slot + place), place); }
    if member < {{ parts }}u { staged[member][SLOTS - 1] = identity(); }
    workgroupBarrier();
    if first + member * RUN <= ends.y { store(first + member * RUN, first_slot); }
}
