// Small windows, with no loops. Each invocation computes a tile of outputs in registers, one axis
// at a time from the innermost, so an element is loaded once however many of the tile's windows hold it.
{# Inputs:
   tiles                for each axis, the elements and windows of a tile, as a `TileAxis`
   divisor              if not 0, it takes the place of the parameter
   axes, reads, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#from "window/common/fold.wgsl" import window with context
#set rank = axes | length

struct KernelParams { items: u32 }  // tiles

#for i in range(rank)
var<private> corner{{ i }}: i32;  // the first element that the tile reads
#endfor

#for i in range(rank) | reverse
    #set tile = tiles[i]
    #set inner = tiles[i + 1:] | map(attribute="outputs") | product
    #set masked = axes[i].border in ("skip", "constant")
fn reduce{{ i }}(base: i32, inside: bool) -> array<Acc, {{ tile.outputs * inner }}> {
    #if loop.first and (masked or tile.swaps)
        #for chunk in tile.elements | map("floordiv", reads[0]) | unique
    let run{{ chunk }} = load_run(base + corner{{ i }}, {{ chunk }});
        #endfor
    #endif
    #for c in tile.elements
        #if i < rank - 1 or not (masked or tile.swaps)
    let element_{{ c }} = {% if c in tile.checked %}element{{ i }}{% endif %}(corner{{ i }} + {{ c }});
        #endif
        #if masked and c in tile.checked
    let inside{{ c }} = inside && is_inside{{ i }}(corner{{ i }} + {{ c }});
        #else
    let inside{{ c }} = inside;
        #endif
        #if i < rank - 1
    let c{{ c }} = reduce{{ i + 1 }}(base + element_{{ c }} * p.axes[{{ i }}].stride, inside{{ c }});
        #elif masked
    let c{{ c }} = array(select_acc(outside(), run{{ c // reads[0] }}[{{ c % reads[0] }}], inside{{ c }}));
        #elif tile.swaps
    var x{{ c }} = run{{ c // reads[0] }}[{{ c % reads[0] }}];
            #for element, other, at_end, corner in tile.swaps if element == c
    x{{ c }} = select_acc(x{{ c }}, run{{ other // reads[0] }}[{{ other % reads[0] }}], corner{{ i }} == {{ corner }}{% if at_end %} + p.axes[{{ i }}].reach.size{% endif %});
            #endfor
    let c{{ c }} = array(select_acc(outside(), x{{ c }}, inside));
        #else
    let c{{ c }} = array(select_acc(outside(), load_run(base + element_{{ c }}, 0)[0], inside));
        #endif
    #endfor
    return array(
    #for parts in tile.windows
        #for e in range(inner)
        {{ window(parts, i, e) | trim }},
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
    {% if not loop.first %}if j + {{ run[0] }}u < count {% endif %}{
        let divisors = array<Divisor, {{ writes[0] }}>(
    #for e in run
        #if axes[last].counted
            times(divisor, count_elements{{ last }}((j + {{ e }}u) / {{ tiles[last].channels }}u)),
        #else
            divisor,
        #endif
    #endfor
        );
        store_run(start + j + {{ run[0] }}u, array({% for e in run %}row[{{ e }}], {% endfor %}), divisors, count - j - {{ run[0] }}u);
    }
#endfor
}

fn invoke(group: u32, member: u32) {
    var rest = group * WORKGROUP + member;
    if rest >= p.kernel.items { return; }
#for i in range(rank) | reverse
    let tile{{ i }} = rest{% if i %} % p.axes[{{ i }}].items{% endif %};
    rest /= p.axes[{{ i }}].items;
    let j{{ i }} = tile{{ i }} * {{ tiles[i].outputs }}u;
    corner{{ i }} = i32(tile{{ i }}) * {{ tiles[i].step }} + ({{ tiles[i].corner }});
#endfor
    let tile = reduce0(0, true);

#for place in tiles[:last] | map(attribute="outputs") | box
    #set first = loop.index0 * row
    if true{% for d in place %}{% if d %} && j{{ loop.index0 }} + {{ d }}u < p.axes[{{ loop.index0 }}].count{% endif %}{% endfor %} {
        var start = 0u;
        var divisor = as_divisor({% if divisor %}U64({{ divisor }}u, 0u){% else %}p.divisor{% endif %});
    #for d in place
        start = (start + j{{ loop.index0 }} + {{ d }}u) * p.axes[{{ loop.index }}].count;
        #if axes[loop.index0].counted
        divisor = times(divisor, count_elements{{ loop.index0 }}(j{{ loop.index0 }} + {{ d }}u));
        #endif
    #endfor
        store_row(start, j{{ last }}, array({% for e in range(row) %}tile[{{ first + e }}], {% endfor %}), divisor);
    }
#endfor
}
