// Footprints that slide by one element, as runs of elements down its columns (Urbach and Wilkinson's chords). Each
// invocation loads one column of the array, and reduces it as each kind of column of the footprint would, for BLOCK
// rows of results. Its neighbours take what they need from workgroup memory. So the cost follows the width, not the
// area.
{# Inputs:
   layers           a `Layer` for each shape that the footprint has in the last two axes
   block, channels  as in window/common/column_strip.wgsl, which takes more
   axes             as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#set fetched = layers | map(attribute="elements") | list
#include "window/common/column_strip.wgsl"
#set outer = axes | length - 2

struct KernelParams { strips: Strips }

// The invocation's column, in the plane at these offsets from the corner of its windows.
fn column_at(place: Place, {% for i in range(outer) %}offset{{ i }}: i32, {% endfor %}) -> Column {
    var rest = place.plane;
    var plane = 0;
    var planes = 1;
    var inside = true;
#for i in range(outer) | reverse
    let at{{ i }} = straight(p.axes[{{ i }}].reach.start, rest{{ " %% p.axes[%d].count" % i if i }}) + offset{{ i }};
    rest /= p.axes[{{ i }}].count;
    plane += element{{ i }}(at{{ i }}) * planes;
    planes *= p.axes[{{ i }}].reach.size;
    inside = inside{{ " && is_inside%d(at%d)" % (i, i) if axes[i].border in ("skip", "constant") }};
#endfor
    return column_in(plane, inside, place);
}

// Combines what the invocation `columns` to the right has staged. Windows that run off the strip are not stored.
fn taken(totals: array<Acc, BLOCK>, member: u32, columns: u32) -> array<Acc, BLOCK> {
    let at = min(member + columns * CHANNELS, BLOCKS * BLOCK - 1u);
    return array({% for j in range(block) %}combine(totals[{{ j }}], staged[{{ j }}][at / BLOCK][at % BLOCK]), {% endfor %});
}

fn invoke(group: u32, member: u32) {
    let strip = find_strip(group);
    let place = find_place(strip, member);
    let top = p.axes[{{ outer }}].reach.start.base + i32(strip.first_row);
    var totals = array({% for j in range(block) %}identity(), {% endfor %});
#for layer in layers
    {
    #for offsets in layer.planes
        let column{{ loop.index0 }} = fetch{{ layer.elements }}(column_at(place, {{ offsets | join(", ") }}), top + {{ layer.top }});
    #endfor
    #for i in range(layer.elements)
        let v{{ i }} = {{ "combine(" * (layer.planes | length - 1) }}column0[{{ i }}]
            {%- for k in range(1, layer.planes | length) %}, column{{ k }}[{{ i }}]){% endfor %};
    #endfor
    #for kind in layer.kinds
        #for value, a, b in kind.steps
        let v{{ value }} = combine(v{{ a }}, v{{ b }});
        #endfor
        stage(member, array(v{{ kind.rows | join(", v") }}));
        #for column in kind.columns
        totals = taken(totals, member, {{ column }}u);
        #endfor
    #endfor
    }
#endfor
    stage(member, totals);
    store(member, strip.origin, strip.first_row, strip.stop_row);
}
