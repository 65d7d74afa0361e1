// The gradient of a stride-1 maximum, in registers. An invocation takes a few columns of a few channels, and walks down
// a band of rows. For each row of windows it has two steps:
//   across   each column sums the gradients of the windows that picked it. They all picked the same element of that column.
//   down     that sum goes to the row that they picked, among the rows that are still open
// In a volume, the first step also takes in the windows of the neighbouring planes.
// Windows that each hold a set of elements, and that each picked one of the set, all picked the same one. So where
// windows are large, those that hold all of the invocation's columns are summed first, and then count as one. The same
// goes for the rows that all the windows of a trip hold.
{# Inputs:
   deep, down, across                           the axes, each a `Side` of wgpool/_primitives/window/kernels/route.py
   columns                                      of one invocation
   skewed                                       whether rows may start within a word, of two elements
   unroll                                       the rows of one trip
   common_windows                               the windows of a row that hold all the columns, if they are summed first
   common_rows                                  the open rows that all the windows of a trip hold, likewise
   half_words                                   whether the offsets of two channels are the same half of a word in each pixel
   axes, sources, reads_partial, reads, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#set rank = axes | length
#set y, x = "p.axes[%d]" % down.number, "p.axes[%d]" % across.number
#set planar = across.number == rank - 1
#set channels = 1 if planar else reads[0]
{# With one more column, a skewed row can be stored in whole words too. #}
#set width = (columns + skewed) * channels
#set high = 2 ** sources[1].junk_bits
{# `lead` windows are loaded before the first that is needed, so that runs are aligned. #}
#set lead = across.first % reads[0] if planar and reads[1] else 0
#set windows = lead + columns + skewed + across.taps - 1
#set loads = (windows * channels + reads[0] - 1) // reads[0]
#set mask = deep.mask + across.mask
{# Large windows on pixels leave too few registers to load all the rows of a trip at once. #}
#set loads_ahead = planar or not common_rows

struct KernelParams {
    items: u32,
    rows: u32,  // of a band
}

// The gradient of windows that all picked one element, and the offset of that element.
struct Picked { sum: Value, offset: u32 }

// Offsets stay in the high end of a word. No field with this bit set is equal to a tap.
const IGNORED = 1u;

fn ignored_unless(real: bool) -> u32 { return select(IGNORED, 0u, real); }

// The offset of no element is all ones, and the last tap may be too.
fn ignored_if_empty(offset: u32) -> u32 {
    return {{ "ignored_unless(read_tag(offset) != NOWHERE)" if mask == (deep.taps - 1) * deep.unit + (across.taps - 1) * across.unit else "0u" }};
}

fn added(sum: Value, value: Value, wanted: bool) -> Value { return select_value(sum, value_combine(sum, value), wanted); }

// Unless it is wanted, its sum is zero. Its offset then matters only if other sums may take that on.
fn only(a: Picked, wanted: bool) -> Picked {
    return Picked(select_value(value_identity(), a.sum, wanted), {{ "select(NOWHERE, a.offset, wanted)" if common_rows else "a.offset" }});
}

fn joined(a: Picked, b: Picked, wanted: bool) -> Picked {
    return Picked(added(a.sum, b.sum, wanted), select(a.offset, b.offset, wanted));
}

{# Defines a function that joins `b` to `a` if it picked one of `count` taps along an axis, from tap `first` on. The
   result's offset counts from that tap. #}
#macro joiner(name, side, count)
    #set unit = side.unit * high
fn {{ name }}(a: Picked, b: Picked, first: u32, ignored: u32) -> Picked {
    let moved = b.offset - first * {{ unit }}u;
    #if count.bit_count() == 1
    return joined(a, Picked(b.sum, moved), ((moved & {{ side.mask * high - (count - 1) * unit }}u) | ignored) == 0u);
    #else
    return joined(a, Picked(b.sum, moved), ((moved & {{ side.mask * high }}u) < {{ count * unit }}u) & (ignored == 0u));
    #endif
}
#endmacro
{{ joiner("join_across", across, columns + skewed) if common_windows }}
{{ joiner("join_down", down, common_rows | length) if common_rows }}

// Stores the sums of one row, which has `left` columns from the first of these on.
fn store(at: u32, left: u32, sums: array<Value, {{ width }}>) {
    let divisors = array<Divisor, {{ writes[0] }}>({{ "as_divisor(p.divisor), " * writes[0] }});
#if skewed
    let skew = at & 1u;
    if skew == 1u && left == {{ x }}.count { store_run(at, array(Acc(sums[0], 0u), identity()), divisors, 1u); }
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
        if column < left { store_run(at + column, run, divisors, left - column); }
    #else
        if column < left { store_run(at + column * p.axes[{{ rank - 1 }}].count, run, divisors, {{ channels }}u); }
    #endif
    }
#endfor
}

{# The steps of a trip, for its row `u`. #}
#macro load_row(u)
    #for d in range(deep.taps)
        #set at = "at%d_%d" % (u, d)
        let {{ at }} = base + (row + shift + {{ u }}) * {{ y }}.stride{{ " + %d * p.axes[%d].stride" % (d, deep.number) if d }};
        #for n in range(loads)
            #set name = "%d_%d_%d" % (u, d, n)
            #if half_words
        let gradients{{ name }} = load_in0({{ at }}, {{ n }} * ({{ x }}.stride >> 1u));
        let word{{ name }} = read_in1(({{ at }} >> 2u) + {{ n }} * ({{ x }}.stride >> 2u));
        let offsets{{ name }} = array(word{{ name }} * to_top, word{{ name }} * (to_top >> 8u));
            #else
                #set place = at ~ (", %d" % n if planar else " + %d * %s.stride, 0" % (n, x))
        let gradients{{ name }} = load_in0({{ place }});
        let offsets{{ name }} = load_in1({{ place }});
            #endif
        #endfor
    #endfor
#endmacro

#macro route_row(u)
    #for d in range(deep.taps)
        #for c in range(lead * channels, windows * channels)
            #set element, window = "%d_%d_%d[%d]" % (u, d, c // reads[0], c % reads[0]), "%d_%d" % (d, c)
            let window{{ window }} = Picked({{ "" if reads_partial else "value_lift" }}(gradients{{ element }}), offsets{{ element }});
            let ignored{{ window }} = beyond{{ d }}_{{ c // channels }} | ignored_if_empty(offsets{{ element }});
            let taps{{ window }} = (offsets{{ element }} & {{ mask * high }}u) | ignored{{ window }};
        #endfor
    #endfor
    #for e in range(channels) if common_windows
            var common{{ e }} = Picked(value_identity(), NOWHERE);
        #for w in common_windows
            #set c = (lead + w) * channels + e
            common{{ e }} = join_across(common{{ e }}, window0_{{ c }}, {{ across.taps - 1 - w }}u, ignored0_{{ c }});
        #endfor
    #endfor
            let ignored_row = ignored_unless(is_inside{{ down.number }}(row + shift + {{ u }}));
    #for e in range(width)
            {
        #if common_windows
                var column = only(common{{ e % channels }}, (common{{ e % channels }}.offset & {{ mask * high }}u) == {{ e // channels * across.unit * high }}u);
        #endif
        #for d in range(deep.taps)
            #for t in range(across.taps) if e // channels + t not in common_windows
                #set window = "%d_%d" % (d, e + (lead + t) * channels)
                #set taps = (deep.taps - 1 - d) * deep.unit + (across.taps - 1 - t) * across.unit
                {{ "column = joined(column, " if d or t or common_windows else "var column = only(" }}window{{ window }}, taps{{ window }} == {{ taps * high }}u);
            #endfor
        #endfor
                let tap = (column.offset & {{ down.mask * high }}u) | ignored_row;
        #for t in range(down.taps) if u + t not in common_rows
                open{{ u + t }}[{{ e }}] = {{ "select_value" if t == down.taps - 1 else "added" }}(open{{ u + t }}[{{ e }}], column.sum, tap == {{ t * down.unit * high }}u);
        #endfor
        #if common_rows
                middle{{ e }} = join_down(middle{{ e }}, column, {{ common_rows[0] - u }}u, ignored_row);
        #endif
            }
    #endfor
#endmacro

#macro store_row(u)
if u32(row + {{ u }}) < rows { store(corner + u32(row + {{ u }}) * pitch, left, open{{ u }}); }
#endmacro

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
#if half_words
    // Multiplying by this moves the first channel's offset to the high end of its word.
    let to_top = 0x1000000u >> (u32(base & 3) * 8u);
#endif
#for d in range(deep.taps)
    #set in_depth = " && is_inside%d(i32(j%d) + %d)" % (deep.number, deep.number, deep.first + d) if deep.mask
    #for c in range(lead, windows)
    let beyond{{ d }}_{{ c }} = ignored_unless(is_inside{{ across.number }}(first_window + {{ c - c % reads[0] if planar and reads[1] else c }}){{ in_depth if deep.mask }});
    #endfor
#endfor

    // `open<t>` has the sums of the row that is tap t of the trip's first windows. Windows beyond the array need no
    // trip.
#for t in range(down.taps - 1)
    var open{{ t }} = array({{ "value_identity(), " * width }});
#endfor
    let shift = i32(j{{ down.number }}) + {{ down.first + down.taps - 1 }};
    var row = clamp(-shift, {{ 1 - down.taps }}, 0);
    let stop = clamp({{ y }}.reach.size - shift, i32(rows) - {{ down.taps - 1 }}, i32(rows));
    for (; row < stop; row += {{ unroll }}) {
#for u in range(unroll) if loads_ahead
{{ load_row(u) }}
#endfor
#for u in range(unroll)
        var open{{ down.taps - 1 + u }} = array({{ "value_identity(), " * width }});
#endfor
#for e in range(width) if common_rows
        var middle{{ e }} = Picked(value_identity(), 0u);
#endfor
{# The rows of a plane are stored together, because short ones share the units in which memory is written. #}
#set stored_last = range(unroll) if planar else range(unroll) | select("in", common_rows) | list
#for u in range(unroll)
        {
{{ load_row(u) if not loads_ahead }}
{{ route_row(u) }}
        }
        {{ store_row(u) if u not in stored_last }}
#endfor
#for t in common_rows
    #set tap = loop.index0 * down.unit * high
    #for e in range(width)
        open{{ t }}[{{ e }}] = added(open{{ t }}[{{ e }}], middle{{ e }}.sum, (middle{{ e }}.offset & {{ down.mask * high }}u) == {{ tap }}u);
    #endfor
#endfor
#for u in stored_last
        {{ store_row(u) }}
#endfor
#for t in range(down.taps - 1)
        open{{ t }} = open{{ t + unroll }};
#endfor
    }
#for t in range(down.taps - 1)
    {{ store_row(t) }}
#endfor
}
