// Small windows, with no loops. Each invocation computes a tile of outputs in registers, one axis
// at a time from the innermost, so a cell is loaded once however many of the tile's windows hold it.
#include "common/reduction.wgsl"
#from "common/fold.wgsl" import window with context
#set rank = axes | length

#for i in range(rank)
var<private> corner{{ i }}: i32;  // the first cell that the tile reads
#endfor

#for i in range(rank) | reverse
    #set tile = tiles[i]
    #set inner = tiles[i + 1:] | map(attribute="outputs") | product
    #set masked = axes[i].border in ("skip", "constant")
fn reduce{{ i }}(base: i32, inside: bool) -> array<Acc, {{ tile.outputs * inner }}> {
    #if loop.first and (masked or tile.swaps)
        #for chunk in tile.cells | map("floordiv", reads[0]) | unique
    let run{{ chunk }} = gather(base + corner{{ i }}, {{ chunk }});
        #endfor
    #endif
    #for c in tile.cells
        #set at = "corner%d + %d" % (i, c)
        #set cell = "cell%d(%s)" % (i, at) if c in tile.checked else at
        #set within = "inside && is_inside%d(%s)" % (i, at) if masked and c in tile.checked else "inside"
        #if i < rank - 1
    let c{{ c }} = reduce{{ i + 1 }}(base + ({{ cell }}) * p.axes[{{ i }}].stride, {{ within }});
        #elif masked
    let c{{ c }} = array(select(outside(), run{{ c // reads[0] }}[{{ c % reads[0] }}], {{ within }}));
        #elif tile.swaps
    var x{{ c }} = run{{ c // reads[0] }}[{{ c % reads[0] }}];
            #for cell, other, at_end, corner in tile.swaps if cell == c
    x{{ c }} = select(x{{ c }}, run{{ other // reads[0] }}[{{ other % reads[0] }}], corner{{ i }} == {{ corner }}{{ " + p.axes[%d].reach.size" % i if at_end }});
            #endfor
    let c{{ c }} = array(select(outside(), x{{ c }}, inside));
        #else
    let c{{ c }} = array(select(outside(), gather(base + {{ cell }}, 0)[0], inside));
        #endif
    #endfor
    return array(
    #for parts in tile.windows
        #for e in range(inner)
        {{ window(parts, i, e) }},
        #endfor
    #endfor
    );
}

#endfor
#set last = rank - 1
#set row = tiles[last].outputs
// Writes one row of the tile, which starts at output `j` of the innermost axis.
fn store_row(start: u32, j: u32, row: array<Acc, {{ row }}>, divisor: Divisor) {
    let count = p.axes[{{ last }}].count;
#for run in range(row) | batch(writes[0])
    if {{ "true" if loop.first else "j + %du < count" % run[0] }} {
        let divisors = array<Divisor, {{ writes[0] }}>({% for e in run %}{{ "times(divisor, tally%d((j + %du) / %du))" % (last, e, tiles[last].channels) if axes[last].tally else "divisor" }}, {% endfor %});
        scatter(start + j + {{ run[0] }}u, array({% for e in run %}row[{{ e }}], {% endfor %}), divisors, count - j - {{ run[0] }}u);
    }
#endfor
}

fn invoke(group: u32, member: u32) {
    var rest = group * WORKGROUP + member;
    if rest >= p.items { return; }
#for i in range(rank) | reverse
    let tile{{ i }} = {{ "rest %% p.axes[%d].items" % i if i else "rest" }};
    rest /= p.axes[{{ i }}].items;
    let j{{ i }} = tile{{ i }} * {{ tiles[i].outputs }}u;
    corner{{ i }} = i32(tile{{ i }}) * {{ tiles[i].step }} + ({{ tiles[i].corner }});
#endfor
    let tile = reduce0(0, true);

#for place in tiles[:last] | map(attribute="outputs") | box
    #set first = loop.index0 * row
    if true{% for d in place %}{{ " && j%d + %du < p.axes[%d].count" % (loop.index0, d, loop.index0) if d }}{% endfor %} {
        var start = 0u;
        var divisor = as_divisor({{ "U64(%du, 0u)" % divisor if divisor else "p.divisor" }});
    #for d in place
        start = (start + j{{ loop.index0 }} + {{ d }}u) * p.axes[{{ loop.index }}].count;
        #if axes[loop.index0].tally
        divisor = times(divisor, tally{{ loop.index0 }}(j{{ loop.index0 }} + {{ d }}u));
        #endif
    #endfor
        store_row(start, j{{ last }}, array({% for e in range(row) %}tile[{{ first + e }}], {% endfor %}), divisor);
    }
#endfor
}
