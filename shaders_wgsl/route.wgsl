// The gradient of a stride-1 maximum, in registers. An invocation takes a few columns of a few channels, and walks down
// a band of rows. For each row of windows it has two steps:
//   across   each column sums the gradients of the windows that picked it. They all picked the same cell of that column.
//   down     that sum goes to the row that they picked, among the rows that are still open
// In a volume, the first step also takes in the windows of the neighbouring planes.
{# Inputs:
   deep, down, across                           the axes, each a `Side` of wgpool/_plan/kernels/route.py
   columns                                      of one invocation
   skewed                                       whether rows may start within a word, of two cells
   unroll                                       the rows of one trip
   adds_zeros                                   whether a gradient that is not wanted is added as zero
   axes, sources, reads_partial, reads, writes  as in common/reduction.wgsl, which takes more
#}
#include "common/reduction.wgsl"
#set rank = axes | length
#set y, x = "p.axes[%d]" % down.number, "p.axes[%d]" % across.number
#set planar = across.number == rank - 1
#set channels = 1 if planar else reads[0]
{# With one more column, a skewed row can be stored in whole words too. #}
#set width = (columns + skewed) * channels
#set high = 2 ** sources[1].spare
{# So many windows are loaded before the first that is needed, so that runs are aligned. #}
#set lead = across.first % reads[0] if planar and reads[1] else 0
#set windows = lead + columns + skewed + across.taps - 1
#set loads = (windows * channels + reads[0] - 1) // reads[0]
#set mask = deep.mask + across.mask

struct KernelParams {
    items: u32,
    rows: u32,  // of a band
}

// Offsets stay in the high end of a word. No field with this bit set is equal to a tap.
const IGNORED = 1u;

fn ignored_unless(real: bool) -> u32 { return select(IGNORED, 0u, real); }

// The taps of an offset, but for its row.
fn taps_of(offset: u32) -> u32 {
#if mask == (deep.taps - 1) * deep.unit + (across.taps - 1) * across.unit
    // The offset of no cell is all ones, as the last tap is.
    return (offset & {{ mask * high }}u) | ignored_unless(read_tag(offset) != NOWHERE);
#else
    return offset & {{ mask * high }}u;
#endif
}

// Skipping an addition is a tenth faster than adding zero, but several times slower for large windows on planes.
fn added(sum: Value, value: Value, wanted: bool) -> Value {
#if adds_zeros
    return value_combine(sum, select_value(value_identity(), value, wanted));
#else
    return select_value(sum, value_combine(sum, value), wanted);
#endif
}

// Stores the sums of one row, which has `left` columns from the first of these on.
fn store(at: u32, left: u32, sums: array<Value, {{ width }}>) {
    let divisors = array<Divisor, {{ writes[0] }}>({{ "as_divisor(p.divisor), " * writes[0] }});
#if skewed
    let skew = at & 1u;
    if skew == 1u && left == {{ x }}.count { scatter(at, array(Acc(sums[0], 0u), identity()), divisors, 1u); }
#else
    let skew = 0u;
#endif
#for run in range(columns * channels) | batch(writes[0])
    {
        let column = {{ run[0] // channels }}u + skew;
        let run = array(
    #for e in run
            Acc({{ "select_value(sums[%d], sums[%d], skew == 1u)" % (e, e + 1) if skewed else "sums[%d]" % e }}, 0u),
    #endfor
        );
    #if planar
        if column < left { scatter(at + column, run, divisors, left - column); }
    #else
        if column < left { scatter(at + column * p.axes[{{ rank - 1 }}].count, run, divisors, {{ channels }}u); }
    #endif
    }
#endfor
}

fn invoke(group: u32, member: u32) {
    var rest = group * WORKGROUP + member;
    if rest >= p.kernel.items { return; }
#for i in range(rank) | reverse
    #set step = "p.kernel.rows" if i == down.number else "%du" % (columns if i == across.number else channels if loop.first else 1)
    let j{{ i }} = rest{% if i %} % p.axes[{{ i }}].items{% endif %} * {{ step }};
    rest /= p.axes[{{ i }}].items;
#endfor
    let rows = min(p.kernel.rows, {{ y }}.count - j{{ down.number }});
    let left = {{ x }}.count - j{{ across.number }};
    let pitch = {{ x }}.count{{ " * p.axes[%d].count" % (rank - 1) if not planar }};
    let first_window = i32(j{{ across.number }}) + {{ across.first - lead }};
    var base = first_window * {{ x }}.stride;
    var corner = 0u;
#for i in range(rank)
    corner = corner * p.axes[{{ i }}].count + j{{ i }};
    #if i not in (down.number, across.number)
    base += (i32(j{{ i }}) + {{ deep.first if i == deep.number else 0 }}) * p.axes[{{ i }}].stride;
    #endif
#endfor
#for d in range(deep.taps)
    #set in_depth = " && is_inside%d(i32(j%d) + %d)" % (deep.number, deep.number, deep.first + d) if deep.mask
    #for c in range(lead, windows)
    let ignored{{ d }}_{{ c }} = ignored_unless(is_inside{{ across.number }}(first_window + {{ c - c % reads[0] if planar and reads[1] else c }}){{ in_depth if deep.mask }});
    #endfor
#endfor

    // `open<t>` has the sums of the row that is tap t of the next windows. Windows beyond the array need no trip.
#for t in range(down.taps)
    var open{{ t }} = array({{ "value_identity(), " * width }});
#endfor
    let shift = i32(j{{ down.number }}) + {{ down.first + down.taps - 1 }};
    var row = clamp(-shift, {{ 1 - down.taps }}, 0);
    let stop = clamp({{ y }}.reach.size - shift, i32(rows) - {{ down.taps - 1 }}, i32(rows));
    for (; row < stop; row += {{ unroll }}) {
#for u in range(unroll)
    #for d in range(deep.taps)
        let at{{ u }}_{{ d }} = base + (row + shift + {{ u }}) * {{ y }}.stride{{ " + %d * p.axes[%d].stride" % (d, deep.number) if d }};
        #for n in range(loads)
            #set place = "at%d_%d" % (u, d) ~ (", %d" % n if planar else " + %d * %s.stride, 0" % (n, x))
        let gradients{{ u }}_{{ d }}_{{ n }} = load_in0({{ place }});
        let offsets{{ u }}_{{ d }}_{{ n }} = load_in1({{ place }});
        #endfor
    #endfor
#endfor
#for u in range(unroll)
        {
    #for d in range(deep.taps)
        #for c in range(lead * channels, windows * channels)
            #set cell = "%d_%d_%d[%d]" % (u, d, c // reads[0], c % reads[0])
            let value{{ d }}_{{ c }} = {{ "" if reads_partial else "value_lift" }}(gradients{{ cell }});
            let offset{{ d }}_{{ c }} = offsets{{ cell }};
            let taps{{ d }}_{{ c }} = taps_of(offset{{ d }}_{{ c }}) | ignored{{ d }}_{{ c // channels }};
        #endfor
    #endfor
            let ignored_row = ignored_unless(is_inside{{ down.number }}(row + shift + {{ u }}));
    #for e in range(width)
            {
                var sum = value_identity();
                var offset = 0u;
        #for d in range(deep.taps)
            #for t in range(across.taps)
                #set window = "%d_%d" % (d, e + (lead + t) * channels)
                #set taps = (deep.taps - 1 - d) * deep.unit + (across.taps - 1 - t) * across.unit
                let picked{{ window }} = taps{{ window }} == {{ taps * high }}u;
                sum = {{ "added" if d or t else "select_value" }}(sum, value{{ window }}, picked{{ window }});
                offset = select(offset, offset{{ window }}, {{ "picked" ~ window if d or t else "true" }});
            #endfor
        #endfor
                let tap = (offset & {{ down.mask * high }}u) | ignored_row;
        #for t in range(down.taps)
                open{{ t }}[{{ e }}] = {{ "select_value" if loop.last else "added" }}(open{{ t }}[{{ e }}], sum, tap == {{ t * down.unit * high }}u);
        #endfor
            }
    #endfor
            if u32(row + {{ u }}) < rows { store(corner + u32(row + {{ u }}) * pitch, left, open0); }
    #for t in range(down.taps)
            open{{ t }} = {{ "array(%s)" % ("value_identity(), " * width) if loop.last else "open%d" % (t + 1) }};
    #endfor
        }
#endfor
    }
#for t in range(down.taps - 1)
    if u32(row + {{ t }}) < rows { store(corner + u32(row + {{ t }}) * pitch, left, open{{ t }}); }
#endfor
}
