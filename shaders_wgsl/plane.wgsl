// Small planes, held whole in workgroup memory. Their size is compiled in, so no cell is read twice
// and no border needs a test. A workgroup takes several planes, in three steps:
//   down     each invocation reduces one run of columns
//   across   each reduces one row, and finishes its results
//   store    each writes vectors of the flat output, beside its neighbours'
#include "common/reduction.wgsl"
#from "common/fold.wgsl" import window with context
#set run = reads[0]

const PLANES = {{ planes }}u;
const HEIGHT = {{ sizes[0] }}u;
const WIDTH = {{ sizes[1] }}u;
const ROWS = {{ down.outputs }}u;      // of a result
const COLUMNS = {{ across.outputs }}u;
const PITCH = {{ pitch }}u;  // odd, so that neighbouring rows start in different memory banks
const RUN = {{ writes[0] }}u;

var<workgroup> staged: array<array<Acc, PITCH>, PLANES * ROWS>;

fn reduce_columns(base: i32, first_row: u32, column: u32) {
#for c in down.cells
    let c{{ c }} = gather(base, {{ c * sizes[1] // run }});
#endfor
#for j in range(down.outputs)
    #for e in range(run)
    staged[first_row + {{ j }}u][column + {{ e }}u] = {{ window(down.windows[j], 0, e) }};
    #endfor
#endfor
}

fn reduce_row(row: u32) {
#for c in across.cells
    let c{{ c }} = array(staged[row][{{ c }}]);
#endfor
    let divisor = as_divisor({{ "U64(%du, 0u)" % divisor if divisor else "p.divisor" }});
    let of_row = {{ "times(divisor, tally1(row % ROWS))" if axes[1].tally else "divisor" }};
#for j in range(across.outputs)
    staged[row][{{ j }}] = finish0({{ window(across.windows[j], 0, 0) }}, {{ "times(of_row, %du)" % tallies[j] if tallies else "of_row" }});
#endfor
}

fn invoke(group: u32, member: u32) {
    let first = group * PLANES;
    let planes = min(PLANES, p.items - min(first, p.items));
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
            store_out0(first * ROWS * COLUMNS + at, array<{{ rule.sink.wgsl }}, {{ writes[0] }}>(
    #for e in range(writes[0])
        #if across.outputs % writes[0]
                staged[min((at + {{ e }}u) / COLUMNS, PLANES * ROWS - 1u)][(at + {{ e }}u) % COLUMNS],
        #else
                staged[at / COLUMNS][at % COLUMNS + {{ e }}u],
        #endif
    #endfor
            ), outputs - at);
        }
    }
#endfor
}
