// Ranks, medians and modes of small windows: each invocation sorts one window in registers.
{# Inputs:
   offsets    of each tap from the window's corner
   exchanges  the pairs of a sorting network
   pick       as in rank/common/ranking.wgsl, which takes more
#}
#set reads, writes = "direct", (1, true)
#include "rank/common/ranking.wgsl"
#set n = offsets | length
#include "rank/common/sorted.wgsl"

fn invoke(group: u32, member: u32) {
    let output = group * WORKGROUP + member;
    if output >= p.items { return; }
    find_window(output);
#for offset in offsets
    var k{{ loop.index0 }} = key_at({{ offset | join(", ") }});
#endfor
    let count = numbers(vec2(0u){% for t in range(n) %} + counts_of(k{{ t }}){% endfor %});
#for a, b in exchanges
    { let low = lesser(k{{ a }}, k{{ b }}); k{{ b }} = greater(k{{ a }}, k{{ b }}); k{{ a }} = low; }
#endfor
    let result = from_sorted(array({% for t in range(n) %}k{{ t }}, {% endfor %}), count);
    store_out0(output, array(result), 1u);
}
