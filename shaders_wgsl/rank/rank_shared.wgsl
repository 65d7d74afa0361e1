// Ranks and modes of small windows that slide by one element. Each invocation computes a tile of results in registers,
// by a network of minima and maxima in which neighbouring windows share what they have sorted.
{# Inputs:
   network  a `Network`, whose elements have a place along each axis that has windows
   n        0 if the network gives each window's result, else the keys of a window, all of which it gives in order
   tile     the results of a tile along each axis
   holders  for each element, a bit for each result whose window holds it
   writes   the elements of a run of results, and whether it is aligned
   axes, looped, reducer, footprint  as in rank/common/ranking.wgsl, which takes more
#}
#set reads = "direct"
#include "rank/common/ranking.wgsl"
#set last = axes | length - 1
#if n
#include "rank/common/sorted.wgsl"
#endif

fn invoke(group: u32, member: u32) {
    var rest = group * WORKGROUP + member;
    if rest >= p.items { return; }
    base = 0;
#for i in range(axes | length) | reverse
    let j{{ i }} = rest{{ " %% p.axes[%d].items" % i if i }} * {{ tile[i] }}u;
    rest /= p.axes[{{ i }}].items;
    #if i in looped
    origin{{ i }} = straight(p.axes[{{ i }}].reach.start, j{{ i }});
    #else
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
    #endif
#endfor

    var spoiled = 0u;  // a bit for each window that holds a NaN
#for element in network.elements
    let v{{ loop.index0 }} = {{ "key_at" if n else "raw_key_at" }}({{ element | join(", ") }});
    #if reducer.source.kind == "f" and not n
    spoiled |= select(0u, {{ holders[loop.index0] }}u, is_nan_key(v{{ loop.index0 }}));
    #endif
#endfor
#for value, high, a, b in network.steps
    let v{{ value }} = {{ "greater" if high else "lesser" }}(v{{ a }}, v{{ b }});
#endfor
#for place in tile | box if n
    #set number, keys = loop.index0, network.results[loop.index0 * n:][:n]
    real_elements = {{ "p.taps" if footprint else "1u" }};
    #for i in looped if not footprint
    real_elements *= u32(window{{ i }}(j{{ i }} + {{ place[i] }}u).stop - window{{ i }}(j{{ i }} + {{ place[i] }}u).first);
    #endfor
    let count{{ number }} = numbers(vec2(0u){% for holder in holders %}{% if holder // 2 ** number % 2 %} + counts_of(v{{ loop.index0 }}){% endif %}{% endfor %});
    let result{{ number }} = from_sorted(array({% for value in keys %}v{{ value }}, {% endfor %}), count{{ number }});
#endfor
#for value in network.results if not n
    let result{{ loop.index0 }} = select(picked(from_key(v{{ value }})), MISSING, (spoiled & {{ 2 ** loop.index0 }}u) != 0u);
#endfor

    let count = p.axes[{{ last }}].count;
#for place in tile[:last] | box
    #set row = loop.index0 * tile[last]
    if true{% for d in place %}{% if d %} && j{{ loop.index0 }} + {{ d }}u < p.axes[{{ loop.index0 }}].count{% endif %}{% endfor %} {
        var start = 0u;
    #for d in place
        start = (start + j{{ loop.index0 }} + {{ d }}u) * p.axes[{{ loop.index }}].count;
    #endfor
    #for run in range(tile[last]) | batch(writes[0])
        if j{{ last }} + {{ run[0] }}u < count {
            let elements = array({% for e in run %}result{{ row + e }}, {% endfor %});
            store_out0(start + j{{ last }} + {{ run[0] }}u, elements, count - j{{ last }} - {{ run[0] }}u);
        }
    #endfor
    }
#endfor
}
