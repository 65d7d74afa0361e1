// One step of a dilation of packed bits: an element under the mask becomes the OR of its taps, and any other stays.
//
// If the window holds its centre, elements are only ever set, and any order of setting them reaches the same fixed
// point.
// A workgroup then goes on within its own tile, by those taps that are an element's eight neighbours. One trip carries
// a change along a whole word, and along the whole column of words that an invocation owns.
{# Inputs:
   rows       the words of such a column
   workgroup  its number of invocations
#}
#include "fixed_point/common/status.wgsl"
#include "common/grid.wgsl"

struct Params {
    first_group: u32,
    words: u32,
    first: u32,         // where the words start in `before`, `mask` and `after`
    first_read: u32,    // where the offsets of the first word's taps count from, in `source`
    taps: u32,
    pitch: u32,         // the words of a row
    across: u32,        // those of a tile's row: a power of two
    tiles_across: u32,
    trips: u32,         // the most to make within a tile
    near: u32,          // a bit for each element of the 3x3 neighbourhood, in C order: whether it is a tap
    continues: u32,     // whether `after` holds the result of other taps
    reports: u32,       // whether a change is to be noted in `status`
}
@group(0) @binding(0) var<uniform> p: Params;
// These two are ranges of the same array.
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read> before: array<u32>;
@group(0) @binding(3) var<storage, read> mask: array<u32>;
@group(0) @binding(4) var<storage, read> offsets: array<u32>;  // in bits
@group(0) @binding(5) var<storage, read_write> after: array<u32>;
@group(0) @binding(6) var<storage, read_write> status: Status;

var<workgroup> tile: array<u32, {{ rows * workgroup }}>;  // the first word of each column, then the second, and so on
// The last trip before which a word of the tile changed, and a copy that all members may branch on.
var<workgroup> last_change: atomic<u32>;
var<workgroup> last_change_copy: u32;

// The 32 elements that lie `offset` bits after those of a word.
fn tap(word: u32, offset: u32) -> u32 {
    let at = p.first_read + min(word, p.words - 1u) + (offset >> 5u);
    let shift = offset & 31u;
    return (source[at] >> shift) | ((source[at + 1u] << 1u) << (31u - shift));
}

// A word in another member's column, or zeros if that member is not `there`.
fn from_tile(row: u32, member: u32, there: bool) -> u32 {
    return select(0u, tile[row * WORKGROUP + (member & (WORKGROUP - 1u))], there);
}

// The element to the left of a word as the low bit, and that to its right as the high bit.
fn sides(row: u32, member: u32, there: bool) -> u32 {
    let column = member & (p.across - 1u);
    let left = from_tile(row, member - 1u, there && column != 0u);
    let right = from_tile(row, member + 1u, there && column != p.across - 1u);
    return (left >> 31u) | (right << 31u);
}

fn if_tap(neighbour: u32, bits: u32) -> u32 { return select(0u, bits, ((p.near >> neighbour) & 1u) != 0u); }

// The elements that see a set one in a word, or beside it. `line` is 0 if it lies above them, 1 level and 2 below.
fn seen(line: u32, word: u32, beside: u32) -> u32 {
    let on_left = if_tap(3u * line, (word << 1u) | (beside & 1u));
    let on_right = if_tap(3u * line + 2u, (word >> 1u) | (beside & 0x80000000u));
    return on_left | if_tap(3u * line + 1u, word) | on_right;
}

// The free elements that can be reached from a set one by going up the word. An addition's carry runs through them.
fn run_up(word: u32, free: u32) -> u32 {
    let entered = (word << 1u) & free;
    return (((free + entered) ^ free) & free) | entered;
}

// A word with the free elements of `reached` set, and all that those lead to within it.
fn grown(word: u32, free: u32, reached: u32) -> u32 {
    let seeds = word | (reached & free);
    let down = reverseBits(run_up(reverseBits(seeds), reverseBits(free)));
    return seeds | if_tap(3u, run_up(seeds, free)) | if_tap(5u, down);
}

fn invoke(group: u32, member: u32) {
    let column = group % p.tiles_across * p.across + member % p.across;
    let top = (group / p.tiles_across * (WORKGROUP / p.across) + member / p.across) * {{ rows }}u;
    let height = (p.words + p.pitch - 1u) / p.pitch;
    // A word outside the array is clear, and has no free element.
#for r in range(rows)
    let at{{ r }} = select(p.words, (top + {{ r }}u) * p.pitch + column, column < p.pitch && top + {{ r }}u < height);
    var old{{ r }} = 0u;
    var free{{ r }} = 0u;
    var word{{ r }} = 0u;
    if at{{ r }} < p.words {
        old{{ r }} = before[p.first + at{{ r }}];
        free{{ r }} = mask[p.first + at{{ r }}];
        word{{ r }} = old{{ r }} & ~free{{ r }};
        if p.continues != 0u { word{{ r }} = after[p.first + at{{ r }}]; }
    }
#endfor
    for (var i = 0u; i < p.taps; i++) {
        let offset = offsets[i];
#for r in range(rows)
        word{{ r }} |= tap(at{{ r }}, offset) & free{{ r }};
#endfor
    }
    var changes = 0u{% for r in range(rows) %} | (word{{ r }} ^ old{{ r }}){% endfor %};
    if p.reports != 0u && changes != 0u { atomicStore(&status.changed, 1u); }

    let has_above = member >= p.across;
    let has_below = member + p.across < WORKGROUP;
    for (var trip = 1u; trip <= p.trips; trip++) {
#for r in range(rows)
        tile[{{ r }}u * WORKGROUP + member] = word{{ r }};
#endfor
        if changes != 0u { atomicStore(&last_change, trip); }
        workgroupBarrier();
        if member == 0u { last_change_copy = atomicLoad(&last_change); }
        let above = from_tile({{ rows - 1 }}u, member - p.across, has_above);
        let beside_above = sides({{ rows - 1 }}u, member - p.across, has_above);
        let below = from_tile(0u, member + p.across, has_below);
        let beside_below = sides(0u, member + p.across, has_below);
#for r in range(rows)
        let beside{{ r }} = sides({{ r }}u, member, true);
#endfor
        if workgroupUniformLoad(&last_change_copy) != trip { break; }

        // Down the column, and then up it.
#for r in range(rows)
        let start{{ r }} = word{{ r }};
    #set over = "word%d, beside%d" % (r - 1, r - 1) if r else "above, beside_above"
        word{{ r }} = grown(word{{ r }}, free{{ r }}, seen(0u, {{ over }}) | seen(1u, 0u, beside{{ r }}));
#endfor
#for r in range(rows) | reverse
    #set under = "word%d, beside%d" % (r + 1, r + 1) if r + 1 < rows else "below, beside_below"
        word{{ r }} = grown(word{{ r }}, free{{ r }}, seen(2u, {{ under }}));
#endfor
        changes = 0u{% for r in range(rows) %} | (word{{ r }} ^ start{{ r }}){% endfor %};
    }

#for r in range(rows)
    if at{{ r }} < p.words { after[p.first + at{{ r }}] = word{{ r }}; }
#endfor
}
