// Windows that slide by one cell along the last two axes, in one pass. A workgroup takes a strip of
// columns and moves down it BLOCK rows a trip:
//   down     each invocation reduces one column in registers, carrying the rows that trips share
//   across   each reduces BLOCK outputs of one row, from workgroup memory
//   store    each writes whole words, beside its neighbours'
// Planes lie side by side in one run of columns, each with its borders, so small ones fill a strip.
// A column is one channel of a pixel, so the cells of a window lie CHANNELS columns apart.
{# Inputs:
   taps          the window's height and width
   channels      of a pixel
   block         the rows of a trip
   divisor       if not 0, it takes the place of the parameter
   axes, writes  as in common/reduction.wgsl, which takes more
#}
#include "common/reduction.wgsl"
#set y, x = axes | length - 2, axes | length - 1
#set tall, wide = taps
#set masked = "skip", "constant"

struct KernelParams {
    planes: u32,
    pitch: u32,    // columns from one plane to the next
    columns: u32,  // that one strip stores
    strips: u32,   // side by side
    rows: u32,     // of one strip
}

const BLOCK = {{ block }}u;  // odd, so that neighbouring blocks start in different memory banks
const BLOCKS = WORKGROUP / BLOCK;
const CHANNELS = {{ channels }}u;
const RUN = {{ writes[0] }}u;
const SLOTS = WORKGROUP / RUN;
// Where rows do not start on words, a strip's first word reaches back into the strip before.
const LEAD = {{ 0 if writes[1] else writes[0] }}u;

var<workgroup> staged: array<array<array<Acc, BLOCK>, BLOCKS>, BLOCK>;

{# `name` reduces windows of `n` cells that lie `apart`. A window is a suffix of one run of `n` cells
   and a prefix of the next (van Herk, Gil and Werman), so nothing is subtracted. #}
#macro slider(name, n, apart)
    #set reach = (n - 1) * apart
fn {{ name }}(c: array<Acc, {{ block + reach }}>) -> array<Acc, BLOCK> {
    #for i in range(block + reach) | reverse if i // apart // n <= (block - 1) // apart // n
        #set last = (i // apart + 1) % n == 0 or i + apart >= block + reach
    let suffix{{ i }} = {{ "c[%d]" % i if last else "combine(c[%d], suffix%d)" % (i, i + apart) }};
    #endfor
    #for i in range(n * apart, block + reach)
    let prefix{{ i }} = {{ "combine(prefix%d, c[%d])" % (i - apart, i) if i // apart % n else "c[%d]" % i }};
    #endfor
    return array(
    #for j in range(block)
        {{ "combine(suffix%d, prefix%d)" % (j, j + reach) if j // apart % n else "suffix%d" % j }},
    #endfor
    );
}
#endmacro
{{ slider("down", tall, 1) }}
{{ slider("across", wide, channels) }}

#for name, n in [("fetch_block", block), ("fetch_first", tall - 1)] if n
// {{ n }} cells of the column that starts at `base`, from row `top` on.
fn {{ name }}(base: i32, top: i32, inside: bool) -> array<Acc, {{ n }}> {
    let stride = p.axes[{{ y }}].stride * i32(CHANNELS);
    if top >= 0 && top + {{ n }} <= p.axes[{{ y }}].reach.size {
        let start = base + top * stride;
        return array({% for i in range(n) %}select_acc(outside(), gather(start + {{ i }} * stride, 0)[0], inside), {% endfor %});
    }
    return array(
    #for i in range(n)
        select_acc(outside(), gather(base + cell{{ y }}(top + {{ i }}) * stride, 0)[0], inside{{ " && is_inside%d(top + %d)" % (y, i) if axes[y].border in masked }}),
    #endfor
    );
}

#endfor
// Writes output rows `top` to `stop` of a run of columns. RUN rows apart, runs lie alike in their words.
fn store(member: u32, origin: u32, top: u32, stop: u32) {
    let width = p.axes[{{ x }}].count * CHANNELS;
    let slot = member % SLOTS * RUN;
    let phase = member / SLOTS % RUN;
    let plane = (origin + slot) / p.kernel.pitch;
    let column = (origin + slot) % p.kernel.pitch;
    let start = (plane * p.axes[{{ y }}].count + top + phase) * width;
    let back = {{ "0u" if writes[1] else "(start + column) % RUN" }};
    let first = max(column, back) - back;
    if slot >= p.kernel.columns || plane >= p.kernel.planes || first >= width { return; }
    let count = min(column + RUN - back, width) - first;

    var divisor = as_divisor({% if divisor %}U64({{ divisor }}u, 0u){% else %}p.divisor{% endif %});
    var rest = plane;
#for i in range(y) | reverse
    #if axes[i].counted
    divisor = times(divisor, count_cells{{ i }}(rest % p.axes[{{ i }}].count));
    #endif
    rest /= p.axes[{{ i }}].count;
#endfor
#for e in range(writes[0])
    let at{{ e }} = LEAD + slot + first - column + {{ e }}u;
    let divisor{{ e }} = {{ "times(divisor, count_cells%d((first + %du) / CHANNELS))" % (x, e) if axes[x].counted else "divisor" }};
#endfor
#for i in range(0, block, writes[0])
    if top + phase + {{ i }}u < stop {
        let row = phase + {{ i }}u;
        scatter(start + {{ i }}u * width + first, array(
    #for e in range(writes[0])
            staged[row][at{{ e }} / BLOCK][at{{ e }} % BLOCK],
    #endfor
        ), array<Divisor, RUN>(
    #for e in range(writes[0])
            {{ "times(divisor%d, count_cells%d(top + row))" % (e, y) if axes[y].counted else "divisor%d" % e }},
    #endfor
        ), count);
    }
#endfor
}

fn invoke(group: u32, member: u32) {
    let pitch = p.kernel.pitch;
    let outputs = p.kernel.columns;
    let strips = p.kernel.strips;
    let rows = p.kernel.rows;
    let origin = group % strips * outputs;
    let first_row = group / strips * rows;
    let stop_row = min(first_row + rows, p.axes[{{ y }}].count);

    let own = max(origin + member, LEAD) - LEAD;
    let at = straight(p.axes[{{ x }}].reach.start, own % pitch / CHANNELS);
    let top_row = i32(min(own / pitch, p.kernel.planes - 1u)) * p.axes[{{ y }}].reach.size;
    let base = (top_row * p.axes[{{ y }}].stride + cell{{ x }}(at)) * i32(CHANNELS) + i32(own % pitch % CHANNELS);
    let inside = {{ "is_inside%d(at)" % x if axes[x].border in masked else "true" }};
    let first = p.axes[{{ y }}].reach.start.base;
    let row = member / BLOCKS;
    let block = member % BLOCKS;

#if tall > 1
    var carried = fetch_first(base, first + i32(first_row), inside);
#endif
    for (var top = first_row; top < stop_row; top += BLOCK) {
        let fresh = fetch_block(base, first + i32(top) + {{ tall - 1 }}, inside);
        let column = array({% for i in range(tall - 1) %}carried[{{ i }}], {% endfor %}{% for i in range(block) %}fresh[{{ i }}], {% endfor %});
#if tall > 1
        carried = array({% for i in range(tall - 1) %}column[{{ block + i }}], {% endfor %});
#endif
        let columns = down(column);
        workgroupBarrier();
        if member < BLOCKS * BLOCK {
#for i in range(block)
            staged[{{ i }}][member / BLOCK][member % BLOCK] = columns[{{ i }}];
#endfor
        }
        workgroupBarrier();
#if wide > 1
        // Windows that run off the strip read its last block again, and are not stored.
        let windows = across(array(
    #for i in range(block + (wide - 1) * channels)
            staged[min(row, BLOCK - 1u)][min(block + {{ i // block }}u, BLOCKS - 1u)][{{ i % block }}],
    #endfor
        ));
        workgroupBarrier();
        if row < BLOCK { staged[row][block] = windows; }
        workgroupBarrier();
#endif
        store(member, origin, top, min(top + BLOCK, stop_row));
    }
}
