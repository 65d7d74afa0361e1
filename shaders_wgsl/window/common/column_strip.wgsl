// What the kernels share that take a strip of columns of the last two axes, one column to an invocation. They leave
// BLOCK rows of results in `staged`, from where each invocation stores whole words, beside its neighbours'.
// Planes lie side by side in one run of columns, each with its borders, so small ones fill a strip.
// A column is one channel of a pixel, so the elements of a window lie CHANNELS columns apart.
// The kernel's `KernelParams` has a `Strips` as its member `strips`.
{# Inputs:
   channels      of a pixel
   block         the rows of a trip
   fetched       the numbers of elements that the kernel loads at once: `fetch<n>` is defined for each
   divisor       if not 0, it takes the place of the parameter
   axes, writes  as in window/common/reduction.wgsl
#}
#from "window/common/lines.wgsl" import elements_of_line with context
#set y, x = axes | length - 2, axes | length - 1
#set masked = "skip", "constant"

struct Strips {
    planes: u32,
    pitch: u32,    // columns from one plane to the next
    columns: u32,  // that one strip stores
    across: u32,   // strips side by side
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

// The first column and the rows of a workgroup's results. Barriers may depend on these, but on nothing of a `Place`.
struct Strip { origin: u32, first_row: u32, stop_row: u32 }

fn find_strip(group: u32) -> Strip {
    let strips = p.kernel.strips;
    let first_row = group / strips.across * strips.rows;
    return Strip(group % strips.across * strips.columns, first_row, min(first_row + strips.rows, p.axes[{{ y }}].count));
}

// The plane and the column that an invocation reads.
struct Place { plane: u32, at: i32, channel: i32 }

fn find_place(strip: Strip, member: u32) -> Place {
    let strips = p.kernel.strips;
    let own = max(strip.origin + member, LEAD) - LEAD;
    return Place(
        min(own / strips.pitch, strips.planes - 1u),
        straight(p.axes[{{ x }}].reach.start, own % strips.pitch / CHANNELS),
        i32(own % strips.pitch % CHANNELS),
    );
}

struct Column { base: i32, inside: bool }

// The invocation's column in a plane of the input, which may itself lie outside.
fn column_in(plane: i32, inside: bool, place: Place) -> Column {
    let top = plane * p.axes[{{ y }}].reach.size * p.axes[{{ y }}].stride;
    return Column(
        (top + element{{ x }}(place.at)) * i32(CHANNELS) + place.channel,
        inside{{ " && is_inside%d(place.at)" % x if axes[x].border in masked }},
    );
}

#for n in fetched | unique if n
// {{ n }} elements of a column, from row `top` on.
fn fetch{{ n }}(column: Column, top: i32) -> array<Acc, {{ n }}> {
    let stride = p.axes[{{ y }}].stride * i32(CHANNELS);
    let base = column.base;
    let inside = column.inside;
{{ elements_of_line(y, n) -}}
}

#endfor
// Puts the invocation's rows where its neighbours can read them.
fn stage(member: u32, rows: array<Acc, BLOCK>) {
    workgroupBarrier();
    if member < BLOCKS * BLOCK {
#for i in range(block)
        staged[{{ i }}][member / BLOCK][member % BLOCK] = rows[{{ i }}];
#endfor
    }
    workgroupBarrier();
}

// Writes output rows `top` to `stop` of a run of columns. RUN rows apart, runs lie alike in their words.
fn store(member: u32, origin: u32, top: u32, stop: u32) {
    let width = p.axes[{{ x }}].count * CHANNELS;
    let slot = member % SLOTS * RUN;
    let phase = member / SLOTS % RUN;
    let plane = (origin + slot) / p.kernel.strips.pitch;
    let column = (origin + slot) % p.kernel.strips.pitch;
    let start = (plane * p.axes[{{ y }}].count + top + phase) * width;
    let back = {{ "0u" if writes[1] else "(start + column) % RUN" }};
    let first = max(column, back) - back;
    if slot >= p.kernel.strips.columns || plane >= p.kernel.strips.planes || first >= width { return; }
    let count = min(column + RUN - back, width) - first;

    var divisor = as_divisor({% if divisor %}U64({{ divisor }}u, 0u){% else %}p.divisor{% endif %});
    var rest = plane;
#for i in range(y) | reverse
    #if axes[i].counted
    divisor = times(divisor, count_elements{{ i }}(rest % p.axes[{{ i }}].count));
    #endif
    rest /= p.axes[{{ i }}].count;
#endfor
#for e in range(writes[0])
    let at{{ e }} = LEAD + slot + first - column + {{ e }}u;
    let divisor{{ e }} = {{ "times(divisor, count_elements%d((first + %du) / CHANNELS))" % (x, e) if axes[x].counted else "divisor" }};
#endfor
#for i in range(0, block, writes[0])
    if top + phase + {{ i }}u < stop {
        let row = phase + {{ i }}u;
        store_run(start + {{ i }}u * width + first, array(
    #for e in range(writes[0])
            staged[row][at{{ e }} / BLOCK][at{{ e }} % BLOCK],
    #endfor
        ), array<Divisor, RUN>(
    #for e in range(writes[0])
            {{ "times(divisor%d, count_elements%d(top + row))" % (e, y) if axes[y].counted else "divisor%d" % e }},
    #endfor
        ), count);
    }
#endfor
}
