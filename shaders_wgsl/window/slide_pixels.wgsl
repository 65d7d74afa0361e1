// Boxes that slide by one element over pixels of many channels, in one pass. A workgroup takes a tile of pixels, and
// LANES words of the channels of each. Each invocation reduces one word down a column, for all the rows of the tile.
// Then, TRIP rows at a time, each reduces one word across BLOCK pixels of a row, from workgroup memory, and stores the
// results.
{# Inputs:
   tall, wide            the sides of the window
   height, trip          the rows of a tile, and of one trip through workgroup memory
   block, blocks         a tile's columns of results are `blocks` blocks of `block` each
   lanes                 the words of a pixel that a tile takes
   held                  the bytes that an accumulator takes in workgroup memory
   divisor               if not 0, it takes the place of the parameter
   axes, sources, reads  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#from "window/common/sliding.wgsl" import windows, stowing with context
#set y, x, z = axes | length - 3, axes | length - 2, axes | length - 1
#set elements = reads[0]
#set parts = elements * held // 4
#set constant = "constant" in axes | map(attribute="border")

struct KernelParams {
    tiles: u32,
    rows: u32,  // HEIGHT again. As a parameter, it keeps compilers from unrolling the trips.
}

const HEIGHT = {{ height }}u;
const TRIP = {{ trip }}u;
const BLOCK = {{ block }}u;
const BLOCKS = {{ blocks }}u;
const COLUMNS = {{ block * blocks + wide - 1 }}u;  // that a tile loads
const LANES = {{ lanes }}u;
const ELEMENTS = {{ elements }}u;  // of a word

// The accumulators of a word's elements take `parts` words. An odd number of columns starts rows in different banks.
var<workgroup> staged: array<array<array<u32, (COLUMNS | 1u) * LANES>, TRIP>, {{ parts }}>;

// Where a tile starts, or the rows of one of its trips.
struct Tile { image: u32, row: u32, column: u32, channel: u32 }

{{ stowing(sources[0], held) }}

fn down(tile: Tile, member: u32) -> array<u32, {{ parts * height }}> {
    let at = p.axes[{{ x }}].reach.start.base + i32(tile.column + member / LANES);
#if axes[x].border == "skip" and not constant
    if !is_inside{{ x }}(at) {
        let word = 0u{% for e in range(4 // held) %} | stowed(identity(), {{ e }}u){% endfor %};
        return array({{ "word, " * (parts * height) }});
    }
#endif
    let rows = p.axes[{{ y }}];
    let channel = min(tile.channel + member % LANES * ELEMENTS, p.axes[{{ z }}].count - ELEMENTS);
    let base = i32(tile.image) * rows.reach.size * rows.stride + element{{ x }}(at) * p.axes[{{ x }}].stride + i32(channel);
    let top = rows.reach.start.base + i32(tile.row);
    let column_inside = {{ "is_inside%d(at)" % x if constant and axes[x].border in ("skip", "constant") else "true" }};
#for i in range(height + tall - 1)
    let elements{{ i }} = load_run(base, element{{ y }}(top + {{ i }}) * (rows.stride >> {{ elements // 2 }}u));
    let inside{{ i }} = column_inside{{ " && is_inside%d(top + %d)" % (y, i) if axes[y].border in ("skip", "constant") }};
#endfor
    var words = array<u32, {{ parts * height }}>();
#for e in range(elements)
    #macro row(i)
select_acc(outside(), elements{{ i }}[{{ e }}], inside{{ i }})
    #endmacro
    {
    #call(j, value) windows(row, height, tall, 1)
        words[{{ parts * j + e * held // 4 }}] |= stowed({{ value }}, {{ e % (4 // held) }}u);
    #endcall
    }
#endfor
    return words;
}

fn across(tile: Tile, member: u32) {
    let lane = member % LANES;
    let row = member / LANES % TRIP;
    let first = member / (LANES * TRIP) * BLOCK;
    let channel = tile.channel + lane * ELEMENTS;
    let column = tile.column + first;
    let width = p.axes[{{ x }}].count;
    if tile.row + row >= p.axes[{{ y }}].count || column >= width || channel >= p.axes[{{ z }}].count { return; }
#for i in range(block + wide - 1)
    #for part in range(parts)
    let word{{ i }}_{{ part }} = staged[{{ part }}][row][(first + {{ i }}u) * LANES + lane];
    #endfor
#endfor
    var results: array<array<Acc, ELEMENTS>, BLOCK>;
#for e in range(elements)
    #macro staged_element(i)
unstowed(word{{ i }}_{{ e * held // 4 }}, {{ e % (4 // held) }}u)
    #endmacro
    {
    #call(j, value) windows(staged_element, block, wide, 1)
        results[{{ j }}][{{ e }}] = {{ value }};
    #endcall
    }
#endfor
    let whole = as_divisor({% if divisor %}U64({{ divisor }}u, 0u){% else %}p.divisor{% endif %});
    let divisor = {{ "times(whole, count_elements%d(tile.row + row))" % y if axes[y].counted else "whole" }};
    let pitch = p.axes[{{ z }}].count;
    let start = ((tile.image * p.axes[{{ y }}].count + tile.row + row) * width + column) * pitch + channel;
#for j in range(block)
    if column + {{ j }}u < width {
        let own = {{ "times(divisor, count_elements%d(column + %du))" % (x, j) if axes[x].counted else "divisor" }};
        store_run(start + {{ j }}u * pitch, results[{{ j }}], array({{ "own, " * elements }}), ELEMENTS);
    }
#endfor
}

fn invoke(group: u32, member: u32) {
    if group >= p.kernel.tiles { return; }
    var rest = group;
#for i in (z, x, y)
    let place{{ i }} = rest % p.axes[{{ i }}].items;
    rest /= p.axes[{{ i }}].items;
#endfor
    let tile = Tile(rest, place{{ y }} * HEIGHT, place{{ x }} * BLOCK * BLOCKS, place{{ z }} * LANES * ELEMENTS);
    var words: array<u32, {{ parts * height }}>;
    if member < COLUMNS * LANES { words = down(tile, member); }
    for (var top = tile.row; top < min(tile.row + p.kernel.rows, p.axes[{{ y }}].count); top += TRIP) {
        if member < COLUMNS * LANES {
#for i in range(parts * trip)
            staged[{{ i % parts }}][{{ i // parts }}][member] = words[{{ i }}];
#endfor
        }
#for i in range(parts * (height - trip))
        words[{{ i }}] = words[{{ i + parts * trip }}];
#endfor
        workgroupBarrier();
        if member < TRIP * BLOCKS * LANES { across(Tile(tile.image, top, tile.column, tile.channel), member); }
        workgroupBarrier();
    }
}
