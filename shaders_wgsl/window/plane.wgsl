// Small planes, held whole in workgroup memory. Their size is compiled in, so no element is read twice
// and no border needs a test. A workgroup takes several planes, in three steps:
//   down     each invocation reduces one run of columns
//   across   each reduces one row, and finishes its results
//   store    each writes vectors of the flat output, beside its neighbours'
{# Inputs:
   planes                      how many a workgroup takes
   sizes                       their height and width
   down, across                the windows along each axis, as a `TileAxis`
   pitch                       the slots of a row in workgroup memory
   in_place                    whether results can take the slots of accumulators
   counts                      the elements that each window of a row counts, if they differ
   divisor                     if not 0, it takes the place of the parameter
   workgroup                   its number of invocations
   axes, sinks, reads, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#from "window/common/fold.wgsl" import window with context
#set run = reads[0]

struct KernelParams { planes: u32 }  // in all

const PLANES = {{ planes }}u;
const HEIGHT = {{ sizes[0] }}u;
const WIDTH = {{ sizes[1] }}u;
const ROWS = {{ down.outputs }}u;      // of a result
const COLUMNS = {{ across.outputs }}u;
const PITCH = {{ pitch }}u;  // odd, so that neighbouring rows start in different memory banks
const RUN = {{ writes[0] }}u;

var<workgroup> staged: array<array<Acc, PITCH>, PLANES * ROWS>;
#set results = "staged" if in_place else "finished"
#if not in_place
var<workgroup> finished: array<array<{{ sinks[0].wgsl }}, PITCH>, PLANES * ROWS>;
#endif

fn reduce_columns(base: i32, first_row: u32, column: u32) {
#for c in down.elements
    let c{{ c }} = load_run(base, {{ c * sizes[1] // run }});
#endfor
#for j in range(down.outputs)
    #for e in range(run)
    staged[first_row + {{ j }}u][column + {{ e }}u] = {{ window(down.windows[j], 0, e) | trim }};
    #endfor
#endfor
}

fn reduce_row(row: u32) {
#for c in across.elements
    let c{{ c }} = array(staged[row][{{ c }}]);
#endfor
    let divisor = as_divisor({% if divisor %}U64({{ divisor }}u, 0u){% else %}p.divisor{% endif %});
    let of_row = {{ "times(divisor, count_elements1(row % ROWS))" if axes[1].counted else "divisor" }};
#for j in range(across.outputs)
    {{ results }}[row][{{ j }}] = result0({{ window(across.windows[j], 0, 0) | trim }}, {{ "times(of_row, %du)" % counts[j] if counts else "of_row" }});
#endfor
}

fn invoke(group: u32, member: u32) {
    let first = group * PLANES;
    let planes = min(PLANES, p.kernel.planes - min(first, p.kernel.planes));
    let plane = member / (WIDTH / {{ run }}u);
    let column = member % (WIDTH / {{ run }}u) * {{ run }}u;
    if plane < planes { reduce_columns(i32((first + plane) * HEIGHT * WIDTH + column), plane * ROWS, column); }
    workgroupBarrier();
    if member < planes * ROWS { reduce_row(member); }
    workgroupBarrier();

    let outputs = planes * ROWS * COLUMNS;
#for i in range(0, planes * down.outputs * across.outputs, workgroup * writes[0])
    {
        let at = member * RUN + {{ i }}u;
        if at < outputs {
            store_out0(first * ROWS * COLUMNS + at, array<{{ sinks[0].wgsl }}, {{ writes[0] }}>(
    #for e in range(writes[0])
        #if across.outputs % writes[0]
                {{ results }}[min((at + {{ e }}u) / COLUMNS, PLANES * ROWS - 1u)][(at + {{ e }}u) % COLUMNS],
        #else
                {{ results }}[at / COLUMNS][at % COLUMNS + {{ e }}u],
        #endif
    #endfor
            ), outputs - at);
        }
    }
#endfor
}
