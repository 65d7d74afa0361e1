// Small boxes that slide by one element, on rows that do not end on vectors. The result has the input's shape, so both
// are taken as one long row, of which each invocation stores an aligned vector. A tap is left out where it would reach
// across a seam between two rows, or between two planes.
{# Inputs:
   rows      for each row of a window: how far it lies below the result's, and where in a vector its first element is
   columns   how far each of a window's pixels lies to the right of the result's
   channels  of a pixel
   divisor   if not 0, it takes the place of the parameter
   axes, reads, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#set y, x, run = axes | length - 2, axes | length - 1, writes[0]
#set left, reach = columns[0] * channels, (columns | length - 1) * channels

// These count elements.
struct KernelParams { elements: u32, plane: u32, row: u32 }

// How far element `at` lies after the last seam; or, as a negative number, before the next if that is within `margin`.
fn from_seam(at: u32, period: u32, margin: u32) -> i32 { return i32((at + margin) % period) - i32(margin); }

// Whether `step` leads across the seam from an element that lies `after` it.
fn crosses(after: i32, step: i32) -> bool { return u32(after + max(step, 0)) < u32(abs(step)); }

// `sum` with one more tap, or with `instead` if that tap lies beyond the array.
fn joined(sum: Acc, tap: Acc, instead: Acc, is_beyond: bool) -> Acc {
    return {{ "combine(sum, select_acc(tap, instead, is_beyond))" if "constant" in axes | map(attribute="border") else "select_acc(combine(sum, tap), sum, is_beyond)" }};
}

fn invoke(group: u32, member: u32) {
    let at = (group * WORKGROUP + member) * {{ run }}u;
    if at >= p.kernel.elements { return; }
    let row = i32(p.kernel.row);
    let in_plane = from_seam(at, p.kernel.plane, {{ rows[-1][0] }}u * p.kernel.row + {{ run + reach }}u);
    let in_row = from_seam(at, p.kernel.row, {{ run + reach }}u);
#for down, phase in rows
    #set i = loop.index0
    #for chunk in range((phase + run + reach - 1) // run + 1)
    let run{{ i }}_{{ chunk }} = load_run(i32(at) + ({{ down }}) * row + ({{ left }}), {{ chunk }});
    #endfor
#endfor
#for c in range(run + reach)
    var column{{ c }} = {{ "run%d_%d[%d]" % ((-rows[0][0],) + divmod(rows[-rows[0][0]][1] + c, run)) }};
    #for down, phase in rows
        #if down
    column{{ c }} = joined(column{{ c }}, {{ "run%d_%d[%d]" % ((loop.index0,) + divmod(phase + c, run)) }}, outside(), crosses(in_plane + ({{ left + c }}), {{ down }} * row));
        #endif
    #endfor
#endfor
    var beyond_row = outside();
#for _ in rows[1:]
    beyond_row = combine(beyond_row, outside());
#endfor
    let divisor = as_divisor({% if divisor %}U64({{ divisor }}u, 0u){% else %}p.divisor{% endif %});
#if axes[y].counted
    // The rows that a window counts: in the row after the seam that `in_row` is measured from, and in the one before.
    let later = (at + {{ run + reach }}u) / p.kernel.row + p.axes[{{ y }}].count;
    let counts = vec2(count_elements{{ y }}(later % p.axes[{{ y }}].count), count_elements{{ y }}((later - 1u) % p.axes[{{ y }}].count));
#endif
#for j in range(run)
    var sum{{ j }} = column{{ j - left }};
    #for right in columns if right
    sum{{ j }} = joined(sum{{ j }}, column{{ j + right * channels - left }}, beyond_row, crosses(in_row + {{ j }}, {{ right * channels }}));
    #endfor
    var divisor{{ j }} = {{ "times(divisor, select(counts.x, counts.y, in_row < -%d))" % j if axes[y].counted else "divisor" }};
    #if axes[x].counted
    divisor{{ j }} = times(divisor{{ j }}, count_elements{{ x }}(u32(in_row + {{ j }} + select(0, row, in_row < -{{ j }})) / {{ channels }}u));
    #endif
#endfor
    store_run(at, array({% for j in range(run) %}sum{{ j }}, {% endfor %}), array({% for j in range(run) %}divisor{{ j }}, {% endfor %}), p.kernel.elements - at);
}
