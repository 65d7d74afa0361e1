// Padding. An invocation fills one aligned vector of the flat output, which may hold the end of one row and the
// start of the next.
{# Inputs:
   axes, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#set last = axes | length - 1

{# Where output `j` of axis `i` reads, as `at<i>`, and whether that is a real element, as `real<i>`. #}
#macro locate(i, j)
    let position{{ i }} = straight(p.axes[{{ i }}].reach.start, {{ j }});
    let at{{ i }} = {{ "position%d" % i if axes[i].border in ("skip", "constant") else "element%d(position%d)" % (i, i) }};
    let real{{ i }} = {{ "is_inside%d(position%d)" % (i, i) if axes[i].border in ("skip", "constant") else "true" }};
#endmacro

struct KernelParams { items: u32 }  // vectors of the output
struct Row { base: i32, inside: bool }

fn find_row(number: u32) -> Row {
    var row = Row(0, true);
    var rest = number;
#for i in range(last) | reverse
{{ locate(i, "rest %% p.axes[%d].count" % i if i else "rest") }}
    row = Row(row.base + at{{ i }} * p.axes[{{ i }}].stride, row.inside && real{{ i }});
    rest /= p.axes[{{ i }}].count;
#endfor
    return row;
}

fn fetch(here: Row, next: Row, column: u32) -> Acc {
    let wraps = column >= p.axes[{{ last }}].count;
{{ locate(last, "select(column, column - p.axes[%d].count, wraps)" % last) }}
    let found = load_run(select(here.base, next.base, wraps) + at{{ last }}, 0)[0];
    return select_acc(outside(), found, select(here.inside, next.inside, wraps) && real{{ last }});
}

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.kernel.items { return; }
    let first = item * {{ writes[0] }}u;
    let number = first / p.axes[{{ last }}].count;
    let column = first - number * p.axes[{{ last }}].count;
    let here = find_row(number);
    let next = find_row(number + 1u);
    let run = array({% for e in range(writes[0]) %}fetch(here, next, column + {{ e }}u), {% endfor %});
    store_run(first, run, array<Divisor, {{ writes[0] }}>({{ "as_divisor(p.divisor), " * writes[0] }}), {{ writes[0] }}u);
}
